#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <kurier/detail/config/foreign.hpp>
#include <kurier/detail/config/formats.hpp>
#include <kurier/detail/config/jaas.hpp>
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
    {"topic.metadata.refresh.interval.ms", "metadata.max.age.ms"},
    {"partitioner.class", "", false},
    {"sasl.jaas.config", "", false},
    {"ssl.keystore.certificate.chain", "ssl.certificate.pem", false},
    {"ssl.keystore.key", "ssl.key.pem", false},
    {"ssl.truststore.certificates", "ssl.ca.pem", false},
};

/// The names in the table that librdkafka has and Java lacks.
inline constexpr std::string_view librdkafka_table_names =
    "compression.level enable.ssl.certificate.verification partitioner receive.message.max.bytes sasl.password "
    "sasl.username ssl.ca.location ssl.ca.pem ssl.certificate.location ssl.certificate.pem ssl.key.location "
    "ssl.key.pem";

struct special_value {
    std::string_view name;  ///< As given, or as in the table.
    std::string_view given;
    std::string_view meaning;
};

inline constexpr std::string_view longest_duration = "2147483647";
inline constexpr special_value special_values[] = {
    {"compression.gzip.level", "-1", ""},
    {"compression.level", "-1", ""},
    {"compression.type", "inherit", ""},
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

inline bool is_librdkafka_only(std::string_view name) {
    if (const alias* known = find_alias(name)) return known->librdkafka_only;
    if (const foreign_group* group = find_foreign(name)) return lists_name(group->librdkafka_names, name);
    return lists_name(librdkafka_table_names, name);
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
    refuse({"partitioner.class is ", excerpt(value),
            ", which is not one of Kafka's own: write it as a partitioner policy, and remove the setting"});
}

inline std::vector<assignment> translate_kilobytes(std::string_view value) {
    constexpr number_format format{1};
    const std::int64_t kilobytes = parse_integer(value).value_or(0);
    if (!format.allows(kilobytes)) {
        refuse({"queue.buffering.max.kbytes is ", excerpt(value), ", but must be ", format.expected()});
    }
    return {{"buffer.memory", std::to_string(kilobytes * 1024)}};
}

/// What `name=value` comes to. `name` is an alias or in the table.
inline std::vector<assignment> translate(std::string_view name, std::string_view value) {
    if (name == "sasl.jaas.config") return translate_jaas(value);
    if (name == "partitioner.class") return translate_partitioner_class(value);
    if (name == "queue.buffering.max.kbytes") return translate_kilobytes(value);

    const alias* known = find_alias(name);
    const std::string_view meaning = known != nullptr ? known->meaning : name;
    for (const special_value& special : special_values) {
        if ((special.name == name || special.name == meaning) && special.given == value) value = special.meaning;
    }
    return {{meaning, std::string{value}}};
}

}  // namespace kurier::detail::settings
