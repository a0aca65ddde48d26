#pragma once

// Idempotence rests on two rules.
//
// 1. A batch that is in doubt (an attempt under its present numbers had no clear answer) keeps those numbers. It is
//    sent again as it is, or fails as possibly written.
// 2. If the first batch of a partition is not in doubt, its numbers were never used, so the broker cannot have taken
//    any batch behind it either. Only then are batches renumbered, under a new epoch, which fences late arrivals.
//
// A producer id means something only to the cluster that gave it. One that is wiped gives the same ids to others, and
// takes our batches for repeats of theirs. So any sign of a new log ends the id.

#include <algorithm>
#include <boost/assert.hpp>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <utility>

#include <kurier/detail/buffer/shared_state.hpp>
#include <kurier/detail/wire/produce_messages.hpp>

namespace kurier::detail {

/// Decides whether a partition's next batch may go, and numbers it.
class sequencer {
public:
    enum class verdict : std::uint8_t {
        go,
        hold,
        overtaken,      ///< The broker took a later batch, so this one could only land out of order.
        cannot_commit,  ///< Its transaction cannot commit.
    };

    explicit sequencer(locked& state) noexcept : state_(state) {}

    bool enabled() const noexcept { return state_.settings().idempotent(); }

    /// An identity that is not valid holds back all new batches.
    void set_identity(producer_identity identity) noexcept {
        state_.identity().set(identity);
        state_.brokers().schedule_all();
    }

    /// New batches wait for a new producer id. A transactional producer's comes from its coordinator alone.
    void give_up_identity() noexcept {
        if (!state_.transactional()) set_identity({});
    }

    /// `position` is that of `next` in the partition's queue.
    verdict judge(partition_state& partition, batch& next, std::size_t position, time_point now) {
        if (!enabled()) {
            const bool has_room = std::cmp_less(partition.in_flight, state_.settings().max_in_flight);
            return has_room ? verdict::go : verdict::hold;
        }
        // A broker with no state for us takes any sequence, so one batch goes alone until it is acknowledged.
        if (position >= remembered_batches || (partition.in_flight > 0 && now >= partition.confirmed_until))
            return verdict::hold;
        if (next.must_renumber || partition.gap_certain || (partition.gap_possible && !next.in_doubt)) {
            if (position > 0 || partition.in_flight > 0) return verdict::hold;
            if (const verdict result = start_over(partition); result != verdict::go) return result;
        }
        return next.sequenced() ? verdict::go : judge_new(partition, next, position);
    }

    void number(partition_state& partition, batch& next) const noexcept {
        if (!enabled() || next.sequenced()) return;
        BOOST_ASSERT(partition.identity.valid());
        next.identity = partition.identity;  // Another partition may have raised the epoch since `judge`.
        next.sequence = partition.next_sequence;
        partition.next_sequence += next.count;
    }

    static void confirm(partition_state& partition, time_point now) noexcept {
        partition.confirmed_until = after(now, std::chrono::minutes{1});  // The broker's state expires, too.
    }

    static void unconfirm(partition_state& partition) noexcept { partition.confirmed_until = at_once; }

    /// Whether a later batch has been acknowledged.
    static bool overtaken(const batch& sent) noexcept {
        const batch_queue& queue = sent.partition->queue;
        const auto* const end = queue.begin() + std::min(queue.size(), remembered_batches);
        return std::any_of(queue.begin(), end,
                           [&](const batch* each) { return written(each) && each->sequence > sent.sequence; });
    }

    /// A broker that has forgotten us takes batches in any order, and repeats as new. What follows is no sign of a
    /// loss.
    static void on_acknowledged(partition_state& partition, batch& sent) noexcept {
        sent.offset_proves_nothing = sent.offset_proves_nothing || overtaken(sent);
        if (sent.in_doubt || sent.offset_proves_nothing) partition.disorder_until = partition.next_sequence;
    }

    /// Takes note of a batch that leaves its queue. False if its offset shows that the log lost records.
    bool retire(partition_state& partition, const batch& first) noexcept {
        if (!first.sequenced()) return true;
        if (first.result.failed) {
            if (first.in_doubt) {
                partition.gap_possible = true;
            } else {
                partition.gap_certain = true;
            }
            unconfirm(partition);
            state_.transaction().request_new_epoch();
            return true;
        }
        partition.gap_possible = false;
        const std::int64_t offset = first.result.base_offset;
        if (offset < 0 || first.offset_proves_nothing) return true;
        const bool follows_the_last = partition.next_offset <= offset;
        partition.next_offset = offset + first.count;
        return follows_the_last;
    }

    /// Whether a topic's sequences may be forgotten. If it came back in the same epoch it would start at 0, and the
    /// broker could take new records for duplicates; so the epoch has to change first.
    bool may_forget(const topic_state& topic) noexcept {
        const auto in_use = [&](const auto& partition) {
            return current().valid() && partition->identity == current();
        };
        if (std::ranges::none_of(topic.partitions, in_use)) return true;
        if (state_.transactional()) {
            state_.transaction().request_new_epoch();
            return false;
        }
        bump_epoch();
        return true;
    }

private:
    static bool written(const batch* any) noexcept { return any->done() && !any->result.failed; }

    verdict start_over(partition_state& partition) noexcept {
        if (state_.transactional()) {
            // Only the coordinator can give a new epoch, after the abort.
            if (partition.identity == current() || partition.queue.front()->sequenced()) return verdict::cannot_commit;
        } else {
            if (std::ranges::any_of(partition.queue, written)) return verdict::overtaken;
            if (partition.identity == current() && current().valid()) bump_epoch();
        }
        for (batch* each : partition.queue) {
            each->identity = {};
            each->in_doubt = each->must_renumber = false;
        }
        partition.gap_certain = partition.gap_possible = false;
        return verdict::go;
    }

    verdict judge_new(partition_state& partition, const batch& next, std::size_t position) {
        const bool transactional = state_.transactional();
        if (transactional && state_.transaction().cannot_commit()) return verdict::cannot_commit;
        if (current().valid() && partition.identity == current()) avoid_wrap(partition.next_sequence + next.count);
        if (!current().valid() || state_.transaction().suspects_new_cluster()) return verdict::hold;
        if (partition.identity != current()) {
            if (position > 0) return verdict::hold;  // The old epoch's batches finish first.
            partition.identity = current();
            partition.next_sequence = partition.disorder_until = 0;
            unconfirm(partition);
        }
        if (!transactional) return verdict::go;
        using membership = current_transaction::membership;
        const membership status = state_.transaction().join(partition);
        if (status == membership::asked_now) state_.request_poll();
        return status == membership::joined ? verdict::go : verdict::hold;
    }

    // Kafka lets sequences go round, but not every broker does. A transaction gets its new epoch only at its end, so it
    // asks early.
    void avoid_wrap(std::uint64_t sequence) noexcept {
        if (state_.transactional()) {
            if (sequence > INT32_MAX / 2) state_.transaction().request_new_epoch();
        } else if (sequence > INT32_MAX) {
            bump_epoch();
        }
    }

    void bump_epoch() noexcept {
        state_.identity().bump_epoch();
        state_.request_poll();
    }

    const producer_identity& current() const noexcept { return state_.identity().get(); }

    locked& state_;
};

}  // namespace kurier::detail
