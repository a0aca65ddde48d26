#pragma once

#include <algorithm>
#include <array>
#include <atomic>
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
        state.causes().set_for_thread({});
        waiting_calls& waiting = waiting_.get(state);
        made.listed_ = true;
        ++waiting.count;
        if (made.request_.flushes()) pending_records{state}.begin_flush(made.mark_);
        if (!invoke_noexcept([&] { made.result_ = begin(state, made); })) made.result_ = {errc::out_of_memory};
        calls& list = made.result_ ? waiting.refused : waiting.of_kind(made.request_.what);
        list.push_back(made);
        if (made.request_.what == kind::close) {
            waiting.close_deadline = std::min(waiting.close_deadline, made.deadline_);
        } else {
            waiting.deadlines.add(made, made.deadline_);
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
        state.causes().set_for_thread(refusal);
        if (refusal) state.causes().on_call_failed(refusal.cause);
        return refusal.error;
    }

    std::uint64_t transactions_begun() const noexcept {
        locked state = shared_.lock();
        return transaction_of(state).begun();
    }

    // The rest is for the I/O side.

    /// Null until transactions are initialized.
    transaction_requests::maker transaction_requests_maker() const noexcept { return make_requests_; }

    bool empty(const locked& state) const noexcept { return waiting_.get(state).count == 0; }
    time_point close_deadline(const locked& state) const noexcept { return waiting_.get(state).close_deadline; }
    time_point next_deadline(const locked& state) const noexcept {
        return std::min(waiting_.get(state).deadlines.next(), close_deadline(state));
    }

    /// The topic that is to be created now, or null. Topics are created one at a time, as a broker would anyway.
    std::shared_ptr<topic_creation> next_creation(const locked& state) const noexcept {
        const calls& creating = waiting_.get(state).by_kind[static_cast<std::size_t>(kind::create_topic)];
        return creating.empty() ? nullptr : creating.front().creation_;
    }

    /// Every broker refuses this producer, so waiting for one is pointless.
    void on_refusal(locked& state, const failure& why) noexcept {
        waiting_calls& waiting = waiting_.get(state);
        for (const kind what : {kind::connect, kind::find_topic, kind::create_topic}) {
            for (call& each : waiting.of_kind(what)) each.result_ = why;
            waiting.refused.splice(waiting.refused.end(), waiting.of_kind(what));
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
            waiting_calls& waiting = waiting_.get(state);
            over.splice(over.end(), waiting.refused);
            for (calls& alike : waiting.by_kind) collect(state, alike, over, shut_down, timing.now());
            for (call& each : over) each.unlink();
            const shared_text of_records =
                waiting.deadlines.next() <= timing.now() ? pending_records{state}.cause_of_delay() : nullptr;
            while (call* const late = waiting.deadlines.take_due<call>(timing.now())) {
                late->result_ = {errc::timed_out, cause_of_wait(state, *late, of_records)};
                late->in_list_.unlink();
                over.push_back(*late);
            }
            timing.wake_by(waiting.deadlines.next());
            for (call& each : over) before_finish(state, each);
            wants_cluster = !waiting.of_kind(kind::connect).empty();
        }
        if (wants_cluster) updater_.request_update();
        over.clear_and_dispose([](call* each) { each->finish(failure{each->result_}); });
    }

private:
    using calls = unlinking_list<call, &call::in_list_>;
    using call_result = std::optional<failure>;  // Nothing while the call goes on.

    struct waiting_calls {
        calls& of_kind(kind what) noexcept { return by_kind[static_cast<std::size_t>(what)]; }

        std::array<calls, static_cast<std::size_t>(kind::abort) + 1> by_kind;
        calls refused;
        timetable deadlines;
        std::size_t count = 0;
        std::optional<std::uint64_t> topic_updates_seen;
        time_point close_deadline = never;
    };

    void release(locked& state, call& made) noexcept {
        BOOST_ASSERT(made.listed_ && !empty(state));
        made.listed_ = false;
        made.unlink();
        --waiting_.get(state).count;
        if (made.request_.flushes()) pending_records{state}.end_flush(made.mark_);
        if (made.creation_) state.request_poll();  // For the next.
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
        if (what == kind::close) pending_records{state}.begin_close(made.mark_);
        if (what == kind::flush || what == kind::close) return {};
        if (state.status().closing() || state.status().fatal()) return state.status().refusal();
        if (what == kind::init && state.transactional()) make_requests_ = made.request_.make_requests;
        if (const auto event = event_of(what)) return {transaction_of(state).call(*event)};
        if (what == kind::send_offsets) return send_offsets(state, made);
        if (what == kind::find_topic) return find_topic(state, made);
        if (what == kind::create_topic) return create_topic(made);
        if (what == kind::resolve_schemas) return resolve_schemas(state, made);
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

    static failure create_topic(call& made) {
        made.creation_ = made.request_.make_creator(made.request_.to_create);
        return made.creation_->result.value_or(failure{});
    }

    static failure resolve_schemas(locked& state, call& made) {
        if (!valid_topic_name(made.request_.topic)) return {errc::invalid_topic};
        if (state.ids() != nullptr) made.schemas_ = state.ids()->resolve(state, made.request_.topic, made.request_.ids);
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
        waiting_.get(state).topic_updates_seen.reset();
        return {};
    }

    // Calls of one kind end in their order, except for those that wait for topics or schemas.
    void collect(locked& state, calls& alike, calls& over, const std::optional<failure>& shut_down,
                 time_point now) noexcept {
        waiting_calls& waiting = waiting_.get(state);
        const bool for_topics = &alike == &waiting.of_kind(kind::find_topic);
        const bool topics_changed = for_topics && waiting.topic_updates_seen != state.metadata().topic_updates();
        const bool any_order = topics_changed || &alike == &waiting.of_kind(kind::resolve_schemas);
        if (topics_changed) waiting.topic_updates_seen = state.metadata().topic_updates();
        for (auto next = alike.begin(); next != alike.end();) {
            call& each = *next++;
            if (each.topic_ != nullptr) each.topic_->last_used = now;
            if (call_result result = outcome_of(state, each, shut_down)) {
                each.result_ = std::move(*result);
                each.in_list_.unlink();
                over.push_back(each);
            } else if (!any_order) {
                return;
            }
        }
    }

    static call_result when(bool over, const failure& result = {}) noexcept {
        return over ? call_result{result} : std::nullopt;
    }

    call_result outcome_of(locked& state, const call& pending, const std::optional<failure>& shut_down) const noexcept {
        const kind what = pending.request_.what;
        if (what == kind::flush && pending_records{state}.flushed(pending.mark_)) return pending.mark_.failed;
        if (what == kind::close && shut_down) return *shut_down ? *shut_down : pending.mark_.failed;
        if (call_result result = progress_of(state, pending)) return result;
        if (state.status().fatal() && what != kind::flush && what != kind::close) return state.status().fatal();
        if (!shut_down) return std::nullopt;
        return *shut_down && shut_down->error != errc::timed_out ? *shut_down : failure{errc::closed};
    }

    call_result progress_of(locked& state, const call& pending) const noexcept {
        switch (pending.request_.what) {
            case kind::connect: return when(client_.in_touch() && known_.last_success());
            case kind::capacity: return when(!state.status().closing() && admission::has_capacity(state));
            case kind::find_topic: {
                const topic_state& topic = *pending.topic_;
                if (!topic.error) return when(topic.partition_count > 0);
                if (topic.updated <= pending.ticket_) return std::nullopt;
                if (topic.given_up) return topic.given_up;
                return when(hopeless_for_topic(topic.error), {topic.error, topic.last_error.text});
            }
            case kind::create_topic: return pending.creation_->result;
            case kind::resolve_schemas: return pending.schemas_ ? pending.schemas_->result() : failure{};
            case kind::init: return transaction_of(state).init_result();
            case kind::send_offsets: return transaction_of(state).offsets_result(pending.ticket_);
            case kind::commit: return transaction_of(state).commit_result();
            case kind::abort: return transaction_of(state).abort_result();
            default: return std::nullopt;
        }
    }

    static shared_text cause_of_wait(locked& state, const call& late, const shared_text& of_records) noexcept {
        const topic_state* const topic = late.topic_;
        if (topic != nullptr) return state.status().last_error_of(topic->staging);
        if (late.schemas_) return late.schemas_->last_error;
        if (late.creation_ && late.creation_->last_error) return late.creation_->last_error;
        const bool waits_for_records =
            late.request_.flushes() || late.request_.what == kind::abort || late.request_.what == kind::capacity;
        return waits_for_records && of_records ? of_records : state.status().cluster_error().text;
    }

    // The caller is about to be told.
    void before_finish(locked& state, call& over) noexcept {
        release(state, over);
        const kind what = over.request_.what;
        const error_code result = over.result_.error;
        state.causes().on_call_ended(over.result_);
        const bool ended_transaction = !result && (what == kind::commit || what == kind::abort);
        if (ended_transaction || ((what == kind::flush || what == kind::close) && result != errc::timed_out))
            pending_records{state}.on_failure_returned();
        if (const auto event = event_of(what)) transaction_of(state).on_returned(*event, result);
        if (what == kind::create_topic && (!result || result == broker_errc::topic_already_exists)) {
            if (topic_state* const topic = state.topics().find(over.request_.to_create.name))
                state.topics().forget_absence(*topic);
        }
    }

    shared_state& shared_;

    metadata_cache& known_;
    network_client& client_;
    metadata_updater& updater_;

    guarded<waiting_calls> waiting_;
    std::atomic<transaction_requests::maker> make_requests_{nullptr};
};

}  // namespace kurier::detail
