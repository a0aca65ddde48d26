#pragma once

#include <boost/system/error_code.hpp>
#include <stdexcept>

#include <kurier/broker_errc.hpp>

namespace kurier {

using error_code = boost::system::error_code;

/// A setting is unknown, out of range, or at odds with another setting or a policy.
class config_error : public std::invalid_argument {
public:
    using std::invalid_argument::invalid_argument;
};

/// Errors that kurier itself finds. New ones are added at the end.
enum class errc {
    buffer_full = 1,
    record_too_large,
    invalid_topic,
    unknown_partition,
    invalid_timestamp,
    out_of_memory,
    policy_failed,
    delivery_timeout,
    timed_out,
    closed,
    aborted,
    would_deadlock,
    forked,
    connection_failed,
    request_timeout,
    malformed_reply,
    unsupported_broker,
    protocol_mismatch,
    records_lost,
    producer_failed,
    corrupt_batch,
    batch_too_large,
    unsupported_codec,
    tls_handshake_failed,
    tls_unknown_ca,
    tls_certificate_expired,
    tls_wrong_host,
    tls_client_rejected,
    sasl_server_unverified,
    sasl_no_credentials,
    not_transactional,
    transactions_uninitialized,
    no_transaction,
    transaction_open,
    transaction_committing,
    transaction_aborting,
    transaction_failed,
    transaction_aborted,
    partitioner_not_chosen,
    too_many_topics,
    purged,
    schema_incompatible,
    schema_invalid,
    schema_not_found,
    schema_has_rules,
    schema_registry_denied,
    schema_registry_failed,
    schema_id_unknown,
    checkpoint_too_large,
    spool_full,
    disk_full,
    disk_failed,
    spool_locked,
    spool_too_new,
    spool_damaged,
    possible_duplicates,
    records_dropped,
};

/// The category of `errc`.
inline const boost::system::error_category& client_category() noexcept;

inline boost::system::error_code make_error_code(errc code) noexcept {
    return {static_cast<int>(code), client_category()};
}

}  // namespace kurier

template <>
struct boost::system::is_error_code_enum<kurier::errc> : std::true_type {};

#include <kurier/impl/client_category.hpp>
