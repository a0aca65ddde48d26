#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include <kurier/detail/config/setting.hpp>
#include <kurier/detail/config/sign_in.hpp>

namespace kurier::detail {

inline bool read_flag(const settings::setting& found, bool otherwise) {
    if (found.value.empty()) return otherwise;
    const auto is_value = [&](std::string_view word) { return settings::same_ignoring_case(word, found.value); };
    if (!settings::any_word("true t 1 false f 0", is_value)) settings::refuse({bad_value(found, "true or false")});
    return settings::any_word("true t 1", is_value);
}

inline std::int64_t read_number(const settings::setting& found, std::int64_t otherwise, std::int64_t min,
                                std::int64_t max) {
    if (found.value.empty()) return otherwise;
    const std::optional<std::int64_t> value = settings::parse_integer(found.value);
    if (value && *value >= min && *value <= max) return *value;
    settings::refuse({bad_value(found, "a whole number from " + std::to_string(min) + " to " + std::to_string(max))});
}

/// Reads the settings that `sasl_config` keeps as text. Functions throw `config_error`.
///
/// `names` are the names of one thing, with spaces between: first those of settings, which begin with "sasl." or
/// "https.", then those of options in sasl.jaas.config. As in Java, a setting wins over an option.
class sign_in_options {
public:
    explicit sign_in_options(const sasl_config& sasl) noexcept : sasl_(&sasl) {}

    /// The one that is set, or else the first name with no value.
    settings::setting find(std::string_view names) const {
        settings::setting found{.name = names.substr(0, names.find(' '))};
        for (const std::string_view name : settings::split(names)) {
            const std::string_view value =
                settings::value_in(is_setting(name) ? sasl_->options : sasl_->jaas_options, name);
            if (value.empty()) continue;
            if (found.value.empty()) {
                found = {name, value};
            } else if (is_setting(name) == is_setting(found.name) && value != found.value) {
                settings::refuse({name, " contradicts ", found.name, ": remove one"});
            }
        }
        return found;
    }

    /// Without white space around it, as Java reads its options.
    std::string text(std::string_view names) const { return std::string{settings::trim(find(names).value)}; }

    /// `user` is what needs it, for the message.
    std::string required(std::string_view names, std::string_view user) const {
        const settings::setting found = find(names);
        if (found.value.empty()) settings::refuse({found.name, " is not set, but ", user, " needs it"});
        return std::string{found.value};
    }

    bool flag(std::string_view names, bool otherwise) const { return read_flag(find(names), otherwise); }

    std::int64_t number(std::string_view names, std::int64_t otherwise, std::int64_t min, std::int64_t max) const {
        return read_number(find(names), otherwise, min, max);
    }

    /// Refuses any other option in sasl.jaas.config. A name that ends in '*' stands for all that begin so. The stranger
    /// is named only if it is one word with a value, and so unlike a stray piece of a secret.
    void allow_jaas_options(std::string_view names, std::string_view user) const {
        for (const auto& option : sasl_->jaas_options) {
            const std::string& given = option.first;
            const auto matches = [&](std::string_view name) {
                return name.ends_with('*') ? given.starts_with(name.substr(0, name.size() - 1)) : given == name;
            };
            if (settings::any_word(names, matches)) continue;
            const bool is_name = given.size() <= 64 &&
                                 settings::is_word(given, settings::contains(given, '.') ? "._-" : "_") &&
                                 std::none_of(given.begin(), given.end(), settings::is_digit);
            settings::refuse({"sasl.jaas.config has an option that kurier lacks for ", user, is_name ? ": " : "",
                              is_name ? given : ""});
        }
    }

    const sasl_config::named_values& jaas_options() const noexcept { return sasl_->jaas_options; }

private:
    static bool is_setting(std::string_view name) noexcept {
        return name.starts_with("sasl.") || name.starts_with("https.");
    }

    const sasl_config* sasl_;
};

}  // namespace kurier::detail
