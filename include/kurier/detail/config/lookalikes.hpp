#pragma once

#include <string_view>

#include <kurier/detail/config/text.hpp>

// Characters that web pages and word processors slip into settings, and that a reader cannot tell from plain ones.
namespace kurier::detail::settings {

/// The characters are UTF-8, between spaces.
struct lookalike {
    std::string_view characters;
    std::string_view complaint;
};

inline constexpr lookalike curly_quotes{
    "\xE2\x80\x98 \xE2\x80\x99 \xE2\x80\x9A \xE2\x80\x9C \xE2\x80\x9D \xE2\x80\x9E \xC2\xAB \xC2\xBB",
    "curly quotation marks: retype them as straight ones, or remove them"};

inline constexpr lookalike odd_blanks[] = {
    {"\xC2\xA0 \xE2\x80\x87 \xE2\x80\xAF", "a no-break space: remove it, or retype it as a plain one"},
    {"\xE2\x80\x82 \xE2\x80\x83 \xE2\x80\x89 \xE2\x80\x8A \xE3\x80\x80",
     "a typographic space: remove it, or retype it as a plain one"},
    {"\xC2\xAD \xE2\x80\x8B \xE2\x80\x8C \xE2\x80\x8D \xE2\x80\x8E \xE2\x80\x8F \xE2\x81\xA0",
     "an invisible character, such as a zero-width space: retype the line"},
    {"\xEF\xBB\xBF", "an invisible byte-order mark, as where two files were joined: retype the line"},
};

inline constexpr lookalike odd_punctuation{
    "\xE2\x80\x90 \xE2\x80\x91 \xE2\x80\x93 \xE2\x80\x94 \xE2\x88\x92 \xEF\xBC\x8C \xEF\xBC\x9A \xEF\xBC\x9B "
    "\xEF\xBC\x9D",
    "a typographic dash or full-width punctuation: retype it in ASCII"};

inline bool has(std::string_view text, const lookalike& kind) {
    return any_word(kind.characters, [text](std::string_view one) { return text.find(one) != nowhere; });
}

inline bool begins_with(std::string_view text, const lookalike& kind) {
    return any_word(kind.characters, [text](std::string_view one) { return text.starts_with(one); });
}

inline bool ends_with(std::string_view text, const lookalike& kind) {
    return any_word(kind.characters, [text](std::string_view one) { return text.ends_with(one); });
}

/// What to say of a lookalike anywhere in `text`, or nothing.
inline std::string_view lookalike_in(std::string_view text) {
    for (const lookalike& blank : odd_blanks) {
        if (has(text, blank)) return blank.complaint;
    }
    if (has(text, curly_quotes)) return curly_quotes.complaint;
    return has(text, odd_punctuation) ? odd_punctuation.complaint : "";
}

/// The same for free text, which may well hold such characters, but hardly around it.
inline std::string_view lookalike_around(std::string_view text) {
    for (const lookalike& blank : odd_blanks) {
        if (begins_with(text, blank) || ends_with(text, blank)) return blank.complaint;
    }
    return begins_with(text, curly_quotes) && ends_with(text, curly_quotes) ? curly_quotes.complaint : "";
}

/// `line` from its first character that can be seen.
inline std::string_view visible_part(std::string_view line) {
    const auto skip = [&line](std::string_view blank) {
        if (!line.starts_with(blank)) return false;
        line = trim_front(line.substr(blank.size()));
        return true;
    };
    for (bool skipped = true; skipped;) {
        skipped = false;
        for (const lookalike& blank : odd_blanks) skipped = any_word(blank.characters, skip) || skipped;
    }
    return line;
}

}  // namespace kurier::detail::settings
