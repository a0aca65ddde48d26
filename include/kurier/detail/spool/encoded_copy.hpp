#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include <kurier/buffer_pool.hpp>
#include <kurier/detail/spool/entry_format.hpp>
#include <kurier/detail/util/prefetch.hpp>
#include <kurier/detail/wire/batch_format.hpp>

namespace kurier::detail {

/// Makes the record the last of that batch, and returns what stands before its payload there.
[[gnu::always_inline]] inline record_prefix count_in(batch_header& header, const entry& record) noexcept {
    if (header.count == 0) header.first_timestamp = record.timestamp;
    header.max_timestamp = std::max(header.max_timestamp, record.timestamp);
    return {record.timestamp - header.first_timestamp, static_cast<std::uint32_t>(header.count++),
            record.payload.size()};
}

/// A stored batch's records in Kafka's format, made as they are routed. It spares the first attempt from gathering
/// them from all over the log, and can be thrown away at any time.
class encoded_copy {
public:
    /// False if there is no memory to spare. It is of no use then.
    bool try_add(const entry& record, buffer_pool& pool) {
        const record_prefix prefix = count_in(header_, record);
        const std::size_t size = prefix.record_bytes();
        if ((blocks_.empty() || blocks_.back().free_bytes() < size) && !try_to_grow(size, pool)) return false;
        block& last = blocks_.back();
        const std::byte* const end =
            encoded_payload{record.payload}.store(prefix.store(last.room.data() + last.used_bytes));
        prefetch_to_write(end, cache_line_bytes);
        prefetch_to_write(end, 2 * cache_line_bytes);
        last.used_bytes += size;
        return true;
    }

    /// With the count and the timestamps.
    const batch_header& header() const noexcept { return header_; }

    std::byte* store(std::byte* out) const noexcept {
        for (const block& each : blocks_) out = std::copy_n(each.room.data(), each.used_bytes, out);
        return out;
    }

private:
    struct block {
        buffer_pool::buffer room;
        std::size_t used_bytes = 0;

        std::size_t free_bytes() const noexcept { return room.size() - used_bytes; }
    };

    // A quarter of the memory is left to the requests.
    bool try_to_grow(std::size_t least_bytes, buffer_pool& pool) {
        constexpr std::size_t usual_block_bytes = std::size_t{64} << 10;
        const std::size_t doubled = blocks_.empty() ? 0 : 2 * blocks_.back().room.size();
        const std::size_t wanted = std::max(least_bytes, std::min(doubled, usual_block_bytes));
        if (pool.free_bytes() < wanted + pool.budget_bytes() / 4) return false;
        buffer_pool::buffer room = pool.try_acquire(wanted);
        if (!room) return false;
        blocks_.push_back({std::move(room)});
        return true;
    }

    batch_header header_;
    std::vector<block> blocks_;
};

}  // namespace kurier::detail
