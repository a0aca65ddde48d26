#pragma once

// Serves the requests of idempotence and transactions: who may answer them, and what each version means.

#include <chrono>
#include <cstdint>
#include <string>

#include <kurier/testing/detail/request.hpp>
#include <kurier/testing/detail/transaction_coordinator.hpp>

namespace kurier::detail::mock {

class transaction_service {
public:
    transaction_service(cluster_state& cluster, transaction_coordinator& coordinator) noexcept
        : cluster_(&cluster), coordinator_(&coordinator) {}

    init_producer_id_reply serve(const request& context, const init_producer_id_request& body) {
        return with_identity<init_producer_id_reply>(context, 4, [&]() -> identity_reply {
            if ((body.producer_id < 0) != (body.producer_epoch < 0)) return {broker_errc::invalid_request};
            if (!body.transactional_id) {
                const std::int64_t id = cluster_->next_producer_id();
                return {broker_errc::none, {id, cluster_->first_epoch_of(id)}};
            }
            if (body.transactional_id->empty()) return {broker_errc::invalid_request};
            if (!coordinates(context)) return {broker_errc::not_coordinator};
            const std::chrono::milliseconds timeout{body.timeout_ms};
            return coordinator_->init(*body.transactional_id, timeout, producer_of(body));
        });
    }

    end_txn_reply serve(const request& context, const end_txn_request& body) {
        return with_identity<end_txn_reply>(context, 2, [&]() -> identity_reply {
            if (!coordinates(context)) return {broker_errc::not_coordinator};
            const std::string& name = body.transactional_id;
            if (context.summary.version >= 5) return coordinator_->end_v2(name, producer_of(body), body.commit);
            return {coordinator_->end_v1(name, producer_of(body), body.commit)};
        });
    }

    add_offsets_to_txn_reply serve(const request& context, const add_offsets_to_txn_request& body) {
        return {.error = context.injected.around([&] { return add(context, body, offsets_of(body.group_id)); })};
    }

    // All partitions are added or none: one that is refused leaves the others not attempted.
    add_partitions_to_txn_reply serve(const request& context, const add_partitions_to_txn_request& body) {
        add_partitions_to_txn_reply reply;
        bool refused = false;
        const injected_error early = context.injected.after_applying ? injected_error{} : context.injected;
        for (const topic_partitions& topic : body.topics) {
            topic_errors& errors = reply.topics.emplace_back(topic_errors{topic.name});
            for (const std::int32_t index : topic.partitions) {
                const broker_errc error = early.around(topic.name, index, [&] { return check(topic.name, index); });
                errors.partitions.push_back({index, error});
                refused = refused || error != broker_errc::none;
            }
        }
        for (topic_errors& topic : reply.topics) {
            for (partition_error& each : topic.partitions) {
                if (each.error != broker_errc::none) continue;
                each.error = context.injected.around(topic.name, each.index, [&] {
                    return refused ? broker_errc::operation_not_attempted
                                   : add(context, body, {topic.name, each.index});
                });
            }
        }
        return reply;
    }

    txn_offset_commit_reply serve(const request& context, const txn_offset_commit_request& body) {
        txn_offset_commit_reply reply;
        for (const committed_topic& topic : body.topics) {
            topic_errors& errors = reply.topics.emplace_back(topic_errors{topic.name});
            for (const committed_partition& each : topic.partitions) {
                const auto apply = [&] { return stage(context, body, topic.name, each); };
                errors.partitions.push_back({each.index, context.injected.around(topic.name, each.index, apply)});
            }
        }
        return reply;
    }

private:
    static producer_identity producer_of(const auto& body) noexcept { return {body.producer_id, body.producer_epoch}; }

    // PRODUCER_FENCED came late to each API; before version `since` it goes by its old name.
    static broker_errc for_version(broker_errc error, const request& context, std::int16_t since) noexcept {
        const bool too_new = error == broker_errc::producer_fenced && context.summary.version < since;
        return too_new ? broker_errc::invalid_producer_epoch : error;
    }

    template <class Reply, class Apply>
    static Reply with_identity(const request& context, std::int16_t fenced_since, Apply apply) {
        identity_reply answer;
        const broker_errc error = context.injected.around([&] {
            answer = apply();
            return for_version(answer.error, context, fenced_since);
        });
        if (error != broker_errc::none) return {.error = error};
        return {.producer_id = answer.producer.id, .producer_epoch = answer.producer.epoch};
    }

    bool coordinates(const request& context) const noexcept {
        return context.summary.broker == cluster_->transaction_coordinator;
    }

    broker_errc check(const std::string& topic, std::int32_t index) {
        if (cluster_->denied_topics.contains(topic)) return broker_errc::topic_authorization_failed;
        const bool exists = cluster_->find_partition(topic, index) != nullptr;
        return exists ? broker_errc::none : broker_errc::unknown_topic_or_partition;
    }

    broker_errc add(const request& context, const auto& body, const participant& added) {
        if (!coordinates(context)) return broker_errc::not_coordinator;
        return for_version(coordinator_->add(body.transactional_id, producer_of(body), added), context, 2);
    }

    broker_errc stage(const request& context, const txn_offset_commit_request& body, const std::string& topic,
                      const committed_partition& offset) {
        if (const broker_errc error = check(topic, offset.index); error != broker_errc::none) return error;
        if (context.summary.broker != cluster_->group_coordinator) return broker_errc::not_coordinator;
        if (!cluster_->broker(cluster_->transaction_coordinator).running) return broker_errc::coordinator_not_available;

        const std::string& name = body.transactional_id;
        const participant group = offsets_of(body.group_id);
        const std::int16_t version = context.summary.version;
        const broker_errc error = version >= 5 ? coordinator_->add(name, producer_of(body), group)
                                               : coordinator_->verify(name, producer_of(body), group);
        if (error == broker_errc::producer_fenced) return broker_errc::invalid_producer_epoch;
        if (error == broker_errc::transaction_abortable && version < 4) return broker_errc::invalid_txn_state;
        if (error == broker_errc::concurrent_transactions && version < 5) return broker_errc::coordinator_not_available;
        if (error == broker_errc::none)
            coordinator_->stage_offset(name, {body.group_id, topic, offset.index}, offset.offset);
        return error;
    }

    cluster_state* cluster_;
    transaction_coordinator* coordinator_;
};

}  // namespace kurier::detail::mock
