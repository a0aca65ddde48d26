#pragma once

#include <sched.h>

#include <atomic>
#include <chrono>
#include <cstdint>
#include <thread>

namespace kurier::detail {

/// A lock for sections of tens of nanoseconds. Taking it is one atomic exchange and leaving it a plain store, half
/// the cost of a mutex. Nobody wakes a waiter, which therefore spins, yields and at last naps.
class short_lock {
public:
    void lock() noexcept {
        if (held_.exchange(true, std::memory_order_acquire)) wait(true);
        holder_core_.store(current_core(), std::memory_order_relaxed);
    }

    /// For sending threads, who let a waiting `lock()` go first. Threads that take turns record by record pull every
    /// cache line back and forth and together do less than one alone, so when they keep colliding, all but one step
    /// aside for a moment.
    [[gnu::always_inline]] void lock_politely() noexcept {
        if (wanted()) [[unlikely]]
            give_way();
        if (held_.exchange(true, std::memory_order_acquire)) step_aside();
    }

    void unlock() noexcept { held_.store(false, std::memory_order_release); }

    /// Follows `unlock`. If a waiter had taken this thread's core, and yielded it only for the lock's sake, it gets it
    /// back now and not when this thread next sleeps.
    void hand_back_core() noexcept {
        const int core = yielded_core_.load(std::memory_order_relaxed);
        if (core != no_core && core == current_core()) std::this_thread::yield();
    }

    /// For a holder with much to do. If anyone waits, it lets go for long enough that a napping waiter gets in.
    void pause() noexcept {
        if (waiters_.load(std::memory_order_relaxed) == 0) return;
        unlock();
        std::this_thread::sleep_for(2 * nap);
        lock();
    }

    /// Whether `lock()` is waiting. A hint for one who would hold the lock for long, and may end early.
    bool wanted() const noexcept { return wanted_.load(std::memory_order_relaxed); }

private:
    static constexpr std::chrono::microseconds nap{50};
    static constexpr int spins = 256;
    static constexpr int yields = 8;
    static constexpr std::int16_t no_core = -1;

    static std::int16_t current_core() noexcept {
#ifdef __linux__
        return static_cast<std::int16_t>(::sched_getcpu());
#else
        return no_core;
#endif
    }

    static void relax() noexcept {
#if defined(__x86_64__) || defined(__i386__)
        __builtin_ia32_pause();
#elif defined(__aarch64__)
        asm volatile("yield");
#endif
    }

    // A busy sending thread frees the lock too briefly for another core to see. The wait is bounded, since the thread
    // that wants the lock may not be running.
    [[gnu::noinline]] void give_way() noexcept {
        for (int spin = 0; wanted(); ++spin) {
            if (spin == spins) {
                wanted_.store(false, std::memory_order_relaxed);
                return;
            }
            relax();
        }
    }

    bool spin_for_lock(int most) noexcept {
        for (int spin = 0; spin < most; ++spin) {
            if (!held_.load(std::memory_order_relaxed) && !held_.exchange(true, std::memory_order_acquire)) return true;
            relax();
        }
        return false;
    }

    [[gnu::noinline]] void wait(bool urgent) noexcept {
        waiters_.fetch_add(1, std::memory_order_relaxed);
        for (int yields_left = yields;;) {
            if (urgent) wanted_.store(true, std::memory_order_relaxed);
            // If the holder was running on this core, it cannot let go before this thread yields.
            const bool in_vain =
                yields_left == yields && holder_core_.load(std::memory_order_relaxed) == current_core();
            const bool taken = spin_for_lock(in_vain ? 1 : spins);
            if (urgent) wanted_.store(false, std::memory_order_relaxed);
            if (taken) break;
            if (yields_left > 0) {
                --yields_left;
                yielded_core_.store(current_core(), std::memory_order_relaxed);
                std::this_thread::yield();
                yielded_core_.store(no_core, std::memory_order_relaxed);
            } else {
                std::this_thread::sleep_for(nap);
            }
        }
        waiters_.fetch_sub(1, std::memory_order_relaxed);
    }

    [[gnu::noinline]] void step_aside() noexcept {
        constexpr std::uint32_t tolerated = 8;
        const auto period = static_cast<std::uint32_t>(std::chrono::steady_clock::now().time_since_epoch() / nap);
        if (period_.exchange(period, std::memory_order_relaxed) != period)
            collisions_.store(0, std::memory_order_relaxed);
        if (collisions_.fetch_add(1, std::memory_order_relaxed) >= tolerated) std::this_thread::sleep_for(nap);
        wait(false);
    }

    std::atomic<bool> held_{false};
    std::atomic<bool> wanted_{false};
    std::atomic<std::uint16_t> waiters_{0};
    std::atomic<std::uint32_t> collisions_{0};
    std::atomic<std::uint32_t> period_{0};
    std::atomic<std::int16_t> yielded_core_{no_core};
    std::atomic<std::int16_t> holder_core_{no_core};  // Of the last `lock()`.
};

}  // namespace kurier::detail
