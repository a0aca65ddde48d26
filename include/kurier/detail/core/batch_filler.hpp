#pragma once

#include <kurier/detail/core/compression_queue.hpp>
#include <kurier/detail/core/record_store.hpp>
#include <kurier/partitioner.hpp>

namespace kurier::detail {

/// A record off the fast path: serialized, and with its callback erased.
struct pending_record {
    record_payload fields{std::nullopt, std::nullopt, {}};
    byte_span encoded{};  ///< If not empty, the payload, of which `fields` has only key and value.
    std::size_t payload_bytes = 0;
    std::int64_t timestamp = 0;
    std::int32_t partition = any_partition;
    bool routed = false;  ///< The record or the partitioner has had its say on `partition`.
    callback_source callback{};

    void use_encoded(byte_span payload) noexcept {
        byte_reader in{payload};
        fields = {read_field(in), read_field(in), {}};
        encoded = payload;
        payload_bytes = payload.size();
    }

    std::byte* store(std::byte* out) const noexcept {
        return encoded.empty() ? fields.store(out) : std::ranges::copy(encoded, out).out;
    }

    /// As the first record of a batch.
    std::size_t lone_bytes() const noexcept { return record_prefix{0, 0, payload_bytes}.record_bytes(); }
};

/// How an attempt to put a record into a batch ended.
struct placement {
    enum class obstacle : std::uint8_t { none, memory, ration };

    error_code error{};  ///< `buffer_full` if there is an obstacle.
    obstacle blocked_by = obstacle::none;
    partition_state* at = nullptr;
    std::size_t wanted_bytes = 0;
};

/// When a record was accepted, and what it may draw on.
struct origin {
    time_point accepted;
    std::uint64_t generation;
    bool staged = false;  ///< It already holds memory, which it frees by moving on; so it goes before all others.
};

/// Opens and grows batches, within the buffer and within each broker's share of it. Under the lock.
class batch_filler {
public:
    batch_filler(record_store& store, compression_queue& compression) noexcept
        : store_(store), compression_(compression) {}

    bool too_large(const pending_record& record) const {
        constexpr std::size_t largest = std::size_t{1} << 30;
        const bool compresses = compression_.type() != compression_type::none;
        const std::size_t size = record.lone_bytes();
        if (size + batch_header_bytes > (compresses ? largest : store_.settings.max_request_bytes)) return true;
        return bytes_to_start(record, compression_.block_for(size)) > store_.pool.budget_bytes() - store_.reserve_bytes;
    }

    /// What stands in the way of a sender who wants so many more bytes for a partition.
    placement::obstacle obstacle_to(const partition_state& partition, std::size_t size_bytes) const noexcept {
        const std::size_t free = store_.pool.free_bytes() - std::min(store_.pool.free_bytes(), store_.reserve_bytes);
        // A broker may hold as much as is still free, so however many stall, some of the buffer is left for the rest.
        // A topic that waits for metadata may hold three times that.
        const bool staged = partition.leader == nullptr;
        const std::size_t held = staged ? partition.held_bytes : partition.leader->held_bytes;
        const bool rationed = held > 0 && (staged || store_.broker_count > 1 || partition.leader == &store_.leaderless);
        if (rationed && held + size_bytes > (staged ? 3 : 1) * (free - std::min(free, size_bytes)))
            return placement::obstacle::ration;
        return size_bytes > free || store_.pool.starved() ? placement::obstacle::memory : placement::obstacle::none;
    }

    /// Behind a large batch that still waits, the next is likely to fill, so it waits for a block of full size. Growing
    /// into the last scraps of the buffer would copy it many times, and have the pool trade blocks with the heap.
    static std::size_t backlog_block(const partition_state& partition) noexcept {
        const bool backlog = !partition.queue.empty() && partition.size_hint > limit_of(partition) / 2;
        return backlog ? buffer_pool::block_size(limit_of(partition)) : 0;
    }

    bool fits_open_batch(const partition_state& partition, const pending_record& record) const noexcept {
        const batch* open = partition.open();
        return open != nullptr &&
               open->bytes().size() + open->prefix_for(record.timestamp, record.payload_bytes).record_bytes() <=
                   limit_of(partition);
    }

    void close_open_batch(partition_state& partition) {
        if (partition.open() == nullptr) return;
        store_.seal(partition);
        store_.schedule(partition);
    }

    /// If this throws, as a callback's constructor may, the record was not added.
    placement add(partition_state& partition, const pending_record& record, const origin& from) {
        prefetch_all_to_write(&partition, sizeof(partition));
        if (fits_open_batch(partition, record)) {
            const placement result = extend(partition, record, from);
            if (result.blocked_by == placement::obstacle::none) return result;  // Else a small new batch may still fit.
        }
        close_open_batch(partition);
        return start(partition, record, from);
    }

    /// Makes a staged batch of one record a partition's own, which takes no memory.
    void adopt(partition_state& partition, batch& staged) {
        close_open_batch(partition);
        partition.queue.push_back(&staged);
        staged.partition->queue.pop_front();
        store_.charge(staged, 0);
        staged.partition = &partition;
        store_.recharge(staged);
        store_.pack(staged);
        store_.schedule(partition);
    }

private:
    static constexpr std::size_t smallest_block = 256;

    // Staged batches too, so that their blocks can be reused. The heap keeps what the pool gives back to it.
    static std::size_t limit_of(const partition_state& partition) noexcept { return partition.topic->batch_limit; }

    static std::size_t bytes_to_start(const pending_record& record, std::size_t block) noexcept {
        return batch_block_bytes + report_list::bytes_to_start(*record.callback.type) + block;
    }

    // Staged records may use the reserve, or a buffer full of them could not move. They leave room to compress, and
    // to split the batch that they join, should a broker refuse it.
    std::size_t kept_from_staged(const partition_state& partition, std::size_t size_bytes) const noexcept {
        const std::size_t to_compress = compression_.type() == compression_type::none ? 0 : store_.reserve_bytes / 2;
        const std::size_t to_split = partition.queue.empty() ? 0 : 3 * (partition.held_bytes + size_bytes);
        return std::max(to_compress, std::min(to_split, store_.reserve_bytes));
    }

    placement check_room(partition_state& partition, std::size_t size_bytes, const origin& from) const noexcept {
        placement::obstacle obstacle = placement::obstacle::none;
        if (from.staged) {
            if (size_bytes + kept_from_staged(partition, size_bytes) > store_.pool.free_bytes())
                obstacle = placement::obstacle::memory;
        } else if (size_bytes > 0) {
            obstacle = obstacle_to(partition, size_bytes);
        }
        return {obstacle == placement::obstacle::none ? error_code{} : errc::buffer_full, obstacle, &partition,
                size_bytes};
    }

    // Room to grow saves copying, but is taken only while memory is plentiful. Fewer sizes mean more reuse.
    std::size_t generous(partition_state& partition, std::size_t least, std::size_t wanted) const noexcept {
        const std::size_t block =
            buffer_pool::block_size(std::min(std::bit_ceil(std::max(wanted, smallest_block)), limit_of(partition)));
        const bool plentiful = block <= store_.pool.free_bytes() / 8 &&
                               obstacle_to(partition, 2 * block + 1024) == placement::obstacle::none;
        return plentiful ? std::max(block, least) : least;
    }

    placement start(partition_state& partition, const pending_record& record, const origin& from) {
        const std::size_t least = compression_.block_for(record.lone_bytes());
        const bool half_empty = store_.pool.used_bytes() < store_.pool.free_bytes();
        const std::size_t full = backlog_block(partition);
        std::size_t block = std::max(full, generous(partition, least, half_empty ? partition.size_hint : 0));
        if (block > least && check_room(partition, bytes_to_start(record, block), from).error)
            block = from.staged ? least : std::max(full, least);
        placement result = check_room(partition, bytes_to_start(record, block), from);
        result.wanted_bytes = bytes_to_start(record, least);
        if (result.error) return result;

        buffer self = store_.pool.acquire_out_of_turn(batch_block_bytes);
        buffer reports = store_.pool.acquire_out_of_turn(report_list::bytes_to_start(*record.callback.type));
        buffer data = store_.pool.acquire_out_of_turn(block);
        if (!self || !reports || !data) return {errc::out_of_memory};

        partition.queue.push_back(nullptr);
        try {
            store_.hold(from.generation);
        } catch (...) {
            partition.queue.pop_back();
            throw;
        }
        batch& made =
            *store_.make_batch(std::move(self), std::move(data), report_list::create(std::move(reports)), partition);
        partition.queue.back() = &made;
        made.first_report = made.reports->begin();
        made.first_timestamp = made.max_timestamp = record.timestamp;
        made.generation = from.generation;
        made.number = ++store_.batches_opened;
        made.created = from.accepted;
        try {
            write(made, record);
        } catch (...) {
            partition.queue.pop_back();
            store_.drop(from.generation);
            store_.release(made);
            throw;
        }
        partition.open() = &made;
        announce(made);
        return result;
    }

    void announce(batch& made) noexcept {
        partition_state& partition = *made.partition;
        partition.topic->last_used = std::max(partition.topic->last_used, made.created);
        store_.next_sweep = std::min(store_.next_sweep, store_.stale_at(made));
        store_.nudge(partition.index < 0 ? at_once : store_.next_sweep);
        // If sealing fails for lack of memory, the batch only lingers.
        if (made.bytes().size() >= limit_of(partition)) contain([&] { store_.seal(partition); });
        store_.schedule(partition, store_.ready_at(made));
    }

    placement extend(partition_state& partition, const pending_record& record, const origin& from) {
        batch& open = *partition.open();
        const std::size_t used = open.bytes().size();
        const std::size_t needed = used + open.prefix_for(record.timestamp, record.payload_bytes).record_bytes();
        const std::size_t for_reports = open.reports->bytes_to_grow(*record.callback.type);
        const std::size_t least = needed > open.data.size() ? buffer_pool::block_size(needed) : 0;
        std::size_t block = least > 0 ? generous(partition, least, 2 * open.data.size()) : 0;
        if (block > least && check_room(partition, block + for_reports, from).error) block = least;
        placement result = check_room(partition, block + for_reports, from);
        if (result.error) return result;

        buffer data = block > 0 ? store_.pool.acquire_out_of_turn(block) : buffer{};
        buffer reports = for_reports > 0 ? store_.pool.acquire_out_of_turn(for_reports) : buffer{};
        if (data.size() + reports.size() < block + for_reports) return {errc::out_of_memory};
        if (reports) open.reports->grow(std::move(reports));
        if (data) {
            open.end = std::copy_n(open.data.data(), used, data.data());
            open.data = std::move(data);
        }
        write(open, record);
        return result;
    }

    void write(batch& open, const pending_record& record) {
        open.limit = open.data.data() + std::min(open.data.size(), limit_of(*open.partition));
        store_.recharge(open);
        const callback_source& callback = record.callback;
        open.reports->try_add(*callback.type, callback.type->slot_bytes, record.timestamp,
                              open.partition->index < 0 ? record.partition : -1,
                              [&](std::byte* slot) { callback.construct(slot, callback.object); });
        open.write(open.prefix_for(record.timestamp, record.payload_bytes), record, record.timestamp);
        open.limit = std::max(open.limit, open.end);
    }

    record_store& store_;
    compression_queue& compression_;
};

}  // namespace kurier::detail
