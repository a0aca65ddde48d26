#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include <kurier/detail/config/text.hpp>

namespace kurier::detail::settings {

/// Gives PEM text its line breaks back. Continued lines in a properties file lose them, which Java does not mind and
/// OpenSSL does. Text that has them, or is not PEM, is returned as it is.
inline std::string restore_pem_lines(std::string_view text) {
    constexpr std::string_view dashes = "-----";
    constexpr std::size_t line_length = 64;
    if (text.find("-----\n") != nowhere || text.find("-----\r") != nowhere) return std::string{text};

    std::string restored;
    for (std::string_view rest = trim(text); !rest.empty();) {
        const std::size_t label_end = rest.find(dashes, dashes.size());
        if (!rest.starts_with(dashes) || label_end == nowhere) return std::string{text};
        restored += join({rest.substr(0, label_end), dashes, "\n"});
        rest.remove_prefix(label_end + dashes.size());

        const std::string_view body = rest.substr(0, rest.find(dashes));
        std::string base64;
        for (const std::string_view piece : split(body, blanks)) base64 += piece;
        for (std::size_t at = 0; at < base64.size(); at += line_length) {
            restored += join({std::string_view{base64}.substr(at, line_length), "\n"});
        }
        rest.remove_prefix(body.size());
    }
    return restored;
}

}  // namespace kurier::detail::settings
