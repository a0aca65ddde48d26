#pragma once

// Errors with their causes. A cause is only words, so where there is no memory for it the error goes on without.
//
// Making one is marked cold, so the compiler spends little time on the code that leads there.

#include <concepts>
#include <cstddef>
#include <exception>
#include <string>
#include <string_view>
#include <utility>

#include <kurier/detail/util/delivery_access.hpp>
#include <kurier/detail/util/invoke_noexcept.hpp>
#include <kurier/error.hpp>

namespace kurier::detail {

/// What `words()` returns, or null if that takes memory that there is not.
template <std::invocable Words>
[[gnu::cold, gnu::noinline]] shared_text text_of(Words words) noexcept {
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

[[gnu::cold, gnu::noinline]] inline failure because(error_code error, std::string cause) {
    return {error, share(std::move(cause))};
}

/// For where nothing may be thrown.
template <std::invocable Words>
failure because(error_code error, Words words) noexcept {
    return {error, text_of(words)};
}

/// Words that are not ours, cut short and made fit to print.
[[gnu::cold]] inline std::string printable(std::string_view untrusted) {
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

}  // namespace kurier::detail
