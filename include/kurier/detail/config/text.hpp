#pragma once

#include <algorithm>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

#include <kurier/error.hpp>

// Text handling for settings. It is ASCII only, so that no locale can change how a file is read.
namespace kurier::detail::settings {

inline constexpr std::string_view blanks = " \t\f\r\n";
inline constexpr std::string_view list_separators = ", \t\f\r\n";
inline constexpr std::size_t nowhere = std::string_view::npos;

constexpr char lower(char c) noexcept { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; }
constexpr char upper(char c) noexcept { return c >= 'a' && c <= 'z' ? static_cast<char>(c - 'a' + 'A') : c; }
constexpr bool is_digit(char c) noexcept { return c >= '0' && c <= '9'; }
constexpr bool contains(std::string_view text, char c) noexcept { return text.find(c) != nowhere; }

/// Whether `text` is not empty, and has only letters, digits and `others`.
inline bool is_word(std::string_view text, std::string_view others) noexcept {
    const auto fits = [others](char c) { return is_digit(c) || lower(c) != upper(c) || contains(others, c); };
    return !text.empty() && std::all_of(text.begin(), text.end(), fits);
}

inline bool same_ignoring_case(std::string_view a, std::string_view b) noexcept {
    return std::equal(a.begin(), a.end(), b.begin(), b.end(), [](char x, char y) { return lower(x) == lower(y); });
}

constexpr std::string_view trim_front(std::string_view text) noexcept {
    return text.substr(std::min(text.find_first_not_of(blanks), text.size()));
}

constexpr std::string_view trim(std::string_view text) noexcept {
    text = trim_front(text);
    return text.substr(0, text.find_last_not_of(blanks) + 1);
}

/// What Java means by a backslash and `c`.
constexpr char unescape(char c) noexcept {
    const std::size_t at = std::string_view{"tnrf"}.find(c);
    return at == nowhere ? c : "\t\n\r\f"[at];
}

/// The pieces between separators, without empty ones.
inline std::vector<std::string_view> split(std::string_view text, std::string_view separators = list_separators) {
    std::vector<std::string_view> pieces;
    for (std::size_t start = text.find_first_not_of(separators); start != nowhere;) {
        const std::size_t end = text.find_first_of(separators, start);
        pieces.push_back(text.substr(start, end - start));
        start = text.find_first_not_of(separators, end);
    }
    return pieces;
}

inline std::string join(std::initializer_list<std::string_view> pieces) {
    std::string joined;
    for (const std::string_view piece : pieces) joined += piece;
    return joined;
}

[[noreturn]] inline void refuse(std::initializer_list<std::string_view> message) { throw config_error{join(message)}; }

inline std::optional<std::int64_t> parse_integer(std::string_view text) noexcept {
    if (text.size() > 1 && text[0] == '+' && is_digit(text[1])) text.remove_prefix(1);
    std::int64_t value = 0;
    const char* const last = text.data() + text.size();
    const auto [end, error] = std::from_chars(text.data(), last, value);
    if (error != std::errc{} || end != last) return std::nullopt;
    return value;
}

inline std::string quote(std::string_view text) {
    std::string shown = "\"";
    for (const char c : text) shown += c >= ' ' && c <= '~' ? c : '?';
    return shown + '"';
}

/// A bad value, fit for a message. It stops short of anything that may be a secret: another setting that has run into
/// this one, or the credentials in a URL.
inline std::string excerpt(std::string_view value) {
    constexpr std::size_t longest = 100;
    if (contains(value, '@')) return "text with an '@'";
    const std::size_t end = std::min({value.find('='), value.find("sasl."), value.find("ssl."), longest});
    return quote(join({value.substr(0, end), end < value.size() ? "..." : ""}));
}

/// The fewest insertions, deletions and replacements that turn one text into the other, ignoring case.
inline std::size_t edit_distance(std::string_view a, std::string_view b) {
    std::vector<std::size_t> row(b.size() + 1);
    for (std::size_t j = 0; j < row.size(); ++j) row[j] = j;
    for (const char c : a) {
        std::size_t diagonal = row[0]++;
        for (std::size_t j = 1; j < row.size(); ++j) {
            const std::size_t replaced = diagonal + (lower(c) == lower(b[j - 1]) ? 0 : 1);
            diagonal = row[j];
            row[j] = std::min({replaced, row[j] + 1, row[j - 1] + 1});
        }
    }
    return row.back();
}

}  // namespace kurier::detail::settings
