#pragma once

#include <kurier/detail/util/prerequisites.hpp>

#include <array>
#include <boost/locale/utf.hpp>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace kurier::detail::metrics {

/// The shortest text that reads back as the same number, in any locale.
template <class Number>
std::string number_text(Number value) {
    std::array<char, 32> text{};
    return {text.data(), std::to_chars(text.data(), text.data() + text.size(), value).ptr};
}

/// The length of the UTF-8 character at the front, or 0 if it is cut off, overlong, a surrogate or above U+10FFFF.
inline std::size_t character_bytes(std::string_view text) noexcept {
    namespace utf = boost::locale::utf;
    const char* end = text.data();
    const utf::code_point code = utf::utf_traits<char>::decode(end, text.data() + text.size());
    return utf::is_valid_codepoint(code) ? static_cast<std::size_t>(end - text.data()) : 0;
}

enum class format : std::uint8_t { prometheus, json };

/// Both formats demand UTF-8, and one bad name would cost the whole page, so a stray byte becomes U+FFFD.
inline std::string in_quotes(std::string_view text, format in) {
    constexpr std::string_view digits = "0123456789abcdef";
    std::string out = "\"";
    while (!text.empty()) {
        const std::size_t size = character_bytes(text);
        const auto byte = static_cast<std::uint8_t>(text.front());
        if (size == 0) {
            out += "\xEF\xBF\xBD";
        } else if (byte == '"' || byte == '\\' || byte == '\n') {
            out += {'\\', byte == '\n' ? 'n' : text.front()};
        } else if (byte < ' ' && in == format::json) {
            out += {'\\', 'u', '0', '0', digits[byte / 16U], digits[byte % 16U]};
        } else {
            out += text.substr(0, size);
        }
        text.remove_prefix(size == 0 ? 1 : size);
    }
    return out + '"';
}

}  // namespace kurier::detail::metrics
