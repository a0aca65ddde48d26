#pragma once

#include <cstdint>

#include <kurier/detail/buffer/batch.hpp>
#include <kurier/error.hpp>

namespace kurier::detail {

/// Where a transaction stands, as its callers see it. Callers move it forward under the accumulator's lock, so that a
/// record is either in a transaction or refused.
struct transaction_state {
    enum class phase : std::uint8_t {
        not_transactional,
        uninitialized,
        initializing,
        ready,
        open,
        committing,
        aborting
    };

    phase at = phase::not_transactional;
    failure failed{};       ///< Why it can only be aborted.
    bool end_sent = false;  ///< An EndTxn may have arrived, so the decision stands.
    bool finished = false;  ///< The coordinator is done with this phase, and no call has been told yet.

    bool enabled() const noexcept { return at != phase::not_transactional; }
    bool active() const noexcept { return at >= phase::open && !finished; }
    bool doomed() const noexcept { return failed || at == phase::aborting; }

    /// The error that names this state.
    error_code out_of_order() const noexcept {
        switch (at) {
            case phase::not_transactional: return errc::not_transactional;
            case phase::uninitialized:
            case phase::initializing: return errc::transactions_uninitialized;
            case phase::ready: return errc::no_transaction;
            case phase::open: return errc::transaction_open;
            case phase::committing: return errc::transaction_committing;
            case phase::aborting: break;
        }
        return errc::transaction_aborting;
    }

    /// Why nothing can be added to a transaction now, if so.
    error_code refusal() const noexcept {
        if (at == phase::open) return failed ? errc::transaction_failed : error_code{};
        return out_of_order();
    }
};

}  // namespace kurier::detail
