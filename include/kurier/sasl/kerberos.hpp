#pragma once

// Link with MIT Kerberos: -lgssapi_krb5.
// With KURIER_SEPARATE_COMPILATION, one file includes <kurier/src/kerberos.hpp>.

#include <memory>

#include <kurier/authenticator.hpp>
#include <kurier/detail/util/compile_mode.hpp>

namespace kurier::KURIER_MODE {

/// Kerberos (GSSAPI), and all that `default_authenticator` has.
struct kerberos_authenticator {
    /// Whether the settings ask for Kerberos, for `authenticator_chain`.
    static bool handles(const config& settings);

    /// As the `authenticator` concept says. The mechanism borrows nothing from `settings`.
    static std::unique_ptr<sasl_mechanism> mechanism(const config& settings);
};

}  // namespace kurier::KURIER_MODE

#ifndef KURIER_SEPARATE_COMPILATION
#include <kurier/impl/kerberos.ipp>
#endif
