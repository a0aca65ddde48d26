#pragma once

#include <optional>
#include <string>
#include <string_view>

#include <kurier/policies.hpp>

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

/// Checks the settings, hands them to each policy, and refuses those that contradict one.
template <class Policies>
policy_set<Policies> configured(policy_set<Policies> policies, const config& settings) {
    settings.validate();
    configure(policies.partitioner, settings);
    configure(policies.compressor, settings);
    configure(policies.key_serializer, settings);
    configure(policies.value_serializer, settings);
    configure(policies.interceptors, settings);
    configure(policies.transport, settings);
    configure(policies.authenticator, settings);

    check_agrees<compression_type>("compression.type", settings.compression, policies.compressor.type());
    using placer = typename Policies::partitioner;
    if constexpr (requires { partitioning{placer::type}; }) {
        check_agrees<partitioning>("partitioner", settings.partitioner, placer::type);
    } else if constexpr (!requires { policies.partitioner.configure(settings); }) {
        check_agrees<partitioning>("partitioner", settings.partitioner, std::nullopt);
    }
    return policies;
}

}  // namespace kurier::detail
