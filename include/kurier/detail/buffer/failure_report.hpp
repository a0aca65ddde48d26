#pragma once

#include <atomic>
#include <cstdint>
#include <thread>

namespace kurier::detail {

/// Tells a send whether it comes from the callback of a failed record, and so may be its dead letter. Callbacks run
/// outside the lock, so this needs none.
class failure_report {
public:
    /// While it lives, this thread runs the callbacks of failed records of that generation.
    class scope {
    public:
        scope(failure_report& report, std::uint64_t generation) noexcept : report_(report) {
            report.generation_ = generation;
            report.thread_.store(std::this_thread::get_id(), std::memory_order_relaxed);
        }

        scope(const scope&) = delete;
        scope& operator=(const scope&) = delete;
        ~scope() { report_.thread_.store({}, std::memory_order_relaxed); }

    private:
        failure_report& report_;
    };

    /// Whether this thread is reporting a failed record of that generation, or of an older one.
    bool is_here_for(std::uint64_t generation) const noexcept {
        return thread_.load(std::memory_order_relaxed) == std::this_thread::get_id() && generation_ <= generation;
    }

private:
    std::atomic<std::thread::id> thread_{};
    std::uint64_t generation_ = 0;
};

}  // namespace kurier::detail
