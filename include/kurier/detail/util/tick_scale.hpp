#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <functional>

#include <kurier/time.hpp>

namespace kurier::detail {

/// One moment on the real clocks and on a cheap counter, by which earlier readings of the counter become times.
struct tick_scale {
    std::uint64_t ticks = 0;
    time_point steady{};
    std::chrono::nanoseconds wall{};  ///< Since 1970.
    double ns_per_tick = 1;

    std::chrono::nanoseconds age_of(std::uint64_t earlier) const noexcept {
        const auto since = std::max<std::int64_t>(static_cast<std::int64_t>(ticks - earlier), 0);
        return std::chrono::nanoseconds{static_cast<std::int64_t>(static_cast<double>(since) * ns_per_tick)};
    }
};

using tick_clock = std::function<tick_scale()>;

}  // namespace kurier::detail
