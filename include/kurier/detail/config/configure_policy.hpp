#pragma once

#include <optional>

#include <kurier/config_fields.hpp>
#include <kurier/detail/config/policy_traits.hpp>

namespace kurier::detail {

/// These throw `config_error` if the setting asks for another policy. `policy` is unset for a user's own.
void check_partitioner(const config& settings, std::optional<partitioning> policy);
void check_compressor(const config& settings, compression_type policy);

template <class Partitioner>
void configure_partitioner(Partitioner& policy, const config& settings) {
    configure(policy, settings);
    if constexpr (requires { partitioning{Partitioner::type}; }) {
        check_partitioner(settings, Partitioner::type);
    } else if constexpr (!requires { policy.configure(settings); }) {
        check_partitioner(settings, std::nullopt);
    }
}

template <class Compressor>
void configure_compressor(Compressor& policy, const config& settings) {
    configure(policy, settings);
    check_compressor(settings, policy.type());
}

}  // namespace kurier::detail

#ifndef KURIER_SEPARATE_COMPILATION
#include <kurier/detail/config/configure_policy.ipp>
#endif
