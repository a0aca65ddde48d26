#pragma once

#include <kurier/detail/config/certificates.hpp>
#include <kurier/detail/util/warn.hpp>
#include <kurier/transport.hpp>

namespace kurier::KURIER_MODE {

KURIER_INLINE void tcp_transport::configure(const config& settings) {
    if (uses_tls(settings.security_protocol)) {
        throw config_error{
            "security.protocol asks for TLS, but the transport policy is tcp_transport: "
            "use tls_transport from <kurier/tls.hpp>, or runtime_policies"};
    }
    if (detail::names_certificates(settings.tls)) {
        detail::warn(settings.log, "TLS settings are set but unused: security.protocol has no TLS");
    }
}

}  // namespace kurier::KURIER_MODE
