#pragma once

// The constants of CRC-32C, and a CRC from them alone, for processors that have no instruction for it.

#include <array>
#include <cstddef>
#include <cstdint>

#include <kurier/detail/wire/primitives.hpp>

namespace kurier::detail {

/// `slice[n][b]` is the remainder of the byte `b` followed by `n` zero bytes.
struct crc32c_tables {
    static constexpr std::uint32_t polynomial = 0x82F63B78;  // Castagnoli's, with its bits reversed.

    constexpr crc32c_tables() noexcept {
        // Plain pointers, since each call of a subscript operator slows the compiler's interpreter.
        std::uint32_t* const first = slice[0].data();
        for (std::uint32_t byte = 0; byte < 256; ++byte) {
            std::uint32_t state = byte;
            for (int bit = 0; bit < 8; ++bit) state = (state >> 1) ^ ((state & 1) * polynomial);
            first[byte] = state;
        }
        for (std::size_t n = 1; n < slice.size(); ++n) {
            const std::uint32_t* const before = slice[n - 1].data();
            std::uint32_t* const next = slice[n].data();
            for (int byte = 0; byte < 256; ++byte) next[byte] = (before[byte] >> 8) ^ first[before[byte] & 0xFF];
        }
    }

    std::array<std::array<std::uint32_t, 256>, 4> slice{};
};

inline constexpr crc32c_tables crc32c_table;

inline constexpr std::size_t crc32c_max_shift_words = 288;

inline constexpr auto crc32c_shifts = [] {
    std::array<std::uint32_t, crc32c_max_shift_words> factors{};
    const std::uint32_t* const table = crc32c_table.slice[0].data();
    std::uint32_t power = 1;  // x^31, as the bits are reversed.
    for (std::uint32_t& factor : factors) {
        factor = power;
        for (int byte = 0; byte < 8; ++byte) power = (power >> 8) ^ table[power & 0xFF];
    }
    return factors;
}();

/// x^(64 words - 33) modulo the polynomial. Multiplying a state by it and feeding the product to an empty register,
/// which supplies the other x^33, gives the state as it would be that many 8-byte words of zeros later.
constexpr std::uint32_t crc32c_shift(std::size_t words) noexcept { return crc32c_shifts[words - 1]; }

/// Feeds `bytes` to the CRC register `state`.
inline std::uint32_t crc32c_portable(std::uint32_t state, byte_span bytes) noexcept {
    const auto& slice = crc32c_table.slice;
    const auto byte = [&](std::size_t at) { return std::to_integer<std::uint32_t>(bytes[at]); };
    std::size_t at = 0;
    for (; bytes.size() - at >= 4; at += 4) {
        state ^= byte(at) | byte(at + 1) << 8 | byte(at + 2) << 16 | byte(at + 3) << 24;
        state = slice[3][state & 0xFF] ^ slice[2][(state >> 8) & 0xFF] ^ slice[1][(state >> 16) & 0xFF] ^
                slice[0][state >> 24];
    }
    for (; at < bytes.size(); ++at) state = (state >> 8) ^ slice[0][(state ^ byte(at)) & 0xFF];
    return state;
}

}  // namespace kurier::detail
