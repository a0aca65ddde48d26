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
#include <kurier/detail/config/text.hpp>

// The syntax of Java's properties files, which takes in the name=value files of librdkafka's tools.
namespace kurier::detail::settings {

inline constexpr std::size_t max_file_bytes = std::size_t{1} << 20;
inline constexpr std::size_t max_properties = 1000;

struct property {
    std::size_t line = 0;
    std::string name{};
    std::string raw_value{};  ///< With its escapes.
    bool continued = false;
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

inline property read_property(std::string_view line, line_reader& lines) {
    property entry{.line = lines.number(), .continued = continues(line)};
    std::string whole;
    for (; continues(line); line = lines.next()) whole += line.substr(0, line.size() - 1);
    whole += line;

    entry.name = whole.substr(0, whole.find_first_of("=: \t\f"));
    std::string_view value = trim(std::string_view{whole}.substr(entry.name.size()));
    if (value.starts_with('=') || value.starts_with(':')) value = trim(value.substr(1));
    entry.raw_value = value;
    return entry;
}

inline std::vector<property> parse_properties(std::string_view bytes) {
    if (bytes.size() > max_file_bytes) refuse({"it is larger than the limit of 1 MiB"});
    const std::string text = decode_file(bytes);
    if (contains(text, '\0')) refuse({"it is not text; save it as UTF-8, or as UTF-16 with a byte-order mark"});

    std::vector<property> entries;
    for (line_reader lines{text}; !lines.done();) {
        const std::string_view line = lines.next();
        if (line.empty() || line.starts_with('#') || line.starts_with('!')) continue;
        if (entries.size() == max_properties)
            refuse({"it has more than ", std::to_string(max_properties), " settings"});
        entries.push_back(read_property(line, lines));
    }
    return entries;
}

inline std::string unescape_value(std::string_view raw) {
    utf8_builder value;
    for (std::size_t at = 0; at < raw.size(); ++at) {
        if (raw[at] != '\\' || at + 1 == raw.size()) {
            value.add_byte(raw[at]);
        } else if (raw[++at] != 'u') {
            value.add_byte(unescape(raw[at]));
        } else {
            const std::string_view hex = raw.substr(at + 1, 4);
            std::uint32_t unit = 0;
            if (std::from_chars(hex.data(), hex.data() + hex.size(), unit, 16).ptr - hex.data() != 4) {
                refuse({R"(\u must be followed by four hex digits; write \\ for a backslash)"});
            }
            value.add_unit(unit);
            at += hex.size();
        }
    }
    return value.finish();
}

}  // namespace kurier::detail::settings
