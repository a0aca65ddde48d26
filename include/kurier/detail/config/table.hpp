#pragma once

#include <array>
#include <cstdint>

#include <kurier/config_fields.hpp>
#include <kurier/detail/config/choices.hpp>
#include <kurier/detail/config/debug_contexts.hpp>
#include <kurier/detail/config/field.hpp>
#include <kurier/detail/config/formats.hpp>

namespace kurier::detail::settings {

namespace format {

using optional_number = optional_format<number_format>;
using optional_choice = optional_format<choice_format>;

inline constexpr choice_format boolean{booleans};
inline constexpr duration_format delay{.min = 0};
inline constexpr duration_format timeout{.min = 1};
inline constexpr duration_format age{.min = 0, .saturates = true};
inline constexpr text_format text{};
inline constexpr text_format wire_string{.max_bytes = 32767};
inline constexpr addresses_format addresses{};
inline constexpr choice_format acks_word{acks_choices};
inline constexpr optional_choice optional_boolean{boolean};
inline constexpr number_format count{0};
inline constexpr number_format positive{1};
inline constexpr fine_duration_format fine_delay{};
inline constexpr number_format memory_size{1024, std::int64_t{1} << 42};
inline constexpr number_format reply_size{1000};
inline constexpr optional_choice codec{{codec_choices}};
inline constexpr optional_number widest_level{{-131072, 22}};
inline constexpr optional_number gzip_level{{1, 9}};
inline constexpr optional_number lz4_level{{1, 17}};
inline constexpr optional_choice partitioner{{partitioner_choices}};
inline constexpr optional_format<duration_format> optional_timeout{timeout};
inline constexpr choice_format recovery{recovery_choices};
inline constexpr choice_format protocol{protocol_choices};
inline constexpr choice_format host_check{host_check_choices};
inline constexpr tls_versions_format tls_versions{};
inline constexpr mechanism_format mechanism{};
inline constexpr optional_format<duration_format> propagation{{.max = 3'600'000}};
inline constexpr choice_format severity{log_level_choices};
inline constexpr debug_format contexts{};

inline constexpr optional_format<fine_duration_format> optional_fine_delay{fine_delay};
inline constexpr optional_number optional_count{count};
inline constexpr optional_format<level_format> gzip_level_or_default{{gzip_level.inner}};

}  // namespace format

/// An array of a `field` for each setting. Setting, checking and printing all come from this one list.
inline auto fields_of(const config& from) noexcept {
    return std::array{
        field{"bootstrap.servers", from.bootstrap_servers, &format::addresses},
        field{"client.id", from.client_id, &format::wire_string},

        field{"acks", from.acks, &format::acks_word},
        field{"enable.idempotence", from.idempotence, &format::optional_boolean},
        field{"retries", from.retries, &format::count},
        field{"leader.changes.use.retries", from.leader_changes_use_retries, &format::boolean},
        field{"max.in.flight.requests.per.connection", from.max_in_flight, &format::positive},
        field{"stop.on.data.loss", from.stop_on_data_loss, &format::boolean},

        field{"linger.ms", from.linger, &format::fine_delay},
        field{"batch.size", from.batch_size_bytes, &format::count},
        field{"buffer.memory", from.buffer_memory_bytes, &format::memory_size},
        field{"max.request.size", from.max_request_bytes, &format::positive},
        field{"receive.message.max.bytes", from.max_reply_bytes, &format::reply_size},

        field{"compression.type", from.compression, &format::codec},
        field{"compression.level", from.compression_level, &format::widest_level},
        field{"compression.gzip.level", from.gzip_level, &format::gzip_level},
        field{"compression.lz4.level", from.lz4_level, &format::lz4_level},
        field{"compression.zstd.level", from.zstd_level, &format::widest_level},

        field{"partitioner", from.partitioner, &format::partitioner},
        field{"partitioner.ignore.keys", from.partitioner_ignores_keys, &format::boolean},
        field{"partitioner.adaptive.partitioning.enable", from.adaptive_partitioning, &format::boolean},

        field{"max.block.ms", from.max_block, &format::age},
        field{"delivery.timeout.ms", from.delivery_timeout, &format::timeout},
        field{"request.timeout.ms", from.request_timeout, &format::timeout},
        field{"ack.timeout.ms", from.ack_timeout, &format::optional_timeout},
        field{"close.timeout.ms", from.close_timeout, &format::delay},
        field{"retry.backoff.ms", from.retry_backoff, &format::delay},
        field{"retry.backoff.max.ms", from.retry_backoff_max, &format::delay},
        field{"reconnect.backoff.ms", from.reconnect_backoff, &format::delay},
        field{"reconnect.backoff.max.ms", from.reconnect_backoff_max, &format::delay},
        field{"socket.connection.setup.timeout.ms", from.connect_timeout, &format::timeout},
        field{"socket.connection.setup.timeout.max.ms", from.connect_timeout_max, &format::timeout},
        field{"connections.max.idle.ms", from.connection_max_idle, &format::age},

        field{"metadata.max.age.ms", from.metadata_max_age, &format::age},
        field{"metadata.max.idle.ms", from.metadata_max_idle, &format::age},
        field{"metadata.recovery.strategy", from.rebootstrap, &format::recovery},
        field{"metadata.recovery.rebootstrap.trigger.ms", from.rebootstrap_trigger, &format::age},
        field{"allow.auto.create.topics", from.auto_create_topics, &format::boolean},
        field{"topic.metadata.propagation.max.ms", from.topic_propagation, &format::propagation},

        field{"send.buffer.bytes", from.socket_send_buffer_bytes, &format::count},
        field{"receive.buffer.bytes", from.socket_receive_buffer_bytes, &format::count},

        field{"transactional.id", from.transactional_id, &format::wire_string},
        field{"transaction.timeout.ms", from.transaction_timeout, &format::timeout},

        field{"security.protocol", from.security_protocol, &format::protocol},
        field{"ssl.ca.location", from.tls.ca_location, &format::text},
        field{"ssl.ca.pem", from.tls.ca_pem, &format::text},
        field{"ssl.truststore.location", from.tls.truststore_location, &format::text},
        field{"ssl.truststore.password", from.tls.truststore_password, &format::text},
        field{"ssl.certificate.location", from.tls.certificate_location, &format::text},
        field{"ssl.certificate.pem", from.tls.certificate_pem, &format::text},
        field{"ssl.key.location", from.tls.key_location, &format::text},
        field{"ssl.key.pem", from.tls.key_pem, &format::text},
        field{"ssl.key.password", from.tls.key_password, &format::text},
        field{"ssl.keystore.location", from.tls.keystore_location, &format::text},
        field{"ssl.keystore.password", from.tls.keystore_password, &format::text},
        field{"enable.ssl.certificate.verification", from.tls.verify_certificate, &format::boolean},
        field{"ssl.endpoint.identification.algorithm", from.tls.verify_host, &format::host_check},
        field{"ssl.enabled.protocols", from.tls, &format::tls_versions},
        field{"ssl.cipher.suites", from.tls.cipher_suites, &format::text},
        field{"ssl.curves.list", from.tls.curves, &format::text},
        field{"ssl.sigalgs.list", from.tls.signature_algorithms, &format::text},
        field{"ssl.crl.location", from.tls.crl_location, &format::text},

        field{"sasl.mechanism", from.sasl.mechanism, &format::mechanism},
        field{"sasl.username", from.sasl.username, &format::text},
        field{"sasl.password", from.sasl.password, &format::text},
        field{"sasl.delegation.token", from.sasl.delegation_token, &format::boolean},

        field{"log_level", from.log.level, &format::severity},
        field{"debug", from.log, &format::contexts},
    };
}

/// The same for the settings that may differ by topic. Empty text unsets each.
inline auto fields_of(const topic_config& from) noexcept {
    return std::array{
        field{"linger.ms", from.linger, &format::optional_fine_delay},
        field{"batch.size", from.batch_size_bytes, &format::optional_count},
        field{"delivery.timeout.ms", from.delivery_timeout, &format::optional_timeout},
        field{"retries", from.retries, &format::optional_count},
        field{"leader.changes.use.retries", from.leader_changes_use_retries, &format::optional_boolean},
        field{"compression.type", from.compression, &format::codec},
        field{"compression.level", from.compression_level, &format::widest_level},
        field{"compression.gzip.level", from.gzip_level, &format::gzip_level_or_default},
        field{"compression.lz4.level", from.lz4_level, &format::lz4_level},
        field{"compression.zstd.level", from.zstd_level, &format::widest_level},
        field{"partitioner", from.partitioner, &format::partitioner},
        field{"partitioner.ignore.keys", from.partitioner_ignores_keys, &format::optional_boolean},
    };
}

}  // namespace kurier::detail::settings
