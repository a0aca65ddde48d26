#pragma once

#include <concepts>
#include <memory>

#include <kurier/config_fields.hpp>
#include <kurier/detail/config/transport_access.hpp>
#include <kurier/detail/util/compile_mode.hpp>

namespace kurier::KURIER_MODE {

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
