#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include <kurier/detail/buffer/callback_list.hpp>
#include <kurier/detail/util/prefetch.hpp>
#include <kurier/detail/wire/record_format.hpp>

namespace kurier::detail {

/// The part of a batch that each record touches.
struct batch_head {
    std::byte* end = nullptr;    ///< Of the records.
    std::byte* limit = nullptr;  ///< Of the room for records.
    callback_list* callbacks = nullptr;
    std::int64_t first_timestamp = 0;
    std::int64_t max_timestamp = 0;
    std::uint32_t count = 0;

    std::size_t room() const noexcept { return static_cast<std::size_t>(limit - end); }

    [[gnu::always_inline]] record_prefix prefix_for(std::int64_t timestamp, std::size_t payload_bytes) const noexcept {
        return {timestamp - first_timestamp, count, payload_bytes};
    }

    /// A batch most often lies just behind its callbacks, so their cache miss need not wait for its own.
    [[gnu::always_inline]] void prefetch_callbacks() const noexcept {
        prefetch_to_write(this, -callback_list::least_bytes);
    }

    /// The one way for a record to be accepted, on the fast path and off it. Returns false, or passes on what taking
    /// the callback throws, with nothing changed. `named_partition` is kept for a staged record.
    template <class Payload, class Source>
    [[gnu::always_inline]] bool try_append(const Payload& payload, std::size_t payload_bytes, std::int64_t timestamp,
                                           const Source& callback, std::int32_t named_partition = -1) {
        const record_prefix prefix = prefix_for(timestamp, payload_bytes);
        if (prefix.record_bytes() > room()) [[unlikely]]
            return false;
        if (!callbacks->try_add(callback, timestamp, named_partition)) [[unlikely]]
            return false;
        encode(prefix, payload, timestamp);
        return true;
    }

    /// Writes a record for which there is room, and which `callbacks` has already.
    template <class Payload>
    [[gnu::always_inline]] void encode(const record_prefix& prefix, const Payload& payload,
                                       std::int64_t timestamp) noexcept {
        max_timestamp = std::max(max_timestamp, timestamp);
        ++count;
        end = payload.store(prefix.store(end));
        // The next send takes the lock only once these stores are done, and the I/O side had the lines last.
        prefetch_to_write(end, 3 * cache_line_bytes);
        prefetch_to_write(end, 4 * cache_line_bytes);
    }
};

}  // namespace kurier::detail
