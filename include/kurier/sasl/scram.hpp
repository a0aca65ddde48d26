#pragma once

// Link with OpenSSL's libcrypto. With KURIER_SEPARATE_COMPILATION, one file includes <kurier/src/tls.hpp>.

#include <memory>

#include <kurier/authenticator.hpp>
#include <kurier/detail/util/compile_mode.hpp>

namespace kurier::KURIER_MODE {

/// SCRAM-SHA-256 and SCRAM-SHA-512, and all that `default_authenticator` has.
struct scram_authenticator {
    /// Whether the settings ask for SCRAM, for `authenticator_chain`.
    static bool handles(const config& settings);

    /// As the `authenticator` concept says. The mechanism borrows nothing from `settings`.
    static std::unique_ptr<sasl_mechanism> mechanism(const config& settings);
};

}  // namespace kurier::KURIER_MODE

#ifndef KURIER_SEPARATE_COMPILATION
#include <kurier/impl/scram.ipp>
#endif
