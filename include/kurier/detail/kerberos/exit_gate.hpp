#pragma once

#include <unistd.h>

#include <atomic>
#include <chrono>
#include <thread>

namespace kurier::detail::kerberos {

/// MIT's libraries destroy their locks as a process exits, and abort it if a thread then takes one. Nothing joins a
/// `worker`, so its thread holds one of these while it is in the library, and stops here for good once the exit has
/// come that far. It is hidden so that unloading one shared library does not stop another's threads.
class [[gnu::visibility("hidden")]] exit_gate {
public:
    exit_gate() noexcept {
        ++inside;
        if (closed) leave();
    }
    exit_gate(const exit_gate&) = delete;
    exit_gate& operator=(const exit_gate&) = delete;
    ~exit_gate() { leave(); }

    /// Gives calls a moment to end. One that takes longer is asleep, waiting for a KDC.
    static void close() noexcept {
        if (closed.exchange(true)) return;
        for (int naps = 0; naps < 100 && inside > 0; ++naps) std::this_thread::sleep_for(std::chrono::milliseconds{1});
    }

private:
    static void leave() noexcept {
        --inside;
        while (closed) pause();
    }

    static inline std::atomic<int> inside{0};
    static inline std::atomic<bool> closed{false};
};

/// Runs after static producers have delivered their last records, and before the libraries' own destructors.
[[gnu::destructor(101), gnu::visibility("hidden")]] inline void close_exit_gate() noexcept { exit_gate::close(); }

}  // namespace kurier::detail::kerberos
