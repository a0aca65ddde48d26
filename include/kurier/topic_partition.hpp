#pragma once

#include <compare>
#include <cstdint>
#include <iosfwd>
#include <string>

namespace kurier {

struct topic_partition {
    std::string topic{};
    std::int32_t partition = 0;

    friend std::strong_ordering operator<=>(const topic_partition&, const topic_partition&) = default;
};

/// "orders-3", as Kafka writes it.
inline std::string to_string(const topic_partition& where) {
    return where.topic + '-' + std::to_string(where.partition);
}

template <class Traits>
std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& out, const topic_partition& where) {
    return out << to_string(where);
}

}  // namespace kurier

template <>
struct std::hash<kurier::topic_partition> {
    std::size_t operator()(const kurier::topic_partition& where) const noexcept {
        return std::hash<std::string>{}(where.topic) * 31 + static_cast<std::size_t>(where.partition);
    }
};
