#pragma once

// Link with OpenSSL's libssl and libcrypto.

#include <kurier/detail/util/prerequisites.hpp>

#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/ssl/context.hpp>
#include <memory>
#include <utility>

#include <kurier/config.hpp>
#include <kurier/detail/asio/stream_factory.hpp>
#include <kurier/detail/tls/tls_stream.hpp>
#include <kurier/transport.hpp>

namespace kurier {

/// TLS and nothing else: a `security.protocol` without TLS is a `config_error`.
class tls_transport {
public:
    /// Takes certificates and keys from `config::tls`.
    tls_transport() = default;

    /// Takes certificates, keys and ciphers from `context`, which it never changes. The broker's certificate and host
    /// name are still verified, unless `config::tls` turns that off.
    explicit tls_transport(const std::shared_ptr<boost::asio::ssl::context>& context) {
        if (!context) throw config_error{"the transport was given a null ssl::context"};
        own_context_ = {context, context->native_handle()};
    }

    void configure(const config& settings) {
        if (!uses_tls(settings.security_protocol)) {
            throw config_error{
                "the transport policy is tls_transport, or was given an ssl::context, but security.protocol has no "
                "TLS: set it to SSL or SASL_SSL, or let runtime_transport follow it"};
        }
        streams_ = std::make_shared<detail::tls_stream_factory>(
            std::make_shared<detail::tls_client>(settings.tls, settings.log, own_context_));
    }

private:
    friend struct detail::transport_access;

    std::shared_ptr<detail::stream_factory> streams() const noexcept { return streams_; }

    std::shared_ptr<SSL_CTX> own_context_;
    std::shared_ptr<detail::stream_factory> streams_;
};

/// TCP or TLS, as `security.protocol` says.
class runtime_transport {
public:
    runtime_transport() = default;

    /// As for `tls_transport`; `security.protocol` must then ask for TLS.
    explicit runtime_transport(const std::shared_ptr<boost::asio::ssl::context>& context)
        : tls_(context), encrypted_(true) {}

    void configure(const config& settings) {
        encrypted_ = encrypted_ || uses_tls(settings.security_protocol);
        encrypted_ ? tls_.configure(settings) : tcp_transport::configure(settings);
    }

private:
    friend struct detail::transport_access;

    std::shared_ptr<detail::stream_factory> streams() const noexcept { return detail::transport_access::streams(tls_); }

    tls_transport tls_;
    bool encrypted_ = false;
};

}  // namespace kurier
