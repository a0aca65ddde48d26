#pragma once

#include <chrono>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>

#include <kurier/detail/util/borrowing.hpp>

namespace kurier {
class header_span;
}

template <>
inline constexpr bool std::ranges::enable_borrowed_range<kurier::header_span> = true;

template <>
inline constexpr bool std::ranges::enable_view<kurier::header_span> = true;

namespace kurier {

/// Milliseconds since 1970, as Kafka stores them.
using timestamp = std::chrono::sys_time<std::chrono::milliseconds>;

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

/// A record may have several headers with the same key. Their order is kept.
struct header {
    name_view key{};
    bytes_view value = std::nullopt;
};

/// Borrowed headers: a `std::span<const header>` that can also be written as a list.
///
/// Like `bytes_view`, it can be initialised from a temporary, which lives long enough in
/// `send({.topic = "t", .headers = {{"trace", id}}})`, but not in a `record` variable. Assigning a list or a temporary
/// container would dangle, so neither compiles.
class header_span : public std::span<const header> {
public:
    constexpr header_span() noexcept = default;

    constexpr header_span(std::initializer_list<header> list KURIER_DETAIL_LIFETIMEBOUND) noexcept
        : span(list.begin(), list.size()) {}

    template <class Headers>
        requires std::convertible_to<const Headers&, span>
    constexpr header_span(const Headers& headers) : span(headers) {}

    template <std::contiguous_iterator First>
    constexpr header_span(First first, std::size_t count) : span(first, count) {}

    template <std::contiguous_iterator First, std::sized_sentinel_for<First> Last>
    constexpr header_span(First first, Last last) : span(first, last) {}

    template <detail::temporary_container<span> Temporary>
    header_span& operator=(Temporary&&) = delete;  // The span would dangle: keep the headers in a variable.

    template <class = void>
    header_span& operator=(std::initializer_list<header>&&) = delete;  // As above.

    /// `= {}` leaves no headers.
    constexpr header_span& operator=(std::initializer_list<detail::no_element> /*empty*/) noexcept {
        *this = header_span();
        return *this;
    }
};

/// What to send. It borrows its topic, headers and bytes; `Key` and `Value` come from the serializer policies.
/// A key or value that is left out is null.
template <class Key, class Value>
struct basic_record {
    name_view topic{};
    Key key = detail::absent<Key>();
    Value value = detail::absent<Value>();
    header_span headers{};
    std::optional<std::int32_t> partition{};       ///< Unset: the partitioner chooses.
    std::optional<kurier::timestamp> timestamp{};  ///< Unset: the time of the send.
};

using record = basic_record<bytes_view, bytes_view>;

}  // namespace kurier
