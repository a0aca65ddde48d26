#pragma once

// Link with libcurl and OpenSSL. It needs the headers of nlohmann/json.
// With KURIER_SEPARATE_COMPILATION, one file includes <kurier/src/oidc.hpp>.

#include <memory>

#include <kurier/authenticator.hpp>
#include <kurier/detail/util/compile_mode.hpp>

namespace kurier::KURIER_MODE {

/// OAUTHBEARER with tokens from an OAuth or OpenID Connect token endpoint, and all that `default_authenticator` has.
struct oidc_authenticator {
    /// Whether the settings ask for OIDC, for `authenticator_chain`.
    static bool handles(const config& settings);

    /// As the `authenticator` concept says. The mechanism borrows nothing from `settings`.
    static std::unique_ptr<sasl_mechanism> mechanism(const config& settings);
};

}  // namespace kurier::KURIER_MODE

#ifndef KURIER_SEPARATE_COMPILATION
#include <kurier/impl/oidc.ipp>
#endif
