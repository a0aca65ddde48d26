#pragma once

#include <exception>
#include <string>

#include <kurier/detail/buffer/compression_queue.hpp>
#include <kurier/detail/buffer/shared_state.hpp>
#include <kurier/partitioner.hpp>

namespace kurier::detail {

/// A record off the fast path: serialized, and with its callback erased.
struct pending_record {
    record_payload fields{std::nullopt, std::nullopt, {}};
    byte_span encoded{};  ///< If not empty, the payload, of which `fields` has only key and value.
    std::size_t payload_bytes = 0;
    std::int64_t timestamp = 0;
    std::int32_t partition = any_partition;
    bool named = false;           ///< The record has given `partition` itself.
    bool routed = false;          ///< The record or the partitioner has had its say on `partition`.
    std::exception_ptr thrown{};  ///< By the partitioner.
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
    enum class obstacle : std::uint8_t {
        none,
        memory,
        broker_share,
        topic_share,  ///< Of the topics without metadata, or of the partitions that are failing.
        topic_count,  ///< Of the topics without metadata.
        others,       ///< Earlier records wait.
    };

    failure failed{};  ///< For good, so there is no obstacle.
    obstacle blocked_by = obstacle::none;
    partition_state* at = nullptr;
    std::size_t wanted_bytes = 0;

    bool placed() const noexcept { return !failed && blocked_by == obstacle::none; }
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

    failure too_large(const pending_record& record) const noexcept {
        const auto beyond = [&](const char* limit, std::size_t limit_bytes) {
            return because(errc::record_too_large, [&] {
                return "the record takes " + std::to_string(record.lone_bytes() + batch_header_bytes) +
                       " bytes in a batch; " + limit + std::to_string(limit_bytes);
            });
        };
        constexpr std::size_t largest = std::size_t{1} << 30;
        const config& settings = store_.settings;
        const std::size_t size = record.lone_bytes();
        if (compression_.type() == compression_type::none) {
            if (size + batch_header_bytes > settings.max_request_bytes)
                return beyond("max.request.size is ", settings.max_request_bytes);
        } else if (size + batch_header_bytes > largest) {
            return beyond("the limit before compression is ", largest);
        }
        std::size_t block = 0;
        if (const auto thrown = thrown_by([&] { block = compression_.block_for(size); }))
            return {errc::policy_failed, text_of("the compressor", thrown)};
        if (bytes_to_start(record, block) <= store_.pool.budget_bytes() - store_.reserve_bytes) return {};
        return beyond("that and the room to work on it exceed buffer.memory, which is ", settings.buffer_memory_bytes);
    }

    /// What stands in the way of a sender who wants so many more bytes for a partition. Each share is a multiple of
    /// what would still be free, so however many are in trouble, some of the buffer is left for the rest.
    placement::obstacle obstacle_to(const partition_state& partition, std::size_t size_bytes) const noexcept {
        using enum placement::obstacle;
        const std::size_t free = store_.pool.free_bytes() - std::min(store_.pool.free_bytes(), store_.reserve_bytes);
        const std::size_t left = free - std::min(free, size_bytes);
        const bool first = partition.held_bytes == 0;
        if (partition.leader == nullptr) {
            // A topic's first record may go further, so that topics that do not exist keep out none that does.
            if (first && store_.staging_topics >= topic_table::most_staging) return topic_count;
            if (store_.staged_bytes > 0 && store_.staged_bytes + size_bytes > (first ? 7 : 3) * left)
                return topic_share;
        } else {
            const lane& route = *partition.leader;
            const bool has_rivals = store_.broker_count > 1 || &route == &store_.leaderless;
            const std::size_t failing_share = store_.topics.size() > 1 ? left / 2 : 3 * left;
            if (partition.failing && !first && store_.failing_bytes + size_bytes > failing_share) return topic_share;
            if (route.claimant != nullptr && route.claimant != &partition) return broker_share;
            if (has_rivals && route.held_bytes > 0 && route.held_bytes + size_bytes > left) return broker_share;
        }
        return size_bytes > free || store_.pool.starved() ? memory : none;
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

    void close_open_batch(partition_state& partition) noexcept {
        if (partition.open() == nullptr) return;
        store_.seal(partition);
        store_.schedule(partition);
    }

    /// If this throws, as a callback's constructor may, the record was not added.
    placement add(partition_state& partition, const pending_record& record, const origin& from) {
        prefetch_all_to_write(&partition, sizeof(partition));
        if (fits_open_batch(partition, record)) {
            placement result = extend(partition, record, from);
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
        store_.watch(partition, store_.deadline_of(staged));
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
        return {{}, obstacle, &partition, size_bytes};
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
        if (block > least && !check_room(partition, bytes_to_start(record, block), from).placed())
            block = from.staged ? least : std::max(full, least);
        placement result = check_room(partition, bytes_to_start(record, block), from);
        result.wanted_bytes = bytes_to_start(record, least);
        if (!result.placed()) return result;

        buffer self = store_.pool.acquire_out_of_turn(batch_block_bytes);
        buffer reports = store_.pool.acquire_out_of_turn(report_list::bytes_to_start(*record.callback.type));
        buffer data = store_.pool.acquire_out_of_turn(block);
        if (!self || !reports || !data) return {{errc::out_of_memory}};

        partition.queue.push_back(nullptr);
        try {
            store_.flushes.hold(from.generation);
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
            store_.discard(made);
            throw;
        }
        partition.open() = &made;
        announce(made);
        return result;
    }

    void announce(batch& made) noexcept {
        partition_state& partition = *made.partition;
        partition.topic->last_used = std::max(partition.topic->last_used, made.created);
        store_.watch(partition, store_.stale_at(made));
        if (partition.index < 0) store_.nudge();
        if (made.bytes().size() >= limit_of(partition)) store_.seal(partition);
        store_.schedule(partition, store_.ready_at(made));
    }

    placement extend(partition_state& partition, const pending_record& record, const origin& from) {
        batch& open = *partition.open();
        const std::size_t used = open.bytes().size();
        const std::size_t needed = used + open.prefix_for(record.timestamp, record.payload_bytes).record_bytes();
        const std::size_t for_reports = open.reports->bytes_to_grow(*record.callback.type);
        const std::size_t least = needed > open.data.size() ? buffer_pool::block_size(needed) : 0;
        std::size_t block = least > 0 ? generous(partition, least, 2 * open.data.size()) : 0;
        if (block > least && !check_room(partition, block + for_reports, from).placed()) block = least;
        placement result = check_room(partition, block + for_reports, from);
        if (!result.placed()) return result;

        buffer data = block > 0 ? store_.pool.acquire_out_of_turn(block) : buffer{};
        buffer reports = for_reports > 0 ? store_.pool.acquire_out_of_turn(for_reports) : buffer{};
        if (data.size() + reports.size() < block + for_reports) return {{errc::out_of_memory}};
        if (reports) open.reports->grow(std::move(reports));
        if (data) {
            open.end = std::copy_n(open.data.data(), used, data.data());
            open.data = std::move(data);
        }
        write(open, record);
        if (from.generation < open.generation) {  // It has waited, and a flush may be waiting for it.
            store_.flushes.hold_again(from.generation);
            store_.flushes.drop(std::exchange(open.generation, from.generation));
            store_.schedule(partition, store_.ready_at(open));
        }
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
