#pragma once

// Errors with their causes. A cause is only words, so where there is no memory for it the error goes on without.

#include <algorithm>
#include <array>
#include <chrono>
#include <concepts>
#include <cstdint>
#include <exception>
#include <optional>
#include <string>
#include <string_view>
#include <thread>
#include <utility>

#include <kurier/delivery.hpp>
#include <kurier/detail/util/invoke_noexcept.hpp>
#include <kurier/error.hpp>
#include <kurier/time.hpp>

namespace kurier::detail {

inline constexpr std::size_t longest_topic_name = 249;

/// What `words()` returns, or null if that takes memory that there is not.
template <std::invocable Words>
shared_text text_of(Words words) noexcept {
    try {
        return share(words());
    } catch (...) {
        return nullptr;
    }
}

inline std::string_view view_of(const shared_text& text) noexcept { return text ? *text : std::string_view{}; }

/// An error with its cause in words.
struct failure {
    error_code error{};
    shared_text cause{};

    explicit operator bool() const noexcept { return error.failed(); }
    std::string words() const { return cause ? *cause : error.message(); }
};

inline failure because(error_code error, std::string cause) { return {error, share(std::move(cause))}; }

/// For where nothing may be thrown.
template <std::invocable Words>
failure because(error_code error, Words words) noexcept {
    return {error, text_of(words)};
}

/// Words that are not ours, cut short and made fit to print.
inline std::string printable(std::string_view untrusted) {
    constexpr std::size_t longest = 300;
    std::string text;
    for (const char letter : untrusted.substr(0, longest)) text += letter >= ' ' && letter <= '~' ? letter : '?';
    return text;
}

/// "`who` threw", and what.
inline shared_text text_of(const char* who, const std::exception_ptr& thrown) noexcept {
    return text_of([&] {
        try {
            std::rethrow_exception(thrown);
        } catch (const std::exception& problem) {
            return std::string{who} + " threw: " + printable(problem.what());
        } catch (...) {
            return std::string{who} + " threw something that is no std::exception";
        }
    });
}

/// The outcome of a record that has no batch to tell it.
inline delivery lone_delivery(const failure& why, std::string_view topic, std::int32_t partition,
                              persistence state = persistence::not_written) noexcept {
    return delivery_access::make(text_of([&] { return std::string{topic.substr(0, longest_topic_name + 1)}; }),
                                 partition, state, why.cause ? why.cause : text_of([&] { return why.words(); }));
}

/// The last thing that went wrong somewhere, and is not known to be over. `order` tells which of two is newer.
struct trouble {
    shared_text text{};
    std::uint64_t order = 0;
};

/// What `last_cause()` answers: the cause of the error that the asking thread has just been given, or that any caller
/// was last given, or else the newest trouble.
class cause_tracker {
public:
    void set_time(time_point now) noexcept { now_ = std::max(now_, now); }

    void note(trouble& where, shared_text text) noexcept {
        newest_ = where = {std::move(text), newest_.order + 1};
        if (now_ >= told_until_) told_.reset();
    }

    void resolve(trouble& where) noexcept {
        if (where.order == 0) return;
        if (where.order == newest_.order) newest_.text = nullptr;
        where = {};
    }

    void on_record_failed(shared_text cause) noexcept { note(of_records_, std::move(cause)); }

    /// A caller gets an error. For a moment, in which it may ask, no other trouble takes the place of its cause.
    void on_call_failed(shared_text cause) noexcept {
        told_ = std::move(cause);
        told_until_ = after(now_, moment);
    }

    void on_call_ended(const failure& result) noexcept {
        if (result) return on_call_failed(result.cause);
        told_.reset();
        resolve(of_records_);
    }

    /// A thread is given a result, or begins a call. Other threads' calls do not change what it hears then.
    void tell(const failure& result, std::thread::id thread = std::this_thread::get_id()) noexcept {
        auto* own = std::ranges::find(threads_, thread, &thread_cause::thread);
        if (own == threads_.end() && !result) return;
        if (own == threads_.end()) own = std::ranges::min_element(threads_, {}, &thread_cause::until);
        *own = {thread, result.cause, result ? after(now_, moment) : at_once};
    }

    const shared_text& newest() const noexcept { return newest_.text; }

    std::optional<shared_text> told() const noexcept {
        const auto* own = std::ranges::find(threads_, std::this_thread::get_id(), &thread_cause::thread);
        return own != threads_.end() && now_ < own->until ? own->cause : told_;
    }

private:
    static constexpr std::chrono::seconds moment{1};

    struct thread_cause {
        std::thread::id thread{};
        shared_text cause{};
        time_point until = at_once;
    };

    std::array<thread_cause, 32> threads_{};
    trouble newest_;
    trouble of_records_;
    std::optional<shared_text> told_;
    time_point told_until_ = at_once;
    time_point now_{};
};

}  // namespace kurier::detail
