#pragma once

#include <optional>
#include <string>
#include <string_view>

#include <kurier/detail/config/choices.hpp>
#include <kurier/detail/config/configure_policy.hpp>
#include <kurier/detail/config/text.hpp>
#include <kurier/detail/util/compile_mode.hpp>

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

inline std::string_view setting_value(partitioning type) {
    for (const auto& [name, value] : settings::partitioner_choices) {
        if (value == static_cast<int>(type)) return name;
    }
    return {};
}

[[noreturn]] inline void refuse_policy(std::string_view name, std::string_view value, std::string_view policy,
                                       std::string_view matching) {
    settings::refuse({name, "=", value, " contradicts the policy ", policy, ": drop the setting, or use ", matching,
                      " or runtime_policies"});
}

KURIER_INLINE void check_partitioner(const config& settings, std::optional<partitioning> policy) {
    if (!settings.partitioner || settings.partitioner == policy) return;
    const partitioning asked = *settings.partitioner;
    refuse_policy("partitioner", setting_value(asked), policy ? policy_name(*policy) : "of your own",
                  policy_name(asked));
}

KURIER_INLINE void check_compressor(const config& settings, compression_type policy) {
    const compression_type asked = settings.compression.value_or(policy);
    if (asked != policy) refuse_policy("compression.type", to_string(asked), policy_name(policy), policy_name(asked));
}

}  // namespace kurier::detail
