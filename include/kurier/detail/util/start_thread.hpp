#pragma once

#include <pthread.h>

#include <csignal>
#include <thread>
#include <utility>

namespace kurier::detail {

/// Starts a thread that leaves the program's signals to the program's own threads. It takes only those that report its
/// own faults, and a profiler's. `name` is a literal of at most 15 characters.
template <class Work>
std::thread start_thread(const char* name, Work work) {
    // A new thread inherits its maker's mask, so there is no moment in which it takes a signal.
    struct blocked_signals {
        blocked_signals() noexcept {
            sigset_t blocked;
            sigfillset(&blocked);
            for (const int taken : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGTRAP, SIGSYS, SIGPROF})
                sigdelset(&blocked, taken);
            pthread_sigmask(SIG_BLOCK, &blocked, &before);
        }
        blocked_signals(const blocked_signals&) = delete;
        blocked_signals& operator=(const blocked_signals&) = delete;
        ~blocked_signals() { pthread_sigmask(SIG_SETMASK, &before, nullptr); }

        sigset_t before{};
    } const while_starting;

    std::thread started{std::move(work)};
#ifdef __linux__
    pthread_setname_np(started.native_handle(), name);
#endif
    return started;
}

}  // namespace kurier::detail
