#pragma once

// Times single calls, which can take less than a reading of the clock does.

#include <sched.h>

#include <algorithm>
#include <cstdint>
#include <vector>

#include "measure.hpp"

namespace bench {

/// The processor's counter, once all earlier instructions have run.
inline std::uint64_t ticks() {
#ifdef __x86_64__
    __builtin_ia32_lfence();
    return __builtin_ia32_rdtsc();
#else
    std::uint64_t count = 0;
    asm volatile("isb; mrs %0, cntvct_el0" : "=r"(count));
    return count;
#endif
}

inline double ticks_per_ns() {
    const clock::time_point start = clock::now();
    const std::uint64_t first = ticks();
    std::this_thread::sleep_for(std::chrono::milliseconds{50});
    return static_cast<double>(ticks() - first) / static_cast<double>((clock::now() - start).count());
}

/// What timing an empty call gives.
inline std::uint64_t ticks_of_nothing() {
    std::vector<std::uint64_t> samples(100'000);
    for (std::uint64_t& each : samples) {
        const std::uint64_t before = ticks();
        each = ticks() - before;
    }
    std::ranges::sort(samples);
    return samples[samples.size() / 2];
}

inline void move_to_core(std::size_t core) {
    cpu_set_t cores{};
    CPU_SET(core, &cores);
    if (sched_setaffinity(0, sizeof cores, &cores) != 0) throw std::runtime_error{"two cores are needed"};
}

/// Calls `send(topic, key, value)` at the workload's rate, and spins in between. The process starts on one core, which
/// the client's threads keep; this thread moves to `sender_core`, and has that to itself.
void measure_calls(const arguments& args, auto send, auto flush) {
    const record_source source{args};
    move_to_core(args.number("sender_core"));
    const double per_ns = ticks_per_ns();
    const auto gap = static_cast<std::uint64_t>(per_ns * 1e9 / static_cast<double>(args.number("rate")));
    const std::uint64_t overhead = ticks_of_nothing();
    std::vector<std::uint64_t> took(args.number("records"));

    const auto pass = [&](std::size_t count) {
        std::uint64_t due = ticks();
        for (std::size_t i = 0; i < count; ++i, due += gap) {
            // A few values, which are in the cache as one is that was just made.
            const std::string_view key = source.key(i % 1024);
            const std::string_view value = source.value(i % 64);
            std::uint64_t before = ticks();
            while (before < due) before = ticks();
            send(source.topic(i), key, value);
            took[i] = ticks() - before;
        }
        flush();
    };
    const auto percentile = [&](const std::string& name, std::size_t per_mille) {
        const std::uint64_t found = std::max(took[took.size() * per_mille / 1000], overhead + 1);
        return ",\"" + name + "\":" + std::to_string(static_cast<double>(found - overhead) / per_ns);
    };
    measure(args, pass, [&] {
        std::ranges::sort(took);
        return percentile("call_p50_ns", 500) + percentile("call_p99_ns", 990) + percentile("call_p999_ns", 999);
    });
}

inline bool measures_calls(const arguments& args) { return args.text("measure") == "calls"; }

}  // namespace bench
