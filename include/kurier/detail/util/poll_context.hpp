#pragma once

#include <algorithm>

#include <kurier/time.hpp>

namespace kurier::detail {

/// One poll of the I/O side: when it is, and when the next is needed.
class poll_context {
public:
    explicit poll_context(instant start = {}) noexcept : clock_(start) {}

    const instant& clock() const noexcept { return clock_; }
    time_point now() const noexcept { return clock_.steady; }
    time_point next_poll() const noexcept { return next_poll_; }

    /// Users' code has taken until then.
    void advance_to(time_point later) noexcept { clock_.steady = later; }

    void wake_by(time_point when) noexcept { next_poll_ = std::min(next_poll_, when); }

    /// If that time has not come, a poll is planned for it.
    bool reached(time_point when) noexcept {
        if (when > now()) wake_by(when);
        return when <= now();
    }

private:
    instant clock_;
    time_point next_poll_ = never;
};

}  // namespace kurier::detail
