#pragma once

#include <cstdint>

#include <kurier/detail/wire/primitives.hpp>

namespace kurier::detail {

/// The CRC-32C of `bytes`, continuing from `before`, the CRC of what came before them.
inline std::uint32_t crc32c(byte_span bytes, std::uint32_t before = 0) noexcept {
    std::uint32_t crc = ~before;
    for (const std::byte byte : bytes) {
        crc ^= std::to_integer<std::uint32_t>(byte);
        for (int bit = 0; bit < 8; ++bit) crc = (crc >> 1) ^ (0x82F63B78U & (0U - (crc & 1U)));
    }
    return ~crc;
}

}  // namespace kurier::detail
