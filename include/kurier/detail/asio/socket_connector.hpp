#pragma once

// What the network knows of a user's connector. The rest is compiled only with <kurier/connector.hpp>.

#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include <kurier/detail/asio/mailbox.hpp>
#include <kurier/detail/asio/socket_options.hpp>
#include <kurier/detail/config/address.hpp>
#include <kurier/node.hpp>

namespace kurier::detail {

struct connect_order {
    node broker;
    address target;        ///< The broker's own address, or what that was rewritten to.
    std::size_t failures;  ///< Of earlier attempts at this broker.
    socket_options options;
    std::shared_ptr<mailbox> box;

    /// Runs at most once, on the executor, and not inside `start`: with a connected socket, or null and the cause.
    std::function<void(asio::ip::tcp::socket*, std::string_view)> on_answer;
};

/// A connection that a connector is making.
class pending_connect {
public:
    /// The connector's part is over: its socket is closed, and its answer ignored. It runs none of the user's code.
    virtual void end() noexcept = 0;

    /// Where the socket itself leads, such as to a proxy. Empty until that is known.
    virtual const std::string& dialled() const noexcept = 0;

protected:
    ~pending_connect() = default;
};

class socket_connector {
public:
    /// Calls the user's code, so the caller holds no lock.
    virtual std::shared_ptr<pending_connect> start(const asio::any_io_executor& executor, connect_order order) = 0;

protected:
    ~socket_connector() = default;
};

}  // namespace kurier::detail
