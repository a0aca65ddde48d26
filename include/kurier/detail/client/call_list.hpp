#pragma once

#include <algorithm>
#include <array>
#include <boost/assert.hpp>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include <kurier/detail/client/waiting_call.hpp>
#include <kurier/detail/delivery/pending_records.hpp>
#include <kurier/detail/requests/metadata_updater.hpp>
#include <kurier/detail/txn/transaction_state.hpp>

namespace kurier::detail {

/// The calls under way: what each changes when it is made, and when it is over. A poll looks at the first call of each
/// kind, and goes on only while calls end, so many that wait cost nothing.
class call_list {
public:
    using kind = call_request::kind;

    call_list(shared_state& shared, metadata_cache& known, network_client& client, metadata_updater& updater) noexcept
        : shared_(shared), known_(known), client_(client), updater_(updater) {}

    /// Any thread may call it. The call takes effect at once, and finishes in a later poll.
    void submit(call& made) noexcept {
        locked state = shared_.lock();
        state.causes().tell({});
        made.listed_ = true;
        ++count_;
        if (made.request_.flushes()) pending_records{state}.begin_flush(made.mark_);
        if (!invoke_noexcept([&] { made.verdict_ = begin(state, made); })) made.verdict_ = {errc::out_of_memory};
        calls& list = made.verdict_ ? refused_ : of_kind(made.request_.what);
        list.push_back(made);
        if (made.request_.what == kind::close) {
            close_deadline_ = std::min(close_deadline_, made.deadline_);
        } else {
            deadlines_.add(made, made.deadline_);
        }
        state.request_poll();
    }

    void submit(const std::shared_ptr<owned_call>& made) noexcept {
        made->keep_alive(made);
        submit(*made);
    }

    /// Gives up the wait, not the work. False if it is too late, and the call finishes.
    bool cancel(call& made, const failure& why) noexcept {
        locked state = shared_.lock();
        if (!made.listed_) return false;
        made.in_list_.unlink();
        release(state, made);
        state.causes().on_call_failed(why.cause);
        return true;
    }

    error_code begin_transaction() noexcept {
        locked state = shared_.lock();
        const bool stopped = state.status().closing() || state.status().fatal();
        const failure refusal =
            stopped ? state.status().refusal() : failure{transaction_of(state).call(transaction_event::begin)};
        state.causes().tell(refusal);
        if (refusal) state.causes().on_call_failed(refusal.cause);
        return refusal.error;
    }

    std::uint64_t transactions_begun() const noexcept {
        locked state = shared_.lock();
        return transaction_of(state).begun();
    }

    // The rest is for the I/O side.

    bool empty(const locked& /*state*/) const noexcept { return count_ == 0; }
    time_point close_deadline(const locked& /*state*/) const noexcept { return close_deadline_; }
    time_point next_deadline(const locked& /*state*/) const noexcept {
        return std::min(deadlines_.next(), close_deadline_);
    }

    /// Every broker refuses this producer, so waiting for one is pointless.
    void on_refusal(locked& state, const failure& why) noexcept {
        for (const kind what : {kind::connect, kind::find_topic}) {
            for (call& each : of_kind(what)) each.verdict_ = why;
            refused_.splice(refused_.end(), of_kind(what));
        }
        transaction_of(state).on_init_refused(why);
    }

    /// `shut_down` is set once the producer has stopped, to the error with which that happened.
    void poll(poll_context& timing, const std::optional<failure>& shut_down) noexcept {
        calls over;
        bool wants_cluster = false;
        {
            locked state = shared_.lock();
            if (empty(state)) return;
            over.splice(over.end(), refused_);
            for (calls& alike : by_kind_) collect(state, alike, over, shut_down, timing.now());
            for (call& each : over) each.unlink();
            const shared_text of_records =
                deadlines_.next() <= timing.now() ? pending_records{state}.cause_of_delay() : nullptr;
            while (call* const late = deadlines_.take_due<call>(timing.now())) {
                late->verdict_ = {errc::timed_out, cause_of_wait(state, *late, of_records)};
                late->in_list_.unlink();
                over.push_back(*late);
            }
            timing.wake_by(deadlines_.next());
            for (call& each : over) settle(state, each);
            wants_cluster = !of_kind(kind::connect).empty();
        }
        if (wants_cluster) updater_.request_update();
        over.clear_and_dispose([](call* each) { each->finish(failure{each->verdict_}); });
    }

private:
    using calls = unlinking_list<call, &call::in_list_>;
    using verdict = std::optional<failure>;  // Nothing while the call goes on.

    calls& of_kind(kind what) noexcept { return by_kind_[static_cast<std::size_t>(what)]; }

    void release(locked& state, call& made) noexcept {
        BOOST_ASSERT(made.listed_ && count_ > 0);
        made.listed_ = false;
        made.unlink();
        --count_;
        if (made.request_.flushes()) pending_records{state}.end_flush(made.mark_);
        if (made.topic_ == nullptr) return;
        --made.topic_->users;
        state.topics().review(*made.topic_);
    }

    static std::optional<transaction_event> event_of(kind what) noexcept {
        switch (what) {
            case kind::init: return transaction_event::init;
            case kind::commit: return transaction_event::commit;
            case kind::abort: return transaction_event::abort;
            default: return std::nullopt;
        }
    }

    // Returns why the call is refused, if it is.
    failure begin(locked& state, call& made) {
        const kind what = made.request_.what;
        if (what == kind::close) state.status().begin_close();
        if (what == kind::flush || what == kind::close) return {};
        if (state.status().closing() || state.status().fatal()) return state.status().refusal();
        if (const auto event = event_of(what)) return {transaction_of(state).call(*event)};
        if (what == kind::send_offsets) return send_offsets(state, made);
        if (what == kind::find_topic) return find_topic(state, made);
        return {};
    }

    static failure send_offsets(locked& state, call& made) {
        if (!state.transactional()) return {errc::not_transactional};
        if (!state.status().accepting()) return state.status().refusal();
        call_request& request = made.request_;
        if (!request.offsets.empty())
            made.ticket_ = transaction_of(state).add_offsets({std::move(request.group), std::move(request.offsets)});
        return {};
    }

    // The topic is added, so that records sent after the call need no staging.
    failure find_topic(locked& state, call& made) {
        const std::string& name = made.request_.topic;
        if (!valid_topic_name(name)) return {errc::invalid_topic};
        topic_state* const known = state.topics().find(name);
        topic_state& topic = known != nullptr ? *known : state.topics().add(name, {});
        made.topic_ = &topic;
        made.ticket_ = topic.updated;
        ++topic.users;
        if (topic.partition_count == 0 || topic.error) state.topics().ask_about(topic);
        topic_updates_seen_.reset();
        return {};
    }

    // Calls of one kind end in their order, except for those that wait for topics.
    void collect(locked& state, calls& alike, calls& over, const std::optional<failure>& shut_down,
                 time_point now) noexcept {
        const bool any_order =
            &alike == &of_kind(kind::find_topic) &&
            std::exchange(topic_updates_seen_, state.metadata().topic_updates()) != state.metadata().topic_updates();
        for (auto next = alike.begin(); next != alike.end();) {
            call& each = *next++;
            if (each.topic_ != nullptr) each.topic_->last_used = now;
            if (verdict result = outcome_of(state, each, shut_down)) {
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

    verdict outcome_of(locked& state, const call& pending, const std::optional<failure>& shut_down) const noexcept {
        const kind what = pending.request_.what;
        if (what == kind::flush && pending_records{state}.flushed(pending.mark_)) return pending.mark_.failed;
        if (what == kind::close && shut_down) return *shut_down ? *shut_down : pending.mark_.failed;
        if (verdict result = progress_of(state, pending)) return result;
        if (state.status().fatal() && what != kind::flush && what != kind::close) return state.status().fatal();
        if (!shut_down) return std::nullopt;
        return *shut_down && shut_down->error != errc::timed_out ? *shut_down : failure{errc::closed};
    }

    verdict progress_of(locked& state, const call& pending) const noexcept {
        switch (pending.request_.what) {
            case kind::connect: return when(client_.in_touch() && known_.last_success());
            case kind::capacity: return when(!state.status().closing() && admission::has_capacity(state));
            case kind::find_topic: {
                const topic_state& topic = *pending.topic_;
                if (!topic.error) return when(topic.partition_count > 0);
                return when(hopeless_for_topic(topic.error) && topic.updated > pending.ticket_,
                            {topic.error, topic.last_error.text});
            }
            case kind::init: return transaction_of(state).init_verdict();
            case kind::send_offsets: return transaction_of(state).offsets_verdict(pending.ticket_);
            case kind::commit: return transaction_of(state).commit_verdict();
            case kind::abort: return transaction_of(state).abort_verdict();
            default: return std::nullopt;
        }
    }

    static shared_text cause_of_wait(locked& state, const call& late, const shared_text& of_records) noexcept {
        const topic_state* const topic = late.topic_;
        if (topic != nullptr) return state.status().last_error_of(topic->staging, true);
        const bool waits_for_records =
            late.request_.flushes() || late.request_.what == kind::abort || late.request_.what == kind::capacity;
        return waits_for_records && of_records ? of_records : state.status().cluster_error().text;
    }

    // The caller is about to be told.
    void settle(locked& state, call& over) noexcept {
        release(state, over);
        const kind what = over.request_.what;
        const error_code result = over.verdict_.error;
        state.causes().on_call_ended(over.verdict_);
        const bool ended_transaction = !result && (what == kind::commit || what == kind::abort);
        if (ended_transaction || ((what == kind::flush || what == kind::close) && result != errc::timed_out))
            state.flushes().on_told();
        if (const auto event = event_of(what)) transaction_of(state).on_told(*event, result);
    }

    shared_state& shared_;

    metadata_cache& known_;
    network_client& client_;
    metadata_updater& updater_;

    // Under the lock.
    std::array<calls, static_cast<std::size_t>(kind::abort) + 1> by_kind_;
    calls refused_;
    timetable deadlines_;
    std::size_t count_ = 0;
    std::optional<std::uint64_t> topic_updates_seen_;

    time_point close_deadline_ = never;
};

}  // namespace kurier::detail
