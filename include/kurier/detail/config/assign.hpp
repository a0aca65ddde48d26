#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <kurier/config_types.hpp>
#include <kurier/detail/config/dialects.hpp>
#include <kurier/detail/config/foreign.hpp>
#include <kurier/detail/config/table.hpp>
#include <kurier/detail/config/text.hpp>

namespace kurier::detail::settings {

/// What `set` and `from_file` saw, beyond the values of fields.
struct history {
    std::vector<config_note> notes{};
    bool has_librdkafka_names = false;

    void note(std::string text) {
        const auto same = [&](const config_note& earlier) { return earlier.text == text; };
        if (std::none_of(notes.begin(), notes.end(), same)) notes.push_back({log_level::warning, std::move(text)});
    }
};

[[noreturn]] inline void refuse_value(std::string_view name, std::string_view value, bool secret,
                                      std::string_view expected) {
    if (secret) refuse({name, " must be ", expected});
    const bool quoted = value.starts_with('"') || value.starts_with('\'');
    refuse({name, " is ", excerpt(value), ", but must be ", expected, quoted ? ", without quotation marks" : ""});
}

/// Every name that `set` takes. Some end in '*', as in `foreign_group`.
template <class Config>
std::vector<std::string_view> known_names(const Config& config) {
    std::vector<std::string_view> names;
    for_each_setting(config, [&](std::string_view name, const auto&, const auto&) { names.push_back(name); });
    for (const alias& known : aliases) names.push_back(known.name);
    for (const foreign_group& group : foreign_groups) {
        for (const std::string_view name : split(group.java_names)) names.push_back(name);
        for (const std::string_view name : split(group.librdkafka_names)) names.push_back(name);
    }
    return names;
}

/// `name` as `names` has it, or nothing. kcat's users put "topic." before librdkafka's topic settings.
inline std::string_view recognize(const std::vector<std::string_view>& names, std::string_view name) {
    constexpr std::string_view prefix = "topic.";
    const auto known = [&](std::string_view one) {
        return std::find(names.begin(), names.end(), one) != names.end() || find_foreign(one) != nullptr;
    };
    if (known(name)) return name;
    return name.starts_with(prefix) && known(name.substr(prefix.size())) ? name.substr(prefix.size()) : "";
}

/// An unknown name may be a stray piece of a secret, so it is quoted only if it is close to a real one, or looks like
/// one and does not come right after a secret.
[[noreturn]] inline void refuse_name(const std::vector<std::string_view>& names, std::string_view name,
                                     bool follows_secret) {
    constexpr std::size_t longest_name = 80;
    std::string_view nearest;
    std::size_t distance = nowhere;
    for (const std::string_view known : names) {
        if (std::max(name.size(), known.size()) - std::min(name.size(), known.size()) >= distance) continue;
        const std::size_t edits = edit_distance(name.substr(0, longest_name), known);
        if (edits >= distance) continue;
        nearest = known;
        distance = edits;
    }
    const bool close = distance <= std::min<std::size_t>(3, nearest.size() / 2);
    const bool plausible = !follows_secret && name.size() <= longest_name && is_word(name, "._-") &&
                           contains(name, '.') && name.find("password") == nowhere;
    if (close || plausible) refuse({"unknown setting ", quote(name), "; the nearest is ", nearest});
    refuse({"unknown setting, not shown as it may hold a secret",
            follows_secret ? "; to continue the line before it, end that with a backslash" : "; write name=value"});
}

inline void note_foreign(history& seen, const foreign_group& group, std::string_view name, std::string_view value) {
    const treatment verdict = treatment_of(group, value);
    if (verdict == treatment::refused) refuse({name, " cannot be honoured as it is set: ", group.reason});
    if (verdict == treatment::noted) seen.note(join({name, " is ignored: ", group.reason}));
}

/// Sets one of the table's fields, or leaves it as it was and throws. Returns the new value as it prints.
template <class Config>
std::string store(Config& config, std::string_view given_name, const assignment& change) {
    std::string printed;
    for_each_setting(config, [&](std::string_view name, auto& field, const auto& format) {
        if (name != change.name) return;
        auto parsed = field;
        if (!format.parse(change.value, parsed) || !format.allows(parsed)) {
            refuse_value(given_name, change.value, is_secret(name), format.expected());
        }
        printed = format.print(parsed);
        field = std::move(parsed);
    });
    return printed;
}

/// Applies a recognized setting. Returns the fields that it set, with their values as they print.
template <class Config>
std::vector<assignment> apply(Config& config, std::string_view name, std::string_view value) {
    if (!name.ends_with(".password")) value = trim(value);
    std::vector<assignment> changes;
    if (const foreign_group* group = find_foreign(name)) {
        note_foreign(config.detail_history, *group, name, value);
    } else {
        changes = translate(name, value);
    }
    for (assignment& change : changes) change.value = store(config, name, change);
    return changes;
}

template <class Config>
void set(Config& config, std::string_view name, std::string_view value) {
    const std::vector<std::string_view> names = known_names(config);
    const std::string_view known = recognize(names, trim(name));
    if (known.empty()) refuse_name(names, name, false);
    Config changed = config;  // One setting can set several fields, and must set all or none.
    settings::apply(changed, known, value);
    const bool is_own =
        known == trim(name) && (!is_librdkafka_only(known) || lists_name(librdkafka_table_names, known));
    if (!is_own) changed.detail_history.has_librdkafka_names = true;
    config = std::move(changed);
}

}  // namespace kurier::detail::settings
