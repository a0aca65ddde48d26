#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <kurier/detail/config/debug_contexts.hpp>
#include <kurier/detail/config/foreign.hpp>
#include <kurier/detail/config/formats.hpp>
#include <kurier/detail/config/jaas.hpp>
#include <kurier/detail/config/setting.hpp>
#include <kurier/detail/config/sign_in_names.hpp>
#include <kurier/detail/config/text.hpp>

// Turns the names, units and special values of Java and librdkafka into those of the table.
namespace kurier::detail::settings {

struct alias {
    std::string_view name;
    std::string_view meaning;  ///< Empty if `translate` decides by the value.
    bool librdkafka_only = true;
};

inline constexpr alias aliases[] = {
    {"compression.codec", "compression.type"},
    {"max.in.flight", "max.in.flight.requests.per.connection"},
    {"message.max.bytes", "max.request.size"},
    {"message.send.max.retries", "retries"},
    {"message.timeout.ms", "delivery.timeout.ms"},
    {"metadata.broker.list", "bootstrap.servers"},
    {"queue.buffering.max.kbytes", ""},
    {"queue.buffering.max.ms", "linger.ms"},
    {"request.required.acks", "acks"},
    {"sasl.mechanisms", "sasl.mechanism"},
    {"socket.receive.buffer.bytes", "receive.buffer.bytes"},
    {"socket.send.buffer.bytes", "send.buffer.bytes"},
    {"socket.timeout.ms", "request.timeout.ms"},
    {"topic.metadata.refresh.interval.ms", "metadata.max.age.ms"},
    {"partitioner.class", "", false},
    {"sasl.jaas.config", "", false},
    {"ssl.keystore.certificate.chain", "ssl.certificate.pem", false},
    {"ssl.keystore.key", "ssl.key.pem", false},
    {"ssl.truststore.certificates", "ssl.ca.pem", false},
};

/// The names in the table that librdkafka has and Java lacks. Those that anyone may add to any settings are left out,
/// since that must change nothing else: debug, log_level and topic.metadata.propagation.max.ms.
inline constexpr std::string_view librdkafka_table_names =
    "compression.level enable.ssl.certificate.verification partitioner receive.message.max.bytes sasl.password "
    "sasl.username ssl.ca.location ssl.ca.pem ssl.certificate.location ssl.certificate.pem ssl.crl.location "
    "ssl.curves.list ssl.key.location ssl.key.pem ssl.sigalgs.list";

/// The names in the table that Java has and librdkafka lacks.
inline constexpr std::string_view java_table_names =
    "buffer.memory compression.gzip.level compression.lz4.level compression.zstd.level max.block.ms max.request.size "
    "metadata.max.idle.ms partitioner.adaptive.partitioning.enable partitioner.ignore.keys receive.buffer.bytes "
    "send.buffer.bytes socket.connection.setup.timeout.max.ms ssl.enabled.protocols ssl.truststore.location "
    "ssl.truststore.password";

/// How long librdkafka waits for an answer by default, whatever its request.timeout.ms is.
inline constexpr std::chrono::milliseconds librdkafka_socket_timeout{60'000};

struct special_value {
    std::string_view name;  ///< As given, or as in the table.
    std::string_view given;
    std::string_view meaning;
};

inline constexpr std::string_view longest_duration = "2147483647";
inline constexpr special_value special_values[] = {
    {"compression.gzip.level", "-1", ""},
    {"compression.level", "-1", ""},
    {"connections.max.idle.ms", "-1", "0"},
    {"delivery.timeout.ms", "0", longest_duration},
    {"receive.buffer.bytes", "-1", "0"},
    {"send.buffer.bytes", "-1", "0"},
    {"ssl.ca.location", "probe", ""},
    {"ssl.endpoint.identification.algorithm", "", "none"},
    {"topic.metadata.refresh.interval.ms", "-1", longest_duration},
    {"topic.metadata.refresh.interval.ms", "0", longest_duration},
};

inline const alias* find_alias(std::string_view name) noexcept {
    for (const alias& known : aliases) {
        if (known.name == name) return &known;
    }
    return nullptr;
}

enum class client : std::uint8_t { any, java, librdkafka };

/// The client that alone has a known name. Java's names without a field are not told from those that both have.
inline client owner_of(std::string_view name) {
    if (const alias* known = find_alias(name)) return known->librdkafka_only ? client::librdkafka : client::java;
    if (const foreign_group* group = find_foreign(name)) {
        return lists_name(group->librdkafka_names, name) ? client::librdkafka : client::any;
    }
    if (lists_name(java_table_names, name)) return client::java;
    return lists_name(librdkafka_table_names, name) || lists_name(librdkafka_sign_in_names, name) ? client::librdkafka
                                                                                                  : client::any;
}

/// Whether a known name is librdkafka's, and not also kurier's own for a field.
inline bool is_librdkafkas_own(std::string_view name) {
    return owner_of(name) == client::librdkafka && !lists_name(librdkafka_table_names, name);
}

/// Whether a setting only says that another one counts, as librdkafka's codec for topics can.
inline bool defers(std::string_view name, std::string_view value) {
    return value == "inherit" && (name == "compression.codec" || name == "compression.type");
}

/// A value for one of the table's settings.
struct assignment {
    std::string_view name{};
    std::string value{};
};

inline std::vector<assignment> translate_jaas(std::string_view value) {
    if (value.empty()) return {};
    const jaas_login login = jaas_parser{value}.parse();
    return {{"sasl.username", login.username},
            {"sasl.password", login.password},
            {"sasl.delegation.token", login.delegation_token ? "true" : "false"}};
}

inline std::vector<assignment> translate_partitioner_class(std::string_view value) {
    if (value.empty()) return {};
    if (value.starts_with("org.apache.kafka.clients.producer.")) {
        if (value.ends_with(".DefaultPartitioner")) return {{"partitioner", "murmur2_random"}};
        if (value.ends_with(".RoundRobinPartitioner")) return {{"partitioner", "round_robin"}};
        if (value.ends_with(".UniformStickyPartitioner")) return {{"partitioner.ignore.keys", "true"}};
    }
    refuse({"partitioner.class is not one of Kafka's own: write it as a partitioner policy, and remove the setting"});
}

inline std::vector<assignment> translate_kilobytes(const setting& given) {
    constexpr number_format format{1};
    const std::int64_t kilobytes = parse_integer(given.value).value_or(0);
    if (!format.allows(kilobytes)) refuse({bad_value(given, format.expected())});
    return {{"buffer.memory", std::to_string(kilobytes * 1024)}};
}

inline std::vector<assignment> translate_debug(const setting& given) {
    const std::vector<std::string_view> words = split(given.value);
    for (const std::string_view word : words) {
        if (contexts_named(word) != 0) continue;
        // What follows a blank may be anything that has run into the value.
        const bool is_list = is_word(given.value, ",+-");
        if (!is_list) refuse({bad_value(given, debug_format::expected())});
        refuse({bad_value({"a context of debug", word, given.continued}, debug_format::words.expected())});
    }
    if (words.empty()) return {};
    return {{"debug", std::string{given.value}}};
}

/// What a setting comes to. Its name is an alias or in the table.
inline std::vector<assignment> translate(const setting& given) {
    const std::string_view name = given.name;
    std::string_view value = given.value;
    if (defers(name, value)) return {};
    if (name == "log_level" && value.empty()) return {};
    if (name == "debug") return translate_debug(given);
    if (name == "sasl.jaas.config") return translate_jaas(value);
    if (name == "partitioner.class") return translate_partitioner_class(value);
    if (name == "queue.buffering.max.kbytes") return translate_kilobytes(given);
    if (name == "request.timeout.ms" && given.as_librdkafka) return {{"ack.timeout.ms", std::string{value}}};
    if (name == "message.send.max.retries" || (name == "retries" && given.as_librdkafka)) {
        return {{"retries", std::string{value}}, {"leader.changes.use.retries", "false"}};
    }

    const alias* known = find_alias(name);
    const std::string_view meaning = known != nullptr ? known->meaning : name;
    for (const special_value& special : special_values) {
        if ((special.name == name || special.name == meaning) && special.given == value) value = special.meaning;
    }
    return {{meaning, std::string{value}}};
}

}  // namespace kurier::detail::settings
