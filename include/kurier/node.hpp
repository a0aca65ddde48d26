#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace kurier {

/// A broker. An entry of the bootstrap list has a negative id.
struct node {
    std::int32_t id = -1;
    std::string host{};
    std::uint16_t port = 0;
    std::optional<std::string> rack{};

    friend bool operator==(const node&, const node&) = default;
};

/// "broker 1 (host:9092)", or the address alone for an entry of the bootstrap list.
inline std::string to_string(const node& broker) {
    const bool ipv6 = broker.host.find(':') != std::string::npos;
    std::string address = (ipv6 ? '[' + broker.host + ']' : broker.host) + ':' + std::to_string(broker.port);
    return broker.id < 0 ? address : "broker " + std::to_string(broker.id) + " (" + address + ')';
}

}  // namespace kurier
