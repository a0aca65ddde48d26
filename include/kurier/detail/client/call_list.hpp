#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include <kurier/detail/txn/transaction_manager.hpp>

namespace kurier::detail {

/// What a caller wants of the I/O side.
struct call_request {
    enum class kind : std::uint8_t { flush, close, connect, find_topic, capacity, init, send_offsets, commit, abort };

    kind what = kind::flush;
    time_point deadline = never;
    std::string topic{};
    transaction_coordinator::offsets_job offsets{};

    bool flushes() const noexcept { return what == kind::flush || what == kind::close || what == kind::commit; }
};

/// A call that waits. Its maker keeps it alive until `finish`, or until it was cancelled.
class call : public timed {
public:
    explicit call(call_request given) noexcept : request_(std::move(given)) {}

    /// Runs once, outside the lock, unless the call was cancelled. It may destroy the call.
    virtual void finish(const failure& result) noexcept = 0;

protected:
    ~call() = default;

private:
    friend class call_list;

    call_request request_;
    flush_mark mark_;
    std::uint64_t ticket_ = 0;  // For its offsets, or the last update of its topic that is no answer to it.
    topic_state* topic_ = nullptr;
    failure verdict_;
    bool listed_ = false;
    unlinking_hook in_list_;
};

/// A call on the heap, which owns itself while it waits.
class owned_call final : public call {
public:
    using completion = std::function<void(const failure&)>;

    owned_call(call_request given, completion done) noexcept : call(std::move(given)), done_(std::move(done)) {}

    void finish(const failure& result) noexcept override {
        const std::shared_ptr<owned_call> last = std::move(self);
        invoke_noexcept([&] { done_(result); });
    }

    std::shared_ptr<owned_call> self;

private:
    completion done_;
};

/// The calls under way: what each changes when it is made, and when it is over. A turn looks at the first call of each
/// kind, and goes on only while calls end, so many that wait cost nothing.
class call_list {
public:
    using kind = call_request::kind;

    call_list(accumulator_core& core, metadata& known, network_client& client, metadata_updater& updater,
              transaction_coordinator& transactions) noexcept
        : core_(core),
          store_(core.store),
          state_(core.store.transaction),
          known_(known),
          client_(client),
          updater_(updater),
          transactions_(transactions) {}

    /// Any thread may call it. The call takes effect at once, and finishes in a later turn.
    void submit(call& made) noexcept {
        const record_store::guard lock{store_};
        store_.causes.tell({});
        made.listed_ = true;
        ++count_;
        if (made.request_.flushes()) {
            if (!store_.flushes.flushing()) store_.schedule_all();
            store_.flushes.begin_flush(made.mark_);
        }
        if (!invoke_noexcept([&] { made.verdict_ = begin(made); })) made.verdict_ = {errc::out_of_memory};
        (made.verdict_ ? refused_ : of_kind(made.request_.what)).push_back(made);
        if (made.request_.what != kind::close) deadlines_.add(made, made.request_.deadline);
        store_.update_gate();
        store_.nudge();
    }

    void submit(const std::shared_ptr<owned_call>& made) noexcept {
        made->self = made;
        submit(*made);
    }

    /// Gives up the wait, not the work. False if it is too late, and the call finishes.
    bool cancel(call& made, const failure& why) noexcept {
        const record_store::guard lock{store_};
        if (!made.listed_) return false;
        unlist(made);
        store_.causes.on_call_failed(why.cause);
        return true;
    }

    error_code begin_transaction() noexcept {
        const record_store::guard lock{store_};
        const failure refusal = store_.closing || store_.fatal ? store_.refusal()
                                : state_.at != phase::ready    ? failure{state_.out_of_order()}
                                                               : failure{};
        store_.causes.tell(refusal);
        if (refusal) {
            store_.causes.on_call_failed(refusal.cause);
            return refusal.error;
        }
        state_.at = phase::open;
        ++transactions_begun_;
        store_.update_gate();
        return {};
    }

    std::uint64_t transactions_begun() const noexcept {
        const record_store::guard lock{store_};
        return transactions_begun_;
    }

    // The rest is for the I/O side. These four are called under the lock.

    bool empty() const noexcept { return count_ == 0; }
    time_point close_deadline() const noexcept { return close_deadline_; }
    time_point next_deadline() const noexcept { return std::min(deadlines_.next(), close_deadline_); }

    /// Every broker refuses this producer, so waiting for one is pointless.
    void on_refusal(const failure& why) noexcept {
        for (const kind what : {kind::connect, kind::find_topic}) {
            for (call& each : of_kind(what)) each.verdict_ = why;
            refused_.splice(refused_.end(), of_kind(what));
        }
        if (state_.at != phase::initializing || state_.finished) return;
        state_.failed = why;
        state_.finished = true;
    }

    /// `shut_down` is set once the producer has stopped, to the error with which that happened.
    void poll(turn& at, const std::optional<failure>& shut_down) noexcept {
        calls over;
        bool wants_cluster = false;
        {
            const record_store::guard lock{store_};
            if (empty()) return;
            over.splice(over.end(), refused_);
            for (calls& alike : by_kind_) collect(alike, over, shut_down, at.now());
            for (call& each : over) each.unlink();
            const shared_text of_records = deadlines_.next() <= at.now() ? core_.outcomes.cause_of_delay() : nullptr;
            while (call* const late = deadlines_.take_due<call>(at.now())) {
                late->verdict_ = {errc::timed_out, cause_of_wait(*late, of_records)};
                late->in_list_.unlink();
                over.push_back(*late);
            }
            at.wake_by(deadlines_.next());
            for (call& each : over) settle(each);
            wants_cluster = !of_kind(kind::connect).empty();
        }
        if (wants_cluster) updater_.request_update();
        over.clear_and_dispose([](call* each) { each->finish(failure{each->verdict_}); });
    }

private:
    using phase = transaction_state::phase;
    using calls = unlinking_list<call, &call::in_list_>;
    using verdict = std::optional<failure>;  // Nothing while the call goes on.

    calls& of_kind(kind what) noexcept { return by_kind_[static_cast<std::size_t>(what)]; }

    void unlist(call& made) noexcept {
        made.in_list_.unlink();
        release(made);
    }

    void release(call& made) noexcept {
        made.listed_ = false;
        made.unlink();
        --count_;
        if (made.request_.flushes()) store_.flushes.end_flush(made.mark_);
        if (made.topic_ == nullptr) return;
        --made.topic_->users;
        store_.topics.review(*made.topic_);
    }

    failure begin(call& made) {
        call_request& request = made.request_;
        if (request.what == kind::flush) return {};
        if (request.what == kind::close) {
            close_deadline_ = std::min(close_deadline_, request.deadline);
            store_.closing = true;
            return {};
        }
        if (store_.closing || store_.fatal) return store_.refusal();
        switch (request.what) {
            case kind::find_topic: return find_topic(made);
            case kind::init: return enter(phase::initializing, state_.at == phase::uninitialized);
            case kind::commit: return enter(phase::committing, state_.at == phase::open);
            case kind::abort:
                return enter(phase::aborting, state_.at == phase::open || (state_.at == phase::committing &&
                                                                           state_.active() && !state_.end_sent));
            case kind::send_offsets:
                if (state_.refusal()) return store_.refusal();
                if (!request.offsets.offsets.empty())
                    made.ticket_ = transactions_.add_offsets(std::move(request.offsets));
                return {};
            default: return {};
        }
    }

    // The topic is added, so that records sent after the call need no staging.
    failure find_topic(call& made) {
        const std::string& name = made.request_.topic;
        if (!valid_topic_name(name)) return {errc::invalid_topic};
        topic_state* const known = store_.topics.find(name);
        topic_state& topic = known != nullptr ? *known : store_.add_topic(name, {});
        made.topic_ = &topic;
        made.ticket_ = topic.updated;
        ++topic.users;
        if (topic.partition_count == 0 || topic.error) store_.ask_about(topic);
        topic_updates_seen_.reset();
        return {};
    }

    // A call that timed out can be made again, and joins the work that is under way.
    failure enter(phase next, bool allowed) noexcept {
        if (allowed) state_.at = next;
        return {state_.at == next ? error_code{} : state_.out_of_order()};
    }

    // Calls of one kind end in their order, except for those that wait for topics.
    void collect(calls& alike, calls& over, const std::optional<failure>& shut_down, time_point now) noexcept {
        const bool any_order = &alike == &of_kind(kind::find_topic) &&
                               std::exchange(topic_updates_seen_, store_.topic_updates) != store_.topic_updates;
        for (auto next = alike.begin(); next != alike.end();) {
            call& each = *next++;
            if (each.topic_ != nullptr) each.topic_->last_used = now;
            if (verdict result = outcome_of(each, shut_down)) {
                each.verdict_ = std::move(*result);
                each.in_list_.unlink();
                over.push_back(each);
            } else if (!any_order) {
                return;
            }
        }
    }

    static verdict when(bool over, const failure& result = {}) noexcept {
        return over ? verdict{result} : std::nullopt;
    }

    failure abortable_failure() const noexcept {
        const bool abortable = remedy_for(state_.failed.error) == remedy::abort;
        return {abortable ? state_.failed.error : errc::transaction_failed, state_.failed.cause};
    }

    verdict outcome_of(const call& pending, const std::optional<failure>& shut_down) const noexcept {
        const kind what = pending.request_.what;
        if (what == kind::flush && store_.flushes.reached(pending.mark_)) return pending.mark_.failed;
        if (what == kind::close && shut_down) return *shut_down ? *shut_down : pending.mark_.failed;
        if (verdict result = progress_of(pending)) return result;
        if (store_.fatal && what != kind::flush && what != kind::close) return store_.fatal;
        if (!shut_down) return std::nullopt;
        return *shut_down && shut_down->error != errc::timed_out ? *shut_down : failure{errc::closed};
    }

    verdict progress_of(const call& pending) const noexcept {
        switch (pending.request_.what) {
            case kind::connect: return when(client_.in_touch() && known_.last_success());
            case kind::capacity: return when(!store_.closing && core_.arrivals.has_capacity());
            case kind::find_topic: {
                const topic_state& topic = *pending.topic_;
                if (!topic.error) return when(topic.partition_count > 0);
                return when(hopeless_for_topic(topic.error) && topic.updated > pending.ticket_,
                            {topic.error, topic.last_trouble.text});
            }
            case kind::init: return when(state_.finished, state_.failed);
            case kind::send_offsets:
                if (state_.failed.error == errc::unsupported_broker) return state_.failed;
                if (state_.doomed()) return state_.failed ? abortable_failure() : failure{errc::transaction_aborting};
                return when(transactions_.offsets_done(pending.ticket_));
            case kind::commit:
                if (state_.at != phase::committing) return failure{state_.out_of_order()};
                return state_.failed ? abortable_failure() : when(state_.finished);
            case kind::abort: return when(state_.finished);
            default: return std::nullopt;
        }
    }

    shared_text cause_of_wait(const call& late, const shared_text& of_records) const noexcept {
        const topic_state* const topic = late.topic_;
        if (topic != nullptr) return store_.trouble_of(topic->staging, true);
        const bool waits_for_records =
            late.request_.flushes() || late.request_.what == kind::abort || late.request_.what == kind::capacity;
        return waits_for_records && of_records ? of_records : store_.cluster_trouble.text;
    }

    // A transaction's state moves on only when a caller has been told, so a call that timed out is never skipped.
    void settle(call& over) noexcept {
        release(over);
        const kind what = over.request_.what;
        const error_code result = over.verdict_.error;
        store_.causes.on_call_ended(over.verdict_);
        const bool ended_transaction = !result && (what == kind::commit || what == kind::abort);
        if (ended_transaction || ((what == kind::flush || what == kind::close) && result != errc::timed_out))
            store_.flushes.on_told();
        if (what == kind::init && state_.at == phase::initializing && state_.finished &&
            result == state_.failed.error) {
            state_ = {.at = result ? phase::uninitialized : phase::ready};
        } else if (ended_transaction) {
            state_ = {.at = phase::ready};
        } else if (what == kind::commit && state_.at == phase::committing && state_.failed) {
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
    std::array<calls, static_cast<std::size_t>(kind::abort) + 1> by_kind_;
    calls refused_;
    timetable deadlines_;
    std::size_t count_ = 0;
    std::optional<std::uint64_t> topic_updates_seen_;
    std::uint64_t transactions_begun_ = 0;
    time_point close_deadline_ = never;
};

}  // namespace kurier::detail
