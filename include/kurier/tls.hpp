#pragma once

// Link with OpenSSL's libssl and libcrypto. With KURIER_SEPARATE_COMPILATION, one file includes <kurier/src/tls.hpp>,
// and a file that makes an `ssl::context` includes <boost/asio/ssl/context.hpp>.

#include <memory>
#include <string>

#include <kurier/config_fields.hpp>
#include <kurier/detail/config/transport_access.hpp>
#include <kurier/detail/util/compile_mode.hpp>
#include <kurier/transport.hpp>

namespace boost::asio::ssl {
class context;
}

namespace kurier::KURIER_MODE {

/// TLS and nothing else: a `security.protocol` without TLS is a `config_error`.
class tls_transport {
public:
    /// Takes certificates, keys and ciphers from `config::tls`.
    tls_transport() = default;

    /// Takes certificates, keys and ciphers from `context`, which it never changes. The broker's certificate and host
    /// name are still verified, unless `config::tls` turns that off. The producer shares in owning it. Null is a
    /// `config_error`.
    explicit tls_transport(const std::shared_ptr<boost::asio::ssl::context>& context);

    /// Reads the files that `config::tls` names. Throws `config_error` if one cannot be used, or if
    /// `security.protocol` has no TLS. A producer calls this once, when it is made.
    void configure(const config& settings);

private:
    friend struct detail::transport_access;

    std::shared_ptr<detail::stream_factory> streams() const noexcept { return streams_; }
    static std::string read_store(const detail::key_store& store);

    std::shared_ptr<boost::asio::ssl::context> own_context_;
    std::shared_ptr<detail::stream_factory> streams_;
};

/// TCP or TLS, as `security.protocol` says.
class runtime_transport {
public:
    runtime_transport() = default;

    /// As for `tls_transport`; `security.protocol` must then ask for TLS.
    explicit runtime_transport(const std::shared_ptr<boost::asio::ssl::context>& context)
        : inner_(context), encrypted_(true) {}

    /// As for `tls_transport` or `tcp_transport`, whichever applies.
    void configure(const config& settings);

private:
    friend struct detail::transport_access;

    std::shared_ptr<detail::stream_factory> streams() const noexcept {
        return detail::transport_access::streams(inner_);
    }

    tls_transport inner_;
    bool encrypted_ = false;
};

}  // namespace kurier::KURIER_MODE

#ifndef KURIER_SEPARATE_COMPILATION
#include <kurier/impl/tls.ipp>
#endif
