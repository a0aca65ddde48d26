#pragma once

#include <concepts>
#include <memory>

#include <kurier/config_fields.hpp>
#include <kurier/detail/config/transport_access.hpp>
#include <kurier/detail/util/compile_mode.hpp>

namespace kurier::KURIER_MODE {

/// The `transport` policy: `tcp_transport`, one from `<kurier/tls.hpp>`, or either over connections of your own making,
/// as a `connector_transport` from `<kurier/connector.hpp>`.
template <class T>
concept transport =
    std::move_constructible<T> && requires(const T& policy) { detail::transport_access::streams(policy); };

/// Plain TCP.
class tcp_transport {
public:
    /// Throws `config_error` if `security.protocol` asks for TLS.
    static void configure(const config& settings);

private:
    friend struct detail::transport_access;

    static std::shared_ptr<detail::stream_factory> streams() noexcept { return nullptr; }
};

}  // namespace kurier::KURIER_MODE

#ifndef KURIER_SEPARATE_COMPILATION
#include <kurier/impl/transport.ipp>
#endif
