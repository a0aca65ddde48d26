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
    static constexpr std::size_t small_bytes = std::size_t{16} << 10;

    batch_store(memory_budget& memory, broker_queues& brokers, flush_tracker& flushes, compression_queue& compression,
                poll_schedule& polls) noexcept
        : memory_(memory), brokers_(brokers), flushes_(flushes), compression_(compression), polls_(polls) {}

    /// An empty batch that is in no queue yet, in a block of `bytes_to_start(slot_bytes)`. The block begins with its
    /// callbacks, and belongs to those, since they may outlive the batch.
    static batch& make(buffer block, std::size_t slot_bytes, buffer data, partition_state* partition) noexcept {
        std::byte* const place = block.data() + callback_list::bytes_to_start(slot_bytes);
        batch& made = make_at(place, std::move(data), callback_list::create(std::move(block), place), partition);
        made.first_callback = made.callbacks->begin();
        return made;
    }

    static std::size_t bytes_to_start(std::size_t slot_bytes) noexcept {
        return buffer_pool::block_size(callback_list::bytes_to_start(slot_bytes) + sizeof(batch));
    }

    /// The same for a part of `whole`, whose callbacks it shares. `self` has `batch_block_bytes`.
    static batch& make_part(buffer self, buffer data, const batch& whole) noexcept {
        batch& made = make_at(self.data(), std::move(data), whole.callbacks->share(), whole.partition);
        made.self = std::move(self);
        return made;
    }

    /// Follows the first record of a batch that is last in its queue, and holds its generation.
    void on_started(batch& started) noexcept {
        partition_state& partition = *started.partition;
        partition.topic->last_used = std::max(partition.topic->last_used, started.created);
        started.number = brokers_.number_batch();
        watch(partition, stale_at(started));
        if (partition.staging()) polls_.request_poll();
        if (started.record_bytes() >= partition.topic->batch_limit) seal(partition);
        brokers_.schedule(partition, brokers_.ready_at(started));
    }

    /// All the rest, for a blank batch that a send has started. The queue and the flush tracker have room for it.
    void take_in(batch& started) noexcept {
        BOOST_ASSERT(started.partition->queue.has_room() && started.partition->open() == &started);
        started.partition->queue.push_back(&started);
        started.generation = flushes_.generation();
        flushes_.hold(started.generation);
        memory_.charge(started);
        on_started(started);
    }

    /// Takes no more records into the partition's open batch, if it has one.
    void seal(partition_state& partition) noexcept {
        batch* const full = partition.open();
        partition.set_open(nullptr);
        if (full == nullptr) return;
        pack(*full);
        partition.size_hint = full->bytes().size() + full->bytes().size() / 4;
    }

    /// The same, and tells its broker.
    void seal_and_schedule(partition_state& partition) noexcept {
        const bool had_open = partition.open() != nullptr;
        seal(partition);
        if (had_open) brokers_.schedule(partition);
    }

    /// Seals the open batch because it leaves. If it is small the next may well be, and may start from a blank.
    void seal_to_send(partition_state& partition) noexcept {
        seal(partition);
        if (partition.size_hint > small_bytes || partition.line != nullptr || !partition.queue.has_room()) return;
        partition.allow_blank();
        usual_small_bytes_ = (15 * usual_small_bytes_ + partition.size_hint) / 16;
    }

    /// A moving average of the sizes of those.
    std::size_t usual_small_bytes() const noexcept { return usual_small_bytes_; }

    /// Sends a batch that has all its records on towards the wire.
    void pack(batch& full) noexcept {
        BOOST_ASSERT(full.count > 0 && full.partition->open() != &full);
        full.raw_bytes = full.record_bytes();
        if (settings_of(full).compressor != nullptr && !full.partition->staging()) {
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
            if (partition.queue.empty()) partition.topic->awaited_ids = 0;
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
        destroy(held);
    }

    /// Undoes `make`.
    static void destroy(batch& unused) noexcept {
        callback_list* const callbacks = unused.callbacks;
        const buffer self = std::move(unused.self);
        std::destroy_at(&unused);
        callbacks->release();
    }

    /// The shared values of batches that are gone, for their owners to be dropped outside the lock.
    void take_unneeded_values(shared_values& into) noexcept { into.splice(into.end(), unneeded_values_); }

    static time_point deadline_of(const batch& any) noexcept {
        return after(any.created, settings_of(any).delivery_timeout);
    }

    /// A record has the deadline of its batch, so a batch that could not be sent for a while takes no more.
    static time_point stale_at(const batch& open) noexcept {
        const topic_settings& settings = settings_of(open);
        return std::min(after(open.created, settings.linger + settings.delivery_timeout / 16), deadline_of(open));
    }

    /// Has the partition come up in `timeouts` by then.
    void watch(partition_state& partition, time_point when) noexcept {
        timeouts_.add(partition, when);
        polls_.request_poll(when);
    }

    /// Of `partition_state`s.
    timetable& timeouts() noexcept { return timeouts_; }

private:
    static batch& make_at(std::byte* place, buffer data, callback_list* callbacks,
                          partition_state* partition) noexcept {
        batch& made = *new (place) batch;
        made.data = std::move(data);
        made.end = made.limit = made.data.data();
        made.callbacks = callbacks;
        made.partition = partition;
        return made;
    }

    memory_budget& memory_;
    broker_queues& brokers_;
    flush_tracker& flushes_;
    compression_queue& compression_;
    poll_schedule& polls_;
    timetable timeouts_;
    shared_values unneeded_values_;
    std::size_t usual_small_bytes_ = 0;
};

}  // namespace kurier::detail
