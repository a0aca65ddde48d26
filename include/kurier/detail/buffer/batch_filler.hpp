#pragma once

#include <algorithm>
#include <boost/assert.hpp>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <string>
#include <utility>

#include <kurier/detail/buffer/shared_state.hpp>

namespace kurier::detail {

/// When a record was accepted, and what it may draw on.
struct origin {
    time_point accepted;
    std::uint64_t generation;
    bool staged = false;       ///< It already holds memory, which it frees by moving on; so it goes before all others.
    bool overtaken = false;    ///< Records that were accepted later may be in its partition already.
    bool dead_letter = false;  ///< It is sent from the callback of a failed record.
};

/// Opens and grows batches, within the buffer and within each broker's share of it.
class batch_filler {
public:
    explicit batch_filler(locked& state) noexcept : state_(state) {}

    failure too_large(const topic_settings& topic, const incoming_record& record) const noexcept {
        const auto beyond = [&](const char* limit, std::size_t limit_bytes) {
            return because(errc::record_too_large, [&] {
                return "the record takes " + std::to_string(record.lone_bytes() + batch_header_bytes) +
                       " bytes in a batch; " + limit + std::to_string(limit_bytes);
            });
        };
        constexpr std::size_t largest = std::size_t{1} << 30;
        const config& settings = state_.settings();
        const std::size_t size = record.lone_bytes();
        if (topic.compressor == nullptr) {
            if (size + batch_header_bytes > settings.max_request_bytes)
                return beyond("max.request.size is ", settings.max_request_bytes);
        } else if (size + batch_header_bytes > largest) {
            return beyond("the limit before compression is ", largest);
        }
        std::size_t block = 0;
        if (const auto thrown = thrown_by([&] { block = topic.block_for(size + room_for_ids(record)); }))
            return {errc::policy_failed, text_of("the compressor", thrown)};
        if (state_.memory().could_ever_hold(bytes_to_start(record, block))) return {};
        return beyond("that and the room to work on it exceed buffer.memory, which is ", settings.buffer_memory_bytes);
    }

    static bool fits_open_batch(const partition_state& partition, const incoming_record& record) noexcept {
        const batch* open = partition.open();
        return open != nullptr &&
               open->record_bytes() + open->prefix_for(record.timestamp, record.payload_bytes).record_bytes() <=
                   limit_of(partition);
    }

    /// Fails with `errc::out_of_memory` if something throws, as a callback's constructor may.
    placement add(partition_state& partition, const incoming_record& record, const origin& from) noexcept {
        placement result;
        const std::exception_ptr thrown = thrown_by([&] { result = extend_or_start(partition, record, from); });
        if (thrown) return {{errc::out_of_memory, text_of("storing the record and its callback", thrown)}};
        return result;
    }

    /// Makes a staged batch of one record a partition's own, which takes no memory.
    void adopt(partition_state& partition, batch& staged) {
        state_.batches().seal_and_schedule(partition);
        partition.queue.push_back(&staged);
        staged.partition->queue.pop_front();
        state_.memory().charge(staged, 0);
        staged.partition = &partition;
        state_.memory().charge(staged);
        state_.batches().pack(staged);
        state_.batches().watch(partition, batch_store::deadline_of(staged));
        state_.brokers().schedule(partition);
    }

    /// Puts a record that has got its ids in the place of a staged batch's only one. False if that has no room.
    static bool replace(batch& staged, const incoming_record& record) noexcept {
        BOOST_ASSERT(staged.count == 1);
        if (record.lone_bytes() > staged.data.size()) return false;
        staged.end = staged.data.data();
        staged.count = 0;
        staged.encode(staged.prefix_for(record.timestamp, record.payload_bytes), record, record.timestamp);
        return true;
    }

private:
    // Staged batches too, so that their blocks can be reused. The heap keeps what the pool gives back to it.
    static std::size_t limit_of(const partition_state& partition) noexcept { return partition.topic->batch_limit; }

    // So that a record that is alone in its batch can get its ids there, however full the buffer is.
    static std::size_t room_for_ids(const incoming_record& record) noexcept { return record.lacks != 0 ? 512 : 0; }

    // Staged records are copied, since they move on one by one, and a codec needs them in one piece.
    static std::size_t shared_bytes_of(const partition_state& partition, const incoming_record& record) noexcept {
        const bool stays =
            record.owner != nullptr && !partition.staging() && partition.topic->settings->compressor == nullptr;
        return stays ? record.fields.value.size() : 0;
    }

    static std::size_t bytes_to_start(const incoming_record& record, std::size_t block) noexcept {
        return batch_store::bytes_to_start(record.callback.slot_bytes()) + block;
    }

    placement check_room(partition_state& partition, std::size_t size_bytes, const origin& from) const noexcept {
        placement result{.at = &partition, .wanted_bytes = size_bytes};
        if (from.staged) {
            result.blocked_by = state_.memory().obstacle_to_unstaging(partition, size_bytes);
        } else if (size_bytes > 0 && from.dead_letter) {
            result.blocked_by = state_.memory().obstacle_to_dead_letter(partition, size_bytes);
        } else if (size_bytes > 0) {
            result.blocked_by = state_.memory().obstacle_to(partition, size_bytes);
        }
        return result.blocked() && state_.blanks().give_back() ? check_room(partition, size_bytes, from) : result;
    }

    // If this throws, the record was not added.
    placement extend_or_start(partition_state& partition, const incoming_record& record, const origin& from) {
        prefetch_all_to_write(&partition, sizeof(partition));
        if (fits_open_batch(partition, record) && from.accepted < batch_store::stale_at(*partition.open())) {
            placement result = extend(partition, record, from);
            if (!result.blocked()) return result;  // Else a small new batch may still fit.
        }
        state_.batches().seal_and_schedule(partition);
        return start(partition, record, from);
    }

    placement start(partition_state& partition, const incoming_record& record, const origin& from) {
        const std::size_t shared = shared_bytes_of(partition, record);
        const std::size_t least =
            partition.topic->settings->block_for(record.lone_bytes() - shared + room_for_ids(record));
        std::size_t block = shared > 0 ? least : state_.memory().first_block(partition, least);
        if (block > least && !check_room(partition, bytes_to_start(record, block), from).placed())
            block = from.staged ? least : std::max(memory_budget::backlog_block(partition), least);
        placement result = check_room(partition, bytes_to_start(record, block) + shared, from);
        result.wanted_bytes = bytes_to_start(record, least) + shared;
        if (!result.placed()) return result;

        buffer self = state_.memory().acquire(batch_store::bytes_to_start(record.callback.slot_bytes()));
        buffer data = state_.memory().acquire(block);
        if (!self || !data) return {{errc::out_of_memory}};

        // Callbacks run in order, so no batch can have an earlier deadline than the one before it.
        const bool follows = from.overtaken && !partition.queue.empty();
        const time_point created = follows ? std::max(from.accepted, partition.queue.back()->created) : from.accepted;

        partition.queue.reserve_more(2);  // What can throw comes first. The second place is for a blank.
        state_.flushes().hold(from.generation);
        batch& made = batch_store::make(std::move(self), record.callback.slot_bytes(), std::move(data), &partition);

        made.first_timestamp = made.max_timestamp = record.timestamp;
        made.generation = from.generation;
        made.created = created;
        try {
            append(made, record);
        } catch (...) {
            state_.batches().discard(made);
            throw;
        }
        partition.queue.push_back(&made);
        partition.set_open(&made);
        state_.batches().on_started(made);
        return result;
    }

    placement extend(partition_state& partition, const incoming_record& record, const origin& from) {
        batch& open = *partition.open();
        const std::size_t used = open.bytes().size();
        const std::size_t shared = shared_bytes_of(partition, record);
        const std::size_t needed =
            used + open.prefix_for(record.timestamp, record.payload_bytes).record_bytes() - shared;
        const std::size_t for_callbacks = open.callbacks->bytes_to_grow(record.callback.type());
        const std::size_t least = needed > open.data.size() ? buffer_pool::block_size(needed) : 0;
        std::size_t block = least > 0 ? state_.memory().roomy_block(partition, least, 2 * open.data.size()) : 0;
        if (block > least && !check_room(partition, block + for_callbacks + shared, from).placed()) block = least;
        placement result = check_room(partition, block + for_callbacks + shared, from);
        if (!result.placed()) return result;

        buffer data = block > 0 ? state_.memory().acquire(block) : buffer{};
        buffer callbacks = for_callbacks > 0 ? state_.memory().acquire(for_callbacks) : buffer{};
        if (data.size() + callbacks.size() < block + for_callbacks) return {{errc::out_of_memory}};
        if (callbacks) open.callbacks->grow(std::move(callbacks));
        if (data) {
            open.end = std::copy_n(open.data.data(), used, data.data());
            open.data = std::move(data);
        }
        append(open, record);
        if (from.generation < open.generation) {  // It has waited, and a flush may be waiting for it.
            state_.flushes().hold_again(from.generation);
            state_.flushes().drop(std::exchange(open.generation, from.generation));
            state_.brokers().schedule(partition, state_.brokers().ready_at(open));
        }
        return result;
    }

    // There is room for it. A record that is larger than the limit has a batch to itself.
    void append(batch& open, const incoming_record& record) {
        state_.memory().charge(open);
        if (shared_bytes_of(*open.partition, record) > 0) {
            append_shared(open, record);
            return;
        }
        open.limit = std::max(limit_within(open), open.end + (open.count == 0 ? record.lone_bytes() : 0));
        std::byte* const start = open.end;
        [[maybe_unused]] const bool appended =
            open.try_append(record, record.payload_bytes, record.timestamp, record.callback,
                            open.partition->staging() ? record.partition : -1);
        BOOST_ASSERT(appended);
        if (record.lacks == 0) return;
        set_attributes(start, record.lacks);
        open.lacks |= record.lacks;
    }

    void append_shared(batch& open, const incoming_record& record) {
        open.limit = open.end;
        shared_values added(1);
        [[maybe_unused]] const bool appended = open.callbacks->try_add(record.callback, record.timestamp, -1);
        BOOST_ASSERT(appended);

        std::byte* gap = nullptr;
        open.encode(open.prefix_for(record.timestamp, record.payload_bytes), without_value{record.fields, gap},
                    record.timestamp);
        added.front() = {static_cast<std::size_t>(gap - open.data.data()), as_bytes(*record.fields.value),
                         *record.owner};
        open.shared.splice(open.shared.end(), added);
        state_.memory().add_shared(open, record.fields.value.size());
        state_.memory().charge(open);
        open.limit = limit_within(open);
    }

    // How far the fast path may fill its block.
    static std::byte* limit_within(const batch& open) noexcept {
        const std::size_t limit = limit_of(*open.partition);
        const std::size_t own = std::min(open.data.size(), limit - std::min(limit, open.shared_bytes));
        return std::max(open.end, open.data.data() + own);
    }

    struct without_value {
        const record_payload& fields;
        std::byte*& gap;

        std::byte* store(std::byte* out) const noexcept {
            gap = store_varint(store_field(out, fields.key), length_code(fields.value));
            return fields.store_headers(gap);
        }
    };

    locked& state_;
};

}  // namespace kurier::detail
