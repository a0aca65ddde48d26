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

#include <kurier/detail/buffer/shared_state.hpp>
#include <kurier/topic_partition.hpp>

namespace kurier::detail {

/// Decides whether a partition's next batch may go, and numbers it. Under the lock.
class sequencer {
public:
    enum class verdict : std::uint8_t {
        go,
        hold,
        overtaken,  ///< The broker took a later batch, so this one could only land out of order.
        doomed,     ///< Its transaction cannot commit.
    };

    explicit sequencer(record_store& store) noexcept : store_(store), enabled_(store.settings.idempotent()) {}

    bool enabled() const noexcept { return enabled_; }
    const producer_identity& identity() const noexcept { return current_; }

    /// An identity that is not valid holds back all new batches.
    void set_identity(producer_identity identity) noexcept {
        current_ = identity;
        highest_epoch_ = std::max(highest_epoch_, identity.epoch);
        wants_new_epoch = must_have_new_epoch = false;
        store_.schedule_all();
    }

    /// New batches wait for a new producer id. A transactional producer's comes from its coordinator alone.
    void give_up_identity() noexcept {
        if (!store_.transaction.enabled()) set_identity({});
    }

    /// Above every epoch that this producer has had.
    std::int32_t unused_epoch() const noexcept { return highest_epoch_ + 1; }

    /// `position` is that of `next` in the partition's queue.
    verdict judge(partition_state& partition, batch& next, std::size_t position, time_point now) {
        if (!enabled_)
            return partition.in_flight < static_cast<std::uint32_t>(store_.settings.max_in_flight) ? verdict::go
                                                                                                   : verdict::hold;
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
        if (!enabled_ || next.sequenced()) return;
        next.identity = partition.identity;  // Another partition may have raised the epoch since `judge`.
        next.sequence = partition.next_sequence;
        partition.next_sequence += next.count;
    }

    static void confirm(partition_state& partition, time_point now) noexcept {
        partition.confirmed_until = after(now, std::chrono::minutes{1});  // The broker's state expires, too.
    }

    static void doubt(partition_state& partition) noexcept { partition.confirmed_until = at_once; }

    /// Whether a later batch has been acknowledged.
    static bool overtaken(const batch& sent) noexcept {
        const batch_queue& queue = sent.partition->queue;
        const auto end = queue.begin() + static_cast<std::ptrdiff_t>(std::min(queue.size(), remembered_batches));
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
            (first.in_doubt ? partition.gap_possible : partition.gap_certain) = true;
            doubt(partition);
            must_have_new_epoch = true;
            return true;
        }
        partition.gap_possible = false;
        const std::int64_t offset = first.result.base_offset;
        return offset < 0 || first.offset_proves_nothing ||
               std::exchange(partition.next_offset, offset + first.count) <= offset;
    }

    /// Whether a topic's sequences may be forgotten. If it came back in the same epoch it would start at 0, and the
    /// broker could take new records for duplicates; so the epoch has to change first.
    bool may_forget(const topic_state& topic) noexcept {
        const auto in_use = [&](const auto& partition) { return current_.valid() && partition->identity == current_; };
        if (std::ranges::none_of(topic.partitions, in_use)) return true;
        if (store_.transaction.enabled()) {
            wants_new_epoch = true;
            return false;
        }
        bump();
        return true;
    }

    // Shared with the transaction coordinator.
    std::uint64_t transaction_number = 1;
    bool joins_implicitly = false;  ///< Transactions v2: a partition's leader adds it to the transaction.
    bool transaction_started = false;
    bool wants_new_epoch = false;
    bool must_have_new_epoch = false;
    bool cluster_may_be_new = false;  ///< Nothing is numbered until the coordinator has seen to that.
    std::vector<topic_partition> to_join;

private:
    static constexpr std::size_t remembered_batches = 5;

    static bool written(const batch* any) noexcept { return any->state == batch::stage::done && !any->result.failed; }

    verdict start_over(partition_state& partition) noexcept {
        if (store_.transaction.enabled()) {
            // Only the coordinator can give a new epoch, after the abort.
            if (partition.identity == current_ || partition.queue.front()->sequenced()) return verdict::doomed;
        } else {
            if (std::ranges::any_of(partition.queue, written)) return verdict::overtaken;
            if (partition.identity == current_ && current_.valid()) bump();
        }
        for (batch* each : partition.queue) {
            each->identity = {};
            each->in_doubt = each->must_renumber = false;
        }
        partition.gap_certain = partition.gap_possible = false;
        return verdict::go;
    }

    verdict judge_new(partition_state& partition, const batch& next, std::size_t position) {
        const bool transactional = store_.transaction.enabled();
        if (transactional && store_.transaction.doomed()) return verdict::doomed;
        if (current_.valid() && partition.identity == current_) avoid_wrap(partition.next_sequence + next.count);
        if (!current_.valid() || cluster_may_be_new) return verdict::hold;
        if (partition.identity != current_) {
            if (position > 0) return verdict::hold;  // The old epoch's batches finish first.
            partition.identity = current_;
            partition.next_sequence = partition.disorder_until = 0;
            doubt(partition);
        }
        if (!transactional || partition.transaction_joined == transaction_number) return verdict::go;
        if (joins_implicitly) {
            transaction_started = true;
            return verdict::go;
        }
        if (partition.transaction_asked != transaction_number) {
            to_join.push_back({std::string{partition.topic->name}, partition.index});
            partition.transaction_asked = transaction_number;
            store_.nudge();
        }
        return verdict::hold;
    }

    // Kafka lets sequences go round, but not every broker does. A transaction gets its new epoch only at its end, so it
    // asks early.
    void avoid_wrap(std::uint64_t sequence) noexcept {
        if (store_.transaction.enabled()) {
            wants_new_epoch = wants_new_epoch || sequence > INT32_MAX / 2;
        } else if (sequence > INT32_MAX) {
            bump();
        }
    }

    // Without transactions a new epoch needs no request (KIP-360), until the epochs run out.
    void bump() noexcept {
        current_ = current_.epoch < INT16_MAX
                       ? producer_identity{current_.id, static_cast<std::int16_t>(current_.epoch + 1)}
                       : producer_identity{};
        highest_epoch_ = std::max(highest_epoch_, current_.epoch);
        store_.nudge();
    }

    record_store& store_;
    const bool enabled_;
    producer_identity current_;
    std::int16_t highest_epoch_ = -1;
};

}  // namespace kurier::detail
