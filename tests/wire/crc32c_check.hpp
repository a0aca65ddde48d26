#pragma once

// A check of CRC-32C that needs no test library, so that it can be built for other processors.

#include <cstddef>
#include <cstdint>
#include <random>
#include <string>
#include <vector>

#include <kurier/detail/wire/crc32c.hpp>

namespace wire_tests {

/// Compares `crc(bytes, before)` with the CRC's definition, bit by bit: at every length up to a few rounds of the lanes
/// and at some far beyond, at odd addresses, whole and in two parts. Describes the first difference, if there is one.
std::string first_crc_difference(auto crc) {
    std::mt19937 random{1};
    std::vector<std::byte> storage(300'000);
    for (std::byte& byte : storage) byte = static_cast<std::byte>(random());

    for (const std::size_t start : {0U, 3U}) {
        const auto bytes = kurier::detail::byte_span{storage}.subspan(start);
        std::uint32_t state = 0xFFFFFFFF;
        for (std::size_t size = 0; size < bytes.size(); ++size) {
            if (size < 5'000 || size % 9'973 == 0) {
                const auto whole = bytes.first(size);
                const std::size_t cut = random() % (size + 1);
                if (crc(whole, 0) != ~state || crc(whole.subspan(cut), crc(whole.first(cut), 0)) != ~state) {
                    return std::to_string(size) + " bytes from " + std::to_string(start) + ", cut at " +
                           std::to_string(cut);
                }
            }
            state ^= std::to_integer<std::uint32_t>(bytes[size]);
            for (int bit = 0; bit < 8; ++bit) state = (state >> 1) ^ ((state & 1) != 0 ? 0x82F63B78 : 0);
        }
    }
    return {};
}

}  // namespace wire_tests
