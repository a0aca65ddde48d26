#pragma once

#include <condition_variable>
#include <mutex>

#include <kurier/time.hpp>

namespace kurier::detail {

/// Lets one thread wait for another, once. The waiter may destroy it as soon as it returns.
class latch {
public:
    void open() noexcept {
        const std::lock_guard lock{mutex_};
        open_ = true;
        opened_.notify_one();
    }

    bool wait_until(time_point deadline) noexcept {
        std::unique_lock lock{mutex_};
        while (!open_ && deadline == never) opened_.wait(lock);
        return open_ || opened_.wait_until(lock, deadline, [&] { return open_; });
    }

private:
    std::mutex mutex_;
    std::condition_variable opened_;
    bool open_ = false;
};

}  // namespace kurier::detail
