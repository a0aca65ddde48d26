#pragma once

#include <openssl/evp.h>
#include <algorithm>

#include <climits>
#include <cstddef>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

#include <kurier/detail/tls/openssl.hpp>

namespace kurier::detail {

/// OpenSSL counts in `int`.
inline constexpr std::size_t max_base64_groups = INT_MAX / 4;

inline std::string to_base64(std::string_view bytes) {
    const std::size_t groups = (bytes.size() + 2) / 3;
    if (groups > max_base64_groups) throw std::length_error{"too many bytes for base64"};
    std::string text(4 * groups + 1, '\0');  // OpenSSL adds a terminator.
    EVP_EncodeBlock(writable_data(text), unsigned_data(bytes), static_cast<int>(bytes.size()));
    text.pop_back();
    return text;
}

/// Takes only what `to_base64` could have written.
inline std::optional<std::string> from_base64(std::string_view text) {
    if (text.empty()) return std::string{};
    if (text.size() % 4 != 0 || text.size() / 4 > max_base64_groups) return std::nullopt;
    std::string bytes(text.size() / 4 * 3, '\0');
    if (EVP_DecodeBlock(writable_data(bytes), unsigned_data(text), static_cast<int>(text.size())) < 0)
        return std::nullopt;

    // OpenSSL reads '=' as zero bits wherever it stands, skips blanks around the text, and ignores spare bits. So the
    // padding is dropped here, and encoding again finds the rest.
    if (text.ends_with("=")) bytes.pop_back();
    if (text.ends_with("==")) bytes.pop_back();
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
