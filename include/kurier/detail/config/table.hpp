#pragma once

#include <cstdint>
#include <string_view>

#include <kurier/compressor.hpp>
#include <kurier/config_types.hpp>
#include <kurier/detail/config/formats.hpp>
#include <kurier/security_config.hpp>

namespace kurier::detail::settings {

inline constexpr choice booleans[] = {{"true", true}, {"false", false}, {"t", true},
                                      {"f", false},   {"1", true},      {"0", false}};
inline constexpr choice acks_choices[] = {
    {"all", acks::all}, {"-1", acks::all}, {"0", acks::none}, {"1", acks::leader}};
inline constexpr choice recovery_choices[] = {{"rebootstrap", true}, {"none", false}};
inline constexpr choice host_check_choices[] = {{"https", true}, {"none", false}};

inline constexpr choice codec_choices[] = {
    {"none", compression_type::none}, {"gzip", compression_type::gzip}, {"snappy", compression_type::snappy},
    {"lz4", compression_type::lz4},   {"zstd", compression_type::zstd},
};

inline constexpr choice partitioner_choices[] = {
    {"murmur2_random", partitioning::murmur2_random},
    {"murmur2", partitioning::murmur2},
    {"consistent_random", partitioning::consistent_random},
    {"consistent", partitioning::consistent},
    {"fnv1a_random", partitioning::fnv1a_random},
    {"fnv1a", partitioning::fnv1a},
    {"random", partitioning::random},
    {"round_robin", partitioning::round_robin},
};

inline constexpr choice protocol_choices[] = {
    {"PLAINTEXT", security_protocol::plaintext},
    {"SSL", security_protocol::ssl},
    {"SASL_PLAINTEXT", security_protocol::sasl_plaintext},
    {"SASL_SSL", security_protocol::sasl_ssl},
};

/// Calls `visit(name, field, format)` for each setting. Setting, checking and printing all come from this one list.
template <class Config, class Visitor>
void for_each_setting(Config& config, Visitor visit) {
    using optional_number = optional_format<number_format>;
    using optional_choice = optional_format<choice_format>;
    static constexpr choice_format boolean{booleans};
    static constexpr duration_format delay{.min = 0};
    static constexpr duration_format timeout{.min = 1};
    static constexpr duration_format age{.min = 0, .saturates = true};
    static constexpr text_format text{};
    static constexpr text_format wire_string{.max_bytes = 32767};

    visit("bootstrap.servers", config.bootstrap_servers, addresses_format{});
    visit("client.id", config.client_id, wire_string);

    visit("acks", config.acks, choice_format{acks_choices});
    visit("enable.idempotence", config.idempotence, optional_choice{boolean});
    visit("retries", config.retries, number_format{0});
    visit("leader.changes.use.retries", config.leader_changes_use_retries, boolean);
    visit("max.in.flight.requests.per.connection", config.max_in_flight, number_format{1});
    visit("stop.on.data.loss", config.stop_on_data_loss, boolean);

    visit("linger.ms", config.linger, fine_duration_format{});
    visit("batch.size", config.batch_size_bytes, number_format{0});
    visit("buffer.memory", config.buffer_memory_bytes, number_format{1024, std::int64_t{1} << 42});
    visit("max.request.size", config.max_request_bytes, number_format{1});
    visit("receive.message.max.bytes", config.max_reply_bytes, number_format{1000});

    visit("compression.type", config.compression, optional_choice{{codec_choices}});
    visit("compression.level", config.compression_level, optional_number{{-131072, 22}});
    visit("compression.gzip.level", config.gzip_level, optional_number{{1, 9}});
    visit("compression.lz4.level", config.lz4_level, optional_number{{1, 17}});
    visit("compression.zstd.level", config.zstd_level, optional_number{{-131072, 22}});

    visit("partitioner", config.partitioner, optional_choice{{partitioner_choices}});
    visit("partitioner.ignore.keys", config.partitioner_ignores_keys, boolean);
    visit("partitioner.adaptive.partitioning.enable", config.adaptive_partitioning, boolean);

    visit("max.block.ms", config.max_block, age);
    visit("delivery.timeout.ms", config.delivery_timeout, timeout);
    visit("request.timeout.ms", config.request_timeout, timeout);
    visit("ack.timeout.ms", config.ack_timeout, optional_format<duration_format>{timeout});
    visit("close.timeout.ms", config.close_timeout, delay);
    visit("retry.backoff.ms", config.retry_backoff, delay);
    visit("retry.backoff.max.ms", config.retry_backoff_max, delay);
    visit("reconnect.backoff.ms", config.reconnect_backoff, delay);
    visit("reconnect.backoff.max.ms", config.reconnect_backoff_max, delay);
    visit("socket.connection.setup.timeout.ms", config.connect_timeout, timeout);
    visit("socket.connection.setup.timeout.max.ms", config.connect_timeout_max, timeout);
    visit("connections.max.idle.ms", config.connection_max_idle, age);

    visit("metadata.max.age.ms", config.metadata_max_age, age);
    visit("metadata.max.idle.ms", config.metadata_max_idle, age);
    visit("metadata.recovery.strategy", config.rebootstrap, choice_format{recovery_choices});
    visit("metadata.recovery.rebootstrap.trigger.ms", config.rebootstrap_trigger, age);
    visit("allow.auto.create.topics", config.auto_create_topics, boolean);

    visit("send.buffer.bytes", config.socket_send_buffer_bytes, number_format{0});
    visit("receive.buffer.bytes", config.socket_receive_buffer_bytes, number_format{0});

    visit("transactional.id", config.transactional_id, wire_string);
    visit("transaction.timeout.ms", config.transaction_timeout, timeout);

    visit("security.protocol", config.security_protocol, choice_format{protocol_choices});
    visit("ssl.ca.location", config.tls.ca_location, text);
    visit("ssl.ca.pem", config.tls.ca_pem, text);
    visit("ssl.truststore.location", config.tls.truststore_location, text);
    visit("ssl.truststore.password", config.tls.truststore_password, text);
    visit("ssl.certificate.location", config.tls.certificate_location, text);
    visit("ssl.certificate.pem", config.tls.certificate_pem, text);
    visit("ssl.key.location", config.tls.key_location, text);
    visit("ssl.key.pem", config.tls.key_pem, text);
    visit("ssl.key.password", config.tls.key_password, text);
    visit("ssl.keystore.location", config.tls.keystore_location, text);
    visit("ssl.keystore.password", config.tls.keystore_password, text);
    visit("enable.ssl.certificate.verification", config.tls.verify_certificate, boolean);
    visit("ssl.endpoint.identification.algorithm", config.tls.verify_host, choice_format{host_check_choices});
    visit("ssl.enabled.protocols", config.tls, tls_versions_format{});

    visit("sasl.mechanism", config.sasl.mechanism, mechanism_format{});
    visit("sasl.username", config.sasl.username, text);
    visit("sasl.password", config.sasl.password, text);
    visit("sasl.delegation.token", config.sasl.delegation_token, boolean);
}

}  // namespace kurier::detail::settings
