#pragma once

#include <openssl/evp.h>

#include <memory>

#include <kurier/detail/config/mechanisms.hpp>
#include <kurier/detail/sasl/mechanism_settings.hpp>
#include <kurier/detail/sasl/scram_mechanism.hpp>
#include <kurier/sasl/scram.hpp>

namespace kurier::KURIER_MODE {

KURIER_INLINE bool scram_authenticator::handles(const config& settings) {
    return uses_sasl(settings.security_protocol) && !settings.sasl.custom_mechanism &&
           detail::is_scram(settings.sasl.mechanism);
}

KURIER_INLINE std::unique_ptr<sasl_mechanism> scram_authenticator::mechanism(const config& settings) {
    if (!handles(settings)) return default_authenticator::mechanism(settings);

    const sasl_config& sasl = settings.sasl;
    detail::require_password(sasl);
    const EVP_MD* hash = sasl.mechanism.ends_with("256") ? EVP_sha256() : EVP_sha512();
    return std::make_unique<detail::scram_mechanism>(hash, sasl);
}

}  // namespace kurier::KURIER_MODE
