#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <kurier/detail/http/http_client.hpp>
#include <kurier/detail/http/json.hpp>
#include <kurier/detail/registry/lookup_error.hpp>
#include <kurier/registry/schema_reference.hpp>

// What a registry answers.
namespace kurier::detail {

/// What a reply says of a schema. Each call, and each kind of server, leaves other parts out.
struct registered_schema {
    std::optional<std::int32_t> id{};
    std::optional<std::int32_t> version{};
    std::string guid{};
    std::string type{};
    std::string text{};
    std::vector<schema_reference> references{};
    std::vector<std::string> writer_rules{};  ///< The names of those that a producer must run.
};

/// Nothing unless the member is a whole number from `least` to 2^31-1.
inline std::optional<std::int32_t> int32_in(const json& object, const char* name, std::int32_t least = 0) {
    const auto found = object.find(name);
    if (found == object.end() || !found->is_number_integer()) return std::nullopt;
    const auto value = found->get<double>();
    if (value < least || value > std::numeric_limits<std::int32_t>::max()) return std::nullopt;
    return static_cast<std::int32_t>(value);
}

inline bool is_harmless_rule(const json& rule) {
    const auto disabled = rule.find("disabled");
    if (disabled != rule.end() && *disabled == true) return true;
    const std::string mode = text_in(rule, "mode");
    return mode == "READ" || mode == "UPGRADE" || mode == "DOWNGRADE" || mode == "UPDOWN";
}

/// What is not understood counts, since it may be a demand to encrypt.
inline std::vector<std::string> writer_rules_in(const json& rule_set) {
    if (!rule_set.is_object())
        return rule_set.is_null() ? std::vector<std::string>{} : std::vector<std::string>{"ruleSet"};
    const std::string place = text_in(rule_set, "enableAt");
    if (place == "NONE" || place == "GATEWAY" || place == "SERVER") return {};

    std::vector<std::string> names;
    for (const auto& [kind, rules] : rule_set.get_ref<const json::object_t&>()) {
        if (kind == "enableAt" || kind == "migrationRules" || rules.empty()) continue;
        if (!rules.is_array() || (kind != "domainRules" && kind != "encodingRules")) {
            names.push_back(kind);
            continue;
        }
        for (const json& rule : rules) {
            if (is_harmless_rule(rule)) continue;
            const std::string name = text_in(rule, "name");
            names.push_back(name.empty() ? kind : name);
        }
    }
    return names;
}

/// Nothing if they are malformed. Version -1 is the latest.
inline std::optional<std::vector<schema_reference>> references_in(const json& list) {
    if (!list.is_array() && !list.is_null()) return std::nullopt;
    std::vector<schema_reference> all;
    for (const json& each : list) {
        const std::optional<std::int32_t> version = int32_in(each, "version", -1);
        if (!version) return std::nullopt;
        all.push_back({text_in(each, "name"), text_in(each, "subject"), *version});
    }
    return all;
}

/// Nothing if it is malformed.
inline std::optional<registered_schema> read_registered_schema(std::string_view text) {
    std::optional<json> body = parse_json_object(text);
    if (!body) return std::nullopt;
    std::optional<std::vector<schema_reference>> references = references_in((*body)["references"]);
    if (!references) return std::nullopt;
    return registered_schema{.id = int32_in(*body, "id"),
                             .version = int32_in(*body, "version", 1),
                             .guid = text_in(*body, "guid"),
                             .type = text_in(*body, "schemaType"),
                             .text = text_in(*body, "schema"),
                             .references = std::move(*references),
                             .writer_rules = writer_rules_in((*body)["ruleSet"])};
}

/// Apicurio says this to some of the registrations that it gets at the same time, with the status and the code of an
/// incompatible schema. The next try succeeds.
inline bool lost_a_race(const http_reply& reply) {
    if (reply.status != 409) return false;
    const std::string words = text_in(parse_json_object(reply.body).value_or(json::object()), "message");
    return words.starts_with("An artifact with ID ") && words.ends_with(" already exists.");
}

/// For a reply that is no success. `code` is its error_code, which begins with the status, if it has one.
inline errc code_of_refusal(const http_reply& reply, std::optional<std::int32_t> code) {
    constexpr std::int32_t incompatible = 40901;
    constexpr std::int32_t not_permitted = 42205;
    const int status = reply.status;
    if (reply.temporary() || lost_a_race(reply)) return errc::connection_failed;
    if (status == 401 || status == 403) return errc::schema_registry_denied;
    if (status == 413 || status == 414) return errc::schema_invalid;
    if (!code) return errc::schema_registry_failed;

    const bool is_specific = *code / 100 == status;  // A path that does not exist gets a bare 404.
    if (status == 404 && is_specific) return errc::schema_not_found;
    if (status == 409)
        return is_specific && *code != incompatible ? errc::schema_registry_denied : errc::schema_incompatible;
    if (*code == not_permitted) return errc::schema_registry_denied;
    return status == 400 || status == 422 ? errc::schema_invalid : errc::schema_registry_failed;
}

}  // namespace kurier::detail
