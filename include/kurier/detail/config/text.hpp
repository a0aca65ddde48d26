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
constexpr bool is_letter(char c) noexcept { return lower(c) != upper(c); }
constexpr bool contains(std::string_view text, char c) noexcept { return text.find(c) != nowhere; }

/// Whether `text` is not empty, and has only letters, digits and `others`.
inline bool is_word(std::string_view text, std::string_view others) noexcept {
    const auto fits = [others](char c) { return is_digit(c) || is_letter(c) || contains(others, c); };
    return !text.empty() && std::all_of(text.begin(), text.end(), fits);
}

inline std::string lower_case(std::string_view text) {
    std::string lowered{text};
    for (char& c : lowered) c = lower(c);
    return lowered;
}

/// Whether `test` holds for one of the words in a list that has a space between each two.
template <class Test>
bool any_word(std::string_view list, Test test) {
    while (!list.empty()) {
        const std::string_view word = list.substr(0, list.find(' '));
        if (test(word)) return true;
        list.remove_prefix(std::min(word.size() + 1, list.size()));
    }
    return false;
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

/// A prefix of names, with `separator` after it if it ends in a letter or a digit.
inline std::string with_separator(std::string_view prefix, char separator) {
    std::string whole{prefix};
    if (!whole.empty() && (is_letter(whole.back()) || is_digit(whole.back()))) whole += separator;
    return whole;
}

/// Out of line: inlining it into every message takes long to compile, and gains nothing.
[[gnu::noinline]] inline std::string join(std::initializer_list<std::string_view> pieces) {
    std::string joined;
    for (const std::string_view piece : pieces) joined += piece;
    return joined;
}

[[noreturn, gnu::noinline]] inline void refuse(std::initializer_list<std::string_view> message) {
    throw config_error{join(message)};
}

inline std::optional<std::int64_t> parse_integer(std::string_view text) noexcept {
    if (text.size() > 1 && text[0] == '+' && is_digit(text[1])) text.remove_prefix(1);
    std::int64_t value = 0;
    const char* const last = text.data() + text.size();
    const auto [end, error] = std::from_chars(text.data(), last, value);
    if (error != std::errc{} || end != last) return std::nullopt;
    return value;
}

}  // namespace kurier::detail::settings
