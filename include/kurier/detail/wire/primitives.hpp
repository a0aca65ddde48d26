#pragma once

#include <kurier/detail/util/prerequisites.hpp>

#include <bit>
#include <boost/endian/conversion.hpp>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>
#include <type_traits>

namespace kurier::detail {

using byte_span = std::span<const std::byte>;

inline byte_span as_bytes(std::string_view text) noexcept { return std::as_bytes(std::span{text}); }

inline std::string_view as_text(byte_span bytes) noexcept {
    return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

template <std::integral T>
std::byte* store_big(std::byte* out, T value) noexcept {
    const auto bits = boost::endian::native_to_big(static_cast<std::make_unsigned_t<T>>(value));
    std::memcpy(out, &bits, sizeof bits);
    return out + sizeof bits;
}

template <std::integral T>
T load_big(const std::byte* in) noexcept {
    std::make_unsigned_t<T> bits = 0;
    std::memcpy(&bits, in, sizeof bits);
    return static_cast<T>(boost::endian::big_to_native(bits));
}

constexpr std::uint64_t zigzag(std::int64_t value) noexcept {
    return (static_cast<std::uint64_t>(value) << 1) ^ static_cast<std::uint64_t>(value >> 63);
}

constexpr std::int64_t unzigzag(std::uint64_t bits) noexcept {
    return static_cast<std::int64_t>((bits >> 1) ^ (0 - (bits & 1)));
}

constexpr std::size_t varint_size(std::uint64_t value) noexcept {
    if (value < 0x80) return 1;
    if (value < 0x4000) return 2;
    return (static_cast<std::size_t>(std::bit_width(value)) + 6) / 7;
}

inline std::byte* store_varint(std::byte* out, std::uint64_t value) noexcept {
    for (; value >= 0x80; value >>= 7) *out++ = static_cast<std::byte>(value | 0x80);
    *out++ = static_cast<std::byte>(value);
    return out;
}

/// Reads untrusted bytes. After the first overrun `ok` is false and every read gives zero or nothing.
class byte_reader {
public:
    explicit byte_reader(byte_span bytes) noexcept : rest_(bytes) {}

    bool ok() const noexcept { return ok_; }
    byte_span rest() const noexcept { return rest_; }

    void fail() noexcept {
        ok_ = false;
        rest_ = {};
    }

    byte_span take(std::uint64_t size) noexcept {
        if (size > rest_.size()) {
            fail();
            return {};
        }
        const byte_span taken = rest_.first(static_cast<std::size_t>(size));
        rest_ = rest_.subspan(taken.size());
        return taken;
    }

    template <std::integral T>
    T big() noexcept {
        const byte_span bytes = take(sizeof(T));
        return bytes.empty() ? T{} : load_big<T>(bytes.data());
    }

    std::uint64_t varint() noexcept {
        const auto first = big<std::uint8_t>();
        return first < 0x80 ? first : long_varint(first);
    }

    std::int64_t signed_varint() noexcept { return unzigzag(varint()); }

private:
    // Out of line, so that the usual case of one byte is short enough to be inlined.
    [[gnu::noinline]] std::uint64_t long_varint(std::uint8_t first) noexcept {
        std::uint64_t value = first & 0x7FU;
        for (int shift = 7; shift < 64; shift += 7) {
            const auto byte = big<std::uint8_t>();
            value |= std::uint64_t{byte & 0x7FU} << shift;
            if (byte < 0x80) return value;
        }
        fail();
        return 0;
    }

    byte_span rest_;
    bool ok_ = true;
};

}  // namespace kurier::detail
