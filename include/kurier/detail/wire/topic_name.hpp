#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace kurier::detail {

inline constexpr std::size_t longest_topic_name = 249;
inline constexpr std::int32_t most_partitions = 200'000;  ///< Of a topic.

inline bool valid_topic_name(std::string_view name) noexcept {
    static constexpr std::array<bool, 256> legal = [] {
        std::array<bool, 256> table{};
        for (const char c : std::string_view{"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"})
            table[static_cast<unsigned char>(c)] = true;
        return table;
    }();
    for (const char c : name) {
        if (!legal[static_cast<unsigned char>(c)]) return false;
    }
    return !name.empty() && name.size() <= longest_topic_name && name != "." && name != "..";
}

}  // namespace kurier::detail
