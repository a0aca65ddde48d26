#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdint>
#include <optional>
#include <thread>
#include <utility>

#include <kurier/detail/util/failure.hpp>
#include <kurier/time.hpp>

namespace kurier::detail {

/// The last thing that went wrong somewhere, and is not known to be over. `order` tells which of two is newer.
struct noted_error {
    shared_text text{};
    std::uint64_t order = 0;
};

/// What `last_cause()` answers: the cause of the error that the asking thread has just been given, or that any caller
/// was last given, or else the newest error that is not over.
class cause_tracker {
public:
    void set_time(time_point now) noexcept { now_ = std::max(now_, now); }

    void note(noted_error& where, shared_text text) noexcept {
        newest_ = where = {std::move(text), newest_.order + 1};
        if (now_ >= kept_until_) of_last_call_.reset();
    }

    void resolve(noted_error& where) noexcept {
        if (where.order == 0) return;
        if (where.order == newest_.order) newest_.text = nullptr;
        where = {};
    }

    void on_record_failed(shared_text cause) noexcept { note(of_records_, std::move(cause)); }

    /// A caller gets an error. For a moment, in which it may ask, no other error takes the place of its cause.
    void on_call_failed(shared_text cause) noexcept {
        of_last_call_ = std::move(cause);
        kept_until_ = after(now_, moment);
    }

    void on_call_ended(const failure& result) noexcept {
        if (result) {
            on_call_failed(result.cause);
            return;
        }
        of_last_call_.reset();
        resolve(of_records_);
    }

    /// A thread is given a result, or begins a call. Other threads' calls do not change what it hears then.
    void set_for_thread(const failure& result, std::thread::id thread = std::this_thread::get_id()) noexcept {
        auto* own = std::ranges::find(threads_, thread, &thread_cause::thread);
        if (own == threads_.end() && !result) return;
        if (own == threads_.end()) own = std::ranges::min_element(threads_, {}, &thread_cause::until);
        *own = {thread, result.cause, result ? after(now_, moment) : at_once};
    }

    const shared_text& newest() const noexcept { return newest_.text; }

    std::optional<shared_text> of_last_call() const noexcept {
        const auto* own = std::ranges::find(threads_, std::this_thread::get_id(), &thread_cause::thread);
        return own != threads_.end() && now_ < own->until ? own->cause : of_last_call_;
    }

private:
    static constexpr std::chrono::seconds moment{1};

    struct thread_cause {
        std::thread::id thread{};
        shared_text cause{};
        time_point until = at_once;
    };

    std::array<thread_cause, 32> threads_{};
    noted_error newest_;
    noted_error of_records_;
    std::optional<shared_text> of_last_call_;
    time_point kept_until_ = at_once;
    time_point now_{};
};

}  // namespace kurier::detail
