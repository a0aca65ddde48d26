#pragma once

#include <algorithm>
#include <atomic>
#include <boost/assert.hpp>
#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include <kurier/detail/client/batch_feed.hpp>
#include <kurier/detail/client/disconnections.hpp>
#include <kurier/detail/client/health_watch.hpp>
#include <kurier/detail/client/hold_up_guard.hpp>
#include <kurier/detail/client/shutdown.hpp>
#include <kurier/detail/requests/produce_dispatcher.hpp>
#include <kurier/detail/requests/producer_id_fetcher.hpp>
#include <kurier/detail/txn/transaction_requests.hpp>
#include <kurier/metadata.hpp>

namespace kurier::detail {

/// The I/O side of a producer, without the I/O. `kurier::sender` documents it.
///
/// Only talking to brokers takes memory. Where there is none, that is put off, and the rest goes on: timeouts,
/// callbacks and closing.
class sender_core {
public:
    sender_core(accumulator_core& records, network& net, std::unique_ptr<sasl_mechanism> mechanism,
                std::function<void()> wake, std::uint64_t seed)
        : records_(records),
          metadata_(shared_.settings(), seed ^ 1),
          client_(
              {shared_.settings(), net, random_source{seed}, std::move(mechanism),
               shared_.topic_settings().any_uses(compression_type::zstd) ? first_produce_with_zstd : produce_api.min},
              metadata_.snapshot()),
          wake_([signal = shared_.wake()] { signal->raise(); }) {
        std::string servers;
        for (const std::string& server : shared_.settings().bootstrap_servers)
            servers += (servers.empty() ? "" : ", ") + server;
        const shared_text unanswered = share("no answer yet from " + servers);
        for (const auto& note : shared_.settings().notes()) records_.reports().log(note.level, note.text, note.text);
        if (const auto& unused = shared_.settings().schema_registry; !unused.empty() && shared_.ids() == nullptr) {
            records_.reports().log(
                log_level::warning, "schema registry",
                unused.front().first + " is ignored, with all settings for a schema registry: no serializer uses one");
        }

        shared_.wake()->connect(std::move(wake));
        locked state = shared_.lock();
        BOOST_ASSERT_MSG(!state.metadata().has_sender(), "an accumulator has one sender at a time");
        state.metadata().set_has_sender(true);
        state.each_topic([&](topic_state& topic) { state.topics().make_fresh(topic); });
        state.status().note_cluster_error(unanswered);
        client_.context().proof.count_from(state.metadata().cluster_doubts());
    }

    sender_core(const sender_core&) = delete;
    sender_core& operator=(const sender_core&) = delete;

    /// The records stay in their accumulator. Those in flight go back to their queues when the connections end.
    ~sender_core() {
        shared_.wake()->connect(nullptr);
        poll_context timing;
        calls_.poll(timing, shutdown_.result().value_or(failure{errc::aborted}));
        shared_.lock().metadata().set_has_sender(false);
    }

    kurier::metadata& metadata() noexcept { return metadata_; }
    call_list& calls() noexcept { return calls_; }
    bool closed() const noexcept { return shutdown_.result().has_value(); }
    bool one_at_a_time() const noexcept { return dispatcher_.rhythm().one_at_a_time(); }

    void use_clock(clock_function clock) noexcept { clock_ = std::move(clock); }

    /// Any thread may call it, once. The feed must outlive the last poll.
    void attach(batch_feed& feed) noexcept {
        feed_.store(&feed);
        shared_.wake()->raise();
    }

    void on_connected(connection_id id) noexcept {
        if (session* found = on_event(id)) found->on_connected();
    }

    void on_written(connection_id id, time_point now) noexcept {
        if (session* found = on_event(id)) found->connection.on_written(now);
    }

    void on_received(connection_id id, byte_span bytes, time_point now) noexcept {
        if (session* found = on_event(id)) found->connection.on_received(bytes, now);
    }

    void on_disconnected(connection_id id, error_code error, std::string_view cause, time_point now) noexcept {
        if (session* found = on_event(id)) found->on_disconnected(error, cause, now);
    }

    time_point poll(instant now) noexcept {
        if (const std::optional<time_point> later = must_read_first(now.steady)) return *later;

        poll_context timing{now};
        const bool running = begin_poll(timing);
        if (running) with_memory(timing, [&] { poll_connections(timing); });
        if (running && shared_.ids() != nullptr) shared_.ids()->poll(shared_, timing);
        const bool needs_cluster = poll_records(timing);
        const bool is_fed = running && poll_feed(timing);
        if (running) with_memory(timing, [&] { send_requests(timing, needs_cluster, is_fed); });
        timing.advance_to(records_.reports().run(timing.now(), clock_));
        // Again, since a transaction ends only after its last callback.
        if (running) with_memory(timing, [&] { poll_transactions(timing); });
        if (shutdown_.poll(timing)) timing = poll_context{timing.clock()};  // What was planned is off.
        client_.sweep();
        client_.watch(timing);
        health_.poll(closed());
        calls_.poll(timing, shutdown_.result());
        return end_poll(timing, now.steady);
    }

    /// The next poll fails all that is left and closes the connections. Any thread may call it.
    void abort(error_code why) noexcept {
        locked state = shared_.lock();
        shutdown_.abort(state, why);
    }

    /// Any thread may call it.
    std::string last_cause() {
        const shared_text cause = shared_.lock().status().last_cause();
        return std::string{view_of(cause)};
    }

private:
    // A poll follows every event, so nothing that happens meanwhile needs to wake anyone.
    session* on_event(connection_id id) noexcept {
        shared_.lock().polls().begin_poll();
        return client_.find(id);
    }

    // Returns when to poll instead, if the network is to have a moment first.
    std::optional<time_point> must_read_first(time_point now) noexcept {
        const std::optional<time_point> until = hold_ups_.reading_until();
        if (until && now >= *until) {
            hold_ups_.end_reading();
            return std::nullopt;
        }
        if (!clock_ || closed()) return std::nullopt;
        const auto of_connections = [this] { return client_.next_deadline(); };
        if (!until && !hold_ups_.in_doubt(now, shared_.settings().request_timeout, of_connections)) return std::nullopt;

        locked state = shared_.lock();
        if (shutdown_.aborted(state)) return std::nullopt;
        const time_point first =
            std::min({pending_records{state}.next_deadline(), of_connections(), calls_.next_deadline(state)});
        if (!until && now >= first) hold_ups_.begin_reading(now);
        return hold_ups_.reading_until();
    }

    // Returns whether brokers are still to be talked to.
    bool begin_poll(const poll_context& timing) noexcept {
        locked state = shared_.lock();
        state.polls().begin_poll();
        state.causes().set_time(timing.now());
        return !closed() && !shutdown_.aborted(state);
    }

    time_point end_poll(poll_context& timing, time_point began) noexcept {
        locked state = shared_.lock();
        if (state.brokers().any_slow()) {
            state.blanks().give_back();  // Sends must then mind the brokers' shares, and keyless ones avoid it.
        } else {
            state.blanks().refill(state.memory(), state.batches().usual_small_bytes());
        }
        state.polls().set_brokers_busy(state.brokers().all_busy());
        if (!closed()) timing.wake_by(std::min(pending_records{state}.next_deadline(), state.intakes().next_poll()));
        const time_point next = state.polls().end_poll(timing.next_poll());
        hold_ups_.on_polled(began, timing.now(), next);
        return next;
    }

    template <class Step>
    void with_memory(poll_context& timing, Step step) noexcept {
        if (invoke_noexcept(step)) return;
        timing.wake_by(timing.now() + std::chrono::milliseconds{10});
        records_.reports().log(log_level::error, "memory", *out_of_memory_);
        shared_.lock().status().note_cluster_error(out_of_memory_);
    }

    void poll_connections(poll_context& timing) {
        if (sasl_mechanism* mechanism = client_.context().mechanism.get())
            invoke_noexcept([&] { timing.wake_by(mechanism->poll(timing.clock(), wake_)); });
        client_.poll(timing, [this](const disconnection& ended) { on_disconnection(ended); });
    }

    void on_disconnection(const disconnection& ended) noexcept {
        if (transactions_) transactions_->on_disconnect(ended.broker);
        const failure by_all = client_.refusal_by_all();
        if (by_all) updater_.on_refused();

        locked state = shared_.lock();
        note_disconnection(state, ended);
        if (ended.harmless) return;
        if (ended.refused || by_all) fail_refused(state, ended, by_all);
        if (by_all) calls_.on_refusal(state, by_all);
    }

    // Returns whether any record or call waits for the cluster.
    bool poll_records(const poll_context& timing) noexcept {
        const std::uint64_t doubts = client_.context().proof.doubts();
        locked state = shared_.lock();
        if (doubts != state.metadata().cluster_doubts()) leader_tracker{state}.on_cluster_in_doubt(doubts);
        pending_records pending{state};
        if (const failure& fatal = state.status().fatal(); fatal && !stopped_) {
            stopped_ = true;
            pending.fail_all(fatal, fatal);
        }
        pending.poll(timing.now());
        creation_ = calls_.next_creation(state);
        return !pending.empty() || !calls_.empty(state);
    }

    void poll_transactions(poll_context& timing) {
        if (const auto make = calls_.transaction_requests_maker(); make != nullptr && !transactions_)
            transactions_ = make(shared_, client_);
        if (transactions_) transactions_->poll(timing);
    }

    // Returns whether it has records.
    bool poll_feed(poll_context& timing) noexcept {
        batch_feed* const feed = feed_.load(std::memory_order_acquire);
        if (feed == nullptr) return false;
        // As with the buffer's batches, these go first, or connections that are always full would starve them.
        if (feed->has_records()) with_memory(timing, [&] { ask_cluster(timing, true, true); });
        feed->poll(client_, timing, clock_);
        return feed->has_records();
    }

    void ask_cluster(poll_context& timing, bool needs_cluster, bool is_fed) {
        updater_.poll(timing, needs_cluster || is_fed);
        producer_ids_.poll(timing, is_fed);
    }

    void send_requests(poll_context& timing, bool needs_cluster, bool is_fed) {
        ask_cluster(timing, needs_cluster, is_fed);
        if (creation_) creation_->poll(client_, timing);
        poll_transactions(timing);
        dispatcher_.poll(timing, is_fed);
        if (batch_compressor{shared_}.poll()) dispatcher_.poll(timing, is_fed);
    }

    accumulator_core& records_;
    shared_state& shared_ = records_.shared();
    kurier::metadata metadata_;
    network_client client_;
    metadata_updater updater_{shared_, *metadata_.cache_, client_};
    producer_id_fetcher producer_ids_{shared_, client_};
    std::unique_ptr<transaction_requests> transactions_;
    std::shared_ptr<topic_creation> creation_;  // Found anew in each poll.
    std::atomic<batch_feed*> feed_{nullptr};
    produce_dispatcher dispatcher_{shared_, records_.selector(), client_, updater_};
    call_list calls_{shared_, *metadata_.cache_, client_, updater_};
    shutdown shutdown_{records_, client_, calls_};
    health_watch health_{records_, client_};
    hold_up_guard hold_ups_;
    const shared_text out_of_memory_ = share("the process is out of memory, so no request can be made");
    std::function<void()> wake_;
    clock_function clock_;
    bool stopped_ = false;  // The records have been failed with the fatal error.
};

}  // namespace kurier::detail
