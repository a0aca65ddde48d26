#pragma once

#include <boost/asio/ip/tcp.hpp>
#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <utility>

#include <kurier/detail/wire/primitives.hpp>
#include <kurier/error.hpp>

namespace kurier::detail {

namespace asio = boost::asio;

/// Hears how a stream's operations end: once each, on the socket's executor, never inside the call that began them.
class stream_listener {
public:
    virtual void on_handshake(error_code error) = 0;
    virtual void on_read(error_code error, std::size_t size_bytes) = 0;
    virtual void on_write(error_code error) = 0;

protected:
    ~stream_listener() = default;
};

/// A TCP connection and whatever is layered on it. The listener owns the stream, and each operation keeps the
/// listener alive. One read and one write may be pending at once; closing the socket ends both.
class stream {
public:
    using listener = std::shared_ptr<stream_listener>;

    virtual ~stream() = default;

    virtual asio::ip::tcp::socket& socket() noexcept = 0;

    /// Follows the socket's connect. `host` is the name that was dialled.
    virtual void handshake(const std::string& host, listener to) = 0;

    virtual void read_some(std::span<std::byte> into, listener to) = 0;

    /// Writes all of `pieces`, which stay valid until `on_write`.
    virtual void write(std::span<const byte_span> pieces, listener to) = 0;

    /// About how much of the present write has not reached the socket.
    virtual std::size_t unwritten_bytes() const noexcept = 0;

    /// Gives an operation's error its name in kurier, and returns the cause in words.
    virtual std::string explain(error_code& error) { return std::exchange(error, errc::connection_failed).message(); }
};

}  // namespace kurier::detail
