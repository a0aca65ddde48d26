#pragma once

#include <algorithm>
#include <utility>

#include <kurier/time.hpp>

namespace kurier::detail {

/// When the I/O side polls next, and whether someone must wake it for that.
class poll_schedule {
public:
    /// Makes sure that there is a poll by then.
    void request_poll(time_point when = at_once) noexcept {
        requested_ = std::min(requested_, when);
        if (when >= next_poll_) return;
        next_poll_ = at_once;
        must_wake_ = true;
    }

    /// The same for a batch that is ready by then.
    void request_send(time_point when) noexcept {
        if (!ticking_) request_poll(when);
    }

    /// Whether the next poll is so near anyway that a batch can wait for it. It is set before a poll sends.
    void set_ticking(bool ticking) noexcept { ticking_ = ticking; }

    /// A poll is under way or about to be, so nothing needs to wake anyone.
    void begin_poll() noexcept {
        next_poll_ = at_once;
        requested_ = never;
    }

    /// Returns when the next is due.
    time_point end_poll(time_point planned) noexcept {
        next_poll_ = std::min(planned, requested_);
        return next_poll_;
    }

    /// Whether a batch needs no `request_poll`, if it is `ready` by then. If no broker can take it, its deadline must
    /// still be watched by the `latest`.
    bool soon_enough_for(time_point ready, time_point latest) const noexcept {
        return ticking_ || next_poll_ <= ready || (brokers_busy_ && next_poll_ <= latest);
    }

    /// Whether no broker could take a request. A poll follows when one can.
    void set_brokers_busy(bool busy) noexcept { brokers_busy_ = busy; }

    /// True once for each wake-up, which is made outside the lock.
    bool take_wake() noexcept { return std::exchange(must_wake_, false); }

private:
    bool must_wake_ = false;
    bool brokers_busy_ = false;
    bool ticking_ = false;
    time_point next_poll_ = at_once;
    time_point requested_ = never;
};

}  // namespace kurier::detail
