#pragma once

#include <concepts>
#include <memory>

#include <kurier/config_fields.hpp>
#include <kurier/detail/util/compile_mode.hpp>
#include <kurier/sasl.hpp>

namespace kurier {

/// The `authenticator` policy. `mechanism` is called once, at construction. It returns null if `security.protocol`
/// has no SASL, and throws `config_error` if the settings ask for what the policy lacks, or lack credentials.
template <class T>
concept authenticator = std::move_constructible<T> && requires(T policy, const config& settings) {
    { policy.mechanism(settings) } -> std::convertible_to<std::unique_ptr<sasl_mechanism>>;
};

}  // namespace kurier

namespace kurier::KURIER_MODE {

/// PLAIN, OAUTHBEARER and `sasl_config::custom_mechanism`: all that needs no OpenSSL.
struct default_authenticator {
    /// As the `authenticator` concept says. The mechanism borrows nothing from `settings`.
    static std::unique_ptr<sasl_mechanism> mechanism(const config& settings);
};

}  // namespace kurier::KURIER_MODE

#ifndef KURIER_SEPARATE_COMPILATION
#include <kurier/impl/authenticator.ipp>
#endif
