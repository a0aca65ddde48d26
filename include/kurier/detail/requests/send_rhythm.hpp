#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <span>

#include <kurier/detail/delivery/attempt.hpp>
#include <kurier/time.hpp>

namespace kurier::detail {

/// Tells from the requests how records come, and so how best to wait for the next.
class send_rhythm {
public:
    explicit send_rhythm(time_point::duration linger) noexcept : linger_(linger) {}

    /// `full` of its batches are over half full. It is `alone` if no other was under way on its connection.
    void on_request(std::span<const attempt> batches, std::size_t full, bool alone, time_point now) noexcept {
        const bool lone_record = batches.size() == 1 && batches.front().header.count == 1;
        lone_records_ = lone_record && alone ? lone_records_ + 1 : 0;
        if (now >= window_end_) {
            const bool many = linger_ < shortest_tick ? records_ >= many_records : full_batches_ >= many_full_batches;
            if (many && now < window_end_ + window) pouring_until_ = now + 2 * window;
            window_end_ = now + window;
            records_ = full_batches_ = 0;
        }
        for (const attempt& each : batches) records_ += static_cast<std::size_t>(each.header.count);
        full_batches_ += full;
    }

    /// The caller seems to wait for each record before it sends the next.
    bool one_at_a_time() const noexcept { return lone_records_ >= 16; }

    /// When to look for batches unasked, or `never`. While they get ready every few microseconds, waking the I/O side
    /// for each would cost more than sending it, and would put a system call into many a send.
    time_point next_tick(time_point now) noexcept {
        between_ticks_ = false;
        if (now >= pouring_until_ || one_at_a_time()) return never;
        between_ticks_ = now < tick_;
        if (!between_ticks_) tick_ = now + std::clamp<time_point::duration>(linger_, shortest_tick, longest_tick);
        return tick_;
    }

    /// Whether batches had better wait for that, since no linger lets them grow.
    bool holds_back() const noexcept { return between_ticks_ && linger_ < shortest_tick; }

private:
    static constexpr std::chrono::microseconds shortest_tick{80};
    static constexpr std::chrono::microseconds longest_tick{500};
    static constexpr std::chrono::milliseconds window{4};
    static constexpr std::size_t many_records = 200;  // In a window.
    static constexpr std::size_t many_full_batches = 16;

    const time_point::duration linger_;
    std::uint64_t lone_records_ = 0;  // In a row.
    std::size_t records_ = 0;
    std::size_t full_batches_ = 0;
    time_point window_end_{};
    time_point pouring_until_{};
    time_point tick_{};
    bool between_ticks_ = false;
};

}  // namespace kurier::detail
