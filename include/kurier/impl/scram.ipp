#pragma once

#include <openssl/evp.h>

#include <memory>

#include <kurier/detail/config/mechanisms.hpp>
#include <kurier/detail/sasl/mechanism_settings.hpp>
#include <kurier/detail/sasl/scram_mechanism.hpp>
#include <kurier/sasl/scram.hpp>

namespace kurier::KURIER_MODE {

KURIER_INLINE std::unique_ptr<sasl_mechanism> scram_authenticator::mechanism(const config& settings) {
    const sasl_config& sasl = settings.sasl;
    if (!uses_sasl(settings.security_protocol) || sasl.custom_mechanism || !detail::is_scram(sasl.mechanism)) {
        return default_authenticator::mechanism(settings);
    }
    detail::require_password(sasl);
    const EVP_MD* hash = sasl.mechanism.ends_with("256") ? EVP_sha256() : EVP_sha512();
    return std::make_unique<detail::scram_mechanism>(hash, sasl);
}

}  // namespace kurier::KURIER_MODE
