#pragma once

#include <string_view>

#include <kurier/config_fields.hpp>
#include <kurier/detail/config/registry_text.hpp>
#include <kurier/detail/config/setting.hpp>
#include <kurier/detail/util/warn.hpp>

namespace kurier::detail {

/// Reads the settings that `config::schema_registry` keeps as text. Functions throw `config_error`.
class registry_options {
public:
    explicit registry_options(const config& given) noexcept : given_(&given) {}

    /// The one of `names`, which have spaces between, that is set with "schema.registry." before it or without. Else
    /// the first name, with no value.
    settings::setting find(std::string_view names) const {
        settings::setting found{.name = names.substr(0, names.find(' '))};
        for (const auto& [name, value] : given_->schema_registry) {
            const std::string_view bare = settings::without_registry_prefix(name);
            const auto is_it = [bare](std::string_view word) {
                return settings::without_registry_prefix(word) == bare;
            };
            if (value.empty() || !settings::any_word(names, is_it)) continue;
            if (!found.value.empty() && value != found.value) {
                settings::refuse({name, " contradicts ", found.name, ": remove one"});
            }
            found = {name, value};
        }
        return found;
    }

    bool has(std::string_view names) const { return !find(names).value.empty(); }

    /// `user` is what needs it, for the message.
    settings::setting required(std::string_view names, std::string_view user) const {
        const settings::setting found = find(names);
        if (found.value.empty()) settings::refuse({found.name, " is not set, but ", user, " needs it"});
        return found;
    }

    /// Warns of each of `names` that is set.
    void ignore(std::string_view names, std::string_view reason) const {
        for (const std::string_view name : settings::split(names)) {
            const settings::setting found = find(name);
            if (!found.value.empty()) warn(given_->log, settings::join({found.name, " is ignored: ", reason}));
        }
    }

    const config& all() const noexcept { return *given_; }

private:
    const config* given_;
};

}  // namespace kurier::detail
