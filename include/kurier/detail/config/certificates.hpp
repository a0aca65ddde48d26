#pragma once

#include <kurier/security_config.hpp>

namespace kurier::detail {

inline bool names_certificates(const tls_config& tls) noexcept {
    return !(tls.ca_location.empty() && tls.ca_pem.empty() && tls.truststore_location.empty() &&
             tls.certificate_location.empty() && tls.certificate_pem.empty() && tls.key_location.empty() &&
             tls.key_pem.empty() && tls.keystore_location.empty());
}

}  // namespace kurier::detail
