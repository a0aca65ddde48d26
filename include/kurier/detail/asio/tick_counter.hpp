#pragma once

#include <chrono>
#include <cstdint>

#if defined(__x86_64__)
#include <cpuid.h>
#endif

#include <kurier/detail/util/tick_scale.hpp>

namespace kurier::detail {

/// The processor's own counter of time. `least_ticks_per_ms` is 0 if there is none to rely on.
struct processor_counter {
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
};

/// The cheapest reading of the time that there is, to be made sense of later.
class tick_counter {
public:
    [[gnu::always_inline]] std::uint64_t read() const noexcept {
        if (in_processor_) [[likely]]
            return processor_counter::ticks();
        return static_cast<std::uint64_t>(time_point::clock::now().time_since_epoch().count());
    }

    /// Its rate is taken over all the time since `start`, which is the result of an earlier call.
    tick_scale scale(const tick_scale& start = {}) const noexcept {
        tick_scale now = read_together();
        const std::chrono::duration<double, std::nano> elapsed = now.steady - start.steady;
        if (now.ticks > start.ticks) now.ns_per_tick = elapsed.count() / static_cast<double>(now.ticks - start.ticks);
        return now;
    }

private:
    // It tries again if the thread was interrupted between the readings.
    tick_scale read_together() const noexcept {
        for (int tries_left = 3;; --tries_left) {
            const time_point before = time_point::clock::now();
            const tick_scale now{read(), before, std::chrono::system_clock::now().time_since_epoch()};
            if (tries_left == 0 || time_point::clock::now() - before < std::chrono::microseconds{2}) return now;
        }
    }

    bool in_processor_ = processor_counter::least_ticks_per_ms() > 0;
};

}  // namespace kurier::detail
