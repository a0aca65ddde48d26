#pragma once

// What the fields of a record can borrow from, and what they must not.

#include <concepts>
#include <cstddef>
#include <optional>
#include <span>
#include <string_view>
#include <type_traits>

#if __has_cpp_attribute(clang::lifetimebound)
#define KURIER_DETAIL_LIFETIMEBOUND [[clang::lifetimebound]]
#else
#define KURIER_DETAIL_LIFETIMEBOUND
#endif

namespace kurier::detail {

template <class T>
concept text_like = std::convertible_to<const T&, std::string_view> && !std::is_null_pointer_v<T>;

template <class T>
concept byte_range = std::convertible_to<const T&, std::span<const std::byte>> ||
                     std::convertible_to<const T&, std::span<const unsigned char>> ||
                     (std::convertible_to<const T&, std::span<const char>> && !text_like<T>);

/// Text in an array ends at its terminator, or else with the array.
template <text_like Text>
constexpr std::string_view view_of_text(const Text& text) noexcept {
    if constexpr (std::is_bounded_array_v<Text>) {
        const std::string_view all{text, std::extent_v<Text>};
        return all.substr(0, all.find('\0'));
    } else {
        return text;
    }
}

// True of an rvalue that takes its bytes with it at the end of the statement.
template <class T>
inline constexpr bool owns_bytes =
    !std::is_lvalue_reference_v<T> && !std::is_trivially_destructible_v<std::remove_cvref_t<T>>;

template <class T>
concept temporary_owner = owns_bytes<T>;

/// An rvalue that takes the elements of a `Span` of it along. A `std::array` does, though it has no destructor.
template <class T, class Span>
concept temporary_container = !std::is_lvalue_reference_v<T> && std::convertible_to<T, Span> && requires(T& range) {
    range.begin();
} && !std::ranges::enable_borrowed_range<std::remove_cvref_t<T>>;

/// Only `{}` is a list of these. An overload for that list wins over a template for lists of something else.
struct no_element {
    explicit no_element() = delete;
};

/// The value of a key or a value that was left out.
template <class T>
constexpr T absent() {
    if constexpr (std::constructible_from<T, std::nullopt_t>) {
        return T{std::nullopt};
    } else {
        return T{};
    }
}

}  // namespace kurier::detail
