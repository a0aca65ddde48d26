#pragma once

#include <concepts>
#include <optional>
#include <string>
#include <string_view>

#include <kurier/detail/config/fault_list.hpp>
#include <kurier/policies.hpp>

namespace kurier {
struct scram_authenticator;
}

namespace kurier::detail {

inline std::string policy_name(partitioning type) {
    switch (type) {
        case partitioning::murmur2_random: return "murmur2_partitioner";
        case partitioning::consistent_random: return "crc32_partitioner";
        case partitioning::fnv1a_random: return "fnv1a_partitioner";
        case partitioning::round_robin: return "round_robin_partitioner";
        default: return "runtime_partitioner";
    }
}

inline std::string policy_name(compression_type type) {
    return std::string{type == compression_type::none ? "no" : to_string(type)} + "_compressor";
}

inline std::string_view setting_value(compression_type type) { return to_string(type); }

inline std::string_view setting_value(partitioning type) {
    for (const auto& [name, value] : settings::partitioner_choices) {
        if (value == static_cast<int>(type)) return name;
    }
    return {};
}

template <class Setting>
void check_agrees(std::string_view name, std::optional<Setting> asked, std::optional<Setting> policy) {
    if (!asked || asked == policy) return;
    throw config_error{std::string{name} + '=' + std::string{setting_value(*asked)} + " contradicts the policy " +
                       (policy ? policy_name(*policy) : "of your own") + ": drop the setting, or use " +
                       policy_name(*asked) + " or runtime_policies"};
}

template <class Partitioner>
void configure_partitioner(Partitioner& policy, const config& settings) {
    configure(policy, settings);
    if constexpr (requires { partitioning{Partitioner::type}; }) {
        check_agrees<partitioning>("partitioner", settings.partitioner, Partitioner::type);
    } else if constexpr (!requires { policy.configure(settings); }) {
        check_agrees<partitioning>("partitioner", settings.partitioner, std::nullopt);
    }
}

template <class Compressor>
void configure_compressor(Compressor& policy, const config& settings) {
    configure(policy, settings);
    check_agrees<compression_type>("compression.type", settings.compression, policy.type());
}

template <class Authenticator>
void configure_authenticator(Authenticator& policy, const config& settings) {
    configure(policy, settings);
    // Told now, so that nobody mends a trust store only to learn that they cannot sign in.
    if constexpr (std::same_as<Authenticator, default_authenticator> ||
                  std::same_as<Authenticator, scram_authenticator>) {
        require_built_in_mechanism(settings);
    }
}

/// Checks the settings, hands them to each policy, and refuses at once all those that contradict one.
template <class Policies>
policy_set<Policies> configured(policy_set<Policies> policies, const config& given) {
    given.validate();
    configure(policies.key_serializer, given);
    configure(policies.value_serializer, given);
    configure(policies.interceptors, given);

    settings::fault_list faults;
    faults.check([&] { configure_partitioner(policies.partitioner, given); });
    faults.check([&] { configure_compressor(policies.compressor, given); });
    faults.check([&] { configure(policies.transport, given); });
    faults.check([&] { configure_authenticator(policies.authenticator, given); });
    faults.throw_if_any();
    return policies;
}

}  // namespace kurier::detail
