#pragma once

#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <algorithm>
#include <boost/asio/ip/address.hpp>
#include <exception>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include <kurier/detail/config/certificates.hpp>
#include <kurier/detail/tls/openssl.hpp>
#include <kurier/detail/tls/tls_algorithms.hpp>
#include <kurier/detail/tls/tls_credentials.hpp>
#include <kurier/detail/util/warn.hpp>
#include <kurier/error.hpp>
#include <kurier/security_config.hpp>

namespace kurier::detail {

using tls_session_ptr = openssl_ptr<SSL, SSL_free>;

/// What all TLS connections of one producer share.
class tls_client {
public:
    /// With `own` null, the context is made from `tls`. Throws `config_error`.
    tls_client(tls_config tls, logger log, std::shared_ptr<SSL_CTX> own)
        : tls_(std::move(tls)), log_(std::move(log)), context_(std::move(own)) {
        if (tls_.min_version > tls_.max_version) throw config_error{"ssl.enabled.protocols leaves no TLS version"};
        if (!context_) {
            load(tls_credentials{tls_});
        } else if (names_certificates(tls_)) {
            throw config_error{
                "the transport was given an ssl::context, so the ssl.* settings that name certificates, keys, "
                "revocation lists and algorithms would be ignored: remove them"};
        }
        if (!tls_.verify_certificate) {
            warn(log_, "enable.ssl.certificate.verification is off: anyone on the network can pose as a broker");
        }
    }

    /// A session that accepts only a certificate for `host`; null if there can be none.
    tls_session_ptr new_session(const std::string& host) {
        if (loaded_) renew();
        tls_session_ptr session{SSL_new(context_.get())};
        if (!session || !limit_versions(*session) || !expect_host(*session, host)) return nullptr;
        // Here and not on the context, because a caller's own context verifies nothing by default.
        SSL_set_verify(session.get(), tls_.verify_certificate ? SSL_VERIFY_PEER : SSL_VERIFY_NONE, nullptr);
        SSL_set_options(session.get(), SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_COMPRESSION);
        SSL_set_connect_state(session.get());
        return session;
    }

private:
    void load(tls_credentials credentials) {
        std::shared_ptr<SSL_CTX> context{SSL_CTX_new(TLS_client_method()), SSL_CTX_free};
        if (!context) throw config_error{"OpenSSL cannot make a TLS context: " + take_openssl_error()};
        limit_algorithms(*context, tls_);
        credentials.install(*context, tls_);
        context_ = std::move(context);
        loaded_ = std::move(credentials);
    }

    // By content, since times and sizes miss some renewals. Files that do not fit together may be half way through one.
    void renew() {
        try {
            if (tls_credentials now{tls_}; now != loaded_) load(std::move(now));
            renewal_problem_.clear();
        } catch (const std::exception& error) {
            if (std::exchange(renewal_problem_, error.what()) != error.what()) {
                warn(log_, "keeping the earlier TLS certificates: " + renewal_problem_);
            }
        }
    }

    // These only narrow what the context, or the system's policy, allows.
    bool limit_versions(SSL& session) const noexcept {
        const auto number = [](tls_version of) -> long {
            return of == tls_version::v1_2 ? TLS1_2_VERSION : TLS1_3_VERSION;
        };
        const long floor = SSL_get_min_proto_version(&session);
        const long ceiling = SSL_get_max_proto_version(&session);
        const long newest = number(tls_.max_version);
        return SSL_set_min_proto_version(&session, std::max(floor, number(tls_.min_version))) == 1 &&
               SSL_set_max_proto_version(&session, ceiling == 0 ? newest : std::min(ceiling, newest)) == 1;
    }

    bool expect_host(SSL& session, std::string host) const {
        X509_VERIFY_PARAM* checks = SSL_get0_param(&session);
        error_code is_name;
        boost::asio::ip::make_address(host, is_name);
        if (!is_name) {  // RFC 6066 allows no address in SNI, and a certificate knows nothing of IPv6 zones.
            const std::string address = host.substr(0, host.find('%'));
            return !tls_.verify_host || X509_VERIFY_PARAM_set1_ip_asc(checks, address.c_str()) == 1;
        }
        if (host.ends_with('.')) host.pop_back();
        // OpenSSL would check nothing against an empty name, and take a leading dot for any subdomain.
        if (host.empty() || host.starts_with('.')) return false;
        if (SSL_ctrl(&session, SSL_CTRL_SET_TLSEXT_HOSTNAME, TLSEXT_NAMETYPE_host_name, host.data()) != 1) return false;
        X509_VERIFY_PARAM_set_hostflags(checks, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
        return !tls_.verify_host || X509_VERIFY_PARAM_set1_host(checks, host.data(), host.size()) == 1;
    }

    tls_config tls_;
    logger log_;
    std::shared_ptr<SSL_CTX> context_;
    std::optional<tls_credentials> loaded_;  ///< What `context_` was made from, unless it is the caller's.
    std::string renewal_problem_;
};

}  // namespace kurier::detail
