#pragma once

// How a driver is timed. Driver.java and franz.go follow the same steps and print the same line of JSON.

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <ctime>
#include <fstream>
#include <iostream>
#include <string>
#include <thread>
#include <vector>

#include "workload.hpp"

namespace bench {

using clock = std::chrono::steady_clock;

inline double cpu_seconds(clockid_t of = CLOCK_PROCESS_CPUTIME_ID) {
    timespec now{};
    clock_gettime(of, &now);
    return static_cast<double>(now.tv_sec) + static_cast<double>(now.tv_nsec) * 1e-9;
}

/// The CPU time that this thread spends in `work()`.
double thread_seconds(auto work) {
    const double before = cpu_seconds(CLOCK_THREAD_CPUTIME_ID);
    work();
    return cpu_seconds(CLOCK_THREAD_CPUTIME_ID) - before;
}

// getrusage would include the peak of the process that started this one.
inline long peak_kib() {
    std::ifstream status{"/proc/self/status"};
    for (std::string word; status >> word && word != "VmHWM:";) {
    }
    long kib = 0;
    status >> kib;
    return kib;
}

/// Counts acknowledgements. It is global so that a callback need capture nothing.
inline std::atomic<std::size_t> acknowledged;

inline void acknowledge() { acknowledged.fetch_add(1, std::memory_order_relaxed); }

/// Runs `pass(count)` on a quarter of the records untimed and then on all, and prints the result. `pass` returns once
/// it has each outcome. `more()` gives further members of the JSON object.
void measure(const arguments& args, auto pass, auto more) {
    pass(args.number("records") / 4);
    acknowledged = 0;
    const double cpu_before = cpu_seconds();
    const clock::time_point start = clock::now();
    pass(args.number("records"));
    const std::chrono::duration<double> wall = clock::now() - start;
    const double cpu = cpu_seconds() - cpu_before;
    std::cout << R"({"acknowledged":)" << acknowledged << R"(,"wall_s":)" << wall.count() << R"(,"cpu_s":)" << cpu
              << R"(,"peak_kib":)" << peak_kib() << more() << "}\n";
}

/// Sends as fast as the client takes records. Each thread calls `send(first, last)` once, for its share.
/// `caller_ns` is the CPU time for each record in those calls and in `flush()`.
void measure_throughput(const arguments& args, auto send, auto flush) {
    const std::size_t threads = args.number("threads");
    std::atomic<double> caller_seconds;
    const auto send_share = [&](std::size_t first, std::size_t last) {
        caller_seconds += thread_seconds([&] { send(first, last); });
    };
    const auto pass = [&](std::size_t count) {
        caller_seconds = 0;
        std::vector<std::thread> senders;
        for (std::size_t n = 0; n < threads; ++n)
            senders.emplace_back(send_share, count * n / threads, count * (n + 1) / threads);
        for (std::thread& sender : senders) sender.join();
        caller_seconds += thread_seconds(flush);
    };
    measure(args, pass, [&] {
        return R"(,"caller_ns":)" + std::to_string(caller_seconds * 1e9 / static_cast<double>(args.number("records")));
    });
}

/// Times each record from just before its send to its callback, and the send call itself.
class latency_meter {
public:
    explicit latency_meter(const arguments& args)
        : args_(&args),
          rate_(args.number("rate")),
          sent_(args.number("records")),
          delays_(sent_.size()),
          calls_(sent_.size()) {}

    /// The callback of record `i` calls this.
    void finish(std::size_t i, bool succeeded) {
        delays_[i] = clock::now() - sent_[i];
        if (succeeded) acknowledge();
        ++finished_;
        if (rate_ == 0) finished_.notify_one();
    }

    /// Calls `send(i)` at the workload's rate, or with none, each time the record before has finished.
    void run(auto send, auto flush) {
        const auto pass = [&](std::size_t count) {
            finished_ = 0;
            const clock::time_point start = clock::now();
            for (std::size_t i = 0; i < count; ++i) {
                if (rate_ > 0)
                    std::this_thread::sleep_until(start + std::chrono::nanoseconds{i * 1'000'000'000 / rate_});
                const clock::time_point before = clock::now();
                sent_[i] = before;
                send(i);
                calls_[i] = clock::now() - before;
                if (rate_ == 0) finished_.wait(static_cast<unsigned>(i));
            }
            flush();
        };
        measure(*args_, pass, [this] {
            return percentile("p50_ns", delays_, 500) + percentile("p99_ns", delays_, 990) +
                   percentile("send_p999_ns", calls_, 999);
        });
    }

private:
    using durations = std::vector<std::chrono::nanoseconds>;

    static std::string percentile(const std::string& name, durations& all, std::size_t per_mille) {
        std::ranges::sort(all);
        return ",\"" + name + "\":" + std::to_string(all[all.size() * per_mille / 1000].count());
    }

    const arguments* args_;
    std::size_t rate_;
    std::vector<clock::time_point> sent_;
    durations delays_;
    durations calls_;
    std::atomic<unsigned> finished_;
};

inline bool measures_latency(const arguments& args) { return args.text("measure") == "latency"; }

}  // namespace bench
