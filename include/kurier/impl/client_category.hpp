#pragma once

// The messages of `errc`. They are inline in both compile modes, since `producer_ref` needs them in either.

#include <string>

#include <kurier/error.hpp>

namespace kurier {

namespace detail {

// Boost.System compares categories by id, so copies in several shared libraries are equal.
class client_category_type final : public boost::system::error_category {
public:
    constexpr client_category_type() noexcept : error_category(0x6B75726965720001) {}
    const char* name() const noexcept override { return "kurier"; }
    using error_category::message;
    std::string message(int value) const override {
        switch (static_cast<errc>(value)) {
            case errc::buffer_full: return "the buffer is full (buffer.memory), or the broker's share of it is";
            case errc::record_too_large: return "the record is larger than max.request.size or buffer.memory allows";
            case errc::invalid_topic:
                return "a topic name has 1 to 249 letters, digits, '.', '_' or '-', and is not '.' or '..'";
            case errc::unknown_partition: return "the topic has no such partition";
            case errc::invalid_timestamp: return "a timestamp cannot lie before 1970";
            case errc::out_of_memory: return "there was no memory for this";
            case errc::policy_failed: return "a partitioner or compressor failed";
            case errc::delivery_timeout: return "the record was not acknowledged within delivery.timeout.ms";
            case errc::timed_out: return "the call did not finish within its timeout";
            case errc::closed: return "the producer is closed";
            case errc::aborted: return "the producer was closed or destroyed before this work finished";
            case errc::would_deadlock: return "this call would wait for the thread that it was made on";
            case errc::forked: return "the producer belongs to the parent of this forked process";
            case errc::connection_failed: return "the connection to the broker failed";
            case errc::request_timeout: return "the broker did not answer within request.timeout.ms";
            case errc::malformed_reply: return "the peer's reply is not valid Kafka protocol";
            case errc::unsupported_broker: return "the broker offers no protocol version that can do this";
            case errc::protocol_mismatch: return "the listener speaks another protocol than security.protocol names";
            case errc::records_lost: return "the broker lost records that it had acknowledged";
            case errc::producer_failed: return "the producer stopped after an error that it cannot recover from";
            case errc::corrupt_batch: return "the record batch is damaged";
            case errc::batch_too_large: return "the record batch decompresses to more than the limit";
            case errc::unsupported_codec: return "the record batch uses a codec that is not available here";
            case errc::tls_handshake_failed: return "the TLS handshake failed";
            case errc::tls_unknown_ca: return "the broker's certificate is not signed by a trusted authority";
            case errc::tls_certificate_expired: return "the broker's certificate has expired or is not valid yet";
            case errc::tls_wrong_host: return "the broker's certificate is for another host";
            case errc::tls_client_rejected: return "the broker refused the client's certificate, or needs one";
            case errc::sasl_server_unverified: return "the broker failed its part of the SASL exchange";
            case errc::sasl_no_credentials: return "no SASL credentials could be obtained";
            case errc::not_transactional: return "transactional.id is not set";
            case errc::transactions_uninitialized:
                return "not allowed in this state: init_transactions has not finished";
            case errc::no_transaction: return "not allowed in this state: ready, with no transaction open";
            case errc::transaction_open: return "not allowed in this state: a transaction is open";
            case errc::transaction_committing: return "not allowed in this state: the transaction is being committed";
            case errc::transaction_aborting: return "not allowed in this state: the transaction is being aborted";
            case errc::transaction_failed: return "part of the transaction failed, so it must be aborted";
            case errc::transaction_aborted: return "the record's transaction was aborted";
            case errc::partitioner_not_chosen:
                return "the settings are librdkafka's, which places keys otherwise than Java: add "
                       "partitioner=consistent_random to keep keys where librdkafka puts them, or "
                       "partitioner=murmur2_random to put them where Java does";
            case errc::too_many_topics:
                return "records wait for 20,000 topics that have no metadata, which is the limit";
            case errc::purged: return "the record was purged before it was delivered";
            case errc::schema_incompatible: return "the schema is not compatible with the one in the schema registry";
            case errc::schema_invalid: return "the schema registry refused the schema or its subject as invalid";
            case errc::schema_not_found: return "the schema registry has no such subject, version or schema";
            case errc::schema_has_rules: return "the schema has rules, which kurier does not apply";
            case errc::schema_registry_denied: return "the schema registry denied the request";
            case errc::schema_registry_failed: return "the schema registry cannot be used";
            case errc::schema_id_unknown: return "the schema registry has not given the id yet";
            case errc::checkpoint_too_large: return "a checkpoint has at most 1,024 bytes";
            case errc::spool_full: return "the spool is full";
            case errc::disk_full: return "the spool's disk is full";
            case errc::disk_failed: return "the spool's files cannot be read or written";
            case errc::spool_locked: return "another spool has the directory open";
            case errc::spool_too_new: return "the spool was written by a later release of kurier";
            case errc::spool_damaged: return "records are lost, as a file of the spool is damaged";
            case errc::possible_duplicates: return "records may have been written twice";
            case errc::records_dropped: return "the spool's oldest records were dropped";
        }
        return "kurier error " + std::to_string(value);
    }
};

}  // namespace detail

inline const boost::system::error_category& client_category() noexcept {
    static const detail::client_category_type category;
    return category;
}

}  // namespace kurier
