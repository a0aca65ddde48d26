#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>

#include <kurier/config_fields.hpp>
#include <kurier/detail/buffer/topic_settings.hpp>
#include <kurier/detail/spool/entry_format.hpp>

namespace kurier::detail {

/// How a spool shares out `max_bytes` and buffer.memory.
struct space_plan {
    static constexpr std::uint64_t least_max_bytes = 64 << 10;
    static constexpr std::uint64_t least_file_bytes = 4 << 10;

    /// `capacity_bytes` is that of the file system.
    space_plan(const config& settings, std::uint64_t most_bytes, std::uint64_t capacity_bytes) noexcept
        : max_bytes(most_bytes) {
        constexpr std::uint64_t mebibyte = 1 << 20;
        const std::uint64_t total = std::max(std::min(most_bytes, capacity_bytes), least_max_bytes);
        const auto share = [total](std::uint64_t parts, std::uint64_t most) {
            return static_cast<std::size_t>(std::clamp(std::bit_floor(total / parts), least_file_bytes, most));
        };
        const std::uint64_t two_records =
            std::bit_ceil(2 * std::min(settings.max_request_bytes, largest_entry_bytes / 2));
        ring_bytes = share(8, std::max(4 * mebibyte, two_records));
        segment_bytes = share(16, 32 * mebibyte);
        state_bytes = share(64, mebibyte);

        window_bytes = std::min(settings.buffer_memory_bytes / 2, 2 * segment_bytes);
        batch_bytes = std::min(request_fill_bytes(settings.max_request_bytes), settings.buffer_memory_bytes / 16);
        record_bytes = std::min(ring_bytes, settings.buffer_memory_bytes / 4);
    }

    /// All files but the logs: the ring, the state files and the spare one.
    std::uint64_t fixed_bytes() const noexcept {
        return least_file_bytes + ring_bytes + 3 * state_bytes + segment_bytes;
    }

    std::uint64_t max_bytes;
    std::size_t ring_bytes = 0;
    std::size_t segment_bytes = 0;
    std::size_t state_bytes = 0;  ///< Of each state file.

    std::size_t window_bytes = 0;  ///< How far the log is read ahead of what Kafka has acknowledged.
    std::size_t batch_bytes = 0;   ///< Of a batch with several records, and of a request with several batches.
    std::size_t record_bytes = 0;  ///< Of one entry.
};

}  // namespace kurier::detail
