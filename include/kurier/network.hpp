#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

#include <kurier/node.hpp>

namespace kurier {

/// Names one attempt to connect, and the connection that comes of it. It is never used again.
using connection_id = std::uint64_t;

/// What a `sender` needs done. Each call only starts something; the result goes to the sender's `on_` functions
/// later, never from inside the call. A `connect` or `write` that throws has started nothing; `close` must not throw.
class network {
public:
    /// Answer with `on_connected` or `on_disconnected`; from then on, pass all that arrives to `on_received`.
    virtual void connect(connection_id id, const node& broker) = 0;

    /// Writes all of `pieces`, in order. A connection has one write at a time. Always answer with `on_written`, once
    /// the pieces are needed no more: even after `close`, and if the write failed, after `on_disconnected`.
    virtual void write(connection_id id, std::span<const std::span<const std::byte>> pieces) = 0;

    /// Ends every connection, once, whoever gave it up. Later news of it, other than `on_written`, is ignored.
    virtual void close(connection_id id) = 0;

    /// Optional. The broker has admitted this connection. After one that closes without this, try the host's next
    /// address.
    virtual void on_ready(connection_id /*id*/) noexcept {}

    /// Optional. About how many bytes, of all that `write` was given, have not reached the peer yet. While that falls,
    /// a slow network is not taken for a broker that does not answer.
    virtual std::size_t undelivered_bytes(connection_id /*id*/) noexcept { return 0; }

    /// Optional. Words for the end of a cause, if the connection does not simply lead to the broker's own address.
    virtual std::string describe_route(connection_id /*id*/) const { return {}; }

protected:
    ~network() = default;
};

}  // namespace kurier
