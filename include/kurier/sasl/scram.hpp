#pragma once

// Link with OpenSSL's libcrypto.

#include <memory>

#include <kurier/authenticator.hpp>
#include <kurier/detail/sasl/scram_mechanism.hpp>

namespace kurier {

/// SCRAM-SHA-256 and SCRAM-SHA-512, and all that `default_authenticator` has.
struct scram_authenticator {
    static std::unique_ptr<sasl_mechanism> mechanism(const config& settings) {
        const sasl_config& sasl = settings.sasl;
        if (!uses_sasl(settings.security_protocol) || sasl.custom_mechanism || !detail::is_scram(sasl.mechanism)) {
            return default_authenticator::mechanism(settings);
        }
        detail::require_password(sasl);
        const EVP_MD* hash = sasl.mechanism.ends_with("256") ? EVP_sha256() : EVP_sha512();
        return std::make_unique<detail::scram_mechanism>(hash, sasl);
    }
};

}  // namespace kurier
