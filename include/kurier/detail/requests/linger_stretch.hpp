#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>

#include <kurier/detail/util/deadlines.hpp>

namespace kurier::detail {

/// Has batches linger for longer while more than 100,000 a second leave before they are half full. That takes hundreds
/// of partitions. The cost of each batch would then slow the senders, which would make batches smaller still.
class linger_stretch {
public:
    explicit linger_stretch(time_point::duration usual) noexcept : usual_(usual), linger_(usual) {}

    void on_small_batches(std::size_t count) noexcept { batches_ += count; }

    /// Returns the linger from now on.
    time_point::duration update(time_point now) noexcept {
        if (now < window_end()) return linger_;
        const double per_ms = static_cast<double>(batches_) / milliseconds{now - window_start_}.count();
        if (per_ms > 100) linger_ = std::max(usual_, std::clamp(2 * linger_, shortest, longest));
        if (per_ms < 40) linger_ = per_ms < 20 || linger_ <= shortest ? usual_ : std::max(usual_, linger_ / 2);
        window_start_ = now;
        batches_ = 0;
        return linger_;
    }

    /// When `update` is due even if nothing is sent.
    time_point next_update() const noexcept { return linger_ > usual_ ? window_end() : never; }

private:
    using milliseconds = std::chrono::duration<double, std::milli>;

    static constexpr time_point::duration shortest = std::chrono::microseconds{250};
    static constexpr time_point::duration longest = std::chrono::milliseconds{100};

    time_point window_end() const noexcept {
        return window_start_ + 2 * std::clamp<time_point::duration>(linger_, std::chrono::milliseconds{5}, longest);
    }

    const time_point::duration usual_;
    time_point::duration linger_;
    time_point window_start_{};
    std::size_t batches_ = 0;
};

}  // namespace kurier::detail
