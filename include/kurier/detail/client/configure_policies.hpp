#pragma once

#include <concepts>

#include <kurier/config.hpp>
#include <kurier/detail/config/configure_policy.hpp>
#include <kurier/detail/config/fault_list.hpp>
#include <kurier/detail/config/policy_traits.hpp>
#include <kurier/detail/util/compile_mode.hpp>
#include <kurier/policies.hpp>

namespace kurier::KURIER_MODE {
struct scram_authenticator;
}

namespace kurier::detail {

/// Throws `config_error` if the settings ask for a mechanism that none of kurier's own authenticators has.
void check_mechanism(const config& settings);

template <class Authenticator>
void configure_authenticator(Authenticator& policy, const config& settings) {
    configure(policy, settings);
    // Told now, so that nobody mends a trust store only to learn that they cannot sign in.
    if constexpr (std::same_as<Authenticator, default_authenticator> ||
                  std::same_as<Authenticator, scram_authenticator>) {
        check_mechanism(settings);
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

#ifndef KURIER_SEPARATE_COMPILATION
#include <kurier/detail/client/configure_policies.ipp>
#endif
