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

    /// Plans a poll for a time, unless that has come.
    void wake_at(time_point when) noexcept {
        if (when > now()) wake_by(when);
    }

    /// Whether that time has come. If not, a poll is planned for it.
    [[nodiscard]] bool reached(time_point when) noexcept {
        wake_at(when);
        return when <= now();
    }

private:
    instant clock_;
    time_point next_poll_ = never;
};

}  // namespace kurier::detail
