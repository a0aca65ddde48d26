#pragma once

#include <list>

#include <kurier/detail/core/transaction_coordinator.hpp>

namespace kurier::detail {

/// A call that has to wait for the I/O side.
struct call {
    enum class kind : std::uint8_t { flush, close, connect, find_topic, capacity, init, send_offsets, commit, abort };

    kind what = kind::flush;
    time_point deadline = never;
    std::string topic{};
    transaction_coordinator::offsets_job offsets{};
    std::function<void(error_code)> done{};

    std::uint64_t id = 0;
    std::uint64_t mark = 0;  ///< The generation, metadata version or ticket that it waits for.
    error_code failure{};    ///< The first failed record that a flush or close has to tell of.
    std::optional<error_code> result{};

    bool flushes() const noexcept { return what == kind::flush || what == kind::close || what == kind::commit; }
};

/// The calls under way: what each changes when it is made, and when it is over.
class call_list {
public:
    using kind = call::kind;

    call_list(accumulator_core& core, metadata& known, network_client& client, metadata_updater& updater,
              transaction_coordinator& transactions) noexcept
        : core_(core),
          store_(core.store),
          state_(core.store.transaction),
          known_(known),
          client_(client),
          updater_(updater),
          transactions_(transactions) {}

    /// Any thread may call it. The call takes effect at once, and `done` runs in a later turn.
    std::uint64_t submit(call made) {
        made.mark = known_.version();
        std::list<call> one;
        call& added = one.emplace_back(std::move(made));
        const record_store::guard lock{store_};
        added.id = ++last_id_;
        added.failure = untold_failure_;
        if (const error_code refusal = begin(added)) added.result = refusal;
        if (added.flushes() && store_.flushes++ == 0) store_.schedule_all();
        calls_.splice(calls_.end(), one);
        store_.update_gate();
        store_.nudge();
        return added.id;
    }

    /// Gives up the wait, not the work. False if it is too late, and `done` runs.
    bool cancel(std::uint64_t id) {
        std::list<call> cancelled;
        const record_store::guard lock{store_};
        const auto found = std::ranges::find(calls_, id, &call::id);
        if (found == calls_.end()) return false;
        take(found, cancelled);
        return true;
    }

    error_code begin_transaction() {
        const record_store::guard lock{store_};
        if (store_.closing || store_.fatal) return store_.refusal();
        if (state_.at != phase::ready) return state_.out_of_order();
        state_.at = phase::open;
        store_.update_gate();
        return {};
    }

    // The rest is for the I/O side. These four are called under the lock.
    bool empty() const noexcept { return calls_.empty(); }
    time_point close_deadline() const noexcept { return close_deadline_; }

    void on_record_failed(error_code error) noexcept {
        if (!untold_failure_) untold_failure_ = error;
        for (call& each : calls_) {
            if (!each.failure) each.failure = error;
        }
    }

    /// Every broker refuses this producer, so waiting for one is pointless.
    void on_refusal(const failure& why) {
        for (call& each : calls_) {
            if (each.what == kind::connect || each.what == kind::find_topic) each.result = why.error;
        }
        if (state_.at != phase::initializing || state_.finished) return;
        state_.failed = why;
        state_.finished = true;
    }

    /// `shut_down` is set once the producer has stopped, to the error with which that happened.
    void poll(turn& at, const std::optional<error_code>& shut_down) {
        std::list<call> over;
        bool wants_cluster = false;
        {
            const record_store::guard lock{store_};
            for (call& each : calls_) {
                if (!each.result && each.what == kind::find_topic && !shut_down && introduce(each.topic, at)) continue;
                if (!each.result) each.result = outcome_of(each, shut_down);
                if (!each.result && each.what != kind::close && at.reached(each.deadline))
                    each.result = errc::timed_out;
                wants_cluster =
                    wants_cluster || (!each.result && (each.what == kind::connect || each.what == kind::find_topic));
            }
            for (auto next = calls_.begin(); next != calls_.end();) {
                const auto each = next++;
                if (!each->result) continue;
                settle(*each);
                take(each, over);
            }
        }
        if (wants_cluster) updater_.request_update();
        for (call& each : over) contain([&] { each.done(each.result.value_or(error_code{})); });
    }

private:
    using phase = transaction_state::phase;

    void take(std::list<call>::iterator which, std::list<call>& into) noexcept {
        if (which->flushes()) --store_.flushes;
        into.splice(into.end(), calls_, which);
    }

    // So that records sent after the call need no staging. True if that takes until the next turn.
    bool introduce(std::string_view name, const turn& at) {
        topic_state* const topic = store_.find_topic(name);
        (topic != nullptr ? *topic : store_.add_topic(name, at.now())).last_used = at.now();
        return topic == nullptr;
    }

    error_code begin(call& made) {
        if (made.what == kind::flush || made.what == kind::close) {
            made.mark = store_.end_generation();
            if (made.what == kind::flush) return {};
            close_deadline_ = std::min(close_deadline_, made.deadline);
            store_.closing = true;
            core_.arrivals.turn_away(errc::closed);
            return {};
        }
        if (store_.closing || store_.fatal) return store_.refusal();
        switch (made.what) {
            case kind::find_topic: return valid_topic_name(made.topic) ? error_code{} : errc::invalid_topic;
            case kind::init: return enter(phase::initializing, state_.at == phase::uninitialized);
            case kind::commit: return enter(phase::committing, state_.at == phase::open);
            case kind::abort:
                return enter(phase::aborting, state_.at == phase::open || (state_.at == phase::committing &&
                                                                           state_.active() && !state_.end_sent));
            case kind::send_offsets:
                if (const error_code refusal = state_.refusal()) return refusal;
                made.mark = made.offsets.offsets.empty() ? 0 : transactions_.add_offsets(std::move(made.offsets));
                return {};
            default: return {};
        }
    }

    // A call that timed out can be made again, and joins the work that is under way.
    error_code enter(phase next, bool allowed) noexcept {
        if (allowed) state_.at = next;
        return state_.at == next ? error_code{} : state_.out_of_order();
    }

    static std::optional<error_code> when(bool over, error_code result = {}) noexcept {
        return over ? std::optional{result} : std::nullopt;
    }

    error_code abortable_error() const noexcept {
        return remedy_for(state_.failed.error) == remedy::abort ? state_.failed.error : errc::transaction_failed;
    }

    std::optional<error_code> outcome_of(const call& pending, const std::optional<error_code>& shut_down) const {
        if (pending.what == kind::flush) return when(store_.reported_through(pending.mark), pending.failure);
        if (pending.what == kind::close)
            return when(shut_down.has_value(), shut_down && *shut_down ? *shut_down : pending.failure);
        if (const std::optional<error_code> result = progress_of(pending)) return result;
        if (store_.fatal) return store_.fatal.error;
        if (!shut_down) return std::nullopt;
        return *shut_down && *shut_down != errc::timed_out ? *shut_down : errc::closed;
    }

    std::optional<error_code> progress_of(const call& pending) const {
        switch (pending.what) {
            case kind::connect: return when(client_.in_touch() && known_.last_success());
            case kind::capacity: return when(!store_.closing && core_.arrivals.has_capacity());
            case kind::find_topic: {
                const cluster snapshot = known_.snapshot();
                const topic_info* topic = snapshot.find_topic(pending.topic);
                if (topic == nullptr) return std::nullopt;
                return when(!topic->error || (hopeless_for_topic(topic->error) && known_.version() > pending.mark),
                            topic->error);
            }
            case kind::init: return when(state_.finished, state_.failed.error);
            case kind::send_offsets:
                if (state_.doomed()) return state_.failed ? abortable_error() : errc::transaction_aborting;
                return when(transactions_.offsets_done(pending.mark));
            case kind::commit:
                if (state_.at != phase::committing) return state_.out_of_order();
                return state_.failed ? abortable_error() : when(state_.finished);
            case kind::abort: return when(state_.finished);
            default: return std::nullopt;
        }
    }

    // A transaction's state moves on only when a caller has been told, so a call that timed out is never skipped.
    void settle(const call& over) noexcept {
        const error_code result = over.result.value_or(error_code{});
        const bool told_failures = over.what == kind::flush || over.what == kind::close ||
                                   (!result && (over.what == kind::commit || over.what == kind::abort));
        if (told_failures && result != errc::timed_out) untold_failure_ = {};
        if (over.what == kind::init && state_.at == phase::initializing && state_.finished &&
            result == state_.failed.error) {
            state_ = {.at = result ? phase::uninitialized : phase::ready};
        } else if (!result && (over.what == kind::commit || over.what == kind::abort)) {
            state_ = {.at = phase::ready};
        } else if (over.what == kind::commit && state_.at == phase::committing && state_.failed) {
            state_.at = phase::open;
        }
        store_.update_gate();
    }

    accumulator_core& core_;
    record_store& store_;
    transaction_state& state_;
    metadata& known_;
    network_client& client_;
    metadata_updater& updater_;
    transaction_coordinator& transactions_;

    // Under the lock.
    std::list<call> calls_;
    std::uint64_t last_id_ = 0;
    error_code untold_failure_;
    time_point close_deadline_ = never;
};

}  // namespace kurier::detail
