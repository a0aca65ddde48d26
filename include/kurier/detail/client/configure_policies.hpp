#pragma once

#include <concepts>
#include <memory>

#include <kurier/config.hpp>
#include <kurier/detail/config/configure_policy.hpp>
#include <kurier/detail/config/fault_list.hpp>
#include <kurier/detail/config/policy_traits.hpp>
#include <kurier/detail/config/transport_access.hpp>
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

template <class Transport, class Serializer>
void configure_serializer(Serializer& policy, const config& settings, [[maybe_unused]] bool is_key,
                          [[maybe_unused]] std::shared_ptr<schema_ids>& ids) {
    if constexpr (takes_setup<Serializer>) {
        serializer_setup setup{is_key, ids, transport_access::store_reader_of<Transport>()};
        policy.configure(settings, setup);
    } else {
        configure(policy, settings);
    }
}

/// Checks the settings, hands them to each policy, and refuses at once all those that contradict one. `ids` is set
/// if a serializer uses a schema registry.
template <class Policies>
policy_set<Policies> configured(policy_set<Policies> policies, const config& given, std::shared_ptr<schema_ids>& ids) {
    given.validate();
    configure_serializer<typename Policies::transport>(policies.key_serializer, given, true, ids);
    configure_serializer<typename Policies::transport>(policies.value_serializer, given, false, ids);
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
