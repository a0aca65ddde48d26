#pragma once

#include <algorithm>
#include <charconv>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

#include <kurier/detail/sasl/base64.hpp>

// The syntax of RFC 5802, section 7.
namespace kurier::detail {

inline std::string scram_escape(std::string_view username) {
    std::string escaped;
    for (const char c : username) {
        if (c == '=' || c == ',') {
            escaped += c == '=' ? "=3D" : "=2C";
        } else {
            escaped += c;
        }
    }
    return escaped;
}

/// Removes the first attribute of `message` and returns its value, if that attribute is `name` and is printable.
inline std::optional<std::string_view> take_scram_attribute(std::string_view& message, char name) noexcept {
    if (message.size() < 2 || message[0] != name || message[1] != '=') return std::nullopt;
    const std::size_t end = std::min(message.find(','), message.size());
    const std::string_view value = message.substr(2, end - 2);
    if (value.empty() || !std::all_of(value.begin(), value.end(), [](char c) { return c >= ' ' && c <= '~'; })) {
        return std::nullopt;
    }
    message.remove_prefix(std::min(end + 1, message.size()));
    return value;
}

/// The server's first message.
struct scram_challenge {
    std::string nonce;
    std::string salt;
    int iterations = 0;
};

/// Optional extensions at the end are ignored. A mandatory one, at the start, is refused as the RFC requires.
inline std::optional<scram_challenge> parse_scram_challenge(std::string_view message) {
    const auto nonce = take_scram_attribute(message, 'r');
    const auto salt_text = take_scram_attribute(message, 's');
    const auto count = take_scram_attribute(message, 'i');
    if (!nonce || !salt_text || !count) return std::nullopt;

    int iterations = 0;
    const char* last = count->data() + count->size();
    const auto [end, error] = std::from_chars(count->data(), last, iterations);
    auto salt = from_base64(*salt_text);
    if (!salt || error != std::errc{} || end != last) return std::nullopt;
    return scram_challenge{std::string{*nonce}, std::move(*salt), iterations};
}

/// The signature in the server's last message.
inline std::optional<std::string> parse_scram_signature(std::string_view message) {
    const auto signature = take_scram_attribute(message, 'v');
    return signature ? from_base64(*signature) : std::nullopt;
}

}  // namespace kurier::detail
