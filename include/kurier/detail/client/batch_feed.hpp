#pragma once

#include <kurier/detail/delivery/reporter.hpp>
#include <kurier/detail/net/network_client.hpp>

namespace kurier::detail {

/// Sends batches that it keeps and numbers itself, over a producer's connections and with its metadata and producer
/// id. The core knows only this of a spool.
class batch_feed {
public:
    /// Whether it waits for the cluster.
    virtual bool has_records() const noexcept = 0;

    /// For the I/O side, which does not hold the lock. `clock` may be empty.
    virtual void poll(network_client& client, poll_context& timing, const clock_function& clock) noexcept = 0;

protected:
    ~batch_feed() = default;
};

}  // namespace kurier::detail
