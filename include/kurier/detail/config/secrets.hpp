#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>

#include <kurier/detail/config/text.hpp>

// What a message may show of a user's text.
namespace kurier::detail::settings {

inline constexpr std::string_view secret_words =
    "password passphrase client.secret auth.token jaas.config user.info key.pem keystore.key oauthbearer.config "
    "kinit.cmd";

/// The value of such a setting appears in no message.
inline bool is_secret(std::string_view name) {
    const std::string lowered = lower_case(name);
    return any_word(secret_words, [&](std::string_view word) { return lowered.ends_with(word); });
}

/// Whether `value` has swallowed the setting of a secret, as where two lines were joined.
inline bool runs_into_secret(std::string_view value) {
    const std::string lowered = lower_case(value);
    return any_word(secret_words, [&](std::string_view word) {
        std::string as_variable = join({"_", word, "="});
        std::replace(as_variable.begin(), as_variable.end(), '.', '_');
        if (lowered.find(as_variable) != nowhere) return true;
        for (std::size_t at = lowered.find(word); at != nowhere; at = lowered.find(word, at + 1)) {
            const std::string_view after = std::string_view{lowered}.substr(at + word.size());
            const bool ends_a_name = at > 0 && lowered[at - 1] == '.';
            const bool separated = after.starts_with(':') || trim_front(after).size() < after.size();
            if (trim_front(after).starts_with('=') || (ends_a_name && separated)) return true;
        }
        return false;
    });
}

/// Whether text that should be a path is a key, a token or JSON, plain or in base64.
inline bool holds_credentials(std::string_view text) {
    const auto begins = [text](std::string_view start) { return text.starts_with(start); };
    return text.find("PRIVATE KEY") != nowhere || text.find(R"(":)") != nowhere || any_word("eyJ ewo ew0 LS0t", begins);
}

/// Whether `text` is empty or one word. Anything else may have run into a secret.
inline bool could_name_mechanism(std::string_view text) noexcept {
    return text.empty() || (text.size() <= 64 && is_word(text, "_-"));
}

inline std::string quote(std::string_view text) {
    std::string shown = "\"";
    for (const char c : text) shown += c >= ' ' && c <= '~' ? c : '?';
    return shown + '"';
}

/// Where a value is likely to end: at the first blank, unless that follows a list's comma or leads to a comment.
inline std::size_t end_of_value(std::string_view text) {
    std::size_t end = text.find_first_of(blanks);
    while (end != nowhere && end > 0 && text[end - 1] == ',') end = text.find_first_of(blanks, end + 1);
    const bool commented = end != nowhere && trim_front(text.substr(end)).starts_with('#');
    return commented ? text.find_first_of("\r\n") : end;
}

/// A bad value, fit for a message. It stops short of anything that may be a secret: whatever has run into the value,
/// or the credentials in a URL.
inline std::string excerpt(std::string_view value) {
    constexpr std::size_t longest = 100;
    if (contains(value, '@')) return "text with an '@'";
    const std::string lowered = lower_case(value);
    std::size_t end = std::min(end_of_value(value), longest);
    for (const std::string_view mark : {"=", "pass", "secret", "token", "jaas", "key"})
        end = std::min(end, lowered.find(mark));
    return quote(join({value.substr(0, end), end < value.size() ? "..." : ""}));
}

}  // namespace kurier::detail::settings
