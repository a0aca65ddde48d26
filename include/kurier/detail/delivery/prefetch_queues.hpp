#pragma once

#include <span>

#include <kurier/detail/buffer/topic_state.hpp>
#include <kurier/detail/util/prefetch.hpp>

namespace kurier::detail {

/// Prefetches, level by level, what the I/O side reads of some partitions that sending threads have written to.
inline void prefetch_queues(std::span<partition_state* const> partitions) noexcept {
    for (const partition_state* each : partitions) prefetch_all_to_write(each, sizeof(*each));
    for (const partition_state* each : partitions) {
        if (!each->queue.empty()) prefetch_to_write(&each->queue.back());
    }
    for (const partition_state* each : partitions) {
        if (each->queue.empty()) continue;
        prefetch_to_read(&each->queue.back()->state);
        prefetch_to_read(&each->queue.back()->identity);
    }
}

}  // namespace kurier::detail
