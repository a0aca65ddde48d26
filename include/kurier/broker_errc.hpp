#pragma once

#include <kurier/detail/util/prerequisites.hpp>

#include <boost/system/error_code.hpp>
#include <cstdint>

namespace kurier {

/// Errors that a broker reports, under Kafka's names and numbers. Numbers not listed here pass through unchanged.
enum class broker_errc : std::int16_t {
    none = 0,
    unknown_server_error = -1,
    corrupt_message = 2,
    unknown_topic_or_partition = 3,
    leader_not_available = 5,
    not_leader_or_follower = 6,
    request_timed_out = 7,
    broker_not_available = 8,
    replica_not_available = 9,
    message_too_large = 10,
    offset_metadata_too_large = 12,
    network_exception = 13,
    coordinator_load_in_progress = 14,
    coordinator_not_available = 15,
    not_coordinator = 16,
    invalid_topic_exception = 17,
    record_list_too_large = 18,
    not_enough_replicas = 19,
    not_enough_replicas_after_append = 20,
    invalid_required_acks = 21,
    illegal_generation = 22,
    invalid_group_id = 24,
    unknown_member_id = 25,
    rebalance_in_progress = 27,
    invalid_commit_offset_size = 28,
    topic_authorization_failed = 29,
    group_authorization_failed = 30,
    cluster_authorization_failed = 31,
    invalid_timestamp = 32,
    unsupported_sasl_mechanism = 33,
    illegal_sasl_state = 34,
    unsupported_version = 35,
    topic_already_exists = 36,
    invalid_partitions = 37,
    invalid_replication_factor = 38,
    invalid_replica_assignment = 39,
    invalid_config = 40,
    not_controller = 41,
    invalid_request = 42,
    unsupported_for_message_format = 43,
    policy_violation = 44,
    out_of_order_sequence_number = 45,
    duplicate_sequence_number = 46,
    invalid_producer_epoch = 47,
    invalid_txn_state = 48,
    invalid_producer_id_mapping = 49,
    invalid_transaction_timeout = 50,
    concurrent_transactions = 51,
    transactional_id_authorization_failed = 53,
    operation_not_attempted = 55,
    kafka_storage_error = 56,
    sasl_authentication_failed = 58,
    unknown_producer_id = 59,
    group_id_not_found = 69,
    listener_not_found = 72,
    fenced_leader_epoch = 74,
    unknown_leader_epoch = 75,
    unsupported_compression_type = 76,
    fenced_instance_id = 82,
    invalid_record = 87,
    throttling_quota_exceeded = 89,
    producer_fenced = 90,
    unknown_topic_id = 100,
    inconsistent_topic_id = 103,
    stale_member_epoch = 113,
    transaction_abortable = 120,
    rebootstrap_required = 129,
};

/// The category of `broker_errc`, whose messages are Kafka's names.
inline const boost::system::error_category& broker_category() noexcept;

inline boost::system::error_code make_error_code(broker_errc code) noexcept {
    return {static_cast<int>(code), broker_category()};
}

}  // namespace kurier

template <>
struct boost::system::is_error_code_enum<kurier::broker_errc> : std::true_type {};

#include <kurier/impl/broker_category.hpp>
