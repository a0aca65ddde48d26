#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <type_traits>

#include <kurier/detail/delivery/pending_records.hpp>
#include <kurier/detail/net/network_client.hpp>
#include <kurier/detail/txn/coordinator_messages.hpp>
#include <kurier/detail/txn/coordinator_refusal.hpp>
#include <kurier/detail/txn/transaction_requests.hpp>
#include <kurier/detail/txn/transaction_state.hpp>

namespace kurier::detail {

/// Makes the requests that `transaction_state` needs, one at a time, and tells it what their answers mean.
class transaction_manager final : public transaction_requests {
public:
    transaction_manager(shared_state& shared, network_client& client) noexcept : shared_(shared), client_(client) {}

    void on_disconnect(const node& broker) noexcept override {
        for (std::optional<node>* known : {&coordinator_, &group_coordinator_}) {
            if (*known && same_address(**known, broker)) known->reset();
        }
    }

    void poll(poll_context& timing) override {
        const step next = decide();
        if (next == step::none || !timing.reached(not_before_)) return;
        const std::optional<node>& target = coordinator_for(next);
        if (!target) {
            find_coordinator(next, timing);
            return;
        }
        session* const broker = client_.session_to(*target);
        if (broker == nullptr) {
            client_.connect(*target, timing);
        } else if (broker->can_send(timing.now())) {
            send(next, *broker, timing.now());
        }
    }

private:
    using step = transaction_step;

    const std::string& id() const noexcept { return shared_.settings().transactional_id; }
    bool cluster_has_v2() const noexcept { return client_.context().transaction_version >= 2; }

    std::optional<node>& coordinator_for(step next) noexcept {
        return next == step::commit_offsets ? group_coordinator_ : coordinator_;
    }

    step decide() {
        locked state = shared_.lock();
        transaction_state& transaction = transaction_of(state);
        if (state.status().fatal()) return step::none;
        if (transaction.take_unsent_to_fail()) fail_unsent(state);
        if (busy_) return step::none;
        if (transaction.take_suspicion()) leave_old_cluster(state);

        const step next = transaction.next_step();
        if (next == step::add_group || next == step::commit_offsets)
            use_group(transaction.next_offsets().group.group_id);
        if (next != step::end) return next;
        if (!pending_records{state}.empty()) return step::none;
        if (transaction.committing() && !transaction.end_sent() && !logs_are_intact(state)) return step::none;
        if (transaction.may_have_started()) return step::end;
        finish(state);
        return step::none;
    }

    void use_group(const std::string& group_id) {
        if (group_id == group_id_) return;
        group_coordinator_.reset();
        group_id_ = group_id;
    }

    // Batches that were sent are seen through, so that none can arrive after the abort.
    static void fail_unsent(locked& state) noexcept {
        const failure& failed = state.transaction().failed();
        const failure why = because(errc::transaction_aborted, [&] {
            return failed ? "the transaction failed: " + failed.words() : "the transaction was aborted";
        });
        pending_records pending{state};
        pending.refuse_waiting({errc::transaction_failed, why.cause});
        pending.fail_unnumbered(why);
    }

    // If the cluster was wiped, our id may be another producer's now. Asking for a new epoch sets that right.
    void leave_old_cluster(locked& state) const noexcept {
        transaction_state& transaction = transaction_of(state);
        if (transaction.active() && transaction.may_have_started()) {
            transaction.request_new_epoch();
            state.status().fail_transaction(because(broker_errc::unknown_producer_id, [] {
                return "a topic was created anew while no broker was connected, so the cluster may be a new one";
            }));
        } else if (identity_.valid()) {
            transaction.require_new_epoch();
            sequencer{state}.set_identity({});
        }
        state.brokers().schedule_all();
    }

    // A commit waits until nothing suggests that a log which the transaction wrote to has lost records, or is gone.
    bool logs_are_intact(locked& state) noexcept {
        constexpr std::uint32_t surely_missing = 3;
        metadata_status& metadata = state.metadata();
        bool in_doubt = false;
        state.each_topic([&](const topic_state& topic) {
            if (topic.transaction_written != state.transaction().number() || hopeless_for_topic(topic.error)) return;
            if (topic.times_missing >= surely_missing) loss_detector{state}.on_log_gone(topic);
            in_doubt = in_doubt || topic.times_missing > 0 || topic.cluster_doubts != metadata.cluster_doubts();
        });
        if (in_doubt && queries_seen_ != metadata.queries()) {
            queries_seen_ = metadata.queries();
            metadata.mark_stale();
            state.request_poll();
        }
        return !in_doubt && !metadata.suspects_losses();
    }

    void finish(locked& state) noexcept {
        if (transaction_of(state).on_ended(cluster_has_v2())) sequencer{state}.set_identity({});
        queries_seen_.reset();
        state.request_poll();
    }

    void find_coordinator(step next, poll_context& timing) {
        session* const broker = client_.any_broker(timing);
        if (broker == nullptr) return;
        const bool of_group = next == step::commit_offsets;
        const std::string& key = of_group ? group_id_ : id();
        const find_coordinator_request request{
            key, of_group ? coordinator_type::group : coordinator_type::transaction, {key}};
        ask<find_coordinator_reply>(*broker, next, request, INT16_MAX, timing.now(),
                                    [this, next](locked&, const find_coordinator_reply& reply) {
                                        coordinator_for(next) = coordinator_in(reply);
                                    });
    }

    void send(step next, session& broker, time_point now) {
        switch (next) {
            case step::init: init(broker, now); break;
            case step::add_partitions: add_partitions(broker, now); break;
            case step::add_group: add_group(broker, now); break;
            case step::commit_offsets: commit_offsets(broker, now); break;
            case step::end: end(broker, now); break;
            case step::none: break;
        }
    }

    // The version tells the broker which protocol is meant.
    static std::int16_t newest_version(locked& state) noexcept {
        return state.transaction().joins_implicitly() ? 5 : 4;
    }

    void init(session& broker, time_point now) {
        constexpr std::int16_t first_with_id = 3;
        init_checks_id_ = broker.version(init_producer_id_api) >= first_with_id;
        const auto timeout_ms = static_cast<std::int32_t>(shared_.settings().transaction_timeout.count());
        const init_producer_id_request request{id(), timeout_ms, identity_.id, identity_.epoch};
        ask<init_producer_id_reply>(broker, step::init, request, INT16_MAX, now,
                                    [this](locked& state, const auto& reply) {
                                        on_initialized(state, {reply.producer_id, reply.producer_epoch});
                                    });
    }

    void on_initialized(locked& state, producer_identity identity) {
        if (!identity.valid()) {
            stop_producer(state, because(errc::malformed_reply, "the transaction coordinator gave no producer id"));
            return;
        }
        // A new cluster may give the very id and epoch that a partition has counted under.
        state.each_queue([](partition_state& partition) { partition.identity = {}; });
        transaction_of(state).on_initialized(cluster_has_v2());
        adopt(state, identity);
    }

    void adopt(locked& state, producer_identity identity) noexcept {
        identity_ = identity;
        doubts_at_adoption_ = state.metadata().cluster_doubts();
        sequencer{state}.set_identity(identity);
        transaction_of(state).on_new_epoch();
    }

    void add_partitions(session& broker, time_point now) {
        locked state = shared_.lock();
        const std::size_t count = transaction_of(state).partitions_to_join().size();
        const auto request = add_partitions_request(id(), identity_, transaction_of(state).partitions_to_join());
        state.unlock();
        ask<add_partitions_to_txn_reply>(broker, step::add_partitions, request, INT16_MAX, now,
                                         [count](locked& later, const auto&) { on_partitions_added(later, count); });
    }

    static void on_partitions_added(locked& state, std::size_t count) noexcept {
        transaction_state& transaction = transaction_of(state);
        for (const topic_partition& each : transaction.partitions_to_join().first(count)) {
            topic_state* const topic = state.topics().find(each.topic);
            if (topic == nullptr || each.partition >= std::ssize(topic->partitions)) continue;
            topic->partition(each.partition).transaction_joined = transaction.number();
            state.brokers().schedule(topic->partition(each.partition));
        }
        transaction.on_partitions_added(count);
    }

    void add_group(session& broker, time_point now) {
        const add_offsets_to_txn_request request{id(), identity_.id, identity_.epoch, group_id_};
        ask<add_offsets_to_txn_reply>(broker, step::add_group, request, INT16_MAX, now,
                                      [](locked& state, const auto&) { transaction_of(state).on_group_added(); });
    }

    void commit_offsets(session& broker, time_point now) {
        locked state = shared_.lock();
        const group_offsets& next = transaction_of(state).next_offsets();
        if (!can_fence(broker, next.group)) {
            state.status().fail_transaction(
                because(errc::unsupported_broker,
                        to_string(broker.connection.broker) +
                            " is older than Kafka 2.5, and cannot check a consumer's generation: give "
                            "group_id alone, and use one transactional.id for each input partition"));
            return;
        }
        transaction_of(state).on_offsets_sent();
        const std::int16_t newest = newest_version(state);
        const auto request = commit_offsets_request(id(), identity_, next.group, next.offsets);
        state.unlock();
        ask<txn_offset_commit_reply>(broker, step::commit_offsets, request, newest, now,
                                     [](locked& later, const auto&) { transaction_of(later).on_offsets_committed(); });
    }

    // Older versions have no place for the consumer's generation, so a consumer that has lost its partitions could
    // commit their offsets.
    static bool can_fence(const session& broker, const group_metadata& group) noexcept {
        constexpr std::int16_t first_with_generation = 3;
        const bool names_consumer = group.generation_id >= 0 || !group.member_id.empty() || group.group_instance_id;
        return !names_consumer || broker.version(txn_offset_commit_api).value_or(INT16_MAX) >= first_with_generation;
    }

    void end(session& broker, time_point now) {
        locked state = shared_.lock();
        const std::optional<bool> commit = transaction_of(state).decide_end();
        const std::int16_t newest = newest_version(state);
        state.unlock();
        if (!commit) return;
        const end_txn_request request{id(), identity_.id, identity_.epoch, *commit};
        ask<end_txn_reply>(broker, step::end, request, newest, now, [this](locked& later, const end_txn_reply& reply) {
            if (reply.producer_id >= 0) adopt(later, {reply.producer_id, reply.producer_epoch});
            finish(later);
        });
    }

    // `purpose` is the step that the request is, or for which it looks up the coordinator.
    template <class Reply, class Request, class OnSuccess>
    void ask(session& broker, step purpose, const Request& request, std::int16_t newest, time_point now,
             OnSuccess on_success) {
        constexpr bool is_lookup = std::is_same_v<Request, find_coordinator_request>;
        const std::string source = to_string(broker.connection.broker);
        const std::string name{Request::kind.name};
        const std::optional<std::int16_t> version = broker.version(Request::kind, newest);
        if (!version) {
            locked state = shared_.lock();
            stop_producer(state,
                          because(errc::unsupported_broker, source + " offers no version of " + name + " that fits"));
            return;
        }
        broker.connection.ask<Reply>(
            request, *version, now, [=, this](const Reply* reply, const failure& lost, time_point later) {
                locked state = shared_.lock();
                busy_ = false;
                const broker_errc error = reply != nullptr ? error_in(*reply) : broker_errc::network_exception;
                if (error == broker_errc::none) {
                    if (!is_lookup) on_progress(state);
                    on_success(state, *reply);
                    return;
                }
                if (!is_lookup) transaction_of(state).on_request_failed(purpose, error);
                const failure why = reply != nullptr ? refused(source, name, error) : lost;
                state.status().note_cluster_error(why.cause);
                if (traits_of(error).retry) {
                    try_again(purpose, error, later);
                    return;
                }
                // Whatever a lookup is told, it has not ended the transaction.
                const step refused_step = is_lookup && purpose == step::end ? step::init : purpose;
                if (apply_refusal(state, refused_step, error, why, may_have_been_wiped(state))) finish(state);
            });
        busy_ = true;
    }

    static failure refused(const std::string& source, const std::string& request, broker_errc error) {
        return because(error, source + " answered " + request + " with " + describe(error));
    }

    void on_progress(locked& state) noexcept {
        failures_ = 0;
        state.status().resolve_cluster_error();
    }

    void try_again(step purpose, broker_errc error, time_point now) {
        using enum broker_errc;
        const config& settings = shared_.settings();
        const bool moved = error != concurrent_transactions && error != coordinator_load_in_progress &&
                           error != unknown_topic_or_partition;
        if (moved) coordinator_for(purpose).reset();
        // The last transaction's markers take only moments.
        const auto first = error == concurrent_transactions
                               ? std::min(settings.retry_backoff, std::chrono::milliseconds{5})
                               : settings.retry_backoff;
        not_before_ =
            backoff{first, settings.retry_backoff_max}.after_failures(now, ++failures_, client_.context().random);
    }

    // A coordinator that does not know our id has let it expire, which is final, or is of a new cluster. To start anew
    // is safe if the request for that cannot fence a successor, and no commit may have gone through.
    bool may_have_been_wiped(locked& state) const noexcept {
        return state.metadata().cluster_doubts() != doubts_at_adoption_ && init_checks_id_ &&
               !transaction_of(state).may_have_committed();
    }

    shared_state& shared_;
    network_client& client_;
    std::optional<node> coordinator_;
    std::optional<node> group_coordinator_;
    std::string group_id_;
    producer_identity identity_;  // The last that the coordinator gave.
    std::uint64_t doubts_at_adoption_ = 0;
    std::optional<std::uint64_t> queries_seen_;  // When a commit last asked for metadata.
    time_point not_before_ = at_once;
    std::uint32_t failures_ = 0;
    bool init_checks_id_ = false;
    bool busy_ = false;
};

}  // namespace kurier::detail
