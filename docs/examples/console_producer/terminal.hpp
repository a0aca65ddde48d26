#pragma once

#include <unistd.h>

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <csignal>
#include <iostream>
#include <mutex>
#include <stop_token>
#include <string>
#include <string_view>

#include "options.hpp"

namespace console {

inline std::atomic<int> interrupts = 0;

inline void count_interrupts() {
    struct sigaction action {};
    action.sa_handler = [](int /*signal*/) { ++interrupts; };
    action.sa_flags = SA_RESTART;
    for (const int signal : {SIGINT, SIGTERM}) sigaction(signal, &action, nullptr);
    action.sa_handler = SIG_IGN;  // If the reader of -T goes away, what was read must still be delivered.
    sigaction(SIGPIPE, &action, nullptr);
}

/// Back to the start of the progress line, and erase it.
inline std::string_view fresh_line() { return isatty(STDERR_FILENO) != 0 ? "\r\x1b[K" : ""; }

inline void say(std::string_view line) { std::cerr << std::string{fresh_line()}.append(line) + '\n'; }

inline bool shows_progress(const options& chosen) {
    const bool typing = chosen.files.front() == "-" && isatty(STDIN_FILENO) != 0;
    return !chosen.quiet && !typing && isatty(STDERR_FILENO) != 0;
}

/// Waits until the progress line is due again. False once a stop is requested.
inline bool next_tick(const std::stop_token& stop) {
    std::mutex mutex;
    std::unique_lock lock{mutex};
    std::condition_variable_any stopped;
    return !stopped.wait_for(lock, stop, std::chrono::milliseconds{100}, [&] { return stop.stop_requested(); });
}

}  // namespace console
