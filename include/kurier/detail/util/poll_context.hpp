#pragma once

#include <algorithm>

#include <kurier/time.hpp>

namespace kurier::detail {

/// One pass of the I/O side over everything: when it is, and when the next is needed.
struct turn {
    instant clock;
    time_point next = never;

    time_point now() const noexcept { return clock.steady; }
    void wake_by(time_point when) noexcept { next = std::min(next, when); }

    /// If that time has not come, a turn is planned for it.
    bool reached(time_point when) noexcept {
        if (when > now()) wake_by(when);
        return when <= now();
    }
};

}  // namespace kurier::detail
