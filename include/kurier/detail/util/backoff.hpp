#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>

#include <kurier/time.hpp>

namespace kurier::detail {

/// SplitMix64. All chance in a producer comes from a seed, so that a run can be replayed.
class random_source {
public:
    explicit random_source(std::uint64_t seed) noexcept : state_(seed) {}

    std::uint64_t next() noexcept {
        std::uint64_t bits = state_ += 0x9E3779B97F4A7C15;
        bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9;
        bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB;
        return bits ^ (bits >> 31);
    }

    std::size_t below(std::size_t limit) noexcept { return static_cast<std::size_t>(next() % limit); }

private:
    std::uint64_t state_;
};

/// A wait that doubles with each failure, give or take a fifth. It is never under a millisecond, so nothing spins.
struct backoff {
    std::chrono::milliseconds first;
    std::chrono::milliseconds most;

    time_point after_failures(time_point now, std::uint32_t failures, random_source& random) const noexcept {
        using span = std::chrono::duration<double, std::milli>;
        const span doubled = span{first} * (1U << (std::clamp(failures, 1U, 24U) - 1));
        const double jitter = 0.8 + 0.4 * static_cast<double>(random.below(1024)) / 1024;
        return after(now, std::max(std::min(doubled, span{std::max(first, most)}) * jitter, span{1}));
    }
};

}  // namespace kurier::detail
