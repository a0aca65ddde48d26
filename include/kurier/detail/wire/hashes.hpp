#pragma once

// The hashes that map keys to partitions. Their results are a promise to users and never change.

#include <array>
#include <cstdint>
#include <string_view>

namespace kurier::detail {

constexpr std::uint32_t byte_at(std::string_view bytes, std::size_t position) noexcept {
    return static_cast<unsigned char>(bytes[position]);
}

constexpr std::uint32_t word_at(std::string_view bytes, std::size_t position) noexcept {
    return byte_at(bytes, position) | byte_at(bytes, position + 1) << 8 | byte_at(bytes, position + 2) << 16 |
           byte_at(bytes, position + 3) << 24;
}

constexpr std::uint32_t murmur2(std::string_view key) noexcept {
    constexpr std::uint32_t mix = 0x5BD1E995;
    std::uint32_t hash = 0x9747B28C ^ static_cast<std::uint32_t>(key.size());
    for (; key.size() >= 4; key.remove_prefix(4)) {
        const std::uint32_t word = word_at(key, 0) * mix;
        hash = (hash * mix) ^ ((word ^ (word >> 24)) * mix);
    }
    if (!key.empty()) {
        for (std::size_t i = 0; i < key.size(); ++i) hash ^= byte_at(key, i) << (8 * i);
        hash *= mix;
    }
    hash = (hash ^ (hash >> 13)) * mix;
    return hash ^ (hash >> 15);
}

inline constexpr auto crc32_table = [] {
    std::array<std::uint32_t, 256> table{};
    for (std::uint32_t byte = 0; byte < table.size(); ++byte) {
        std::uint32_t crc = byte;
        for (int bit = 0; bit < 8; ++bit) crc = (crc >> 1) ^ ((crc & 1) * 0xEDB88320);
        table[byte] = crc;
    }
    return table;
}();

/// zlib's CRC-32, not the CRC-32C of record batches.
constexpr std::uint32_t crc32(std::string_view key) noexcept {
    std::uint32_t crc = 0xFFFFFFFF;
    for (const char byte : key) crc = (crc >> 8) ^ crc32_table[(crc ^ static_cast<unsigned char>(byte)) & 0xFF];
    return ~crc;
}

constexpr std::uint32_t fnv1a(std::string_view key) noexcept {
    std::uint32_t hash = 0x811C9DC5;
    for (const char byte : key) hash = (hash ^ static_cast<unsigned char>(byte)) * 0x01000193;
    return hash;
}

constexpr std::int32_t modulo(std::uint32_t hash, std::int32_t count) noexcept {
    return static_cast<std::int32_t>(hash % static_cast<std::uint32_t>(count));
}

}  // namespace kurier::detail
