#pragma once

#include <memory>

#include <kurier/detail/util/poll_context.hpp>
#include <kurier/node.hpp>

namespace kurier::detail {

class network_client;
class shared_state;

/// What the poll loop knows of `transaction_manager`. Only `init_transactions` names the function that makes one, so a
/// program without transactions compiles none of their requests.
class transaction_requests {
public:
    using maker = std::unique_ptr<transaction_requests> (*)(shared_state& shared, network_client& client);

    virtual ~transaction_requests() = default;
    virtual void on_disconnect(const node& broker) noexcept = 0;
    virtual void poll(poll_context& timing) = 0;
};

std::unique_ptr<transaction_requests> make_transaction_manager(shared_state& shared, network_client& client);

}  // namespace kurier::detail
