#pragma once

// The bytes that Kafka's own classes wrote; see golden/generate.

#include <cstddef>
#include <fstream>
#include <map>
#include <sstream>
#include <string>
#include <utility>
#include <vector>

#include <kurier/detail/wire/primitives.hpp>

namespace wire_tests {

using byte_vector = std::vector<std::byte>;

inline byte_vector from_hex(const std::string& digits) {
    byte_vector bytes;
    for (std::size_t at = 0; at < digits.size(); at += 2) {
        bytes.push_back(static_cast<std::byte>(std::stoi(digits.substr(at, 2), nullptr, 16)));
    }
    return bytes;
}

inline std::string to_hex(kurier::detail::byte_span bytes) {
    constexpr std::string_view digit = "0123456789abcdef";
    std::string digits;
    for (const std::byte byte : bytes) {
        digits += digit[std::to_integer<std::size_t>(byte >> 4)];
        digits += digit[std::to_integer<std::size_t>(byte) & 15];
    }
    return digits;
}

/// Throws if Kafka wrote nothing under that name and version.
inline const byte_vector& golden(const std::string& name, int version = 2) {
    static const auto all = [] {
        std::map<std::pair<std::string, int>, byte_vector> found;
        std::ifstream file{KURIER_GOLDEN_BYTES};
        for (std::string line; std::getline(file, line);) {
            std::pair<std::string, int> key;
            std::string digits;
            if (std::istringstream{line} >> key.first >> key.second >> digits) found[key] = from_hex(digits);
        }
        return found;
    }();
    return all.at({name, version});
}

}  // namespace wire_tests
