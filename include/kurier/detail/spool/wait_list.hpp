#pragma once

#include <cstdint>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>

#include <kurier/detail/util/deadlines.hpp>
#include <kurier/detail/util/failure.hpp>
#include <kurier/time.hpp>

namespace kurier::detail {

/// A call of `sync`, `flush` or `close` that is under way.
struct spool_wait {
    std::uint64_t target = 0;  ///< It waits for the records with lower numbers.
    time_point deadline = never;
    std::function<void(const failure&)> done{};  ///< It runs once, under no lock, and must not throw.
};

/// Any thread may call it.
class wait_list {
public:
    /// Once the list is closed, the wait ends at once.
    void add(const std::shared_ptr<spool_wait>& wait) {
        std::unique_lock lock{mutex_};
        if (!last_answer_) {
            waits_.push_back(wait);
            return;
        }
        lock.unlock();
        wait->done(*last_answer_);
    }

    /// False if it is too late.
    bool cancel(const std::shared_ptr<spool_wait>& wait) noexcept {
        const std::lock_guard lock{mutex_};
        return waits_.remove(wait) > 0;
    }

    /// Whether some wait would end if all records below that number were done.
    bool any_up_to(std::uint64_t number) const noexcept {
        const std::lock_guard lock{mutex_};
        return std::ranges::any_of(waits_, [number](const auto& each) { return each->target <= number; });
    }

    /// Ends the waits that `is_over` picks, with what `result` then gives.
    template <class IsOver, class Result>
    void finish(IsOver is_over, Result result) noexcept {
        std::list<std::shared_ptr<spool_wait>> over;
        {
            const std::lock_guard lock{mutex_};
            for (auto next = waits_.begin(); next != waits_.end();) {
                const auto each = next++;
                if (is_over(**each)) over.splice(over.end(), waits_, each);
            }
        }
        if (over.empty()) return;
        const failure outcome = result();
        for (const auto& each : over) each->done(outcome);
    }

    void fail_all(const failure& why) noexcept {
        finish([](const spool_wait&) { return true; }, [&why] { return why; });
    }

    /// Ends all waits with that, the later ones too. Only one call may be made.
    void close(const failure& answer = {errc::closed}) noexcept {
        {
            const std::lock_guard lock{mutex_};
            last_answer_ = answer;
        }
        fail_all(answer);
    }

private:
    mutable std::mutex mutex_;
    std::list<std::shared_ptr<spool_wait>> waits_;
    std::optional<failure> last_answer_;
};

}  // namespace kurier::detail
