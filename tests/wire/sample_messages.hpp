#pragma once

// One sample of each message, with the values that golden/messages.json gives them under Kafka's names.

#include <array>
#include <bit>
#include <cstdint>
#include <string_view>

#include <kurier/detail/wire/create_topics_messages.hpp>
#include <kurier/detail/wire/metadata_messages.hpp>
#include <kurier/detail/wire/produce_messages.hpp>
#include <kurier/detail/wire/session_messages.hpp>
#include <kurier/detail/wire/transaction_messages.hpp>

namespace kurier::detail::samples {

inline constexpr std::int32_t throttle_ms = 101;
inline constexpr std::int64_t producer_id = 6'000'000'000;
inline constexpr std::int16_t producer_epoch = 11;
inline constexpr std::int64_t offset = 5'000'000'000;
inline constexpr auto topic_id =
    std::bit_cast<uuid>(std::array{'0', '1', '2', '3', '4', '5', '6', '7', '8', '9', 'a', 'b', 'c', 'd', 'e', 'f'});

inline broker_address second_broker() { return {.id = 2, .host = "two", .port = 9093}; }

/// Calls `visit(name, request)` for each.
void each_request(auto visit) {
    visit("ApiVersions.request", api_versions_request{.software_name = "kurier", .software_version = "1.2.3"});
    visit("CreateTopics.request",
          create_topics_request{.topics = {{"orders", 6, 3, {{4, {1, 2}}}, {{"cleanup.policy", "compact"}}}},
                                .timeout_ms = 102,
                                .validate_only = true});
    visit("SaslHandshake.request", sasl_handshake_request{.mechanism = "PLAIN"});
    visit("SaslAuthenticate.request", sasl_authenticate_request{.token = {.body = as_bytes("question")}});
    visit("Metadata.request",
          metadata_request{
              .topics = {{{.id = topic_id, .name = "orders"}}}, .auto_create = true, .topic_operations = true});
    visit("Metadata.request.all_topics", metadata_request{.topic_operations = true});

    const produce_request_partition batch{.index = 4, .records = {as_bytes("head"), as_bytes(" and body")}};
    visit("Produce.request",
          produce_request{.transactional_id = "payments",
                          .acks = -1,
                          .timeout_ms = 105,
                          .topics = {{.name = "orders", .id = topic_id, .partitions = {batch, {.index = 5}}}}});
    visit("Produce.request.no_transaction", produce_request{.acks = 1, .timeout_ms = 105});

    visit("InitProducerId.request", init_producer_id_request{.transactional_id = "payments",
                                                             .timeout_ms = 105,
                                                             .producer_id = producer_id,
                                                             .producer_epoch = producer_epoch});
    visit("FindCoordinator.request",
          find_coordinator_request{.key = "payments", .type = coordinator_type::transaction, .keys = {"refunds"}});
    visit("AddPartitionsToTxn.request",
          add_partitions_to_txn_request{.transactional_id = "payments",
                                        .producer_id = producer_id,
                                        .producer_epoch = producer_epoch,
                                        .topics = {{.name = "orders", .partitions = {4, 5}}}});
    visit("AddOffsetsToTxn.request", add_offsets_to_txn_request{.transactional_id = "payments",
                                                                .producer_id = producer_id,
                                                                .producer_epoch = producer_epoch,
                                                                .group_id = "billing"});
    const committed_partition committed{.index = 4, .offset = offset, .leader_epoch = 6, .metadata = "note"};
    visit("TxnOffsetCommit.request",
          txn_offset_commit_request{.transactional_id = "payments",
                                    .group_id = "billing",
                                    .producer_id = producer_id,
                                    .producer_epoch = producer_epoch,
                                    .generation = 12,
                                    .member_id = "member",
                                    .instance_id = "instance",
                                    .topics = {{.name = "orders", .partitions = {committed}}}});
    visit("EndTxn.request", end_txn_request{.transactional_id = "payments",
                                            .producer_id = producer_id,
                                            .producer_epoch = producer_epoch,
                                            .commit = true});
}

inline metadata_reply metadata() {
    const metadata_partition partition{.error = broker_errc::replica_not_available,
                                       .index = 4,
                                       .leader = 5,
                                       .leader_epoch = 6,
                                       .replicas = {5, 7, 8},
                                       .in_sync = {5, 7},
                                       .offline = {8}};
    const metadata_topic topic{.error = broker_errc::unknown_topic_or_partition,
                               .name = "orders",
                               .id = topic_id,
                               .internal = true,
                               .partitions = {partition},
                               .operations = 103};
    return {.throttle_ms = throttle_ms,
            .brokers = {{.id = 1, .host = "one", .port = 9092, .rack = "east"}, second_broker()},
            .cluster_id = "cluster",
            .controller = 2,
            .topics = {topic},
            .operations = 104,
            .error = broker_errc::rebootstrap_required};
}

inline produce_reply produced() {
    const produce_reply_partition moved{.index = 4,
                                        .error = broker_errc::not_leader_or_follower,
                                        .base_offset = offset,
                                        .append_time_ms = 106,
                                        .log_start_offset = 107,
                                        .record_errors = {{.index = 8, .message = "no key"}},
                                        .message = "moved",
                                        .current_leader = leader_hint{.leader = 2, .epoch = 9}};
    const produce_reply_partition written{.index = 5, .base_offset = 0};
    return {.topics = {{.name = "orders", .id = topic_id, .partitions = {moved, written}}},
            .throttle_ms = throttle_ms,
            .brokers = std::vector{second_broker()}};
}

/// Calls `visit(name, reply)` for each.
void each_reply(auto visit) {
    const finalized_feature feature{.name = "transaction.version", .max_level = 2, .min_level = 1};
    visit("ApiVersions.reply",
          api_versions_reply{.error = broker_errc::invalid_request,
                             .apis = {{.key = 0, .min = 3, .max = 13}, {.key = 18, .min = 1, .max = 4}},
                             .throttle_ms = throttle_ms,
                             .features_epoch = 77,
                             .features = std::vector{feature}});
    visit("SaslHandshake.reply", sasl_handshake_reply{.error = broker_errc::unsupported_sasl_mechanism,
                                                      .mechanisms = {"SCRAM-SHA-256", "OAUTHBEARER"}});
    visit("SaslAuthenticate.reply", sasl_authenticate_reply{.error = broker_errc::sasl_authentication_failed,
                                                            .message = "no",
                                                            .token = {.body = as_bytes("answer")},
                                                            .session_lifetime_ms = 102});
    const std::vector<created_setting> in_force{{"cleanup.policy", "compact", true, 1, false}};
    const created_topic existing{"orders", topic_id, broker_errc::topic_already_exists, "it exists", 6, 3, in_force};
    visit("CreateTopics.reply", create_topics_reply{.throttle_ms = throttle_ms, .topics = {existing}});
    visit("Metadata.reply", metadata());
    visit("Produce.reply", produced());
    visit("InitProducerId.reply", init_producer_id_reply{.throttle_ms = throttle_ms,
                                                         .error = broker_errc::producer_fenced,
                                                         .producer_id = producer_id,
                                                         .producer_epoch = producer_epoch});
    const found_coordinator found{
        .key = "refunds", .node = 2, .host = "two", .port = 9093, .error = broker_errc::not_coordinator};
    visit("FindCoordinator.reply", find_coordinator_reply{.throttle_ms = throttle_ms,
                                                          .error = broker_errc::coordinator_not_available,
                                                          .message = "later",
                                                          .node = 1,
                                                          .host = "one",
                                                          .port = 9092,
                                                          .coordinators = {found}});
    const topic_errors busy{.name = "orders",
                            .partitions = {{.index = 4, .error = broker_errc::concurrent_transactions}}};
    visit("AddPartitionsToTxn.reply", add_partitions_to_txn_reply{.throttle_ms = throttle_ms, .topics = {busy}});
    visit("AddOffsetsToTxn.reply",
          add_offsets_to_txn_reply{.throttle_ms = throttle_ms, .error = broker_errc::group_authorization_failed});
    visit("TxnOffsetCommit.reply", txn_offset_commit_reply{.throttle_ms = throttle_ms, .topics = {busy}});
    visit("EndTxn.reply", end_txn_reply{.throttle_ms = throttle_ms,
                                        .error = broker_errc::invalid_txn_state,
                                        .producer_id = producer_id,
                                        .producer_epoch = producer_epoch});
}

}  // namespace kurier::detail::samples
