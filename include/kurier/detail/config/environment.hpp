#pragma once

#include <unistd.h>

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <kurier/config_fields.hpp>
#include <kurier/detail/config/load.hpp>
#include <kurier/detail/config/properties.hpp>
#include <kurier/detail/config/text.hpp>
#include <kurier/detail/config/variable_names.hpp>

// Settings from environment variables.
namespace kurier::detail::settings {

/// Each as "NAME=value".
inline std::vector<std::string_view> process_environment() {
    std::vector<std::string_view> variables;
    for (char** each = environ; each != nullptr && *each != nullptr; ++each) variables.emplace_back(*each);
    return variables;
}

/// Kubernetes describes each service by variables that begin with its name, which may well be "kafka" or "kafka-tls".
inline bool describes_service(std::string_view name, std::string_view value) {
    if (name.ends_with("_SERVICE_HOST") || name.find("_SERVICE_PORT") != nowhere) return true;
    const auto is_link = [&](std::string_view protocol) {
        if (name.ends_with("_PORT")) return value.starts_with(lower_case(protocol) + "://");
        const std::size_t port = name.rfind("_PORT_");
        return port != nowhere && name.find(join({"_", protocol}), port) != nowhere;
    };
    return any_word("TCP UDP SCTP", is_link);
}

/// Whether Kafka's scripts or images have a variable that is `rest` after its prefix.
inline bool is_for_scripts(std::string_view rest) {
    const auto begins = [rest](std::string_view start) { return rest.starts_with(start); };
    const auto equals = [rest](std::string_view name) { return rest == name; };
    return rest.ends_with("_OPTS") || any_word("OPTS HOME VERSION", equals) ||
           any_word("JMX_ LOG4J_ TOOLS_LOG4J_", begins);
}

/// A variable's name as far as it is one: what follows may be a value that lacked its '='.
inline std::string shown_variable(std::string_view name) {
    std::size_t end = 0;
    while (end < std::min(name.size(), longest_name) && is_word(name.substr(end, 1), "._-[]")) ++end;
    return join({name.substr(0, end), end < name.size() ? "..." : ""});
}

/// The variables that are meant as settings, in the order of their names.
inline std::vector<property> to_properties(std::vector<std::string_view> variables, std::string_view prefix) {
    std::sort(variables.begin(), variables.end());
    std::vector<property> entries;
    for (const std::string_view variable : variables) {
        const std::size_t sign = variable.find('=', prefix.size());
        if (!variable.starts_with(prefix) || sign == nowhere) continue;
        const std::string_view name = variable.substr(0, sign);
        const std::string_view rest = name.substr(prefix.size());
        std::string_view value = variable.substr(sign + 1);
        value = value.substr(0, value.find_last_not_of("\r\n") + 1);  // A secret made from a file ends in one.
        if (describes_service(name, value) || is_for_scripts(rest)) continue;
        if (entries.size() == max_properties) {
            refuse({"more than ", std::to_string(max_properties), " environment variables begin with ", prefix});
        }
        entries.push_back({.name = setting_of_variable(rest),
                           .raw_value = std::string{value},
                           .has_sign = true,
                           .full_name = shown_variable(name)});
    }
    return entries;
}

/// Templates leave a variable empty when they have nothing to put in it, so such a one counts as unset. Kafka's images
/// take one of them to turn a check off, which nobody should lose by an oversight.
inline void drop_empty(std::vector<property>& entries, history& seen) {
    for (const property& entry : entries) {
        if (entry.name != "ssl.endpoint.identification.algorithm" || !trim(entry.raw_value).empty()) continue;
        warn_once(seen, entry.full_name + " is ignored: it is empty; none turns the check of the host's name off");
    }
    std::erase_if(entries, [](const property& entry) { return trim(entry.raw_value).empty(); });
}

/// `base` with the variables, each "NAME=value", laid over it. Throws one `config_error` for all faults.
inline config read_variables(config base, std::vector<std::string_view> variables, std::string_view given_prefix) {
    if (!is_word(given_prefix, "._-")) {
        refuse({"the prefix of environment variables must be the start of a name, such as KAFKA_"});
    }
    const std::string prefix = with_separator(given_prefix, '_');
    history& seen = origin_access::history_of(base.origin);
    seen.variable_prefix = prefix;
    std::vector<property> entries = to_properties(std::move(variables), prefix);
    drop_empty(entries, seen);
    return loader::lay_over(std::move(base), std::move(entries), prefix);
}

}  // namespace kurier::detail::settings
