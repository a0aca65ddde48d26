#pragma once

// Serves the requests by which a client learns about a cluster.

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>

#include <kurier/testing/detail/request.hpp>

namespace kurier::detail::mock {

class discovery_service {
public:
    explicit discovery_service(cluster_state& cluster) noexcept : cluster_(&cluster) {}

    api_versions_reply serve(const request& context, const api_versions_request& body) {
        const broker_state& broker = cluster_->broker(context.summary.broker);
        const api_range* own = broker.versions_of(api_versions_api.key);
        const std::int16_t version = context.summary.version;
        if (own == nullptr) return {.error = broker_errc::unsupported_version};
        if (version < own->min || version > own->max)
            return {.error = broker_errc::unsupported_version, .apis = {*own}};
        if (context.injected.error != broker_errc::none) return {.error = context.injected.error};
        if (version >= 3 && !(legal_software(body.software_name) && legal_software(body.software_version))) {
            return {.error = broker_errc::invalid_request};
        }

        // librdkafka compresses only if Produce 0 is listed, which Kafka therefore lists and refuses (KAFKA-18659).
        // It writes format v2 and zstd only if Fetch is listed, which is refused here in the same way.
        constexpr api_range fetch{1, 4, 10};
        api_versions_reply reply{.apis = broker.versions, .features_epoch = 1};
        for (api_range& each : reply.apis) {
            if (each.key == produce_api.key && each.min == produce_api.min) each.min = 0;
        }
        reply.apis.push_back(fetch);
        const std::int16_t level = cluster_->options.transaction_version;
        reply.features.emplace().push_back({"transaction.version", level, level});
        return reply;
    }

    metadata_reply serve(const request& context, const metadata_request& body) {
        if (context.injected.error == broker_errc::rebootstrap_required) return {.error = context.injected.error};
        metadata_reply reply{.cluster_id = cluster_->options.cluster_id,
                             .controller = cluster_->options.controller.value_or(context.summary.broker)};
        for (std::int32_t id = 0; id < cluster_->options.brokers; ++id) {
            const broker_state& broker = cluster_->broker(id);
            if (broker.running) reply.brokers.push_back({id, broker.host, broker.port});
        }
        const auto add = [&](metadata_topic topic, bool may_create) {
            topic.error = context.injected.around(topic.name, -1, [&] { return describe(topic, may_create); });
            if (topic.error != broker_errc::none) topic.partitions.clear();
            reply.topics.push_back(std::move(topic));
        };
        if (body.topics) {
            const bool may_create = body.auto_create || context.summary.version < first_metadata_with_auto_create;
            for (const auto& asked : *body.topics) add({.name = asked.name, .id = asked.id}, may_create);
        } else {
            for (const auto& entry : cluster_->topics()) {
                if (!cluster_->denied_topics.contains(entry.first)) add({.name = entry.first}, false);
            }
        }
        return reply;
    }

    find_coordinator_reply serve(const request& context, const find_coordinator_request& body) {
        const std::int32_t id =
            body.type == coordinator_type::group ? cluster_->group_coordinator : cluster_->transaction_coordinator;
        const broker_state& broker = cluster_->broker(id);
        const broker_errc error = context.injected.around(
            [&] { return broker.running ? broker_errc::none : broker_errc::coordinator_not_available; });
        find_coordinator_reply reply{.error = error, .port = -1};
        if (error == broker_errc::none) reply = {.node = id, .host = broker.host, .port = broker.port};
        for (const std::string& key : body.keys) {
            reply.coordinators.push_back({key, reply.node, reply.host, reply.port, error});
        }
        return reply;
    }

private:
    static bool legal_software(std::string_view text) noexcept {
        const auto alphanumeric = [](char c) {
            return (c >= '0' && c <= '9') || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
        };
        return !text.empty() && alphanumeric(text.front()) && alphanumeric(text.back()) &&
               std::ranges::all_of(text, [&](char c) { return alphanumeric(c) || c == '-' || c == '.'; });
    }

    broker_errc describe(metadata_topic& topic, bool may_create) {
        if (topic.id != uuid{}) {
            topic.name = cluster_->name_of(topic.id);
            if (topic.name.empty()) return broker_errc::unknown_topic_id;
        }
        if (cluster_->denied_topics.contains(topic.name)) return broker_errc::topic_authorization_failed;
        if (!legal_topic_name(topic.name)) return broker_errc::invalid_topic_exception;
        const topic_state* found = cluster_->find_topic(topic.name);
        if (found == nullptr) {
            // As in Kafka, the request that creates a topic does not see it yet.
            if (may_create && cluster_->options.auto_create_topics) {
                cluster_->create_topic(topic.name, cluster_->options.topic_defaults);
            }
            return broker_errc::unknown_topic_or_partition;
        }
        topic.id = found->id;
        for (const partition_state& each : found->partitions) {
            topic.partitions.push_back(describe(each, static_cast<std::int32_t>(topic.partitions.size())));
        }
        return broker_errc::none;
    }

    // Up to three replicas: the leader, and the brokers after it.
    metadata_partition describe(const partition_state& partition, std::int32_t index) {
        metadata_partition described{
            .index = index, .leader = cluster_->live_leader(partition), .leader_epoch = partition.leader_epoch};
        if (described.leader < 0) described.error = broker_errc::leader_not_available;
        const std::int32_t brokers = cluster_->options.brokers;
        for (std::int32_t i = 0; i < std::min(brokers, 3); ++i) {
            const std::int32_t id = (std::max(partition.leader, 0) + i) % brokers;
            described.replicas.push_back(id);
            auto& replicas = cluster_->broker(id).running ? described.in_sync : described.offline;
            replicas.push_back(id);
        }
        return described;
    }

    cluster_state* cluster_;
};

}  // namespace kurier::detail::mock
