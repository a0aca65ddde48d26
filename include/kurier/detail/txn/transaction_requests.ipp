#pragma once

#include <memory>

#include <kurier/detail/txn/transaction_manager.hpp>
#include <kurier/detail/util/compile_mode.hpp>

namespace kurier::detail {

KURIER_INLINE std::unique_ptr<transaction_requests> make_transaction_manager(shared_state& shared,
                                                                             network_client& client) {
    return std::make_unique<transaction_manager>(shared, client);
}

}  // namespace kurier::detail
