#pragma once

#include <algorithm>
#include <cstddef>

#include <kurier/detail/buffer/admission.hpp>
#include <kurier/detail/delivery/batch_outcomes.hpp>

namespace kurier::detail {

/// Every record whose callback is still to run, wherever it waits: in a batch, for its topic's metadata, for room, or
/// in an intake queue. Flush, close, commit and the timeouts ask only this.
class pending_records {
public:
    explicit pending_records(locked& state) noexcept : state_(state) {}

    /// Whether the callbacks of all have run.
    bool empty() const noexcept { return state_.flushes().idle() && state_.intakes().empty(); }

    /// Marks the records that there are now. Until `end_flush`, nothing lingers.
    void begin_flush(flush_mark& mark) noexcept {
        if (!state_.flushes().flushing()) state_.brokers().schedule_all();
        state_.flushes().begin_flush(mark);
    }

    bool flushed(const flush_mark& mark) const noexcept {
        return state_.flushes().reached(mark) && state_.intakes().passed(mark.generation);
    }
    void end_flush(flush_mark& mark) noexcept { state_.flushes().end_flush(mark); }

    /// Refuses later sends, but for the dead letters of the records up to `mark`.
    void begin_close(const flush_mark& mark) noexcept {
        state_.traffic().on_closing();
        state_.status().begin_close(mark.generation);
    }

    /// Refuses all later sends.
    void shut_down() noexcept {
        state_.traffic().on_closing();
        state_.status().shut_down();
    }

    /// Ends the linger of the records that there are now, with nobody waiting for them.
    void end_linger() noexcept { state_.brokers().end_linger(); }

    /// The callbacks of these batches have run, and `first_failed` is the first failure among them, if any.
    void on_reported(completed_batches& reported, const failure& first_failed, time_point now) noexcept {
        if (first_failed) {
            state_.flushes().on_record_failed(first_failed);
            state_.causes().on_record_failed(first_failed.cause);
        }
        reported.clear_and_dispose([this](batch* each) { state_.batches().discard(*each); });
        use_room(now);
        if (state_.intakes().any_held_up()) state_.request_poll();
    }

    /// A caller has been given the failures so far, so no later flush returns them.
    void on_failure_returned() noexcept { state_.flushes().on_failure_returned(); }

    /// When `poll` next has something to fail or to seal.
    time_point next_deadline() const noexcept {
        return std::min(state_.batches().timeouts().next(), state_.waiting().next_deadline());
    }

    /// Fails what has waited too long, and moves on what there is room for. False if it has left some for another
    /// call, to keep the lock short.
    bool poll(time_point now) noexcept {
        bool finished = expire(now);
        if (state_.memory().wanted()) use_room(now);
        // Again, since records that have waited may have opened batches that are old already.
        if (finished && state_.intakes().poll(state_, now)) finished = expire(now);
        return finished;
    }

    /// Memory has come back, or metadata has come.
    void use_room(time_point now) noexcept { admission{state_, now}.advance(); }

    /// For a send that keeps its own time. False if it has its result already.
    bool time_out(waiting_send& send) noexcept { return state_.waiting().time_out(send); }

    /// Turns away the sends that wait for room.
    void refuse_waiting(const failure& why) noexcept { state_.waiting().turn_away(why); }

    /// Fails every record and turns away every waiting send. With no cause given, each record gets its own.
    void fail_all(const failure& for_records, const failure& for_sends) noexcept {
        refuse_waiting(for_sends);
        state_.update_fast_path();
        state_.intakes().fail_all(state_, for_records);
        state_.each_queue([&](partition_state& partition) {
            if (partition.queue.empty()) return;
            outcomes_.fail_all(partition,
                               {for_records.error, for_records.cause ? for_records.cause : cause_for(partition)});
        });
    }

    /// Fails every record of those topics that is not in flight, turns their waiting sends away, and returns how many
    /// that makes. The newest go first, so none can move on to where this has been already.
    std::size_t purge(const topic_filter& which) noexcept {
        const failure why = purged();
        std::size_t count = state_.waiting().purge(which, why);
        count += state_.intakes().purge(state_, which);
        const auto unsent = [&count](batch& each) {
            each.purged = true;
            if (!each.in_flight()) count += each.count;
            return !each.in_flight();
        };
        const auto purge_queue = [&](partition_state& partition) { outcomes_.fail_each(partition, why, unsent); };
        if (!which.only) {
            state_.each_queue(purge_queue);
        } else if (topic_state* const topic = state_.topics().find(*which.only)) {
            topic->each_queue(purge_queue);
        }
        return count;
    }

    /// Fails the batches that have no sequence numbers yet, and so were never sent.
    void fail_unnumbered(const failure& why) noexcept {
        state_.each_queue([&](partition_state& partition) {
            outcomes_.fail_each(partition, why, [](const batch& each) { return !each.sequenced(); });
        });
    }

    /// Fails the batches that are not in flight, in each partition for which `reason` gives a failure.
    template <class Reason>
    void fail_unsent(Reason reason) noexcept {
        state_.each_queue([&](partition_state& partition) {
            if (const failure& why = reason(partition))
                outcomes_.fail_each(partition, why, [](const batch& each) { return !each.in_flight(); });
        });
    }

    /// What has kept the oldest records from being delivered, or null if none wait.
    shared_text cause_of_delay() const noexcept {
        const partition_state* oldest = nullptr;
        state_.batches().timeouts().each_of_first<partition_state>(
            partitions_at_a_time, [&](const partition_state& each) {
                if (each.queue.empty()) return;
                if (oldest == nullptr || each.queue.front()->created < oldest->queue.front()->created) oldest = &each;
            });
        return oldest != nullptr ? cause_for(*oldest) : nullptr;
    }

private:
    static constexpr std::size_t partitions_at_a_time = 1000;  // Under the lock.

    bool expire(time_point now) noexcept {
        for (std::size_t done = 0; done < partitions_at_a_time; ++done) {
            auto* const partition = state_.batches().timeouts().take_due<partition_state>(now);
            if (partition == nullptr) return true;
            expire(*partition, now);
        }
        return false;
    }

    void expire(partition_state& partition, time_point now) noexcept {
        if (std::exchange(partition.has_purged, false))
            outcomes_.fail_each(partition, purged(),
                                [](const batch& each) { return each.purged && !each.in_flight(); });

        batch_store& batches = state_.batches();
        const auto late = [&](const batch& each) { return batch_store::deadline_of(each) <= now; };
        if (const batch* first = first_without_outcome(partition); first != nullptr && late(*first))
            outcomes_.fail_while(partition, {errc::delivery_timeout, cause_for(partition)}, late);
        if (const batch* open = partition.open(); open != nullptr && batch_store::stale_at(*open) <= now)
            batches.seal_and_schedule(partition);

        if (const batch* open = partition.open()) batches.timeouts().add(partition, batch_store::stale_at(*open));
        if (const batch* first = first_without_outcome(partition))
            batches.timeouts().add(partition, batch_store::deadline_of(*first));
    }

    static const batch* first_without_outcome(const partition_state& partition) noexcept {
        for (const batch* each : partition.queue) {
            if (!each->done()) return each;
        }
        return nullptr;
    }

    // The last thing that kept a partition's records from being delivered.
    shared_text cause_for(const partition_state& partition) const noexcept {
        const bool lacks_identity = state_.settings().idempotent() && !state_.identity().get().valid();
        using waits_for = producer_status::waits_for;
        const waits_for brokers = lacks_identity || state_.transactional() ? waits_for::any_broker : waits_for::leader;
        if (shared_text cause = state_.status().last_error_of(partition, brokers)) return cause;
        return text_of([&] {
            if (partition.has_leader())
                return to_string(partition.leader->node) + " has not answered for " + partition.name();
            const bool known = !partition.staging() && partition.index < partition.topic->partition_count;
            return partition.name() + (known ? " has no leader" : " is not in the cluster's metadata yet");
        });
    }

    locked& state_;
    batch_outcomes outcomes_{state_};
};

}  // namespace kurier::detail
