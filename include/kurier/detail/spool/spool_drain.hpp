#pragma once

#include <atomic>
#include <chrono>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include <kurier/detail/client/batch_feed.hpp>
#include <kurier/detail/spool/bad_block_watch.hpp>
#include <kurier/detail/spool/dropping.hpp>
#include <kurier/detail/spool/parking.hpp>
#include <kurier/detail/spool/refused_records.hpp>
#include <kurier/detail/spool/spool_router.hpp>
#include <kurier/detail/spool/spool_sender.hpp>

namespace kurier::detail {

/// The I/O side of a spool: it takes records from the disk to the brokers, as a step of a producer's poll.
///
/// There is one way to recover. If a step throws, as when the disk fails, all that is in memory is thrown away, and
/// the work begins again from the last state on disk.
class spool_drain final : public batch_feed {
public:
    spool_drain(shared_state& shared, spool_store& store, const spool_options& options, buffer_pool& pool,
                outcome_handler interceptors)
        : shared_(shared),
          store_(store),
          pool_(pool),
          reports_(shared.settings(), store.first_number(), options.on_refused, std::move(interceptors)),
          id_expiration_(options.producer_id_expiration) {}

    bool has_records() const noexcept override { return has_records_; }

    void poll(network_client& client, poll_context& timing, const clock_function& clock) noexcept override {
        if (closed_) return;
        reports_.set_time(timing.now());
        const bool closing = closing_.load();
        try {
            if (closing || timing.reached(start_again_at_)) poll_steps(client, timing, clock, closing);
        } catch (const spool_error& error) {
            if (error.bad_block) bad_blocks_.on_failure(timing.now());
            on_failure(error.why, timing);
        } catch (...) {
            on_failure(current_failure(), timing);
        }
        if (closing && !run_ && !closed_) finish_closing(error_);
        if (const failure why = store_.writer.trouble())
            reports_.log(log_level::error, "spool log", view_of(why.cause));
        store_.flush_waits.finish([&](const spool_wait& each) { return timing.reached(each.deadline); },
                                  [this] {
                                      return failure{errc::timed_out, cause_of_delay()};
                                  });
    }

    /// From any other thread. Once this has returned, `on_refused` is not running and never will be.
    void stop_handing_over() noexcept {
        const std::lock_guard lock{handing_over_};
        may_hand_over_ = false;
    }

    /// From any thread, once the log is synced for the last time. `done` runs on the I/O side, and must not throw.
    void close(std::function<void(const failure&)> done) noexcept {
        on_closed_ = std::move(done);
        closing_.store(true);
        store_.signals.drain.raise();
    }

private:
    static constexpr std::chrono::milliseconds save_interval{100};

    struct run {
        explicit run(spool_drain& of)
            : records(of.store_, of.reports_),
              topics(of.shared_, records),
              router(of.shared_, records, topics, of.pool_),
              sender(of.shared_, records, topics, of.pool_, of.id_expiration_) {}

        backlog records;
        spool_topics topics;
        spool_router router;
        spool_sender sender;
        refused_records refused{records};
    };

    void poll_steps(network_client& client, poll_context& timing, const clock_function& clock, bool closing) {
        report_start();
        if (!run_) run_.emplace(*this);
        backlog& records = run_->records;
        records.reader().skip_bad_blocks(bad_blocks_.given_up(timing.now()));
        run_->topics.begin_poll(timing.now());
        records.catch_up();

        const bool in_flight = run_->sender.take_answers(timing.now());
        if (closing) {
            close_by_ = std::min(close_by_, after(timing.now(), std::min<std::chrono::milliseconds>(
                                                                    shared_.settings().close_timeout, stall_timeout)));
            if (!in_flight || timing.reached(close_by_)) close_now();
            return;
        }
        run_->router.poll(timing);
        run_->sender.send(client, timing, clock);
        hand_over_refused(timing);
        park(timing);
        if (store_.writer.must_drop()) drop_oldest();
        end_poll(timing);
    }

    void report_start() {
        const spool_store::findings found = std::exchange(store_.found, {});
        if (found.power_cut) {
            reports_.log(log_level::warning, "power cut",
                         "the machine stopped while " + printable(store_.files.path_of("")) +
                             " was open, so records that were not synced may be gone");
        }
        if (found.records_without_state > 0)
            reports_.on_possibly_doubled({}, found.records_without_state, "all of the spool's state files are damaged");
    }

    void hand_over_refused(poll_context& timing) {
        const std::lock_guard lock{handing_over_};
        if (!may_hand_over_) return;
        if (run_->refused.poll()) timing.wake_by(at_once);
    }

    // A queue that is set aside is parked once it holds on to an old file, or such queues crowd the state file. So
    // is one that cannot be routed until they have made room there.
    std::vector<named_queue*> queues_to_park() {
        std::vector<named_queue*> aside{&run_->records.refused()};
        run_->topics.each_with_records([&](spool_topic& topic) {
            for (const auto& [partition, each] : topic.queues) {
                if (each.set_aside || (&each == topic.unrouted && run_->router.lists_are_full()))
                    aside.push_back(each.named);
            }
        });
        std::size_t list_bytes = 0;
        std::erase_if(aside, [&](const named_queue* each) {
            const std::size_t before = list_bytes;
            each->second.each_batch(
                [&](const stored_batch& batch) { list_bytes += each->second.borrows(batch) ? batch.list_bytes() : 0; });
            return list_bytes == before;
        });
        if (list_bytes < run_->router.list_limit() / 4)
            std::erase_if(aside, [this](named_queue* each) { return !parking{run_->records, *each}.holds_old_file(); });
        return aside;
    }

    void park(poll_context& timing) {
        std::vector<named_queue*> aside = queues_to_park();
        // Copies take room, and give none back while another queue holds an older file.
        const auto must_wait = [this](named_queue* each) { return !parking{run_->records, *each}.holds_oldest_file(); };
        const bool tight =
            store_.space.used_bytes() > store_.plan.max_bytes || store_.space.get().full.error == errc::disk_full;
        if (tight && std::erase_if(aside, must_wait) > 0) timing.wake_by(timing.now() + save_interval);
        if (aside.empty() || !timing.reached(park_again_at_)) {
            if (store_.space.spare().end_loan()) store_.signals.disk.raise();
            return;
        }

        constexpr std::size_t most_in_a_poll = 8;  // Each takes a sync.
        aside.resize(std::min(aside.size(), most_in_a_poll));
        if (!std::ranges::all_of(aside, [this](named_queue* each) { return parking{run_->records, *each}.run(); }))
            park_again_at_ = timing.now() + stall_timeout;
        run_->records.save();
        timing.wake_by(at_once);
    }

    // What has been delivered goes first. Until the appends' end is synced, the file that has it cannot go.
    void drop_oldest() {
        if (run_->records.changed()) run_->records.save();
        if (!store_.writer.must_drop() || dropping{run_->records}.run()) return;
        if (run_->records.state().synced.position < store_.ring.head_position()) return;
        store_.space.note_nothing_to_drop();
        store_.signals.room.raise();
    }

    void end_poll(poll_context& timing) {
        backlog& records = run_->records;
        const std::uint64_t first_waiting = std::min(records.first_waiting(), run_->refused.first_to_hand_over());
        save_at_ = records.changed() ? std::min(save_at_, timing.now() + save_interval) : never;
        if (records.changed() &&
            (store_.flush_waits.any_up_to(first_waiting) || store_.writer.lacks_space() || timing.reached(save_at_))) {
            records.save();
            save_at_ = never;
        }

        run_->topics.end_poll();
        const bool could_read = run_->router.could_read();
        if (could_read && records.has_unread()) timing.wake_by(at_once);
        store_.writer.set_reader_waits(could_read && !records.has_unread() && shared_.lock().connections().reachable);
        has_records_ = records.first_waiting() < records.state().synced.number;
        error_ = {};
        store_.publish(records.state(), reports_.counted());
        store_.flush_waits.finish([&](const spool_wait& each) { return each.target <= first_waiting; },
                                  [this] { return reports_.take_failure(); });
    }

    // A batch that is surely not written needs no repeat under its old numbers.
    void close_now() {
        spool_state& state = run_->records.state();
        for (auto& [key, each] : state.queues) {
            if (!each.front.empty() && !each.front.front().in_doubt && !each.front.front().attempt)
                each.front.front().intent.reset();
        }
        state.closed = state.synced.position == store_.ring.head_position();
        if (state.closed) invoke_noexcept([&] { store_.space.give_back_from(state.synced.position); });
        run_->refused.forget_handed_over();
        run_->records.save();
        store_.publish(state, reports_.counted());
        finish_closing({});
    }

    void finish_closing(const failure& result) noexcept {
        run_.reset();
        closed_ = true;
        has_records_ = false;
        store_.flush_waits.close();
        on_closed_(result);
    }

    void on_failure(const failure& why, poll_context& timing) noexcept {
        run_.reset();
        error_ = why;
        if (timing.now() > after(last_failure_, std::chrono::seconds{10})) failures_ = 0;

        last_failure_ = timing.now();
        start_again_at_ = backoff{save_interval, std::chrono::seconds{2}}.after_failures(timing.now(), ++failures_,
                                                                                         shared_.lock().random());
        timing.wake_by(start_again_at_);
        reports_.log(log_level::error, "spool", view_of(why.cause));
    }

    shared_text cause_of_delay() noexcept {
        if (const failure why = error_ ? error_ : store_.writer.trouble()) return why.cause;
        shared_text cause;
        const auto find = [&] {
            const std::uint64_t oldest = run_->records.first_waiting();
            run_->topics.each_with_records([&](spool_topic& topic) {
                for (const auto& [partition, each] : topic.queues) {
                    if (each.records().empty() || each.records().first_number() != oldest) continue;
                    locked state = shared_.lock();
                    cause = last_error_of(state, topic, each);
                }
            });
        };
        if (run_) invoke_noexcept(find);
        return cause;
    }

    shared_state& shared_;
    spool_store& store_;
    buffer_pool& pool_;
    spool_reports reports_;
    const std::chrono::milliseconds id_expiration_;

    std::optional<run> run_;
    bool has_records_ = false;
    time_point save_at_ = never;
    time_point park_again_at_ = at_once;

    failure error_;
    std::uint32_t failures_ = 0;
    bad_block_watch bad_blocks_;
    time_point last_failure_{};
    time_point start_again_at_ = at_once;

    std::mutex handing_over_;
    bool may_hand_over_ = true;
    std::atomic<bool> closing_{false};
    std::function<void(const failure&)> on_closed_;
    time_point close_by_ = never;
    bool closed_ = false;
};

}  // namespace kurier::detail
