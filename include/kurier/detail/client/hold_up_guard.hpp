#pragma once

#include <algorithm>
#include <chrono>
#include <optional>

#include <kurier/time.hpp>

namespace kurier::detail {

/// When the I/O thread has been held up, by a callback or with its whole process, replies may lie unread that came in
/// time. So before a deadline is judged, the network gets a moment to bring them.
class hold_up_guard {
public:
    /// Whether a deadline that has passed may be one that was met. Short hold-ups add up, so for `request_timeout`
    /// after one, that is also so of a connection's deadline.
    template <class ConnectionDeadline>
    bool in_doubt(time_point now, std::chrono::milliseconds request_timeout,
                  ConnectionDeadline next_deadline) const noexcept {
        if (now - hold_up > expected_at_) return true;
        return now < after(last_slow_poll_, request_timeout) && now >= next_deadline();
    }

    /// When the moment ends, if one is under way.
    const std::optional<time_point>& reading_until() const noexcept { return reading_until_; }
    void begin_reading(time_point now) noexcept { reading_until_ = now + moment; }
    void end_reading() noexcept { reading_until_.reset(); }

    void on_polled(time_point began, time_point ended, time_point next) noexcept {
        if (ended - began > moment) last_slow_poll_ = ended;
        expected_at_ = ended - began > hold_up ? began : std::max(next, began);
    }

private:
    static constexpr std::chrono::milliseconds hold_up{20};
    static constexpr std::chrono::milliseconds moment{2};

    time_point expected_at_ = never;  // The next poll, or the last if a callback held that up.
    time_point last_slow_poll_ = at_once;
    std::optional<time_point> reading_until_;
};

}  // namespace kurier::detail
