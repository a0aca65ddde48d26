#pragma once

#include <deque>

#include <kurier/detail/requests/metadata_updater.hpp>
#include <kurier/detail/wire/transaction_messages.hpp>
#include <kurier/transaction.hpp>

namespace kurier::detail {

/// Carries out what `transaction_state` asks for, with one request to a coordinator at a time.
class transaction_coordinator {
public:
    struct offsets_job {
        group_metadata group;
        std::vector<partition_offset> offsets;
        bool group_joined = false;
    };

    transaction_coordinator(accumulator_core& core, network_client& client) noexcept
        : core_(core),
          store_(core.store),
          state_(core.store.transaction),
          sequences_(core.sequences),
          client_(client) {}

    /// Returns a ticket for `offsets_done`. Under the lock.
    std::uint64_t add_offsets(offsets_job job) {
        jobs_.push_back(std::move(job));
        return jobs_done_ + jobs_.size();
    }

    /// Under the lock.
    bool offsets_done(std::uint64_t ticket) const noexcept { return ticket <= jobs_done_; }

    void on_disconnect(const node& broker) noexcept {
        for (std::optional<node>* known : {&coordinator_, &group_coordinator_}) {
            if (*known && same_address(**known, broker)) known->reset();
        }
    }

    void poll(turn& at) {
        if (id().empty()) return;
        const step next = decide();
        if (next == step::none || !at.reached(not_before_)) return;
        const std::optional<node>& target = next == step::commit_offsets ? group_coordinator_ : coordinator_;
        if (!target) return find_coordinator(next, at);
        session* const broker = client_.session_to(*target);
        if (broker == nullptr) return void(client_.connect(*target, at));
        if (broker->can_send(at.now())) send(next, *broker, at.now());
    }

private:
    enum class step : std::uint8_t { none, init, join_partitions, join_group, commit_offsets, end };
    using phase = transaction_state::phase;

    static constexpr std::int16_t first_init_with_id = 3;

    const std::string& id() const noexcept { return store_.settings.transactional_id; }
    bool v2() const noexcept { return sequences_.joins_implicitly; }
    bool cluster_has_v2() const noexcept { return client_.context().transaction_version >= 2; }

    step decide() {
        const record_store::guard lock{store_};
        if (store_.fatal) return step::none;
        if (state_.active() && state_.doomed() && !std::exchange(purged_, true)) purge();
        if (busy_) return step::none;
        if (std::exchange(sequences_.cluster_may_be_new, false)) leave_old_cluster();
        if (needs_epoch_ || (state_.at == phase::initializing && !state_.finished)) return step::init;
        if (!state_.active()) return step::none;
        if (!state_.doomed() && !sequences_.to_join.empty()) return step::join_partitions;
        if (!state_.doomed() && !jobs_.empty()) {
            job_ = &jobs_.front();
            if (std::exchange(group_, job_->group.group_id) != job_->group.group_id) group_coordinator_.reset();
            return v2() || job_->group_joined ? step::commit_offsets : step::join_group;
        }
        const bool ending = state_.at == phase::aborting || (state_.at == phase::committing && !state_.failed);
        if (!ending || !store_.flushes.idle()) return step::none;
        if (state_.at == phase::committing && !state_.end_sent && !logs_stand()) return step::none;
        if (may_have_started()) return step::end;
        finish_transaction();
        return step::none;
    }

    // A commit waits until nothing suggests that a log which the transaction wrote to has lost records, or is gone.
    bool logs_stand() noexcept {
        constexpr std::uint32_t surely_missing = 3;
        bool in_doubt = false;
        store_.topics.each([&](const topic_state& topic) {
            if (topic.transaction_written != sequences_.transaction_number || hopeless_for_topic(topic.error)) return;
            if (topic.times_missing >= surely_missing) core_.outcomes.on_log_gone(topic);
            in_doubt = in_doubt || topic.times_missing > 0 || topic.cluster_doubts != store_.cluster_doubts;
        });
        if (in_doubt && std::exchange(queries_seen_, store_.metadata_queries) != store_.metadata_queries) {
            store_.wants_metadata = true;
            store_.nudge();
        }
        return !in_doubt && !core_.outcomes.suspects_losses();
    }

    // A join without a clear answer may have begun it, and to ask for a new epoch then would fence this producer.
    bool may_have_started() const noexcept { return sequences_.transaction_started || unanswered_ || join_in_doubt_; }

    // If the cluster was wiped, our id may be another producer's now. Asking for a new epoch sets that right.
    void leave_old_cluster() noexcept {
        if (state_.active() && may_have_started()) {
            sequences_.must_have_new_epoch = true;
            store_.doom_transaction(because(broker_errc::unknown_producer_id, [] {
                return "a topic was created anew while no broker was connected, so the cluster may be a new one";
            }));
        } else if (identity_.valid()) {
            needs_epoch_ = true;
            sequences_.set_identity({});
        }
        store_.schedule_all();
    }

    // Batches that were sent are seen through, so that none can arrive after the abort.
    void purge() noexcept {
        const failure why = because(errc::transaction_aborted, [&] {
            return state_.failed ? "the transaction failed: " + state_.failed.words() : "the transaction was aborted";
        });
        core_.arrivals.waiting().turn_away({errc::transaction_failed, why.cause});
        store_.each_queue([&](partition_state& partition) {
            core_.outcomes.fail_each(partition, why, [](const batch& each) { return !each.sequenced(); });
        });
    }

    // Older versions have no place for the consumer's generation, so a consumer that has lost its partitions could
    // commit their offsets.
    bool can_fence(const session& broker) {
        constexpr std::int16_t first_with_generation = 3;
        const group_metadata& group = job_->group;
        if (broker.version(txn_offset_commit_api).value_or(INT16_MAX) >= first_with_generation ||
            (group.generation_id < 0 && group.member_id.empty() && !group.group_instance_id))
            return true;
        const failure why = because(errc::unsupported_broker,
                                    to_string(broker.link.broker) +
                                        " is older than Kafka 2.5, and cannot check a consumer's generation: give "
                                        "group_id alone, and use one transactional.id for each input partition");
        const record_store::guard lock{store_};
        store_.doom_transaction(why);
        return false;
    }

    void send(step next, session& broker, time_point now) {
        const auto [producer_id, epoch] = identity_;

        const std::int16_t protocol_cap = v2() ? 5 : 4;  // The version tells the broker which protocol is meant.
        if (next == step::init) {
            init_checks_id_ = broker.version(init_producer_id_api) >= first_init_with_id;
            const auto timeout_ms = static_cast<std::int32_t>(store_.settings.transaction_timeout.count());
            ask<init_producer_id_reply>(broker, next, init_producer_id_request{id(), timeout_ms, producer_id, epoch},
                                        INT16_MAX, now, [this](const init_producer_id_reply& reply) {
                                            on_initialized({reply.producer_id, reply.producer_epoch});
                                        });
        } else if (next == step::join_partitions) {
            add_partitions_to_txn_request request{id(), producer_id, epoch};
            for (const topic_partition& each : sequences_.to_join)
                topic_in(request.topics, each.topic).partitions.push_back(each.partition);
            ask<add_partitions_to_txn_reply>(
                broker, next, request, INT16_MAX, now,
                [this, count = sequences_.to_join.size()](const auto&) { on_joined(count); });
        } else if (next == step::join_group) {
            ask<add_offsets_to_txn_reply>(
                broker, next, add_offsets_to_txn_request{id(), producer_id, epoch, group_}, INT16_MAX, now,
                [this](const auto&) { job_->group_joined = sequences_.transaction_started = true; });
        } else if (next == step::commit_offsets) {
            if (!can_fence(broker)) return;
            sequences_.transaction_started = true;
            ask<txn_offset_commit_reply>(broker, next, offsets_request(), protocol_cap, now, [this](const auto&) {
                jobs_.pop_front();
                ++jobs_done_;
            });
        } else if (const std::optional<bool> commit = seal_decision()) {
            ask<end_txn_reply>(broker, next, end_txn_request{id(), producer_id, epoch, *commit}, protocol_cap, now,
                               [this](const end_txn_reply& reply) {
                                   if (reply.producer_id >= 0) adopt({reply.producer_id, reply.producer_epoch});
                                   finish_transaction();
                               });
        }
    }

    std::optional<bool> seal_decision() {
        const record_store::guard lock{store_};
        if (state_.at != phase::aborting && (state_.at != phase::committing || state_.failed)) return std::nullopt;
        state_.end_sent = true;

        return state_.at == phase::committing;
    }

    template <class Topic>
    static Topic& topic_in(std::vector<Topic>& topics, const std::string& name) {
        const auto found = std::ranges::find(topics, name, &Topic::name);
        return found != topics.end() ? *found : topics.emplace_back(Topic{name});
    }

    txn_offset_commit_request offsets_request() const {
        const group_metadata& group = job_->group;
        txn_offset_commit_request request{id(),
                                          group.group_id,
                                          identity_.id,
                                          identity_.epoch,
                                          group.generation_id,
                                          group.member_id,
                                          group.group_instance_id};
        for (const partition_offset& each : job_->offsets) {
            topic_in(request.topics, each.topic)
                .partitions.push_back({each.partition, each.offset, each.leader_epoch.value_or(-1), each.metadata});
        }
        return request;
    }

    void find_coordinator(step next, turn& at) {
        session* const broker = client_.any_broker(at);
        if (broker == nullptr) return;
        const bool of_group = next == step::commit_offsets;
        const std::string& key = of_group ? group_ : id();
        const find_coordinator_request request{
            key, of_group ? coordinator_type::group : coordinator_type::transaction, {key}};
        ask<find_coordinator_reply>(*broker, next, request, INT16_MAX, at.now(),
                                    [this, of_group](const find_coordinator_reply& reply) {
                                        (of_group ? group_coordinator_ : coordinator_) = coordinator_in(reply);
                                    });
    }

    static std::optional<node> coordinator_in(const find_coordinator_reply& reply) {
        if (reply.coordinators.empty()) return node_from({reply.node, reply.host, reply.port});
        const found_coordinator& found = reply.coordinators.front();
        return node_from({found.node, found.host, found.port});
    }

    static broker_errc error_in(const find_coordinator_reply& reply) {
        const broker_errc error = reply.coordinators.empty() ? reply.error : reply.coordinators.front().error;
        return error == broker_errc::none && !coordinator_in(reply) ? broker_errc::coordinator_not_available : error;
    }

    template <class Reply>
    static broker_errc error_in(const Reply& reply) {
        if constexpr (requires { reply.topics; }) {
            return deciding_error(reply.topics);
        } else {
            return reply.error;
        }
    }

    static broker_errc deciding_error(const std::vector<topic_errors>& topics) {
        const auto weight = [](broker_errc error) {
            if (error == broker_errc::none) return 0;
            if (error == broker_errc::operation_not_attempted) return 1;
            return traits_of(error).retry ? 2 : 3;
        };
        broker_errc worst = topics.empty() ? broker_errc::unknown_server_error : broker_errc::none;
        for (const topic_errors& topic : topics) {
            for (const partition_error& each : topic.partitions)
                worst = weight(each.error) > weight(worst) ? each.error : worst;
        }
        return worst;
    }

    /// `on_success` runs under the lock.
    template <class Reply, class Request, class OnSuccess>
    void ask(session& broker, step purpose, const Request& request, std::int16_t cap, time_point now,
             OnSuccess on_success) {
        constexpr bool is_lookup = std::is_same_v<Request, find_coordinator_request>;
        const std::string source = to_string(broker.link.broker);
        const std::string name{Request::kind.name};
        const std::optional<std::int16_t> version = broker.version(Request::kind, cap);
        if (!version) {
            const record_store::guard lock{store_};
            return stop(because(errc::unsupported_broker, source + " offers no version of " + name + " that fits"));
        }
        broker.link.ask<Reply>(
            request, *version, now, [=, this](const Reply* reply, const failure& lost, time_point later) {
                const record_store::guard lock{store_};
                busy_ = false;
                const broker_errc error = reply != nullptr ? error_in(*reply) : broker_errc::network_exception;
                if (error == broker_errc::none) {
                    if (!is_lookup) {
                        failures_ = 0;
                        store_.causes.resolve(store_.cluster_trouble);
                    }
                    return on_success(*reply);
                }
                // The request may yet take effect, and under v1 it could do so in a later transaction (KAFKA-17754).
                if (!is_lookup && purpose != step::init && traits_of(error).maybe_written) unanswered_ = true;
                // A coordinator that loses its role while it stores a join says so, whether or not the join is stored.
                if (!is_lookup && (purpose == step::join_partitions || purpose == step::join_group) &&
                    (error == broker_errc::coordinator_not_available || error == broker_errc::not_coordinator))
                    join_in_doubt_ = true;
                if (!is_lookup && purpose == step::end && traits_of(error).retry) end_in_doubt_ = true;
                on_error(
                    purpose, error,
                    reply != nullptr ? because(error, source + " answered " + name + " with " + describe(error)) : lost,
                    later);
            });
        busy_ = true;
    }

    void try_again(step purpose, broker_errc error, time_point now) {
        using enum broker_errc;
        const bool moved = error != concurrent_transactions && error != coordinator_load_in_progress &&
                           error != unknown_topic_or_partition;
        if (moved) (purpose == step::commit_offsets ? group_coordinator_ : coordinator_).reset();
        // The last transaction's markers take only moments.
        const auto first = error == concurrent_transactions
                               ? std::min(store_.settings.retry_backoff, std::chrono::milliseconds{5})
                               : store_.settings.retry_backoff;
        not_before_ = backoff{first, store_.settings.retry_backoff_max}.after_failures(now, ++failures_,
                                                                                       client_.context().random);
    }

    void on_error(step purpose, broker_errc error, const failure& why, time_point now) {
        using enum broker_errc;
        store_.causes.note(store_.cluster_trouble, why.cause);
        if (traits_of(error).retry) return try_again(purpose, error, now);
        const bool denied = error == cluster_authorization_failed || error == transactional_id_authorization_failed;
        const bool abortable = purpose == step::end ? state_.at == phase::committing && error == transaction_abortable
                                                    : purpose != step::init && remedy_for(error) == remedy::abort;
        const bool fenced = error == invalid_producer_epoch || error == producer_fenced;
        if (purpose == step::commit_offsets && v2() && (fenced || error == invalid_txn_state)) {
            // The group's coordinator cannot tell a timeout from a successor. The abort will.
            store_.doom_transaction(
                because(errc::transaction_failed, why.words() + ": the transaction may have timed out"));
        } else if (fenced) {
            stop(because(producer_fenced,
                         *why.cause + ": another producer has this transactional.id, or the transaction timed out"));
        } else if (state_.at == phase::initializing && denied) {
            state_.failed = why;
            state_.finished = true;
        } else if (purpose != step::init && error == invalid_producer_id_mapping && may_have_been_wiped()) {
            sequences_.must_have_new_epoch = true;
            state_.end_sent = false;
            if (purpose == step::end && state_.at == phase::aborting) return finish_transaction();
            store_.doom_transaction(because(errc::transaction_failed, why.words() + ": the cluster may be a new one"));
        } else if (purpose == step::end && error == invalid_txn_state && !sequences_.transaction_started) {
            finish_transaction();  // There was nothing to abort.
        } else if (purpose == step::end && state_.at == phase::committing && v2() && error == invalid_txn_state) {
            // The coordinator has aborted it. Asking for that abort fetches the epoch to go on with.
            state_.end_sent = false;
            store_.doom_transaction(because(error, *why.cause + ": the transaction timed out"));
        } else if (abortable) {
            state_.end_sent = state_.end_sent && purpose != step::end;
            sequences_.must_have_new_epoch = sequences_.must_have_new_epoch || error == unknown_producer_id;
            store_.doom_transaction(why);
        } else {
            stop(why);
        }
    }

    // A coordinator that does not know our id has let it expire, which is final, or is of a new cluster. To start anew
    // is safe if the request for that cannot fence a successor, and no commit may have gone through.
    bool may_have_been_wiped() const noexcept {
        return store_.cluster_doubts != doubts_at_adoption_ && init_checks_id_ &&
               (state_.at != phase::committing || !end_in_doubt_);
    }

    void stop(const failure& why) {
        store_.causes.note(store_.cluster_trouble, why.cause);
        store_.log(log_level::error, "transactions", why.cause);
        store_.stop({remedy_for(why.error) == remedy::give_up ? why.error : errc::producer_failed, why.cause});
    }

    void adopt(producer_identity identity) noexcept {
        identity_ = identity;
        sequences_.set_identity(identity);
        doubts_at_adoption_ = store_.cluster_doubts;
        needs_epoch_ = unanswered_ = false;
    }

    void on_initialized(producer_identity identity) {
        if (!identity.valid())
            return stop(because(errc::malformed_reply, "the transaction coordinator gave no producer id"));
        if (state_.at == phase::initializing) {
            state_.finished = true;
            sequences_.joins_implicitly = cluster_has_v2();
        }
        // A new cluster may give the very id and epoch that a partition has counted under.
        store_.each_queue([](partition_state& partition) { partition.identity = {}; });
        adopt(identity);
    }

    void on_joined(std::size_t count) {
        const auto joined = std::span{sequences_.to_join}.first(count);
        for (const topic_partition& each : joined) {
            topic_state* const topic = store_.topics.find(each.topic);
            if (topic == nullptr || each.partition >= std::ssize(topic->partitions)) continue;
            topic->partition(each.partition).transaction_joined = sequences_.transaction_number;
            store_.schedule(topic->partition(each.partition));
        }
        sequences_.to_join.erase(sequences_.to_join.begin(), sequences_.to_join.begin() + std::ssize(joined));
        sequences_.transaction_started = true;
    }

    // The caller hears of it at once. If a new epoch is due, the next transaction's records wait for it.
    void finish_transaction() {
        const bool upgrade = !v2() && cluster_has_v2();
        needs_epoch_ = upgrade || unanswered_ || sequences_.wants_new_epoch || sequences_.must_have_new_epoch;
        if (needs_epoch_) sequences_.set_identity({});
        sequences_.joins_implicitly = cluster_has_v2();
        sequences_.transaction_started = false;
        sequences_.to_join.clear();
        ++sequences_.transaction_number;
        jobs_done_ += jobs_.size();
        jobs_.clear();
        queries_seen_.reset();
        purged_ = join_in_doubt_ = end_in_doubt_ = false;
        state_.finished = true;
        store_.nudge();
    }

    accumulator_core& core_;
    record_store& store_;
    transaction_state& state_;
    sequencer& sequences_;
    network_client& client_;

    std::deque<offsets_job> jobs_;  // Under the lock. Callers only add to it, which moves no job.
    std::uint64_t jobs_done_ = 0;
    offsets_job* job_ = nullptr;
    std::string group_;
    std::optional<node> coordinator_;
    std::optional<node> group_coordinator_;
    producer_identity identity_;
    time_point not_before_ = at_once;
    std::uint64_t doubts_at_adoption_ = 0;
    std::optional<std::uint64_t> queries_seen_;  // When a commit last asked for metadata.
    std::uint32_t failures_ = 0;

    bool init_checks_id_ = false;
    bool busy_ = false;
    bool needs_epoch_ = false;
    bool unanswered_ = false;
    bool join_in_doubt_ = false;
    bool end_in_doubt_ = false;
    bool purged_ = false;
};

}  // namespace kurier::detail
