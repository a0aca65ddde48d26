#pragma once

#include <algorithm>
#include <cstddef>

#include <kurier/detail/buffer/admission.hpp>
#include <kurier/detail/delivery/batch_outcomes.hpp>

namespace kurier::detail {

/// Every record that was accepted and has no outcome yet, wherever it waits: in a batch, for its topic's metadata, or
/// for room. Flush, close, commit and the timeouts ask only this, so a new place to wait has to be added only here.
class pending_records {
public:
    explicit pending_records(locked& state) noexcept : state_(state) {}

    /// Whether the callbacks of all have run.
    bool empty() const noexcept { return state_.flushes().idle(); }

    /// Marks the records that there are now. Until `end_flush`, nothing lingers.
    void begin_flush(flush_mark& mark) noexcept {
        if (!state_.flushes().flushing()) state_.brokers().schedule_all();
        state_.flushes().begin_flush(mark);
    }

    bool flushed(const flush_mark& mark) const noexcept { return state_.flushes().reached(mark); }
    void end_flush(flush_mark& mark) noexcept { state_.flushes().end_flush(mark); }

    /// When `poll` next has something to fail or to seal.
    time_point next_deadline() const noexcept {
        return std::min(state_.batches().timeouts().next(), state_.waiting().next_deadline());
    }

    /// Fails what has waited too long, and moves on what there is room for. False if it has left some for another
    /// call, to keep the lock short.
    bool poll(time_point now) noexcept {
        const bool finished = expire(now);
        if (state_.memory().wanted()) move_on(now);
        return finished;
    }

    /// Memory has come back, or metadata has come.
    void move_on(time_point now) noexcept { admission{state_, now}.advance(); }

    /// Turns away the sends that wait for room.
    void refuse_waiting(const failure& why) noexcept { state_.waiting().turn_away(why); }

    /// Fails every record and turns away every waiting send. With no cause given, each record gets its own.
    void fail_all(const failure& for_records, const failure& for_sends) noexcept {
        refuse_waiting(for_sends);
        state_.each_queue([&](partition_state& partition) {
            if (partition.queue.empty()) return;
            outcomes_.fail_all(partition,
                               {for_records.error, for_records.cause ? for_records.cause : cause_for(partition)});
        });
    }

    /// Fails the batches that have no sequence numbers yet, and so were never sent.
    void fail_unnumbered(const failure& why) noexcept {
        state_.each_queue([&](partition_state& partition) {
            outcomes_.fail_each(partition, why, [](const batch& each) { return !each.sequenced(); });
        });
    }

    /// What has kept the oldest records from being delivered, or null if none wait.
    shared_text cause_of_delay() const noexcept {
        const partition_state* oldest = nullptr;
        state_.batches().timeouts().each_of_first<partition_state>(most_partitions, [&](const partition_state& each) {
            if (each.queue.empty()) return;
            if (oldest == nullptr || each.queue.front()->created < oldest->queue.front()->created) oldest = &each;
        });
        return oldest != nullptr ? cause_for(*oldest) : nullptr;
    }

private:
    static constexpr std::size_t most_partitions = 1000;  // Under the lock at a time.

    bool expire(time_point now) noexcept {
        for (std::size_t done = 0; done < most_partitions; ++done) {
            auto* const partition = state_.batches().timeouts().take_due<partition_state>(now);
            if (partition == nullptr) return true;
            expire(*partition, now);
        }
        return false;
    }

    void expire(partition_state& partition, time_point now) noexcept {
        batch_store& batches = state_.batches();
        const auto late = [&](const batch& each) { return batches.deadline_of(each) <= now; };
        if (const batch* first = first_unsettled(partition); first != nullptr && late(*first))
            outcomes_.fail_while(partition, {errc::delivery_timeout, cause_for(partition)}, late);
        if (const batch* open = partition.open(); open != nullptr && batches.stale_at(*open) <= now)
            batches.seal_and_schedule(partition);

        if (const batch* open = partition.open()) batches.timeouts().add(partition, batches.stale_at(*open));
        if (const batch* first = first_unsettled(partition))
            batches.timeouts().add(partition, batches.deadline_of(*first));
    }

    static const batch* first_unsettled(const partition_state& partition) noexcept {
        for (const batch* each : partition.queue) {
            if (!each->done()) return each;
        }
        return nullptr;
    }

    // The last thing that kept a partition's records from being delivered.
    shared_text cause_for(const partition_state& partition) const noexcept {
        const bool lacks_identity = state_.settings().idempotent() && !state_.identity().get().valid();
        if (shared_text cause = state_.status().last_error_of(partition, lacks_identity || state_.transactional()))
            return cause;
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
