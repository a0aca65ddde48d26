#pragma once

#include <algorithm>
#include <string>
#include <string_view>

#include <kurier/detail/config/lookalikes.hpp>
#include <kurier/detail/config/secrets.hpp>
#include <kurier/detail/config/text.hpp>

namespace kurier::detail::settings {

/// A known name and its value, as the user gave them.
struct setting {
    std::string_view name{};
    std::string_view value{};
    bool continued = false;      ///< The value takes in further lines of a file, so no message may quote it.
    bool as_librdkafka = false;  ///< For the two names to which the clients give different meanings.
};

/// The message for a value that is not what is `expected`.
inline std::string bad_value(const setting& given, std::string_view expected) {
    const std::string_view value = given.value;
    if (const std::string_view odd = lookalike_in(value); !odd.empty()) return join({given.name, " has ", odd});
    if (given.continued) return join({given.name, " must be ", expected, "; a backslash joins the next line to it"});
    if (is_secret(given.name)) return join({given.name, " must be ", expected});

    std::string_view hint;
    const auto is_ascii = [](char c) { return static_cast<unsigned char>(c) < 0x80; };
    if (!std::all_of(value.begin(), value.end(), is_ascii)) hint = ", typed in ASCII";
    if (value.starts_with('"') || value.starts_with('\'')) hint = ", without quotation marks";
    if (any_word("# ; //", [value](std::string_view mark) { return value.find(join({" ", mark})) != nowhere; })) {
        hint = "; a comment needs a line of its own";
    }
    return join({given.name, " is ", excerpt(value), ", but must be ", expected, hint});
}

}  // namespace kurier::detail::settings
