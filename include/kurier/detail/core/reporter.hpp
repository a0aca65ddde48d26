#pragma once

#include <map>

#include <kurier/detail/core/intake.hpp>

namespace kurier::detail {

inline delivery refused_delivery(error_code error, std::string_view topic, std::int32_t partition) {
    return delivery_access::make(share(std::string{topic}), partition, persistence::not_written,
                                 share(error.message()));
}

/// Passes on what has happened: runs callbacks, releases waiting sends and writes the log, all outside the lock. One
/// thread at a time uses it.
class reporter {
public:
    reporter(record_store& store, intake& arrivals, outcome_handler interceptors)
        : store_(store),
          intake_(arrivals),
          interceptors_(std::move(interceptors)),
          unheard_([this](error_code error, const delivery& of) { on_unheard(error, of); }) {}

    /// Returns the first failure among the records that it reported.
    failure run(time_point now) {
        now_ = now;
        {
            const record_store::guard lock{store_};
            completions_.swap(store_.completions);
            notices_.swap(store_.notices);
            waiters_.swap(intake_.finished);
        }
        release_waiters();
        for (const notice& each : notices_) {
            each.error ? on_unheard(each.error, each.about) : log(each.level, each.subject, each.text);
        }
        notices_.clear();
        if (completions_.empty()) return {};

        failure first;
        for (completion& each : completions_) {
            if (!first) first = each.result.failed;
            call_back(each);
        }
        {
            const record_store::guard lock{store_};
            for (const completion& each : completions_) {
                store_.drop(each.source->generation);
                store_.release(*each.source);
            }
            intake_.advance(now);
            waiters_.swap(intake_.finished);
        }
        completions_.clear();
        release_waiters();
        return first;
    }

    /// Tells the interceptors of a record that was not accepted. Any thread may call it.
    void on_refused(error_code error, std::string_view topic, std::int32_t partition) const noexcept {
        if (!interceptors_) return;
        contain([&] { interceptors_(error, refused_delivery(error, topic, partition)); });
    }

    /// Writes a line, unless one on that subject was written in the last ten seconds.
    void log(log_level level, const std::string& subject, std::string text) noexcept {
        constexpr std::size_t most_subjects = 1000;
        const logger& out = store_.settings.log;
        if (level < out.level || !out.write) return;
        contain([&] {
            if (subjects_.size() >= most_subjects)
                std::erase_if(subjects_, [&](const auto& entry) { return entry.second.quiet_until <= now_; });
            if (subjects_.size() >= most_subjects) return;
            throttle& state = subjects_[subject];
            if (now_ < state.quiet_until) return void(++state.dropped);
            if (state.dropped > 0) text += " (and " + std::to_string(state.dropped) + " more like it)";
            state = {after(now_, std::chrono::seconds{10}), 0};
            out.write(level, text);
        });
    }

private:
    struct throttle {
        time_point quiet_until = at_once;
        std::uint64_t dropped = 0;
    };

    void release_waiters() noexcept {
        for (send_waiter* waiter : waiters_) waiter->finish();
        waiters_.clear();
    }

    void call_back(completion& done) noexcept {
        const outcome& result = done.result;
        const shared_text& topic = done.source->partition->topic->shared_name;
        report news{result.failed.error, {}, interceptors_ ? &interceptors_ : nullptr, &unheard_};
        news.outcome = delivery_access::make(topic, done.partition, result.state, result.failed.cause);
        delivery_access::offset(news.outcome) = result.base_offset;
        done.first.advance(done.count, [&](report_run& run, std::byte* slots, std::uint32_t count) {
            if (done.partition < 0) delivery_access::partition(news.outcome) = run.partition;
            delivery_access::time(news.outcome) =
                timestamp{std::chrono::milliseconds{result.append_time >= 0 ? result.append_time : run.timestamp}};
            run.type->run_and_destroy(slots, count, news);
        });
        if (news.threw) log(log_level::error, "threw", "a delivery callback threw an exception, which was dropped");
    }

    void on_unheard(error_code error, const delivery& of) noexcept {
        contain([&] {
            if (store_.settings.on_error) return store_.settings.on_error(error, of);
            const std::string what = error == errc::records_lost ? ""
                                                                 : "a record for topic " + std::string{of.topic()} +
                                                                       " failed: " + error.message() + "; ";
            log(log_level::error, error.message(), what + std::string{of.cause()});
        });
    }

    record_store& store_;
    intake& intake_;
    const outcome_handler interceptors_;
    const outcome_handler unheard_;
    std::vector<completion> completions_;
    std::vector<notice> notices_;
    std::vector<send_waiter*> waiters_;
    std::map<std::string, throttle> subjects_;
    time_point now_{};
};

}  // namespace kurier::detail
