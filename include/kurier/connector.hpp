#pragma once

// Your own way to make connections, such as through a proxy. This header brings Asio's sockets and coroutines.

#include <kurier/detail/util/prerequisites.hpp>

#include <boost/asio/awaitable.hpp>
#include <concepts>
#include <memory>
#include <utility>

#include <kurier/connect_request.hpp>
#include <kurier/detail/asio/connector_streams.hpp>
#include <kurier/detail/config/policy_traits.hpp>
#include <kurier/transport.hpp>

namespace kurier {

namespace detail {

template <class T>
concept connect_result = std::same_as<T, void> || std::same_as<T, boost::asio::awaitable<void>>;

}  // namespace detail

/// Makes a producer's connections. `connect` is called on the I/O executor for each attempt, and must not block;
/// several attempts may be under way at once. If it returns `void`, it sees to it that the request is answered. If it
/// is a coroutine, returning completes the request, and the attempt's end cancels the coroutine. Either fails it by
/// throwing.
template <class T>
concept connector = std::move_constructible<T> && requires(T policy, const connect_request& request) {
    { policy.connect(request) } -> detail::connect_result;
};

/// The `transport` that speaks as `Transport` does, over connections that `Connector` makes. TLS checks the broker's
/// own name, wherever the socket leads.
template <class Connector, class Transport = tcp_transport>
class connector_transport {
    static_assert(connector<Connector>,
                  "kurier: a connector is movable and has connect(kurier::connect_request), which returns void or "
                  "boost::asio::awaitable<void>");
    static_assert(
        transport<Transport> && !requires { typename Transport::connector_type; },
        "kurier: a connector goes with tcp_transport or one from <kurier/tls.hpp>, and with no other connector");

public:
    using connector_type = Connector;

    connector_transport() = default;

    /// Not explicit, so that `{.transport = my_connector{...}}` works.
    connector_transport(Connector given, Transport inner = Transport())
        : connector_(std::move(given)), inner_(std::move(inner)) {}

    /// Configures both parts. A producer calls this once, when it is made.
    void configure(const config& settings) {
        detail::configure(connector_, settings);
        detail::configure(inner_, settings);
        streams_ = std::make_shared<detail::connector_streams<Connector>>(std::move(connector_),
                                                                          detail::transport_access::streams(inner_));
    }

private:
    friend struct detail::transport_access;

    std::shared_ptr<detail::stream_factory> streams() const noexcept { return streams_; }

    Connector connector_;
    Transport inner_;
    std::shared_ptr<detail::stream_factory> streams_;
};

/// `Policies`, with a connector under whichever transport they have.
template <class Policies, class Connector>
struct with_connector : Policies {
    using transport = connector_transport<Connector, typename Policies::transport>;
};

}  // namespace kurier
