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

inline void stop_producer(locked& state, const failure& why) noexcept {
    state.status().note_cluster_error(why.cause);
    state.outbox().log(log_level::error, "transactions", why.cause);
    state.status().stop({remedy_for(why.error) == remedy::give_up ? why.error : errc::producer_failed, why.cause});
}

/// Moves the transaction on after such an error. True if that has ended it.
inline bool apply_refusal(locked& state, transaction_step purpose, broker_errc error, const failure& why,
                          bool may_have_been_wiped) {
    using step = transaction_step;
    transaction_state& transaction = transaction_of(state);
    const auto fail = [&](error_code as, const char* guess) {
        state.status().fail_transaction(because(as, why.words() + guess));
    };
    switch (meaning_of(error, purpose, transaction, may_have_been_wiped)) {
        case refusal_meaning::maybe_timed_out:
            fail(errc::transaction_failed, ": the transaction may have timed out");
            break;
        case refusal_meaning::fenced:
            stop_producer(
                state,
                because(broker_errc::producer_fenced,
                        why.words() + ": another producer has this transactional.id, or the transaction timed out"));
            break;
        case refusal_meaning::denied: transaction.on_init_refused(why); break;
        case refusal_meaning::new_cluster:
            transaction.request_new_epoch();
            transaction.on_end_refused();
            if (purpose == step::end && transaction.aborting()) return true;
            fail(errc::transaction_failed, ": the cluster may be a new one");
            break;
        case refusal_meaning::never_started: return true;
        case refusal_meaning::timed_out:
            transaction.on_end_refused();
            fail(error, ": the transaction timed out");
            break;
        case refusal_meaning::abortable:
            if (purpose == step::end) transaction.on_end_refused();
            if (error == broker_errc::unknown_producer_id) transaction.request_new_epoch();
            state.status().fail_transaction(why);
            break;
        case refusal_meaning::fatal: stop_producer(state, why); break;
    }
    return false;
}

}  // namespace kurier::detail
