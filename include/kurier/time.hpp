#pragma once

#include <chrono>

#include <kurier/detail/util/deadlines.hpp>
#include <kurier/record.hpp>

namespace kurier {

/// A reading of a monotonic clock. The parts that decide are handed one; they never read a clock themselves.
using time_point = std::chrono::steady_clock::time_point;

/// One moment on both clocks: `steady` drives linger and timeouts, `wall` stamps records.
struct instant {
    time_point steady{};
    timestamp wall{};

    static instant now() noexcept {
        return {std::chrono::steady_clock::now(),
                std::chrono::floor<std::chrono::milliseconds>(std::chrono::system_clock::now())};
    }
};

/// How long a call may take: any `std::chrono` duration.
class timeout {
public:
    template <class Rep, class Period>
    constexpr timeout(std::chrono::duration<Rep, Period> wait) noexcept : wait_(wait) {}

    static constexpr timeout none() noexcept { return std::chrono::hours::max(); }

    constexpr time_point from(time_point start) const noexcept { return detail::after(start, wait_); }

private:
    std::chrono::duration<double, std::nano> wait_;
};

}  // namespace kurier
