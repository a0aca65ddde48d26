#pragma once

#include <chrono>

namespace kurier::detail {

using steady_time = std::chrono::steady_clock::time_point;

inline constexpr steady_time never = steady_time::max();
inline constexpr steady_time at_once = steady_time::min();

/// `start + wait`, where a negative wait is none and one of decades, such as `duration::max()`, is for ever.
template <class Rep, class Period>
constexpr steady_time after(steady_time start, std::chrono::duration<Rep, Period> wait) noexcept {
    const std::chrono::duration<double> seconds = wait;
    if (seconds.count() <= 0) return start;
    return seconds.count() < 1e9 ? start + std::chrono::ceil<steady_time::duration>(wait) : never;
}

}  // namespace kurier::detail
