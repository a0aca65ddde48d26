#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include <kurier/detail/config/text.hpp>

namespace kurier::detail::settings {

/// Builds UTF-8 from UTF-16 code units, which is what both Windows' files and Java's \u escapes hold.
class utf8_builder {
public:
    void add_byte(char byte) {
        require_whole();
        text_ += byte;
    }

    void add_unit(std::uint32_t unit) {
        if ((unit & 0xFC00U) == 0xDC00U) {
            if (high_surrogate_ == 0) fail();
            add_code_point(0x10000U + ((high_surrogate_ & 0x3FFU) << 10U) + (unit & 0x3FFU));
            high_surrogate_ = 0;
            return;
        }
        require_whole();
        if ((unit & 0xFC00U) == 0xD800U) {
            high_surrogate_ = unit;
        } else {
            add_code_point(unit);
        }
    }

    std::string finish() const {
        require_whole();
        return text_;
    }

private:
    [[noreturn]] static void fail() { refuse({"half of a UTF-16 surrogate pair is missing"}); }

    void require_whole() const {
        if (high_surrogate_ != 0) fail();
    }

    void add_code_point(std::uint32_t code) {
        constexpr std::uint32_t limits[] = {0x80, 0x800, 0x10000, 0x110000};
        constexpr std::uint32_t leads[] = {0x00, 0xC0, 0xE0, 0xF0};
        unsigned following = 0;
        while (code >= limits[following]) ++following;
        text_ += static_cast<char>(leads[following] | (code >> (6 * following)));
        while (following-- > 0) text_ += static_cast<char>(0x80U | ((code >> (6 * following)) & 0x3FU));
    }

    std::string text_;
    std::uint32_t high_surrogate_ = 0;
};

/// Whether every lead byte has its continuation bytes, which is enough to tell UTF-8 from Latin-1.
inline bool looks_like_utf8(std::string_view bytes) noexcept {
    int owed = 0;
    for (const char byte : bytes) {
        const int ones = std::countl_one(static_cast<std::uint8_t>(byte));
        if ((ones == 1) != (owed > 0) || ones > 4) return false;
        owed = ones > 1 ? ones - 1 : owed - ones;
    }
    return owed == 0;
}

inline std::string from_utf16(std::string_view bytes, bool big_endian) {
    if (bytes.size() % 2 != 0) refuse({"it starts as UTF-16, but has an odd number of bytes"});
    utf8_builder text;
    for (std::size_t at = 0; at < bytes.size(); at += 2) {
        const std::uint32_t high = static_cast<std::uint8_t>(bytes[big_endian ? at : at + 1]);
        text.add_unit((high << 8U) | static_cast<std::uint8_t>(bytes[big_endian ? at + 1 : at]));
    }
    return text.finish();
}

/// A file's bytes as UTF-8. A byte-order mark decides; without one it is UTF-8 if it can be, else Java's Latin-1.
inline std::string decode_file(std::string_view bytes) {
    if (bytes.starts_with("\xFF\xFE")) return from_utf16(bytes.substr(2), false);
    if (bytes.starts_with("\xFE\xFF")) return from_utf16(bytes.substr(2), true);
    if (bytes.starts_with("\xEF\xBB\xBF")) return std::string{bytes.substr(3)};
    if (looks_like_utf8(bytes)) return std::string{bytes};
    utf8_builder text;
    for (const char byte : bytes) text.add_unit(static_cast<std::uint8_t>(byte));
    return text.finish();
}

}  // namespace kurier::detail::settings
