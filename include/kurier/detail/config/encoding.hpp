#pragma once

#include <boost/locale/utf.hpp>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <string>
#include <string_view>

#include <kurier/detail/config/text.hpp>

namespace kurier::detail::settings {

namespace utf = boost::locale::utf;

inline bool is_utf8(std::string_view bytes) {
    for (const auto* at = bytes.begin(); at != bytes.end();) {
        if (!utf::is_valid_codepoint(utf::utf_traits<char>::decode(at, bytes.end()))) return false;
    }
    return true;
}

/// UTF-16 is what both Windows' files and Java's \u escapes hold.
inline std::string to_utf8(std::u16string_view units) {
    std::string text;
    for (const auto* at = units.begin(); at != units.end();) {
        const utf::code_point code = utf::utf_traits<char16_t>::decode(at, units.end());
        if (!utf::is_valid_codepoint(code)) refuse({"half of a UTF-16 surrogate pair is missing"});
        utf::utf_traits<char>::encode(code, std::back_inserter(text));
    }
    return text;
}

/// A file without its byte-order mark, and as UTF-8 if that mark said UTF-16. Nothing is guessed.
inline std::string decode_file(std::string_view bytes) {
    if (bytes.starts_with("\xEF\xBB\xBF")) return std::string{bytes.substr(3)};
    const bool big_endian = bytes.starts_with("\xFE\xFF");
    if (!big_endian && !bytes.starts_with("\xFF\xFE")) return std::string{bytes};

    if (bytes.size() % 2 != 0) refuse({"it starts as UTF-16, but has an odd number of bytes"});
    std::u16string units;
    for (std::size_t at = 2; at < bytes.size(); at += 2) {
        const auto high = static_cast<std::uint8_t>(bytes[big_endian ? at : at + 1]);
        const auto low = static_cast<std::uint8_t>(bytes[big_endian ? at + 1 : at]);
        units += static_cast<char16_t>(high * 256 + low);
    }
    return to_utf8(units);
}

}  // namespace kurier::detail::settings
