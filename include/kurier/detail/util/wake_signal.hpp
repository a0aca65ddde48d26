#pragma once

#include <functional>
#include <mutex>

#include <kurier/detail/util/invoke_noexcept.hpp>

namespace kurier::detail {

/// Wakes the I/O side from any thread, for as long as there is one.
class wake_signal {
public:
    /// Once this has returned, the function that it replaces is not running and never will be.
    void connect(std::function<void()> wake) noexcept {
        const std::lock_guard lock{mutex_};
        wake_.swap(wake);
    }

    void raise() noexcept {
        const std::lock_guard lock{mutex_};
        if (wake_) invoke_noexcept(wake_);
    }

private:
    std::mutex mutex_;
    std::function<void()> wake_;
};

}  // namespace kurier::detail
