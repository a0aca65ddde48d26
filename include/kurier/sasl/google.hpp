#pragma once

// Link with libcurl and OpenSSL. It needs the headers of nlohmann/json.
// With KURIER_SEPARATE_COMPILATION, one file includes <kurier/src/google.hpp>.

#include <memory>

#include <kurier/authenticator.hpp>
#include <kurier/detail/util/compile_mode.hpp>

namespace kurier::KURIER_MODE {

/// OAUTHBEARER with Google Cloud's Application Default Credentials, and all that `default_authenticator` has.
struct google_authenticator {
    /// Whether the settings ask for Google Cloud, for `authenticator_chain`.
    static bool handles(const config& settings);

    /// As the `authenticator` concept says. The mechanism borrows nothing from `settings`.
    static std::unique_ptr<sasl_mechanism> mechanism(const config& settings);
};

}  // namespace kurier::KURIER_MODE

#ifndef KURIER_SEPARATE_COMPILATION
#include <kurier/impl/google.ipp>
#endif
