#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <chrono>
#include <cstddef>
#include <cstdint>

#include <kurier/stats.hpp>

namespace kurier::detail {

/// Counts durations in eight buckets to each doubling.
class latency_histogram {
public:
    void add(std::chrono::microseconds time) noexcept {
        const auto value = static_cast<std::uint64_t>(std::clamp<std::int64_t>(time.count(), 0, INT32_MAX));
        const auto shift = static_cast<std::uint64_t>(std::bit_width(value >> 4));
        ++buckets_[shift * 8 + (value >> shift)];
        ++count_;
        total_ += time;
        max_ = std::max(max_, time);
    }

    latency_stats summary() const noexcept {
        return {count_, total_, percentile(500), percentile(990), percentile(999), max_};
    }

private:
    std::chrono::microseconds percentile(std::uint64_t per_mille) const noexcept {
        std::size_t bucket = 0;
        for (std::uint64_t seen = buckets_[0]; seen * 1000 < count_ * per_mille; seen += buckets_[bucket]) ++bucket;
        const std::size_t shift = bucket < 16 ? 0 : bucket / 8 - 1;
        return std::min(max_,
                        std::chrono::microseconds{static_cast<std::int64_t>(((bucket - shift * 8 + 1) << shift) - 1)});
    }

    std::array<std::uint64_t, 232> buckets_{};
    std::uint64_t count_ = 0;
    std::chrono::microseconds total_{};
    std::chrono::microseconds max_{};
};

}  // namespace kurier::detail
