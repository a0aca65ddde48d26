#pragma once

#include <optional>
#include <string>

#include <kurier/detail/util/failure.hpp>
#include <kurier/error.hpp>

namespace kurier::detail {

/// What a broker's error means for a producer.
struct error_traits {
    bool retry = false;
    bool refresh = false;        ///< The metadata is out of date.
    bool maybe_written = false;  ///< The broker can raise it after the append.
};

constexpr error_traits traits_of(broker_errc error) noexcept {
    using enum broker_errc;
    switch (error) {
        case unknown_topic_or_partition:
        case not_leader_or_follower:
        case network_exception:
        case kafka_storage_error: return {.retry = true, .refresh = true, .maybe_written = true};

        case leader_not_available:
        case broker_not_available:
        case replica_not_available:
        case listener_not_found:
        case fenced_leader_epoch:
        case unknown_topic_id:
        case inconsistent_topic_id:
        case rebootstrap_required: return {.retry = true, .refresh = true};

        case request_timed_out:
        case not_enough_replicas_after_append: return {.retry = true, .maybe_written = true};

        case corrupt_message:
        case coordinator_load_in_progress:
        case coordinator_not_available:
        case not_coordinator:
        case not_enough_replicas:
        case concurrent_transactions:
        case unknown_leader_epoch:
        case policy_violation:  // How Event Hubs throttles.
        case throttling_quota_exceeded: return {.retry = true};

        case message_too_large:
        case invalid_topic_exception:
        case record_list_too_large:
        case invalid_required_acks:
        case topic_authorization_failed:
        case group_authorization_failed:
        case cluster_authorization_failed:
        case transactional_id_authorization_failed:
        case invalid_timestamp:
        case invalid_record:
        case unsupported_version:
        case invalid_request:
        case unsupported_for_message_format:
        case unsupported_compression_type:
        case out_of_order_sequence_number:
        case invalid_producer_epoch:
        case producer_fenced:
        case invalid_txn_state:
        case invalid_producer_id_mapping:
        case transaction_abortable:
        case unknown_producer_id: return {};

        default: return {.maybe_written = true};
    }
}

/// Whether this error in a topic's metadata will not pass by waiting.
inline bool hopeless_for_topic(error_code error) noexcept {
    return error == broker_errc::topic_authorization_failed || error == broker_errc::invalid_topic_exception;
}

/// The error's name, such as "NOT_ENOUGH_REPLICAS", and what the broker said about it.
inline std::string describe(broker_errc error, const std::optional<std::string>& message = std::nullopt) {
    return make_error_code(error).message() + (message && !message->empty() ? ": " + printable(*message) : "");
}

}  // namespace kurier::detail
