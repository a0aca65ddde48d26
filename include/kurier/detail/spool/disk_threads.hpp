#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <thread>

#include <kurier/detail/spool/spool_store.hpp>
#include <kurier/detail/util/start_thread.hpp>

namespace kurier::detail {

/// Counts wake-ups, so that none is missed between looking and waiting.
class event_count {
public:
    std::uint64_t get() noexcept {
        const std::lock_guard lock{mutex_};
        return count_;
    }

    void raise() noexcept {
        {
            const std::lock_guard lock{mutex_};
            ++count_;
        }
        raised_.notify_all();
    }

    /// False if the deadline came first.
    bool wait_past(std::uint64_t seen, time_point deadline) noexcept {
        std::unique_lock lock{mutex_};
        const auto raised = [&] { return count_ != seen; };
        if (deadline == never) raised_.wait(lock, raised);
        return raised() || (deadline != at_once && raised_.wait_until(lock, deadline, raised));
    }

private:
    std::mutex mutex_;
    std::condition_variable raised_;
    std::uint64_t count_ = 0;
};

/// The two threads that poll a `log_writer`, on the real clock.
class disk_threads {
public:
    explicit disk_threads(spool_store& store) : store_(store) {
        store.writer.poll_writes(time_point::clock::now());  // The first append finds room.
        store.signals.disk.connect([this] { work_.raise(); });
        try {
            writing_ = start_thread("kurier-write", [this] { run(&log_writer::poll_writes); });
            syncing_ = start_thread("kurier-sync", [this] { run(&log_writer::poll_syncs); });
        } catch (...) {
            stop();
            throw;
        }
    }

    disk_threads(const disk_threads&) = delete;
    disk_threads& operator=(const disk_threads&) = delete;
    ~disk_threads() { stop(); }

    void stop() noexcept {
        store_.signals.disk.connect(nullptr);
        stopping_ = true;
        work_.raise();
        if (writing_.joinable()) writing_.join();
        if (syncing_.joinable()) syncing_.join();
    }

private:
    void run(time_point (log_writer::*poll)(time_point) noexcept) noexcept {
        for (std::uint64_t seen = work_.get(); !stopping_; seen = work_.get())
            work_.wait_past(seen, (store_.writer.*poll)(time_point::clock::now()));
    }

    spool_store& store_;
    event_count work_;
    std::atomic<bool> stopping_{false};
    std::thread writing_;
    std::thread syncing_;
};

}  // namespace kurier::detail
