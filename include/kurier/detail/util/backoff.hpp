#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>

#include <kurier/detail/util/random_source.hpp>
#include <kurier/time.hpp>

namespace kurier::detail {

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
