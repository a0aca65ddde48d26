#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include <kurier/detail/http/json.hpp>
#include <kurier/detail/sasl/base64.hpp>

namespace kurier::detail {

/// Nothing if the token is opaque. The signature is for the broker to check.
inline std::optional<json> claims_of(std::string_view token) {
    const std::size_t first = token.find('.');
    const std::size_t second = token.find('.', first + 1);
    if (second == std::string_view::npos) return std::nullopt;
    const std::optional<std::string> text = from_base64url(std::string{token.substr(first + 1, second - first - 1)});
    return text ? parse_json_object(*text) : std::nullopt;
}

}  // namespace kurier::detail
