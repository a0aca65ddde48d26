#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include <kurier/detail/config/encoding.hpp>
#include <kurier/detail/config/foreign.hpp>
#include <kurier/detail/config/lookalikes.hpp>
#include <kurier/detail/config/names.hpp>
#include <kurier/detail/config/properties.hpp>
#include <kurier/detail/config/text.hpp>
#include <kurier/detail/config/variable_names.hpp>

namespace kurier::detail::settings {

/// Judges the entries that name no known setting. Files and environments are shared with other programs, so most are
/// ignored.
class stranger_judge {
public:
    stranger_judge(const known_names& names, const std::vector<property>& file, std::string_view prefix)
        : names_{names}, file_{file}, prefix_{prefix} {}

    /// Returns why the entry can be ignored, or throws. An entry that follows a secret may be a piece of it.
    std::string excuse(const property& entry, bool follows_secret) const {
        check_shape(entry, follows_secret);
        if (!entry.is_variable()) names_.check_brackets(entry.name);
        const bool may_quote = entry.has_sign && !entry.raw_value.empty() && !entry.continued() && !follows_secret;
        std::string unknown =
            entry.is_variable() ? describe_variable(entry) : names_.describe_unknown(entry.name, may_quote);

        const std::string_view nearest = names_.near_miss(entry.name);
        const bool can_wait = is_always_ignored(nearest) || is_about_logging(nearest) || is_registry_name(nearest);
        if (!nearest.empty() && !can_wait) refuse({unknown});
        if (nearest.empty() && is_harmless_copy(entry)) return unknown;
        if (may_bear_on_security(entry)) {
            refuse({unknown, "; it may bear on security, so correct or remove it", follows_secret ? continuing : ""});
        }
        return unknown;
    }

private:
    static constexpr std::string_view continuing = "; to continue the line before it, end that with a backslash";

    /// Many programs have a log.level of their own.
    static bool is_about_logging(std::string_view name) { return name == "log_level" || name == "debug"; }

    std::string describe_variable(const property& entry) const {
        if (names_.seems_for_topic(entry.name)) return "a topic's own settings cannot come from the environment";
        const std::string_view nearest = names_.near_miss(entry.name);
        if (nearest.empty()) return "it names no setting";
        return "it names no setting; the nearest is " + variable_of_setting(prefix_, nearest);
    }

    static void check_shape(const property& entry, bool follows_secret) {
        const std::string_view odd = lookalike_in(entry.name);
        if (!odd.empty()) refuse({entry.is_variable() ? "the name has " : "the line has ", odd});
        if (entry.is_variable()) return;
        if (!is_utf8(entry.name)) refuse({"the name is not UTF-8: retype it, or save the file as UTF-8"});

        const bool has_value = entry.raw_value.find_first_not_of('=') != nowhere;
        const bool is_setting = entry.has_sign && has_value && is_word(entry.name, "._-");
        if (follows_secret && !is_setting) refuse({"the line is not name=value", continuing});
        if (entry.has_sign) return;
        if (!has_value) refuse({"the line is not name=value; a comment begins with #"});
        if (contains(entry.raw_value, '=')) refuse({"the name has a blank in it, or a word such as export before it"});
    }

    static bool may_bear_on_security(const property& entry) {
        const auto is_value = [&](std::string_view word) { return same_ignoring_case(word, entry.raw_value); };
        return bears_on_security(entry.name) || any_word("SSL SASL_SSL SASL_PLAINTEXT", is_value) ||
               (!entry.has_sign && bears_on_security(entry.raw_value));
    }

    /// A known name behind a prefix can go if the prefix names another client, or if a plain line says the same.
    bool is_harmless_copy(const property& entry) const {
        if (!entry.topic.empty()) return false;
        const std::string_view name = entry.name;
        const std::string_view bare = names_.behind_prefix(name);
        if (bare.empty()) return false;
        const auto says_same = [&](const property& other) {
            return other.name == bare && other.raw_value == entry.raw_value;
        };
        return is_for_others(name.substr(0, name.size() - bare.size())) ||
               std::any_of(file_.begin(), file_.end(), says_same);
    }

    const known_names& names_;
    const std::vector<property>& file_;
    std::string_view prefix_;
};

}  // namespace kurier::detail::settings
