#pragma once

#include <kurier/security_config.hpp>

namespace kurier::detail {

/// Whether a setting is given that only a TLS context of kurier's own making can honour.
inline bool names_certificates(const tls_config& tls) noexcept {
    return !(tls.ca_location.empty() && tls.ca_pem.empty() && tls.truststore_location.empty() &&
             tls.certificate_location.empty() && tls.certificate_pem.empty() && tls.key_location.empty() &&
             tls.key_pem.empty() && tls.keystore_location.empty() && tls.crl_location.empty() &&
             tls.cipher_suites.empty() && tls.curves.empty() && tls.signature_algorithms.empty());
}

}  // namespace kurier::detail
