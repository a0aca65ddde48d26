#pragma once

// The messages of `broker_errc`. They are inline in both compile modes, since `producer_ref` needs them in either.

#include <string>

#include <kurier/broker_errc.hpp>

namespace kurier {

namespace detail {

// Boost.System compares categories by id, so copies in several shared libraries are equal.
class broker_category_type final : public boost::system::error_category {
public:
    constexpr broker_category_type() noexcept : error_category(0x6B75726965720002) {}
    const char* name() const noexcept override { return "kafka"; }
    using error_category::message;
    std::string message(int value) const override {
        switch (static_cast<broker_errc>(value)) {
            case broker_errc::none: return "NONE";
            case broker_errc::unknown_server_error: return "UNKNOWN_SERVER_ERROR";
            case broker_errc::corrupt_message: return "CORRUPT_MESSAGE";
            case broker_errc::unknown_topic_or_partition: return "UNKNOWN_TOPIC_OR_PARTITION";
            case broker_errc::leader_not_available: return "LEADER_NOT_AVAILABLE";
            case broker_errc::not_leader_or_follower: return "NOT_LEADER_OR_FOLLOWER";
            case broker_errc::request_timed_out: return "REQUEST_TIMED_OUT";
            case broker_errc::broker_not_available: return "BROKER_NOT_AVAILABLE";
            case broker_errc::replica_not_available: return "REPLICA_NOT_AVAILABLE";
            case broker_errc::message_too_large: return "MESSAGE_TOO_LARGE";
            case broker_errc::offset_metadata_too_large: return "OFFSET_METADATA_TOO_LARGE";
            case broker_errc::network_exception: return "NETWORK_EXCEPTION";
            case broker_errc::coordinator_load_in_progress: return "COORDINATOR_LOAD_IN_PROGRESS";
            case broker_errc::coordinator_not_available: return "COORDINATOR_NOT_AVAILABLE";
            case broker_errc::not_coordinator: return "NOT_COORDINATOR";
            case broker_errc::invalid_topic_exception: return "INVALID_TOPIC_EXCEPTION";
            case broker_errc::record_list_too_large: return "RECORD_LIST_TOO_LARGE";
            case broker_errc::not_enough_replicas: return "NOT_ENOUGH_REPLICAS";
            case broker_errc::not_enough_replicas_after_append: return "NOT_ENOUGH_REPLICAS_AFTER_APPEND";
            case broker_errc::invalid_required_acks: return "INVALID_REQUIRED_ACKS";
            case broker_errc::illegal_generation: return "ILLEGAL_GENERATION";
            case broker_errc::invalid_group_id: return "INVALID_GROUP_ID";
            case broker_errc::unknown_member_id: return "UNKNOWN_MEMBER_ID";
            case broker_errc::rebalance_in_progress: return "REBALANCE_IN_PROGRESS";
            case broker_errc::invalid_commit_offset_size: return "INVALID_COMMIT_OFFSET_SIZE";
            case broker_errc::topic_authorization_failed: return "TOPIC_AUTHORIZATION_FAILED";
            case broker_errc::group_authorization_failed: return "GROUP_AUTHORIZATION_FAILED";
            case broker_errc::cluster_authorization_failed: return "CLUSTER_AUTHORIZATION_FAILED";
            case broker_errc::invalid_timestamp: return "INVALID_TIMESTAMP";
            case broker_errc::unsupported_sasl_mechanism: return "UNSUPPORTED_SASL_MECHANISM";
            case broker_errc::illegal_sasl_state: return "ILLEGAL_SASL_STATE";
            case broker_errc::unsupported_version: return "UNSUPPORTED_VERSION";
            case broker_errc::topic_already_exists: return "TOPIC_ALREADY_EXISTS";
            case broker_errc::invalid_partitions: return "INVALID_PARTITIONS";
            case broker_errc::invalid_replication_factor: return "INVALID_REPLICATION_FACTOR";
            case broker_errc::invalid_replica_assignment: return "INVALID_REPLICA_ASSIGNMENT";
            case broker_errc::invalid_config: return "INVALID_CONFIG";
            case broker_errc::not_controller: return "NOT_CONTROLLER";
            case broker_errc::invalid_request: return "INVALID_REQUEST";
            case broker_errc::unsupported_for_message_format: return "UNSUPPORTED_FOR_MESSAGE_FORMAT";
            case broker_errc::policy_violation: return "POLICY_VIOLATION";
            case broker_errc::out_of_order_sequence_number: return "OUT_OF_ORDER_SEQUENCE_NUMBER";
            case broker_errc::duplicate_sequence_number: return "DUPLICATE_SEQUENCE_NUMBER";
            case broker_errc::invalid_producer_epoch: return "INVALID_PRODUCER_EPOCH";
            case broker_errc::invalid_txn_state: return "INVALID_TXN_STATE";
            case broker_errc::invalid_producer_id_mapping: return "INVALID_PRODUCER_ID_MAPPING";
            case broker_errc::invalid_transaction_timeout: return "INVALID_TRANSACTION_TIMEOUT";
            case broker_errc::concurrent_transactions: return "CONCURRENT_TRANSACTIONS";
            case broker_errc::transactional_id_authorization_failed: return "TRANSACTIONAL_ID_AUTHORIZATION_FAILED";
            case broker_errc::operation_not_attempted: return "OPERATION_NOT_ATTEMPTED";
            case broker_errc::kafka_storage_error: return "KAFKA_STORAGE_ERROR";
            case broker_errc::sasl_authentication_failed: return "SASL_AUTHENTICATION_FAILED";
            case broker_errc::unknown_producer_id: return "UNKNOWN_PRODUCER_ID";
            case broker_errc::group_id_not_found: return "GROUP_ID_NOT_FOUND";
            case broker_errc::listener_not_found: return "LISTENER_NOT_FOUND";
            case broker_errc::fenced_leader_epoch: return "FENCED_LEADER_EPOCH";
            case broker_errc::unknown_leader_epoch: return "UNKNOWN_LEADER_EPOCH";
            case broker_errc::unsupported_compression_type: return "UNSUPPORTED_COMPRESSION_TYPE";
            case broker_errc::fenced_instance_id: return "FENCED_INSTANCE_ID";
            case broker_errc::invalid_record: return "INVALID_RECORD";
            case broker_errc::throttling_quota_exceeded: return "THROTTLING_QUOTA_EXCEEDED";
            case broker_errc::producer_fenced: return "PRODUCER_FENCED";
            case broker_errc::unknown_topic_id: return "UNKNOWN_TOPIC_ID";
            case broker_errc::inconsistent_topic_id: return "INCONSISTENT_TOPIC_ID";
            case broker_errc::stale_member_epoch: return "STALE_MEMBER_EPOCH";
            case broker_errc::transaction_abortable: return "TRANSACTION_ABORTABLE";
            case broker_errc::rebootstrap_required: return "REBOOTSTRAP_REQUIRED";
        }
        return "Kafka error " + std::to_string(value);
    }
};

}  // namespace detail

inline const boost::system::error_category& broker_category() noexcept {
    static const detail::broker_category_type category;
    return category;
}

}  // namespace kurier
