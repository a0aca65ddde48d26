#pragma once

#include <algorithm>
#include <boost/assert.hpp>
#include <memory>
#include <utility>

#include <kurier/detail/buffer/compression_queue.hpp>
#include <kurier/detail/buffer/memory_budget.hpp>

namespace kurier::detail {

/// Makes, seals and ends batches, and knows when each partition's have waited too long. No step here can fail for
/// lack of memory, so every record that was accepted gets its outcome.
class batch_store {
public:
    batch_store(const config& settings, memory_budget& memory, broker_queues& brokers, flush_tracker& flushes,
                compression_queue& compression, poll_schedule& polls) noexcept
        : settings_(settings),
          memory_(memory),
          brokers_(brokers),
          flushes_(flushes),
          compression_(compression),
          polls_(polls) {}

    /// An empty batch in the block `self`, which is in no queue yet. It takes over one share of `callbacks`.
    static batch& make(buffer self, buffer data, callback_list* callbacks, partition_state& partition) noexcept {
        BOOST_ASSERT(self.size() >= sizeof(batch));
        batch& made = *new (self.data()) batch{};
        made.self = std::move(self);
        made.data = std::move(data);
        made.end = made.limit = made.data.data();
        made.callbacks = callbacks;
        made.partition = &partition;
        return made;
    }

    /// Takes no more records into the partition's open batch, if it has one.
    void seal(partition_state& partition) noexcept {
        batch* const full = partition.open();
        if (full == nullptr) return;
        partition.set_open(nullptr);
        pack(*full);
        partition.size_hint = full->bytes().size() + full->bytes().size() / 4;
    }

    /// The same, and tells its broker.
    void seal_and_schedule(partition_state& partition) noexcept {
        if (partition.open() == nullptr) return;
        seal(partition);
        brokers_.schedule(partition);
    }

    /// Sends a batch that has all its records on towards the wire.
    void pack(batch& full) noexcept {
        BOOST_ASSERT(full.count > 0 && full.partition->open() != &full);
        full.raw_bytes = full.record_bytes();
        if (compression_.enabled() && !full.partition->staging()) {
            full.move_to(batch::stage::sealed);
            compression_.push(full);
            polls_.request_poll();
        } else {
            full.move_to(batch::stage::packed);
        }
    }

    /// Takes a partition's first batch out of its queue. The caller takes over the queue's share and generation.
    static batch& pop(partition_state& partition) noexcept {
        batch& first = *partition.queue.front();
        BOOST_ASSERT(!first.in_flight());
        partition.queue.pop_front();
        if (partition.open() == &first) partition.set_open(nullptr);
        if (partition.staging()) {
            partition.topic->unstaged_bytes = 0;
            partition.topic->unstaged_to = -1;
        }
        if (partition.queue.empty()) partition.in_broker_queue.unlink();
        return first;
    }

    /// Ends a batch that is in no queue, and whose records have been reported or have moved on.
    void discard(batch& spent) noexcept {
        spent.move_to(batch::stage::done);
        flushes_.drop(spent.generation);
        release(spent);
    }

    /// Gives up a share. With the last, the batch's memory goes back.
    void release(batch& held) noexcept {
        BOOST_ASSERT(held.owners > 0);
        --held.owners;
        if (held.owners > 0) return;
        BOOST_ASSERT(held.done());
        memory_.charge(held, 0);
        if (!held.shared.empty()) {
            memory_.remove_shared(held);
            unneeded_values_.splice(unneeded_values_.end(), held.shared);
            polls_.request_poll();
        }
        held.callbacks->release();
        const buffer self = std::move(held.self);
        std::destroy_at(&held);
    }

    /// The shared values of batches that are gone, for their owners to be dropped outside the lock.
    void take_unneeded_values(shared_values& into) noexcept { into.splice(into.end(), unneeded_values_); }

    time_point deadline_of(const batch& any) const noexcept { return after(any.created, settings_.delivery_timeout); }

    /// A record has the deadline of its batch, so a batch that could not be sent for a while takes no more.
    time_point stale_at(const batch& open) const noexcept {
        return std::min(after(open.created, settings_.linger + settings_.delivery_timeout / 16), deadline_of(open));
    }

    /// Has the partition come up in `timeouts` by then.
    void watch(partition_state& partition, time_point when) noexcept {
        timeouts_.add(partition, when);
        polls_.request_poll(when);
    }

    /// Of `partition_state`s.
    timetable& timeouts() noexcept { return timeouts_; }

private:
    const config& settings_;
    memory_budget& memory_;
    broker_queues& brokers_;
    flush_tracker& flushes_;
    compression_queue& compression_;
    poll_schedule& polls_;
    timetable timeouts_;
    shared_values unneeded_values_;
};

}  // namespace kurier::detail
