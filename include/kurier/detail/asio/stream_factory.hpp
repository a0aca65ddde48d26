#pragma once

#include <boost/asio/any_io_executor.hpp>
#include <memory>

#include <kurier/detail/asio/stream.hpp>

namespace kurier::detail {

class socket_connector;

/// Makes the streams of a transport that is more than plain TCP.
class stream_factory {
public:
    virtual ~stream_factory() = default;

    /// A new stream, not connected yet.
    virtual std::unique_ptr<stream> open(const asio::any_io_executor& executor) = 0;

    /// What connects their sockets, or null if that is left to kurier.
    virtual socket_connector* connector() noexcept { return nullptr; }
};

}  // namespace kurier::detail
