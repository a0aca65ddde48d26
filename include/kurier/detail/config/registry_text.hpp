#pragma once

#include <string>
#include <string_view>

#include <kurier/config_fields.hpp>
#include <kurier/detail/config/foreign.hpp>
#include <kurier/detail/config/text.hpp>

// The settings that `config::schema_registry` keeps as text. None is refused here, since a file may be shared with
// programs that have no such serializer.
namespace kurier::detail::settings {

inline constexpr std::string_view registry_prefix = "schema.registry.";

constexpr std::string_view without_registry_prefix(std::string_view name) noexcept {
    return name.substr(name.starts_with(registry_prefix) ? registry_prefix.size() : 0);
}

/// An empty value unsets it, except where that is how Java turns a check off.
inline void keep_for_registry(config& target, std::string_view name, std::string_view value) {
    if (value.empty() && name.ends_with(".identification.algorithm")) value = "none";
    sasl_config::named_values& all = target.schema_registry;
    auto kept = all.begin();
    while (kept != all.end() && kept->first != name) ++kept;
    if (kept != all.end()) all.erase(kept);
    if (!value.empty()) all.emplace_back(name, value);
}

/// Whether the kind of its value is known. That of any other name may be a secret.
inline bool is_plain_registry_name(std::string_view name) {
    const auto is_name = [&](std::string_view word) { return word == name || word == without_registry_prefix(name); };
    const auto is_kind = [&](std::string_view ending) { return name.ends_with(ending); };
    return any_word(registry_names, is_name) ||
           any_word(".location store.type .identification.algorithm .certificate.verification", is_kind);
}

}  // namespace kurier::detail::settings
