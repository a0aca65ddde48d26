#pragma once

#include <algorithm>
#include <boost/beast/core/detail/base64.hpp>
#include <optional>
#include <string>
#include <string_view>

namespace kurier::detail {

inline std::string to_base64(std::string_view bytes) {
    std::string text(boost::beast::detail::base64::encoded_size(bytes.size()), '\0');
    boost::beast::detail::base64::encode(text.data(), bytes.data(), bytes.size());
    return text;
}

/// Takes only what `to_base64` could have written.
inline std::optional<std::string> from_base64(std::string_view text) {
    std::string bytes(text.size(), '\0');
    bytes.resize(boost::beast::detail::base64::decode(bytes.data(), text.data(), text.size()).first);
    // Boost stops at the first stray character, and ignores spare bits. Encoding again finds both.
    if (to_base64(bytes) != text) return std::nullopt;
    return bytes;
}

/// The alphabet for URLs, without padding (RFC 7515).
inline std::string to_base64url(std::string_view bytes) {
    std::string text = to_base64(bytes);
    std::erase(text, '=');
    std::replace(text.begin(), text.end(), '+', '-');
    std::replace(text.begin(), text.end(), '/', '_');
    return text;
}

inline std::optional<std::string> from_base64url(std::string text) {
    std::replace(text.begin(), text.end(), '-', '+');
    std::replace(text.begin(), text.end(), '_', '/');
    text.append((4 - text.size() % 4) % 4, '=');
    return from_base64(text);
}

}  // namespace kurier::detail
