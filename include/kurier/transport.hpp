#pragma once

#include <concepts>
#include <memory>

#include <kurier/config.hpp>
#include <kurier/detail/warn.hpp>

namespace kurier {

namespace detail {

class stream;
class tcp_stream;

/// How the I/O layer asks a transport for a new, unconnected stream.
struct transport_access {
    template <class Transport, class Executor>
    static std::unique_ptr<stream> open(Transport& transport, const Executor& executor) {
        return transport.open(executor);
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

    // A template, so that this header needs nothing of Asio.
    template <class Executor, class Stream = detail::tcp_stream>
    static std::unique_ptr<Stream> open(const Executor& executor) {
        return std::make_unique<Stream>(executor);
    }
};

}  // namespace kurier
