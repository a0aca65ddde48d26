#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <kurier/detail/config/address.hpp>
#include <kurier/detail/config/choices.hpp>
#include <kurier/detail/config/secrets.hpp>
#include <kurier/detail/config/text.hpp>
#include <kurier/security_config.hpp>

// A format ties a field's type to its text. Each has:
// - parse(text, field): false if the text is not of this format, which may leave the field changed;
// - allows(field): whether the value is in range;
// - print(field): text that parses to the same value;
// - expected(): what is allowed, in words.
namespace kurier::detail::settings {

inline constexpr std::int64_t int32_max = std::numeric_limits<std::int32_t>::max();

struct number_format {
    std::int64_t min = 0;
    std::int64_t max = int32_max;

    template <class Integer>
    bool parse(std::string_view text, Integer& field) const {
        const std::optional<std::int64_t> value = parse_integer(text);
        field = static_cast<Integer>(value.value_or(0));
        return value && std::in_range<Integer>(*value);
    }
    bool allows(auto field) const { return std::cmp_greater_equal(field, min) && std::cmp_less_equal(field, max); }
    static std::string print(auto field) { return std::to_string(field); }
    std::string expected() const { return join({"a whole number from ", print(min), " to ", print(max)}); }
};

/// A codec's level, or -1 for its default.
struct level_format : number_format {
    bool allows(int field) const { return field == -1 || number_format::allows(field); }
};

/// Milliseconds, up to about 24 days: that fits the wire, and no clock overflows by it.
struct duration_format {
    std::int64_t min = 0;
    std::int64_t max = int32_max;
    bool saturates = false;  ///< For Java's 64-bit settings, where people write the largest number for "never".

    bool parse(std::string_view text, std::chrono::milliseconds& field) const {
        const std::optional<std::int64_t> value = parse_integer(text);
        if (value) field = std::chrono::milliseconds{saturates ? std::min(*value, int32_max) : *value};
        return value.has_value();
    }
    bool allows(std::chrono::milliseconds field) const { return number_format{min, max}.allows(field.count()); }
    static std::string print(std::chrono::milliseconds field) { return std::to_string(field.count()); }
    std::string expected() const { return number_format{min, max}.expected(); }
};

/// Milliseconds with decimals, kept to the microsecond.
struct fine_duration_format {
    static bool parse(std::string_view text, std::chrono::microseconds& field) {
        constexpr std::string_view digits = "0123456789";
        const std::size_t point = std::min(text.find('.'), text.size());
        std::string decimals{text.substr(std::min(point + 1, text.size()))};
        if (text.find_first_of(digits) == nowhere || decimals.find_first_not_of(digits) != nowhere) return false;
        decimals.resize(3, '0');
        const std::optional<std::int64_t> value = parse_integer(join({text.substr(0, point), decimals}));
        field = std::chrono::microseconds{value.value_or(0)};
        return value && !text.starts_with('-');
    }
    static bool allows(std::chrono::microseconds field) {
        return field.count() >= 0 && field.count() <= int32_max * 1000;
    }
    static std::string print(std::chrono::microseconds field) {
        const std::int64_t whole = field.count() / 1000;
        const std::int64_t rest = field.count() % 1000;
        if (rest == 0) return std::to_string(whole);
        return join({rest < 0 && whole == 0 ? "-" : "", std::to_string(whole), ".",
                     std::to_string(1000 + (rest < 0 ? -rest : rest)).substr(1)});
    }
    static std::string expected() { return join({"a number from 0 to ", std::to_string(int32_max)}); }
};

struct choice_format {
    std::span<const choice> choices;  ///< The first word for a value is the one printed.

    template <class Enum>
    bool parse(std::string_view text, Enum& field) const {
        for (const choice& known : choices) {
            if (!same_ignoring_case(known.word, text)) continue;
            field = static_cast<Enum>(known.value);
            return true;
        }
        return false;
    }
    bool allows(auto field) const { return !word_for(static_cast<int>(field)).empty(); }
    std::string print(auto field) const {
        return allows(field) ? std::string{word_for(static_cast<int>(field))} : std::to_string(static_cast<int>(field));
    }
    std::string expected() const {
        std::string words;
        for (const choice& known : choices) {
            if (!words.empty()) words += &known == &choices.back() ? " or " : ", ";
            words += known.word;
        }
        return words;
    }
    std::string_view word_for(int value) const {
        for (const choice& known : choices) {
            if (known.value == value) return known.word;
        }
        return {};
    }
};

struct text_format {
    std::size_t max_bytes = std::size_t{1} << 20;

    static bool parse(std::string_view text, std::string& field) {
        field = text;
        return true;
    }
    bool allows(const std::string& field) const { return field.size() <= max_bytes && !contains(field, '\0'); }
    static std::string print(const std::string& field) { return field; }
    std::string expected() const { return join({"text of at most ", std::to_string(max_bytes), " bytes, none NUL"}); }
};

struct mechanism_format {
    static bool parse(std::string_view text, std::string& field) {
        field = text;
        std::transform(field.begin(), field.end(), field.begin(), upper);
        return true;
    }
    static bool allows(const std::string& field) { return could_name_mechanism(field); }
    static std::string print(const std::string& field) { return field; }
    static std::string expected() { return "one word, such as PLAIN, SCRAM-SHA-256, SCRAM-SHA-512 or OAUTHBEARER"; }
};

struct addresses_format {
    static bool parse(std::string_view text, std::vector<std::string>& field) {
        field.clear();
        for (const std::string_view piece : split(text)) field.emplace_back(piece);
        return true;
    }
    static bool allows(const std::vector<std::string>& field) {
        return std::all_of(field.begin(), field.end(), [](const auto& one) { return parse_address(one).has_value(); });
    }
    static std::string print(const std::vector<std::string>& field) {
        std::string list;
        for (const std::string& one : field) list += join({list.empty() ? "" : ",", one});
        return list;
    }
    static std::string expected() { return "a list of host:port or [IPv6]:port, with ports from 1 to 65535"; }
};

/// Java's list of TLS versions. Those before 1.2 may be listed beside a newer one, and are never used.
struct tls_versions_format {
    static bool parse(std::string_view text, tls_config& field) {
        const std::vector<std::string_view> listed = split(text.empty() ? "TLSv1.2,TLSv1.3" : text);
        const auto count = [&](std::string_view version) {
            return std::count_if(listed.begin(), listed.end(),
                                 [version](std::string_view one) { return same_ignoring_case(one, version); });
        };
        field.min_version = count("TLSv1.2") > 0 ? tls_version::v1_2 : tls_version::v1_3;
        field.max_version = count("TLSv1.3") > 0 ? tls_version::v1_3 : tls_version::v1_2;
        return count("TLSv1") + count("TLSv1.1") + count("TLSv1.2") + count("TLSv1.3") == std::ssize(listed);
    }
    static bool allows(const tls_config& field) { return field.min_version <= field.max_version; }
    static std::string print(const tls_config& field) {
        const bool older = field.min_version == tls_version::v1_2;
        const bool newer = field.max_version == tls_version::v1_3;
        return join({older ? "TLSv1.2" : "", older && newer ? "," : "", newer ? "TLSv1.3" : ""});
    }
    static std::string expected() { return "TLSv1.2, TLSv1.3 or both"; }
};

/// For a `std::optional` field, which empty text unsets.
template <class Format>
struct optional_format {
    Format inner;

    bool parse(std::string_view text, auto& field) const {
        field.reset();
        return text.empty() || inner.parse(text, field.emplace());
    }
    bool allows(const auto& field) const { return !field || inner.allows(*field); }
    std::string print(const auto& field) const { return field ? inner.print(*field) : std::string{}; }
    std::string expected() const { return inner.expected(); }
};

}  // namespace kurier::detail::settings
