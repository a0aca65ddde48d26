#pragma once

#include <algorithm>
#include <optional>

#include <kurier/detail/client/accumulator_core.hpp>
#include <kurier/detail/client/call_list.hpp>

namespace kurier::detail {

/// The end of a sender: when a close is over, and what is left to do then.
class shutdown {
public:
    shutdown(accumulator_core& records, network_client& client, const call_list& calls) noexcept
        : records_(records), client_(client), calls_(calls) {}

    /// Set once the sender has stopped, to the error with which that happened.
    const std::optional<failure>& result() const noexcept { return result_; }

    /// The next poll fails all that is left with this error. Any thread may call it.
    void abort(locked& state, error_code why) noexcept {
        aborted_.get(state) = why;
        pending_records{state}.shut_down();
        pending_records{state}.refuse_waiting({why});
        state.request_poll();
    }

    error_code aborted(const locked& state) const noexcept { return aborted_.get(state); }

    /// True if the sender has stopped just now.
    bool poll(poll_context& timing) noexcept {
        if (result_) return false;
        locked state = records_.shared().lock();
        result_ = end_of_close(state, timing);
        if (!result_) return false;
        pending_records{state}.shut_down();
        const error_code why = aborted(state);
        pending_records{state}.fail_all({why ? why : errc::aborted}, {why ? why : errc::closed});
        state.unlock();
        if (schema_ids* const ids = records_.shared().ids()) ids->stop();
        client_.close_all(errc::aborted, "was left, since the producer closed", timing.now());
        records_.report_the_rest(timing.now());
        return true;
    }

private:
    // A close waits for the records, and then for the abort of a transaction that is still open.
    std::optional<failure> end_of_close(locked& state, poll_context& timing) noexcept {
        if (!state.status().closing()) return std::nullopt;
        if (const error_code why = aborted(state)) return failure{why};
        const pending_records pending{state};
        if (pending.empty()) {
            const bool in_transaction = state.transaction().active() && !state.status().fatal();
            if (!in_transaction) return awaits_metadata(state, timing) ? std::nullopt : std::optional{failure{}};
            abort_transaction(state);
        }
        if (!timing.reached(calls_.close_deadline(state))) return std::nullopt;
        const shared_text cause = pending.cause_of_delay();
        return failure{errc::timed_out, cause ? cause : state.status().cluster_error().text};
    }

    static void abort_transaction(locked& state) noexcept {
        if (!transaction_of(state).abort_for_close()) return;
        state.outbox().log(log_level::warning, "close",
                           text_of([] { return "the producer is closing with a transaction open, which is aborted"; }));
        state.request_poll();
    }

    // One more answer may show that a broker has lost records, which is worth a moment.
    bool awaits_metadata(locked& state, poll_context& timing) noexcept {
        if (!state.metadata().suspects_losses()) return false;
        metadata_due_ = std::min({metadata_due_, timing.now() + 2 * stall_timeout, calls_.close_deadline(state)});
        return !timing.reached(metadata_due_);
    }

    accumulator_core& records_;
    network_client& client_;
    const call_list& calls_;
    std::optional<failure> result_;
    time_point metadata_due_ = never;
    guarded<error_code> aborted_;
};

}  // namespace kurier::detail
