#pragma once

#include <algorithm>
#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include <kurier/detail/client/call_list.hpp>
#include <kurier/detail/requests/produce_dispatcher.hpp>
#include <kurier/detail/requests/producer_id_fetcher.hpp>

namespace kurier::detail {

/// The I/O side of a producer, without the I/O. `kurier::sender` documents it.
///
/// Only talking to brokers takes memory. Where there is none, that is put off, and the rest goes on: timeouts,
/// callbacks and closing.
class sender_core {
public:
    sender_core(accumulator_core& core, network& net, std::unique_ptr<sasl_mechanism> mechanism,
                std::function<void()> wake, std::uint64_t seed)
        : core_(core),
          store_(core.store),
          known_(store_.settings, seed ^ 1),
          client_({store_.settings, net, random_source{seed}, std::move(mechanism),
                   core.compression.type() == compression_type::zstd ? first_produce_with_zstd : produce_api.min},
                  known_.snapshot()),
          ring_([bell = store_.bell] { bell->ring(); }) {
        std::string servers;
        for (const std::string& server : store_.settings.bootstrap_servers)
            servers += (servers.empty() ? "" : ", ") + server;
        const shared_text unanswered = share("no answer yet from " + servers);
        for (const auto& note : store_.settings.notes()) core_.reports.log(note.level, note.text, note.text);

        store_.bell->connect(std::move(wake));
        const record_store::guard lock{store_};
        store_.has_sender = true;
        store_.topics.refresh_all();
        store_.causes.note(store_.cluster_trouble, unanswered);
        client_.context().proof.count_from(store_.cluster_doubts);
    }

    sender_core(const sender_core&) = delete;
    sender_core& operator=(const sender_core&) = delete;

    /// The records stay in their accumulator. Those in flight go back to their queues when the connections end.
    ~sender_core() {
        store_.bell->connect(nullptr);
        turn at{};
        calls_.poll(at, shut_down_ ? shut_down_ : failure{errc::aborted});
        const record_store::guard lock{store_};
        store_.has_sender = false;
    }

    kurier::metadata& known() noexcept { return known_; }
    call_list& calls() noexcept { return calls_; }

    void use_clock(clock_function clock) noexcept { clock_ = std::move(clock); }

    void on_connected(connection_id id) noexcept {
        if (session* found = on_event(id)) found->on_connected();
    }

    void on_written(connection_id id, time_point now) noexcept {
        if (session* found = on_event(id)) found->link.on_written(now);
    }

    void on_received(connection_id id, byte_span bytes, time_point now) noexcept {
        if (session* found = on_event(id)) found->link.on_received(bytes, now);
    }

    void on_disconnected(connection_id id, error_code error, std::string_view cause, time_point now) noexcept {
        if (session* found = on_event(id)) found->on_disconnected(error, cause, now);
    }

    time_point poll(instant now) noexcept {
        if (must_read_first(now.steady)) return *reading_until_;
        turn at{now};
        const bool aborted = begin_turn(at);
        const bool running = !shut_down_ && !aborted;
        if (running) with_memory(at, [&] { tend_connections(at); });
        const bool needed = tend_records(at);
        if (running) with_memory(at, [&] { talk(at, needed); });
        at.clock.steady = core_.reports.run(at.now(), clock_);
        // Again, since a transaction ends only after its last callback.
        if (running) with_memory(at, [&] { transactions_.poll(at); });
        if (!shut_down_) {
            if (std::optional<failure> result = end_of_close(at)) shut_down(std::move(*result), at);
        }
        client_.sweep();
        client_.watch(at);
        calls_.poll(at, shut_down_);

        if (at.now() - now.steady > moment) last_slow_turn_ = at.now();

        const record_store::guard lock{store_};
        if (!shut_down_) at.wake_by(store_.timeouts.next());
        const time_point next = store_.end_turn(at.next);
        expected_at_ = at.now() - now.steady > hold_up ? now.steady : std::max(next, now.steady);
        return next;
    }

    /// The next turn fails all that is left and closes the connections. Any thread may call it.
    void abort(error_code why) noexcept {
        const record_store::guard lock{store_};
        aborted_ = why;
        store_.closing = true;
        core_.arrivals.waiting().turn_away({why});
        store_.update_gate();
        store_.nudge();
    }

    bool closed() const noexcept { return shut_down_.has_value(); }

    /// Any thread may call it.
    std::string last_cause() {
        shared_text cause;
        {
            const record_store::guard lock{store_};
            const shared_text& stopped = store_.fatal ? store_.fatal.cause : store_.transaction.failed.cause;
            cause = store_.causes.told().value_or(stopped ? stopped : store_.causes.newest());
        }
        return std::string{view_of(cause)};
    }

private:
    static constexpr std::chrono::milliseconds hold_up{20};
    static constexpr std::chrono::milliseconds moment{2};

    // A turn follows every event, so nothing that happens meanwhile needs to wake anyone.
    session* on_event(connection_id id) noexcept {
        const record_store::guard lock{store_};
        store_.begin_turn();
        return client_.find(id);
    }

    // Returns whether the producer has been aborted.
    bool begin_turn(const turn& at) noexcept {
        const record_store::guard lock{store_};
        store_.begin_turn();
        store_.causes.set_time(at.now());
        return aborted_.failed();
    }

    // When this thread has been held up, by a callback or with its whole process, replies may lie unread that came in
    // time. So before a deadline is judged, the network gets a moment to bring them. Short hold-ups add up, so after
    // one a connection's deadline waits for that too.
    bool must_read_first(time_point now) noexcept {
        if (reading_until_ && now >= *reading_until_) {
            reading_until_.reset();
            return false;
        }
        if (!clock_ || shut_down_) return false;
        const bool held_up = now - hold_up > expected_at_;
        const bool dragging = now < after(last_slow_turn_, store_.settings.request_timeout);
        if (!reading_until_ && !held_up && (!dragging || now < client_.next_deadline())) return false;
        const record_store::guard lock{store_};
        if (aborted_) return false;
        if (reading_until_) return true;
        if (now < std::min({store_.timeouts.next(), client_.next_deadline(), calls_.next_deadline()})) return false;
        reading_until_ = now + moment;
        return true;
    }

    template <class Step>
    void with_memory(turn& at, Step step) noexcept {
        if (invoke_noexcept(step)) return;
        at.wake_by(at.now() + std::chrono::milliseconds{10});
        core_.reports.log(log_level::error, "memory", *out_of_memory_);
        const record_store::guard lock{store_};
        store_.causes.note(store_.cluster_trouble, out_of_memory_);
    }

    void tend_connections(turn& at) {
        if (sasl_mechanism* mechanism = client_.context().mechanism.get())
            invoke_noexcept([&] { at.wake_by(mechanism->poll(at.clock, ring_)); });
        client_.poll(at, [this](const disconnection& ended) { on_disconnection(ended); });
    }

    void on_disconnection(const disconnection& ended) noexcept {
        transactions_.on_disconnect(ended.broker);
        const failure refusal = client_.refusal_by_all();
        updater_.refused = updater_.refused || refusal;
        const auto unsent = [](const batch& each) { return each.state != batch::stage::in_flight; };

        const record_store::guard lock{store_};
        store_.wants_metadata = true;
        store_.log(
            ended.level, [&] { return to_string(ended.broker) + ended.why.error.message(); }, ended.why.cause);
        if (ended.harmless) return;
        store_.causes.note(store_.cluster_trouble, ended.why.cause);
        for (auto& entry : store_.lanes) {
            lane& route = entry.second;
            if (!same_address(route.broker, ended.broker)) continue;
            route.last_trouble = store_.cluster_trouble;
            ++route.connection_failures;
        }
        if (!ended.refused && !refusal) return;
        store_.each_queue([&](partition_state& partition) {
            const bool here =
                ended.refused && partition.leader != nullptr && same_address(partition.leader->broker, ended.broker);
            if (here || refusal) core_.outcomes.fail_each(partition, here ? ended.why : refusal, unsent);
        });
        if (refusal) calls_.on_refusal(refusal);
    }

    // Returns whether any record or call waits for the cluster.
    bool tend_records(turn& at) noexcept {
        const std::uint64_t doubts = client_.context().proof.doubts();
        const record_store::guard lock{store_};
        if (doubts != store_.cluster_doubts) core_.routes.on_cluster_in_doubt(doubts);
        if (store_.fatal && !std::exchange(stopped_, true)) core_.abort(store_.fatal, store_.fatal);
        core_.outcomes.sweep(at.now());
        if (store_.someone_waits) core_.arrivals.advance(at.now());
        return !store_.flushes.idle() || !calls_.empty();
    }

    void talk(turn& at, bool needed) {
        updater_.poll(at, needed);
        identity_.poll(at);
        transactions_.poll(at);
        dispatcher_.poll(at);
        if (core_.compression.take_turn()) dispatcher_.poll(at);
    }

    // A close waits for the records, and then for the abort of a transaction that is still open.
    std::optional<failure> end_of_close(turn& at) noexcept {
        using phase = transaction_state::phase;
        const record_store::guard lock{store_};
        if (!store_.closing) return std::nullopt;
        if (aborted_) return failure{aborted_};
        transaction_state& transaction = store_.transaction;
        const bool idle = store_.flushes.idle();
        const bool unfinished = transaction.active() && !store_.fatal;
        if (idle && unfinished &&
            (transaction.at == phase::open || (transaction.at == phase::committing && transaction.failed))) {
            transaction.at = phase::aborting;
            store_.log(log_level::warning, "close",
                       text_of([] { return "the producer is closing with a transaction open, which is aborted"; }));
            store_.nudge();
        }
        if (idle && !unfinished) return awaits_verdict(at) ? std::nullopt : std::optional<failure>{std::in_place};
        if (!at.reached(calls_.close_deadline())) return std::nullopt;
        const shared_text cause = core_.outcomes.cause_of_delay();
        return failure{errc::timed_out, cause ? cause : store_.cluster_trouble.text};
    }

    // One more answer may show that a broker has lost records, which is worth a moment.
    bool awaits_verdict(turn& at) noexcept {
        if (!core_.outcomes.suspects_losses()) return false;
        verdict_due_ = std::min({verdict_due_, at.now() + 2 * session::patience, calls_.close_deadline()});
        return !at.reached(verdict_due_);
    }

    void shut_down(failure result, turn& at) noexcept {
        shut_down_ = std::move(result);
        {
            const record_store::guard lock{store_};
            core_.abort({aborted_ ? aborted_ : errc::aborted}, {aborted_ ? aborted_ : errc::closed});
        }
        client_.close_all(errc::aborted, "was left, since the producer closed", at.now());
        core_.compression.compress_one();  // Nothing in its queue is wanted now, so this only empties it.
        core_.reports.run(at.now());
        at.next = never;
    }

    accumulator_core& core_;
    record_store& store_;
    kurier::metadata known_;
    network_client client_;
    metadata_updater updater_{core_, known_, client_};
    identity_fetcher identity_{core_, client_};
    transaction_coordinator transactions_{core_, client_};
    dispatcher dispatcher_{core_, client_, updater_};
    call_list calls_{core_, known_, client_, updater_, transactions_};
    const shared_text out_of_memory_ = share("the process is out of memory, so no request can be made");
    std::function<void()> ring_;
    clock_function clock_;
    time_point expected_at_ = never;  // The next turn, or the last if a callback held that up.
    time_point last_slow_turn_ = at_once;
    std::optional<time_point> reading_until_;
    time_point verdict_due_ = never;
    std::optional<failure> shut_down_;
    bool stopped_ = false;
    error_code aborted_;  // Under the lock.
};

}  // namespace kurier::detail
