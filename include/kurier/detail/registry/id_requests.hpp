#pragma once

#include <atomic>
#include <cstdint>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <kurier/detail/buffer/shared_state.hpp>
#include <kurier/detail/buffer/staging.hpp>
#include <kurier/detail/delivery/batch_outcomes.hpp>
#include <kurier/detail/registry/frame_table.hpp>
#include <kurier/detail/registry/id_source.hpp>
#include <kurier/detail/util/backoff.hpp>
#include <kurier/detail/util/timetable.hpp>

namespace kurier::detail {

/// Decides when the registry is asked about one schema, and what its answers mean for each topic's records and calls.
///
/// It asks for as long as something waits, with a backoff. A refusal fails what waits then, and is not kept: later
/// records wait for the next answer, so mending the registry is enough.
class id_requests {
public:
    id_requests(id_set which, std::unique_ptr<id_source> source) : which_(which), source_(std::move(source)) {}

    const std::shared_ptr<frame_table>& frames() const noexcept { return frames_; }

    /// For a record that is about to be staged.
    void await(locked& state, topic_state& topic) {
        request& own = request_for(state, topic.name);
        if (topic.awaited_ids == 0) state.causes().note(topic.staging.last_error, own.last.failed.cause);

        // A busy topic must not fill the buffer with records that will most likely fail.
        const bool piles_up =
            (topic.awaited_ids & which_) != 0 && topic.staging.held_bytes > state.memory().budget_bytes() / 16;
        if (piles_up && own.refused() && !own.asking) wake(state, own, at_once);
    }

    /// A call does not wait out the backoff of a refusal.
    void await(locked& state, std::string_view topic, const std::shared_ptr<schema_call>& call) {
        request& own = request_for(state, topic);
        own.calls.push_back(call);
        call->awaited |= which_;
        call->last_error = own.last.failed.cause;
        if (own.refused() && !own.asking) wake(state, own, own.ask_at = at_once);
    }

    bool busy() const noexcept { return busy_.load(std::memory_order_relaxed); }

    void poll(shared_state& shared, poll_context& timing) noexcept {
        if (!busy()) return;
        answers arrived = mailbox_->take();

        request_list to_ask;
        locked state = shared.lock();
        for (answer& each : arrived) {
            take_in(state, *each.to, std::move(each.given), timing.now());
            state.pause_after(1);
        }
        while (auto* const due = times_.take_due<request>(timing.now())) {
            if (needs_asking(state, *due, timing.now())) to_ask.push_back(*due);
            state.pause_after(1);
        }
        timing.wake_by(times_.next());
        busy_.store(!requests_.empty(), std::memory_order_relaxed);
        state.unlock();

        to_ask.clear_and_dispose([&](request* each) { ask(shared, *each, timing); });
    }

    void stop() noexcept { source_->stop(); }

private:
    /// For one topic, until its id is known or nothing waits for that. Only the I/O side removes one.
    struct request : timed {
        std::string_view topic;
        id_answer last;
        std::uint32_t failures = 0;
        time_point ask_at = at_once;
        bool asking = false;
        std::vector<std::weak_ptr<schema_call>> calls;
        unlinking_hook in_list;

        bool refused() const noexcept { return last.failed && !last.temporary; }

        template <class Visit>
        void each_call(Visit visit) {
            for (const std::weak_ptr<schema_call>& each : calls) {
                if (const std::shared_ptr<schema_call> call = each.lock()) visit(*call);
            }
        }
    };
    using request_list = unlinking_list<request, &request::in_list>;

    struct answer {
        request* to;
        id_answer given;
    };
    using answers = std::list<answer>;

    /// Where other threads leave answers, which takes no memory.
    class mailbox {
    public:
        void put(answers& some) noexcept {
            const std::lock_guard lock{mutex_};
            all_.splice(all_.end(), some);
        }

        answers take() noexcept {
            const std::lock_guard lock{mutex_};
            return std::exchange(all_, {});
        }

    private:
        std::mutex mutex_;
        answers all_;
    };

    request& request_for(locked& state, std::string_view topic) {
        if (const auto found = requests_.find(topic); found != requests_.end()) return found->second;

        auto& [name, added] = *requests_.try_emplace(std::string{topic}).first;
        added.topic = name;
        added.last.failed.cause = unanswered_;
        busy_.store(true, std::memory_order_relaxed);
        wake(state, added, at_once);
        return added;
    }

    void wake(locked& state, request& own, time_point when) noexcept {
        times_.add(own, when);
        state.request_poll(when);
    }

    void remove(locked& state, request& done) noexcept {
        stop_waiting(state, done);
        requests_.erase(requests_.find(done.topic));
    }

    void stop_waiting(locked& state, const request& own) const noexcept {
        topic_state* const topic = state.topics().find(own.topic);
        if (topic == nullptr) return;
        topic->awaited_ids &= static_cast<id_set>(~which_);
        if (topic->awaited_ids == 0) state.causes().resolve(topic->staging.last_error);
        staging{state}.review(*topic);
    }

    // The topic, if it has staged records that lack the id. Those that did may have expired or been purged.
    topic_state* waiting_topic(locked& state, const request& own) const noexcept {
        topic_state* const topic = state.topics().find(own.topic);
        const auto lacks = [this](const batch* each) { return !each->done() && (each->lacks & which_) != 0; };
        return topic != nullptr && std::ranges::any_of(topic->staging.queue, lacks) ? topic : nullptr;
    }

    bool needs_asking(locked& state, request& due, time_point now) noexcept {
        if (now < due.ask_at) {
            fail_records(state, due);
            times_.add(due, due.ask_at);
            return false;
        }
        std::erase_if(due.calls, [](const auto& call) { return call.expired(); });
        // The first time, the record may still wait for room.
        if (due.failures > 0 && due.calls.empty() && waiting_topic(state, due) == nullptr) {
            remove(state, due);
            return false;
        }
        due.asking = true;
        return true;
    }

    void ask(shared_state& shared, request& own, poll_context& timing) noexcept {
        const std::exception_ptr thrown = thrown_by([&] {
            const auto slot = std::make_shared<answers>(1, answer{&own, {}});
            source_->ask(std::string{own.topic}, [slot, box = mailbox_, wake = shared.wake()](id_answer given) {
                slot->front().given = std::move(given);
                box->put(*slot);
                wake->raise();
            });
        });
        if (!thrown) return;

        const failure why{errc::out_of_memory, text_of("asking the schema registry", thrown)};
        locked state = shared.lock();
        take_in(state, own, {.failed = why, .temporary = true}, timing.now());
        timing.wake_by(times_.next());
    }

    void take_in(locked& state, request& own, id_answer given, time_point now) noexcept {
        own.asking = false;
        if (!given.failed && !invoke_noexcept([&] { frames_->add(own.topic, std::move(given.frame)); }))
            given = {.failed = {errc::out_of_memory}, .temporary = true};
        if (!given.failed) {
            own.each_call([this](schema_call& call) { call.awaited &= static_cast<id_set>(~which_); });
            remove(state, own);
            return;
        }

        own.last = std::move(given);
        ++own.failures;
        const backoff wait{state.settings().retry_backoff, state.settings().retry_backoff_max};
        own.ask_at = wait.after_failures(now, own.failures, state.random());
        times_.add(own, own.ask_at);
        tell_of_failure(state, own);
    }

    void tell_of_failure(locked& state, request& own) const noexcept {
        const failure& why = own.last.failed;
        state.outbox().log(
            log_level::warning, [&] { return why.error.message() + " (schemas)"; }, why.cause);
        if (own.refused()) {
            own.each_call([&](schema_call& call) { call.refused = why; });
            own.calls.clear();
            fail_records(state, own);
            return;
        }
        own.each_call([&](schema_call& call) { call.last_error = why.cause; });
        if (topic_state* const topic = waiting_topic(state, own))
            state.causes().note(topic->staging.last_error, why.cause);
    }

    void fail_records(locked& state, const request& own) const noexcept {
        if (topic_state* const topic = waiting_topic(state, own))
            batch_outcomes{state}.fail_all(topic->staging, own.last.failed);
        stop_waiting(state, own);
    }

    const id_set which_;
    const std::unique_ptr<id_source> source_;
    const std::shared_ptr<frame_table> frames_ = std::make_shared<frame_table>();
    const std::shared_ptr<mailbox> mailbox_ = std::make_shared<mailbox>();
    const shared_text unanswered_ = share("no answer yet from the schema registry");
    std::atomic<bool> busy_{false};  // Whether there is any request, so that an idle poll needs no lock.

    // Under the lock.
    timetable times_;
    std::map<std::string, request, std::less<>> requests_;
};

}  // namespace kurier::detail
