// Sends JSON and Avro under their schemas, and tests that with no server. Exits with 0 if it holds up.
//
//     g++ -std=c++20 -Ikurier/include testing_with_mock_registry.cpp -pthread -lcurl

#include <iostream>
#include <stdexcept>
#include <string>

#include <kurier/producer.hpp>
#include <kurier/registry/avro.hpp>
#include <kurier/registry/json.hpp>
#include <kurier/testing/mock_cluster.hpp>
#include <kurier/testing/mock_registry.hpp>

namespace {

using namespace std::string_literals;

constexpr const char* sensor_schema = R"({"type": "record", "name": "Sensor",
                                          "fields": [{"name": "room", "type": "string"}]})";
constexpr const char* reading_schema = R"({"title": "Reading", "type": "object",
                                           "properties": {"celsius": {"type": "number"}}})";

struct sensor {
    std::string room;
};

// Avro's binary encoding of a Sensor. In a real program, your Avro library writes it.
struct sensor_encoder {
    using value_type = sensor;

    static kurier::bytes_view serialize(const sensor& value, kurier::send_context& context) {
        if (value.room.size() >= 64) throw std::length_error{"the length of a room's name must fit in one byte"};
        return context.copy(static_cast<char>(2 * value.room.size()) + value.room);
    }
};

struct reading_policies : kurier::default_policies {
    using key_serializer = kurier::avro_serializer<sensor_encoder>;
    using value_serializer = kurier::json_schema_serializer;
};

// The code under test.
kurier::error_code publish_reading(const kurier::config& config) {
    kurier::basic_producer<reading_policies> producer{
        config,
        {.key_serializer = kurier::avro_serializer<sensor_encoder>{sensor_schema},
         .value_serializer = kurier::json_schema_serializer{reading_schema}}};

    const kurier::error_code refused =
        producer.send({.topic = "readings", .key = sensor{"hall"}, .value = R"({"celsius": 21.5})"});
    return refused ? refused : producer.flush();
}

bool sends_only_what_the_registry_allows() {
    kurier::testing::mock_cluster cluster;
    cluster.create_topic("readings");
    kurier::testing::mock_registry registry;
    registry.add_schema("readings-value", {.text = reading_schema, .type = "JSON"});  // Its id is 1.

    kurier::config config;
    config.set("bootstrap.servers", cluster.bootstrap_servers());
    config.set("schema.registry.url", registry.url());

    registry.refuse("readings-key", 40901, "the field room has no default");
    if (publish_reading(config) != kurier::errc::schema_incompatible) return false;

    registry.allow("readings-key");
    if (publish_reading(config)) return false;

    // A zero and the schema's id come before each key and value.
    const auto stored = cluster.records("readings");
    return stored.size() == 1 && stored[0].key == "\0\0\0\0\2"s + "\x08hall" &&
           stored[0].value == "\0\0\0\0\1"s + R"({"celsius": 21.5})";
}

}  // namespace

int main() try {
    const bool passed = sends_only_what_the_registry_allows();
    std::cout << (passed ? "passed\n" : "failed\n");
    return passed ? 0 : 1;
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
