#pragma once

#include <bit>
#include <concepts>
#include <cstddef>
#include <optional>
#include <string>

#include <kurier/detail/wire/primitives.hpp>
#include <kurier/send_context.hpp>
#include <kurier/serializer_setup.hpp>

namespace kurier::detail {

template <class T>
concept returns_bytes = requires(T policy, const typename T::value_type& value, send_context& context) {
    { policy.serialize(value, context) } -> std::same_as<bytes_view>;
};

}  // namespace kurier::detail

namespace kurier {

/// A serializer that writes straight into the batch, which saves a copy. `size` runs as `serialize` does, and gives the
/// number of bytes, or `std::nullopt` for null. `write` then fills exactly so many, unless the record is refused. It
/// may run under the producer's lock; and if its send waits for room, on the I/O thread or twice.
template <class T>
concept in_place_serializer =
    requires(T policy, const typename T::value_type& value, send_context& context, std::span<char> out) {
        { policy.size(value, context) } -> std::convertible_to<std::optional<std::size_t>>;
        { policy.write(value, out) } noexcept;
    };

/// The `key_serializer` and `value_serializer` policies. `value_type` is the type of the record's field. `serialize`
/// returns bytes that lie in that field or in the context. It runs on the sending thread, on several at once if
/// several send, and what it throws reaches the caller of `send`. Optional: `configure(const config&)`, or
/// `configure(const config&, serializer_setup&)`.
///
/// Instead of `serialize`, or beside it, a serializer may have those of `in_place_serializer`.
template <class T>
concept serializer = std::move_constructible<T> && (detail::returns_bytes<T> || in_place_serializer<T>);

/// Borrowed bytes, sent as they are.
struct bytes_serializer {
    using value_type = bytes_view;

    static bytes_view serialize(bytes_view value, send_context& /*context*/) noexcept { return value; }
};

/// A string that the record owns.
struct string_serializer {
    using value_type = std::optional<std::string>;

    static bytes_view serialize(const value_type& value, send_context& /*context*/) noexcept { return value; }
};

/// A number in the bytes of Java's serializers: big-endian, and IEEE 754 for `float` and `double`.
template <class Number>
    requires std::integral<Number> || std::same_as<Number, float> || std::same_as<Number, double>
struct number_serializer {
    using value_type = std::optional<Number>;

    static bytes_view serialize(const value_type& value, send_context& context) {
        if (!value) return std::nullopt;
        const std::span<char> room = context.allocate(sizeof(Number));
        detail::store_big(std::as_writable_bytes(room).data(), bits(*value));
        return room;
    }

private:
    static auto bits(Number value) noexcept {
        if constexpr (std::same_as<Number, float>) {
            return std::bit_cast<std::uint32_t>(value);
        } else if constexpr (std::same_as<Number, double>) {
            return std::bit_cast<std::uint64_t>(value);
        } else if constexpr (std::same_as<Number, bool>) {
            return static_cast<std::uint8_t>(value);
        } else {
            return value;
        }
    }
};

}  // namespace kurier
