#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace kurier::detail {

inline constexpr std::size_t longest_topic_name = 249;
inline constexpr std::int32_t most_partitions = 200'000;  ///< Of a topic.

inline bool valid_topic_name(std::string_view name) noexcept {
    const auto legal = [](char c) {
        return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '.' || c == '_' ||
               c == '-';
    };
    return !name.empty() && name.size() <= longest_topic_name && name != "." && name != ".." &&
           std::all_of(name.begin(), name.end(), legal);
}

}  // namespace kurier::detail
