#pragma once

#include <kurier/detail/util/prerequisites.hpp>

#include <boost/asio/ssl/context.hpp>
#include <memory>
#include <string>

#include <kurier/detail/tls/tls_store.hpp>
#include <kurier/detail/tls/tls_stream.hpp>
#include <kurier/tls.hpp>

namespace kurier::KURIER_MODE {

KURIER_INLINE tls_transport::tls_transport(const std::shared_ptr<boost::asio::ssl::context>& context)
    : own_context_(context) {
    if (!context) throw config_error{"the transport was given a null ssl::context"};
}

KURIER_INLINE void tls_transport::configure(const config& settings) {
    if (!uses_tls(settings.security_protocol)) {
        throw config_error{
            "the transport policy is tls_transport, or was given an ssl::context, but security.protocol has no "
            "TLS: set it to SSL or SASL_SSL, or let runtime_transport follow it"};
    }
    std::shared_ptr<SSL_CTX> native;
    if (own_context_) native = {own_context_, own_context_->native_handle()};
    streams_ = std::make_shared<detail::tls_stream_factory>(
        std::make_shared<detail::tls_client>(settings.tls, settings.log, native));
}

KURIER_INLINE std::string tls_transport::read_store(const detail::key_store& store) {
    return detail::store_as_pem(store);
}

KURIER_INLINE void runtime_transport::configure(const config& settings) {
    encrypted_ = encrypted_ || uses_tls(settings.security_protocol);
    if (encrypted_) {
        inner_.configure(settings);
    } else {
        tcp_transport::configure(settings);
    }
}

}  // namespace kurier::KURIER_MODE
