#pragma once

#include <cstdint>

#include <kurier/detail/txn/transaction_state.hpp>

namespace kurier::detail {

/// What it means for a transaction when a coordinator answers with an error that no retry mends.
enum class refusal_meaning : std::uint8_t {
    abortable,
    timed_out,        ///< The coordinator has aborted it. Asking for that abort fetches the epoch to go on with.
    maybe_timed_out,  ///< The group's coordinator cannot tell a timeout from a successor. The abort will.
    never_started,    ///< There was nothing to abort.
    new_cluster,
    denied,  ///< By an ACL, which may be mended before `init_transactions` is called again.
    fenced,
    fatal,
};

inline refusal_meaning meaning_of(broker_errc error, transaction_step refused, const transaction_state& transaction,
                                  bool may_have_been_wiped) noexcept {
    using enum broker_errc;
    using step = transaction_step;
    const bool v2 = transaction.joins_implicitly();
    const bool fenced = error == invalid_producer_epoch || error == producer_fenced;
    const bool denied = error == cluster_authorization_failed || error == transactional_id_authorization_failed;
    if (refused == step::commit_offsets && v2 && (fenced || error == invalid_txn_state))
        return refusal_meaning::maybe_timed_out;
    if (fenced) return refusal_meaning::fenced;
    if (transaction.initializing() && denied) return refusal_meaning::denied;
    if (refused == step::init) return refusal_meaning::fatal;
    if (error == invalid_producer_id_mapping && may_have_been_wiped) return refusal_meaning::new_cluster;
    if (refused != step::end)
        return remedy_for(error) == remedy::abort ? refusal_meaning::abortable : refusal_meaning::fatal;

    if (error == invalid_txn_state && !transaction.started()) return refusal_meaning::never_started;
    if (!transaction.committing()) return refusal_meaning::fatal;
    if (error == invalid_txn_state && v2) return refusal_meaning::timed_out;
    return error == transaction_abortable ? refusal_meaning::abortable : refusal_meaning::fatal;
}

}  // namespace kurier::detail
