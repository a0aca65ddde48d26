#pragma once

#include <algorithm>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <kurier/detail/config/encoding.hpp>
#include <kurier/detail/config/lookalikes.hpp>
#include <kurier/detail/config/secrets.hpp>
#include <kurier/detail/config/text.hpp>
#include <kurier/detail/config/topic_names.hpp>

// The syntax of Java's properties files, which takes in the name=value files of librdkafka's tools, and INI files.
namespace kurier::detail::settings {

inline constexpr std::size_t max_file_bytes = std::size_t{1} << 20;
inline constexpr std::size_t max_properties = 1000;
inline constexpr std::size_t max_topic_properties = 12 * most_topics;  ///< Besides those: all that each topic can have.
inline constexpr std::size_t max_section_bytes = 100;
inline constexpr std::string_view name_ends = "=: \t\f";

struct property {
    std::size_t line = 0;  ///< 0 for an environment variable.
    std::string section{};
    std::string name{};
    std::string raw_value{};                 ///< With its escapes.
    std::vector<std::string> later_lines{};  ///< Those that backslashes joined to the first.
    bool has_sign = false;                   ///< Whether '=' or ':' follows the name, and not just blanks.
    std::string full_name{};                 ///< With its prefix, if it had one.
    std::string topic{};                     ///< If the name was topic[...].name, once the loader has taken that apart.

    bool is_variable() const noexcept { return line == 0; }
    bool continued() const noexcept { return !later_lines.empty(); }
};

class line_reader {
public:
    explicit line_reader(std::string_view text) : rest_{text} {}

    bool done() const noexcept { return rest_.empty(); }
    std::size_t number() const noexcept { return number_; }

    /// The next line, without the blanks around it. Java would take a backslash before trailing blanks for an
    /// escaped blank, but nobody can see those, and a continuation is what was meant.
    std::string_view next() noexcept {
        const std::string_view line = rest_.substr(0, rest_.find_first_of("\r\n"));
        rest_.remove_prefix(line.size());
        rest_.remove_prefix(rest_.starts_with("\r\n") ? 2 : std::min<std::size_t>(1, rest_.size()));
        ++number_;
        return trim(line);
    }

private:
    std::string_view rest_;
    std::size_t number_ = 0;
};

constexpr bool continues(std::string_view line) noexcept {
    return (line.size() - (line.find_last_not_of('\\') + 1)) % 2 == 1;
}

/// Java has only '#' and '!', but lines that begin with the others name no setting there either.
inline bool is_comment(std::string_view line) {
    return any_word("# ! ; //", [line](std::string_view mark) { return line.starts_with(mark); });
}

/// The name in a line "[name]", or nothing.
inline std::string_view section_of(std::string_view line) {
    const std::size_t end = line.find(']');
    if (!line.starts_with('[') || end > max_section_bytes) return {};
    const std::string_view name = trim(line.substr(1, end - 1));
    const std::string_view rest = trim(line.substr(end + 1));
    return is_word(name, " ._-:") && (rest.empty() || is_comment(rest)) ? name : "";
}

inline property read_property(std::string_view line, line_reader& lines) {
    property entry{.line = lines.number()};
    std::string whole;
    while (continues(line)) {
        whole += line.substr(0, line.size() - 1);
        line = lines.next();
        entry.later_lines.emplace_back(line);
    }
    whole += line;

    entry.name = whole.substr(0, whole.find_first_of(name_ends));
    const std::string_view rest = trim(std::string_view{whole}.substr(entry.name.size()));
    entry.has_sign = rest.starts_with('=') || rest.starts_with(':');
    entry.raw_value = entry.has_sign ? trim(rest.substr(1)) : rest;
    return entry;
}

inline void require_text(std::string_view text) {
    if (contains(text, '\0')) refuse({"it is not text; save it as UTF-8, or as UTF-16 with a byte-order mark"});
}

/// Gathers the entries of a file whose names have a prefix, which may be empty, and takes that off them.
class property_list {
public:
    explicit property_list(std::string_view prefix) : prefix_{prefix} {}

    void add(property entry) {
        require_text(entry.name);
        require_text(entry.raw_value);
        // What cannot be seen before the prefix stays in the name, to be refused there.
        if (const std::size_t at = entry.name.find(prefix_); at != nowhere && !prefix_.empty()) {
            entry.full_name = entry.name;
            entry.name.erase(at, prefix_.size());
        }
        if (entry.name.starts_with(topic_opening)) ++for_topics_;
        entries_.push_back(std::move(entry));
        if (for_topics_ > max_topic_properties) {
            refuse({"it has more than ", std::to_string(max_topic_properties), " settings for topics"});
        }
        if (entries_.size() - for_topics_ > max_properties) {
            refuse({"it has more than ", std::to_string(max_properties), " settings"});
        }
    }

    /// Another program's entry counts for nothing, unless it has swallowed one of ours.
    void pass_over(const property& entry) {
        std::size_t number = entry.line;
        for (const std::string_view line : entry.later_lines) {
            ++number;
            if (!line.starts_with(prefix_) || !contains(line, '=')) continue;
            refuse({"a backslash joins line ", std::to_string(number), ", which begins with ", quote(prefix_),
                    ", to the line before it: remove the backslash, or double it"});
        }
        if (entry.name.ends_with("bootstrap.servers") && is_word(entry.name, "._-%")) servers_ = entry.name;
    }

    std::vector<property> take(std::string_view text) {
        if (!entries_.empty() || prefix_.empty()) return std::move(entries_);
        require_text(text);
        refuse({"no name begins with ", quote(prefix_), servers_.empty() ? "" : "; there is ", servers_});
    }

private:
    std::string_view prefix_;
    std::vector<property> entries_;
    std::size_t for_topics_ = 0;
    std::string servers_;  ///< A name that shows what the prefix should have been.
};

inline std::vector<property> parse_properties(std::string_view bytes, std::string_view prefix) {
    if (bytes.size() > max_file_bytes) refuse({"it is larger than the limit of 1 MiB"});
    const std::string text = decode_file(bytes);

    property_list entries{prefix};
    std::string_view section;
    for (line_reader lines{text}; !lines.done();) {
        const std::string_view line = lines.next();
        const std::string_view visible = visible_part(line);
        if (visible.empty() || is_comment(visible)) continue;
        if (const std::string_view heading = section_of(visible); !heading.empty()) {
            section = heading;
            continue;
        }
        property entry = read_property(line, lines);
        entry.section = section;
        if (visible.starts_with(prefix) || entry.name.starts_with(prefix)) {
            entries.add(std::move(entry));
        } else {
            entries.pass_over(entry);
        }
    }
    return entries.take(text);
}

/// Takes a run of \uXXXX from the front of `raw`. It takes two of them to make some characters.
inline std::string take_unicode_escapes(std::string_view& raw) {
    std::u16string units;
    while (raw.starts_with("\\u")) {
        const std::string_view hex = raw.substr(2, 4);
        std::uint16_t unit = 0;
        if (std::from_chars(hex.data(), hex.data() + hex.size(), unit, 16).ptr - hex.data() != 4) {
            refuse({R"(\u must be followed by four hex digits; write \\ for a backslash)"});
        }
        units += static_cast<char16_t>(unit);
        raw.remove_prefix(6);
    }
    return to_utf8(units);
}

inline std::string read_as_java(std::string_view raw) {
    std::string value;
    while (!raw.empty()) {
        if (raw.starts_with("\\u")) {
            value += take_unicode_escapes(raw);
            continue;
        }
        const bool escaped = raw.front() == '\\' && raw.size() > 1;
        value += escaped ? unescape(raw[1]) : raw[0];
        raw.remove_prefix(escaped ? 2 : 1);
    }
    return value;
}

/// kcat keeps every backslash, except before ':' and '='.
inline std::string read_as_kcat(std::string_view raw) {
    std::string value;
    for (; !raw.empty(); raw.remove_prefix(1)) {
        if (!raw.starts_with("\\:") && !raw.starts_with("\\=")) value += raw.front();
    }
    return value;
}

}  // namespace kurier::detail::settings
