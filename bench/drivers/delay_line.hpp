#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <span>
#include <thread>
#include <vector>

#include "socket.hpp"

/// Writes each frame after a delay, as a long link does that has no limit of bandwidth.
class delay_line {
public:
    delay_line(const bench::connection& peer, std::chrono::milliseconds delay) : peer_(peer), delay_(delay) {}

    bool write(std::span<const std::byte> frame) {
        if (delay_.count() == 0) return peer_.write(frame);
        const std::lock_guard lock{mutex_};
        frames_.push_back({std::chrono::steady_clock::now() + delay_, {frame.begin(), frame.end()}});
        added_.notify_one();
        return true;
    }

private:
    struct delayed_frame {
        std::chrono::steady_clock::time_point due;
        std::vector<std::byte> bytes;
    };

    void run(const std::stop_token& stop) {
        std::unique_lock lock{mutex_};
        while (added_.wait(lock, stop, [this] { return !frames_.empty(); })) {
            const delayed_frame next = std::move(frames_.front());
            frames_.pop_front();
            lock.unlock();
            std::this_thread::sleep_until(next.due);
            if (!peer_.write(next.bytes)) return;
            lock.lock();
        }
    }

    const bench::connection& peer_;
    const std::chrono::milliseconds delay_;
    std::mutex mutex_;
    std::condition_variable_any added_;
    std::deque<delayed_frame> frames_;
    std::jthread thread_{[this](const std::stop_token& stop) { run(stop); }};
};
