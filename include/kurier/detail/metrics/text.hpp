#pragma once

#include <array>
#include <bit>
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
constexpr std::size_t character_bytes(std::string_view text) noexcept {
    constexpr std::uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    const auto lead = static_cast<std::uint8_t>(text.front());
    if (lead < 0x80) return 1;
    const auto size = static_cast<std::size_t>(std::countl_one(lead));
    if (size < 2 || size > 4 || size > text.size()) return 0;
    std::uint32_t code = lead & (0x7FU >> size);
    for (const char each : text.substr(1, size - 1)) {
        const auto byte = static_cast<std::uint8_t>(each);
        if ((byte & 0xC0U) != 0x80U) return 0;
        code = (code << 6U) | (byte & 0x3FU);
    }
    return code < least[size] || code > 0x10FFFF || (code >= 0xD800 && code <= 0xDFFF) ? 0 : size;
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
