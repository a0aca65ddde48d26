// The producers of registry_test.py: registry_driver PROPERTIES KIND [KEY_SCHEMA VALUE_SCHEMA]
//
// A schema is a JSON object with `text`, `references`, and for Avro `whole`, which is the text with all that it refers
// to. Keys and values come as JSON text, whatever the format. The kind "mock" is a mock_registry instead, until the
// input ends.

#include <google/protobuf/util/json_util.h>

#include <chrono>
#include <deque>
#include <exception>
#include <iostream>
#include <nlohmann/json.hpp>
#include <optional>
#include <sstream>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include <kurier/producer.hpp>
#include <kurier/registry/avro.hpp>
#include <kurier/registry/json.hpp>
#include <kurier/registry/protobuf.hpp>
#include <kurier/testing/mock_registry.hpp>
#include <kurier/tls.hpp>

#include "depot/shipment.pb.h"
#include "kafka/avro_encoder.hpp"
#include "kafka/lines.hpp"

namespace driver {
namespace {

using nlohmann::json;
using text = std::optional<std::string>;

template <class Key, class Value, class Transport = kurier::tcp_transport>
struct policies : kurier::default_policies {
    using key_serializer = Key;
    using value_serializer = Value;
    using transport = Transport;
};

/// What a record's field is made from.
template <class Serializer>
text parsed(text given, std::type_identity<Serializer> /*wanted*/) {
    return given;
}

template <class Message>
std::optional<Message> parsed(const text& given, std::type_identity<kurier::protobuf_serializer<Message>> /*wanted*/) {
    if (!given) return std::nullopt;
    Message message;
    if (!google::protobuf::util::JsonStringToMessage(*given, &message).ok()) throw std::invalid_argument{*given};
    return message;
}

template <class Policies>
class schema_console {
public:
    explicit schema_console(const kurier::config& config, kurier::policy_set<Policies> given = {})
        : producer_(config, std::move(given)) {}

    void serve() {
        answer("");
        for (std::string line; std::getline(std::cin, line);) {
            std::istringstream words{line};
            obey(next<std::string>(words), words);
        }
    }

private:
    // Outcomes are asked for only after a flush.
    void obey(const std::string& command, std::istream& words) {
        if (command == "send") return send(words);
        if (command == "outcomes") {
            answer(outcomes_.size());
            for (const outcome& each : outcomes_) tell(each);
            return outcomes_.clear();
        }
        next<std::string>(words);  // Every call blocks.
        const kurier::error_code error = call(command, std::chrono::milliseconds{next<int>(words)}, words);
        answer(words_for(error), remedy_words(error), producer_.last_cause());
    }

    // TOPIC PARTITION TIMESTAMP KEY VALUE, of which the producer chooses the second and the third.
    void send(std::istream& words) {
        const auto topic = next<std::string>(words);
        next<int>(words);
        next<int>(words);
        const auto key = parsed(next_bytes(words), std::type_identity<typename Policies::key_serializer>{});
        const auto value = parsed(next_bytes(words), std::type_identity<typename Policies::value_serializer>{});

        outcome& slot = outcomes_.emplace_back();
        const auto report = [&slot](kurier::error_code error, const kurier::delivery& delivery) {
            slot = {error, delivery, slot.callbacks + 1};
        };
        if (const auto refusal = producer_.send({.topic = topic, .key = key, .value = value}, report))
            slot.error = refusal;
    }

    kurier::error_code call(const std::string& name, std::chrono::milliseconds limit, std::istream& words) {
        if (name == "resolve") return producer_.resolve_schemas(next<std::string>(words), limit);
        if (name == "flush") return producer_.flush(limit);
        if (name == "init") return producer_.init_transactions(limit);
        if (name == "begin") return producer_.begin_transaction();
        if (name == "commit") return producer_.commit_transaction(limit);
        if (name == "abort") return producer_.abort_transaction(limit);
        throw std::invalid_argument{"no such command: " + name};
    }

    std::deque<outcome> outcomes_;
    kurier::basic_producer<Policies> producer_;
};

std::vector<kurier::schema_reference> references_in(const json& schema) {
    std::vector<kurier::schema_reference> references;
    for (const auto& each : schema.at("references").items()) references.push_back({each.key(), each.value()});
    return references;
}

using avro_serializer = kurier::avro_serializer<avro_encoder>;

avro_serializer avro_for(const json& schema) {
    return avro_serializer{schema.at("text"), references_in(schema), avro_encoder{schema.at("whole")}};
}

kurier::json_schema_serializer json_for(const json& schema) {
    return kurier::json_schema_serializer{schema.at("text"), references_in(schema)};
}

void serve(const kurier::config& config, const std::string& kind, const json& key, const json& value) {
    using bytes = kurier::bytes_serializer;
    using json_text = kurier::json_schema_serializer;
    using label = kurier::protobuf_serializer<depot::Shipment::Label>;
    using shipment = kurier::protobuf_serializer<depot::Shipment>;

    if (kind == "avro") {
        schema_console<policies<avro_serializer, avro_serializer>>{
            config, {.key_serializer = avro_for(key), .value_serializer = avro_for(value)}}
            .serve();
    } else if (kind == "json") {
        schema_console<policies<json_text, json_text>>{
            config, {.key_serializer = json_for(key), .value_serializer = json_for(value)}}
            .serve();
    } else if (kind == "json-tls") {
        schema_console<policies<bytes, json_text, kurier::runtime_transport>>{config,
                                                                              {.value_serializer = json_for(value)}}
            .serve();
    } else if (kind == "protobuf") {
        schema_console<policies<label, shipment>>{config}.serve();
    } else if (kind == "protobuf-ping") {
        schema_console<policies<bytes, kurier::protobuf_serializer<depot::Ping>>>{config}.serve();
    } else {
        throw std::invalid_argument{"no such kind: " + kind};
    }
}

void serve_mock() {
    const kurier::testing::mock_registry registry;
    answer("");
    for (std::string line; std::getline(std::cin, line);) answer(registry.url());
}

}  // namespace
}  // namespace driver

int main(int argc, char** argv) try {
    const std::vector<std::string> args{argv, argv + argc};
    if (args.at(2) == "mock") {
        driver::serve_mock();
        return 0;
    }
    kurier::config config = kurier::config::from_file(args.at(1));
    config.log.level = kurier::log_level::debug;
    std::cerr << config;
    driver::serve(config, args.at(2), nlohmann::json::parse(args.at(3)), nlohmann::json::parse(args.at(4)));
    return 0;
} catch (const kurier::config_error& error) {
    driver::answer(error.what());
    return 0;
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
