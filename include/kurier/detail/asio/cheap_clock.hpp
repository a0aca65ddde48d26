#pragma once

#include <chrono>
#include <cstdint>

#if defined(__x86_64__)
#include <cpuid.h>
#endif

#include <kurier/time.hpp>

namespace kurier::detail {

/// The wall clock to the millisecond, for less than reading it costs. A reading is reused for as long as the
/// processor's counter proves that the millisecond cannot have ended. That needs no calibration, only a floor under
/// the counter's rate. One thread at a time may use it.
class cheap_clock {
public:
    [[gnu::always_inline]] std::int64_t wall_ms() noexcept {
        return ticks() - read_at_ < good_for_ ? wall_ms_ : refresh();
    }

    static time_point steady() noexcept { return time_point::clock::now(); }

private:
    [[gnu::noinline]] std::int64_t refresh() noexcept {
        using namespace std::chrono;
        read_at_ = ticks();
        const auto now = system_clock::now().time_since_epoch();
        const auto whole = floor<milliseconds>(now);
        good_for_ =
            static_cast<std::uint64_t>(nanoseconds{whole + milliseconds{1} - now}.count()) * ticks_per_ms_ / 1'000'000;
        return wall_ms_ = whole.count();
    }

#if defined(__x86_64__)
    static std::uint64_t ticks() noexcept { return __builtin_ia32_rdtsc(); }

    // No invariant counter is slower than 500 MHz. Any other may stop while the processor sleeps, and is not used.
    static std::uint64_t least_ticks_per_ms() noexcept {
        unsigned unused = 0;
        unsigned power_features = 0;
        __get_cpuid(0x80000007, &unused, &unused, &unused, &power_features);
        return (power_features & (1U << 8)) != 0 ? 500'000 : 0;
    }
#elif defined(__aarch64__)
    static std::uint64_t ticks() noexcept {
        std::uint64_t count = 0;
        asm volatile("mrs %0, cntvct_el0" : "=r"(count));
        return count;
    }

    static std::uint64_t least_ticks_per_ms() noexcept {
        std::uint64_t per_second = 0;
        asm("mrs %0, cntfrq_el0" : "=r"(per_second));
        return per_second / 2000;
    }
#else
    static std::uint64_t ticks() noexcept { return 0; }
    static std::uint64_t least_ticks_per_ms() noexcept { return 0; }
#endif

    std::uint64_t read_at_ = 0;
    std::uint64_t good_for_ = 0;
    std::int64_t wall_ms_ = 0;
    std::uint64_t ticks_per_ms_ = least_ticks_per_ms();
};

}  // namespace kurier::detail
