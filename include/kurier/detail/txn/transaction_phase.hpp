#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include <kurier/error.hpp>

namespace kurier::detail {

/// Where a transaction stands, as its callers see it.
enum class transaction_phase : std::uint8_t {
    not_transactional,
    uninitialized,
    initializing,
    ready,
    open,
    committing,
    aborting
};

/// What moves it on: a call that is made, or a result that a caller is given. So a call that timed out is never
/// skipped.
enum class transaction_event : std::uint8_t {
    init,
    init_succeeded,
    init_failed,
    begin,
    commit,
    commit_failed,
    abort,
    ended
};

/// The phase after an event, or nothing if the event is not allowed. A transaction is `decided` once an EndTxn has been
/// sent, or it has ended without one.
constexpr std::optional<transaction_phase> next_phase(transaction_phase from, transaction_event event,
                                                      bool decided) noexcept {
    using enum transaction_phase;
    using enum transaction_event;
    struct legal_move {
        transaction_phase from;
        transaction_event event;
        transaction_phase to;
        bool only_undecided = false;
    };
    constexpr std::array<legal_move, 13> legal_moves{{
        {uninitialized, init, initializing},
        {initializing, init, initializing},  // A call that timed out can be made again, and joins the work under way.
        {initializing, init_succeeded, ready},
        {initializing, init_failed, uninitialized},
        {ready, begin, open},
        {open, commit, committing},
        {open, abort, aborting},
        {committing, commit, committing},
        {committing, commit_failed, open},  // With its failure, so that it can only be aborted.
        {.from = committing, .event = abort, .to = aborting, .only_undecided = true},
        {committing, ended, ready},
        {aborting, abort, aborting},
        {aborting, ended, ready},
    }};
    for (const legal_move& each : legal_moves) {
        if (each.from == from && each.event == event && !(each.only_undecided && decided)) return each.to;
    }
    return std::nullopt;
}

/// The error for a call that is not allowed in this phase.
constexpr errc not_allowed_in(transaction_phase phase) noexcept {
    switch (phase) {
        case transaction_phase::not_transactional: return errc::not_transactional;
        case transaction_phase::uninitialized:
        case transaction_phase::initializing: return errc::transactions_uninitialized;
        case transaction_phase::ready: return errc::no_transaction;
        case transaction_phase::open: return errc::transaction_open;
        case transaction_phase::committing: return errc::transaction_committing;
        case transaction_phase::aborting: break;
    }
    return errc::transaction_aborting;
}

}  // namespace kurier::detail
