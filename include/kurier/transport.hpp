#pragma once

#include <concepts>
#include <memory>

#include <kurier/config.hpp>
#include <kurier/detail/util/warn.hpp>

namespace kurier {

namespace detail {

class stream_factory;

struct transport_access {
    /// What makes the streams of a transport that has been configured, or null for plain TCP.
    template <class Transport>
    static std::shared_ptr<stream_factory> streams(const Transport& transport) noexcept {
        return transport.streams();
    }
};

}  // namespace detail

class tcp_transport;
class tls_transport;
class runtime_transport;

/// The `transport` policy: one of kurier's own, `tcp_transport` or those in `<kurier/tls.hpp>`.
template <class T>
concept transport =
    std::same_as<T, tcp_transport> || std::same_as<T, tls_transport> || std::same_as<T, runtime_transport>;

/// Plain TCP.
class tcp_transport {
public:
    static void configure(const config& settings) {
        if (uses_tls(settings.security_protocol)) {
            throw config_error{
                "security.protocol asks for TLS, but the transport policy is tcp_transport: "
                "use tls_transport from <kurier/tls.hpp>, or runtime_policies"};
        }
        if (detail::names_certificates(settings.tls)) {
            detail::warn(settings.log, "TLS certificates are set but unused: security.protocol has no TLS");
        }
    }

private:
    friend struct detail::transport_access;

    static std::shared_ptr<detail::stream_factory> streams() noexcept { return nullptr; }
};

}  // namespace kurier
