#pragma once

#include <mutex>

#include <kurier/detail/core/call_list.hpp>
#include <kurier/detail/core/dispatcher.hpp>
#include <kurier/detail/core/identity_fetcher.hpp>

namespace kurier::detail {

/// The I/O side of a producer, without the I/O. `kurier::sender` documents it.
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
          doorbell_(std::make_shared<doorbell>()),
          ring_([bell = doorbell_] { bell->ring(); }) {
        doorbell_->wake = wake;
        store_.wake = std::move(wake);
        std::string servers;
        for (const std::string& server : store_.settings.bootstrap_servers)
            servers += (servers.empty() ? "" : ", ") + server;
        store_.note(store_.cluster_trouble, share("no answer yet from " + servers));
        for (const auto& note : store_.settings.notes()) core_.reports.log(note.level, note.text, note.text);
    }

    sender_core(const sender_core&) = delete;
    sender_core& operator=(const sender_core&) = delete;

    ~sender_core() {
        const std::lock_guard lock{doorbell_->mutex};
        doorbell_->wake = nullptr;
    }

    kurier::metadata& known() noexcept { return known_; }
    call_list& calls() noexcept { return calls_; }

    void on_connected(connection_id id) {
        if (session* found = on_event(id)) found->on_connected();
    }

    void on_written(connection_id id, time_point now) {
        if (session* found = on_event(id)) found->link.on_written(now);
    }

    void on_received(connection_id id, byte_span bytes, time_point now) {
        if (session* found = on_event(id)) found->link.on_received(bytes, now);
    }

    void on_disconnected(connection_id id, error_code error, std::string_view cause, time_point now) {
        if (session* found = on_event(id)) found->on_disconnected(error, cause, now);
    }

    time_point poll(instant now) {
        turn at{now};
        if (!shut_down_) tend_connections(at);
        const bool needed = tend_records(at);
        if (!shut_down_) talk(at, needed);
        report(at);
        if (!shut_down_) {
            transactions_.poll(at);  // Again, since a transaction ends only after its last callback.
            if (const std::optional<error_code> result = end_of_close(at)) shut_down(*result, at);
        }
        client_.sweep();
        client_.watch(at);
        calls_.poll(at, shut_down_);
        const record_store::guard lock{store_};
        if (!store_.notices.empty()) at.wake_by(at_once);
        return store_.end_turn(shut_down_ ? at.next : std::min(at.next, store_.next_sweep));
    }

    /// The next turn fails all that is left and closes the connections. Any thread may call it.
    void abort(error_code why) noexcept {
        const record_store::guard lock{store_};
        aborted_ = why;
        store_.closing = true;
        core_.arrivals.turn_away(why);
        store_.update_gate();
        store_.nudge();
    }

    bool closed() const noexcept { return shut_down_.has_value(); }

    /// The last trouble with any broker, in words. Any thread may call it.
    std::string last_cause() {
        const record_store::guard lock{store_};
        for (const shared_text& text :
             {store_.fatal.cause, store_.transaction.failed.cause, store_.newest_trouble.text}) {
            if (text) return *text;
        }
        return {};
    }

private:
    // Lets a SASL mechanism wake a sender that may be gone.
    struct doorbell {
        std::mutex mutex;
        std::function<void()> wake;

        void ring() {
            const std::lock_guard lock{mutex};
            if (wake) wake();
        }
    };

    // A turn follows every event, so nothing that happens meanwhile needs to wake anyone.
    session* on_event(connection_id id) noexcept {
        const record_store::guard lock{store_};
        store_.begin_turn();
        return client_.find(id);
    }

    void tend_connections(turn& at) {
        on_event(0);
        if (sasl_mechanism* mechanism = client_.context().mechanism.get())
            contain([&] { at.wake_by(mechanism->poll(at.clock, ring_)); });
        std::vector<disconnection> ended;
        client_.poll(at, ended);
        for (const disconnection& each : ended) on_disconnection(each);
    }

    void on_disconnection(const disconnection& ended) {
        transactions_.on_disconnect(ended.broker);
        const failure refusal = client_.refusal_by_all();
        updater_.refused = updater_.refused || refusal;
        const auto unsent = [](const batch& each) { return each.state != batch::stage::in_flight; };

        const record_store::guard lock{store_};
        store_.wants_metadata = true;
        const log_level level = ended.harmless  ? log_level::info
                                : ended.refused ? log_level::error
                                                : log_level::warning;
        store_.notices.push_back({level, to_string(ended.broker) + ended.why.error.message(), *ended.why.cause});
        if (ended.harmless) return;
        store_.note(store_.cluster_trouble, ended.why.cause);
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
    bool tend_records(turn& at) {
        const record_store::guard lock{store_};
        if (shut_down_) store_.begin_turn();
        if (store_.fatal && !std::exchange(stopped_, true)) core_.abort(store_.fatal);
        core_.outcomes.sweep(at.now());
        if (store_.someone_waits || store_.staged_bytes > 0) core_.arrivals.advance(at.now());
        return !store_.idle() || !calls_.empty();
    }

    void talk(turn& at, bool needed) {
        updater_.poll(at, needed);
        identity_.poll(at);
        transactions_.poll(at);
        dispatcher_.poll(at);
        if (core_.compression.take_turn()) dispatcher_.poll(at);
    }

    void report(turn& at) {
        const failure failed = core_.reports.run(at.now());
        if (!failed) return;
        const record_store::guard lock{store_};
        calls_.on_record_failed(failed.error);
        if (failed.cause) store_.newest_trouble.text = failed.cause;
    }

    // A close waits for the records, and then for the abort of a transaction that is still open.
    std::optional<error_code> end_of_close(turn& at) {
        using phase = transaction_state::phase;
        const record_store::guard lock{store_};
        if (!store_.closing) return std::nullopt;
        if (aborted_) return aborted_;
        transaction_state& transaction = store_.transaction;
        const bool unfinished = transaction.active() && !store_.fatal;
        if (store_.idle() && unfinished &&
            (transaction.at == phase::open || (transaction.at == phase::committing && transaction.failed))) {
            transaction.at = phase::aborting;
            store_.notices.push_back(
                {log_level::warning, "close", "the producer is closing with a transaction open, which is aborted"});
            store_.nudge();
        }
        if (store_.idle() && !unfinished) return error_code{};
        return at.reached(calls_.close_deadline()) ? std::optional<error_code>{errc::timed_out} : std::nullopt;
    }

    void shut_down(error_code result, turn& at) {
        shut_down_ = result;
        {
            const record_store::guard lock{store_};
            core_.abort({aborted_ ? aborted_ : errc::aborted});
        }
        client_.close_all(errc::aborted, "was left, since the producer closed", at.now());
        core_.compression.compress_one();  // Nothing in its queue is wanted now, so this only empties it.
        report(at);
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
    std::shared_ptr<doorbell> doorbell_;
    std::function<void()> ring_;
    std::optional<error_code> shut_down_;
    bool stopped_ = false;
    error_code aborted_;  // Under the lock.
};

}  // namespace kurier::detail
