#pragma once

#include <algorithm>
#include <chrono>
#include <utility>

#include <kurier/time.hpp>

namespace kurier::detail {

/// Decides when a thread with nothing to do spins for a moment instead of sleeping. Waking an idle core can take
/// longer than a round trip to a nearby broker, and a caller who waits for each record before the next pays for that
/// every time. For others it would only burn the time between their records.
class spin_plan {
public:
    void set_one_at_a_time(bool so) noexcept { one_at_a_time_ = so; }
    bool wanted() const noexcept { return one_at_a_time_; }

    /// It pays only if two sleeps in a row, for a record and for its reply, were about as short as spinning would be.
    void on_woken(time_point slept_at, time_point now) noexcept {
        const bool was_short = now - slept_at <= 2 * window;
        const bool both = std::exchange(last_was_short_, was_short) && was_short;
        until_ = both && now >= barred_until_ ? now + window : now;
    }

    void on_work(time_point now) noexcept { until_ = now + window; }

    /// A thread that yields to a busy one waits out its time slice, which one that is woken does not. So spinning then
    /// stops for a hundred times as long.
    void on_yielded(time_point since, time_point now) noexcept {
        const time_point::duration lost = std::min<time_point::duration>(now - since, std::chrono::milliseconds{100});
        if (lost > 10 * window) barred_until_ = now + 100 * lost;
    }

    bool goes_on(time_point now) const noexcept { return one_at_a_time_ && now < until_; }

private:
    static constexpr std::chrono::microseconds window{60};

    bool one_at_a_time_ = false;
    bool last_was_short_ = false;
    time_point until_{};
    time_point barred_until_{};
};

}  // namespace kurier::detail
