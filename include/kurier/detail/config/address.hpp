#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include <kurier/detail/config/text.hpp>
#include <kurier/node.hpp>

namespace kurier::detail {

struct address {
    std::string host{};  ///< An IPv6 address has no brackets here.
    std::uint16_t port = 9092;

    friend bool operator==(const address&, const address&) = default;
};

inline std::string host_and_port(const address& of) { return to_string(node{.host = of.host, .port = of.port}); }

/// The listener's name in "PLAINTEXT://host:port", or nothing.
constexpr std::string_view listener_prefix(std::string_view text) noexcept {
    const std::size_t end = text.find("://");
    return end == settings::nowhere ? std::string_view{} : text.substr(0, end);
}

/// Reads "host", "host:port", "[v6]" or "[v6]:port", each also after a listener's name and "://".
inline std::optional<address> parse_address(std::string_view text, std::uint16_t default_port = address{}.port) {
    text = settings::trim(text);
    if (const std::string_view prefix = listener_prefix(text); settings::is_word(prefix, "_-")) {
        text.remove_prefix(prefix.size() + 3);
    }

    const bool bracketed = text.starts_with('[');
    const std::size_t end = text.find(bracketed ? ']' : ':');
    if (bracketed && end == settings::nowhere) return std::nullopt;
    const std::string_view host = bracketed ? text.substr(1, end - 1) : text.substr(0, end);
    if (host.size() > 255 || !settings::is_word(host, bracketed ? ":.%_-" : "._-")) return std::nullopt;
    if (bracketed && !settings::contains(host, ':')) return std::nullopt;

    const std::string_view rest = text.substr(host.size() + (bracketed ? 2 : 0));
    if (rest.empty()) return address{std::string{host}, default_port};
    const std::int64_t port = rest.starts_with(':') ? settings::parse_integer(rest.substr(1)).value_or(0) : 0;
    if (port < 1 || port > 65535) return std::nullopt;
    return address{std::string{host}, static_cast<std::uint16_t>(port)};
}

}  // namespace kurier::detail
