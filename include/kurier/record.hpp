#pragma once

#include <chrono>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>

namespace kurier {

/// Milliseconds since 1970, as Kafka stores them.
using timestamp = std::chrono::sys_time<std::chrono::milliseconds>;

namespace detail {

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

}  // namespace detail

/// Borrowed bytes, or null. Kafka keeps null and empty apart, and so does this.
///
/// It can be initialised from a temporary, which lives long enough in `send({.value = make_json()})`. Assigning a
/// temporary would dangle and `{}` could mean null or empty, so neither compiles.
class bytes_view {
public:
    constexpr bytes_view(std::nullopt_t /*null*/) noexcept {}

    /// A null pointer gives null. A `char` array is read up to its terminator, or whole if it has none.
    template <detail::text_like Text>
    constexpr bytes_view(const Text& text) noexcept {
        if constexpr (std::convertible_to<const Text&, const char*> && !std::is_array_v<Text>) {
            if (static_cast<const char*>(text) == nullptr) return;
        }
        const std::string_view view = detail::view_of_text(text);
        data_ = view.data() != nullptr ? view.data() : "";
        size_ = view.size();
    }

    template <detail::byte_range Bytes>
    bytes_view(const Bytes& bytes) noexcept
        : bytes_view(std::string_view{reinterpret_cast<const char*>(std::data(bytes)), std::size(bytes)}) {}

    template <class T>
        requires(detail::text_like<T> || detail::byte_range<T>)
    constexpr bytes_view(const std::optional<T>& maybe) noexcept
        : bytes_view(maybe ? bytes_view{*maybe} : bytes_view{std::nullopt}) {}

    bytes_view(std::nullptr_t) = delete;  // Write std::nullopt.

    template <detail::temporary_owner Temporary>
    bytes_view& operator=(Temporary&&) = delete;  // The view would dangle: keep the bytes in a variable.

    constexpr bool has_value() const noexcept { return data_ != nullptr; }
    constexpr explicit operator bool() const noexcept { return has_value(); }

    /// The bytes; empty if null.
    constexpr std::string_view operator*() const noexcept { return {data_, size_}; }
    constexpr const char* data() const noexcept { return data_; }
    constexpr std::size_t size() const noexcept { return size_; }

    friend constexpr bool operator==(bytes_view a, bytes_view b) noexcept {
        return a.has_value() == b.has_value() && *a == *b;
    }

private:
    const char* data_ = nullptr;
    std::size_t size_ = 0;
};

/// A borrowed name, of a topic or a header. Like `bytes_view`, it refuses to be assigned a temporary.
class name_view : public std::string_view {
public:
    constexpr name_view() noexcept = default;

    template <detail::text_like Text>
    constexpr name_view(const Text& text) noexcept : std::string_view(detail::view_of_text(text)) {}

    template <detail::temporary_owner Temporary>
    name_view& operator=(Temporary&&) = delete;  // The view would dangle: keep the name in a variable.
};

struct header {
    name_view key{};
    bytes_view value = std::nullopt;
};

namespace detail {

template <class T>
constexpr T absent() {
    if constexpr (std::constructible_from<T, std::nullopt_t>) {
        return T{std::nullopt};
    } else {
        return T{};
    }
}

}  // namespace detail

/// What to send. It borrows its topic, headers and bytes; `Key` and `Value` come from the serializer policies.
template <class Key, class Value>
struct basic_record {
    name_view topic{};
    Key key = detail::absent<Key>();
    Value value = detail::absent<Value>();
    std::span<const header> headers{};
    std::optional<std::int32_t> partition{};       ///< Unset: the partitioner chooses.
    std::optional<kurier::timestamp> timestamp{};  ///< Unset: the time of the send.
};

using record = basic_record<bytes_view, bytes_view>;

}  // namespace kurier
