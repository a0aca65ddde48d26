// kurier on a workload with a schema. `api` is "send" for a serializer, or "by-hand" for the same encoding as bytes.

#include <cstddef>

#include <kurier/producer.hpp>
#include <kurier/registry/json.hpp>
#include <kurier/registry/protobuf.hpp>
#include <kurier/testing/mock_registry.hpp>

#include "kurier_setup.hpp"
#include "messages.hpp"

namespace {

template <class Serializer>
struct policies_with : bench::policies {
    using value_serializer = Serializer;
};

template <class Serializer>
void send_all(const bench::arguments& args, const bench::record_source& source, Serializer serializer, auto value_at) {
    const kurier::testing::mock_registry registry;
    kurier::config config = bench::config_for(args);
    config.log.level = kurier::log_level::error;
    config.set("schema.registry.url", registry.url());
    kurier::basic_producer<policies_with<Serializer>> producer{config, {.value_serializer = std::move(serializer)}};

    const auto send = [&](std::size_t first, std::size_t last) {
        for (std::size_t i = first; i < last; ++i) {
            bench::require_success(producer.send({.topic = source.topic(i), .key = source.key(i), .value = value_at(i)},
                                                 bench::count_success));
        }
    };
    bench::measure_throughput(args, send, [&] { bench::require_success(producer.flush()); });
}

void drive_with_schemas(const bench::arguments& args) {
    const bench::record_source source{args};
    bench::message_source messages{args, source};
    if (args.text("api") == "by-hand") {
        send_all(args, source, kurier::bytes_serializer{}, [&](std::size_t i) { return messages.by_hand(i); });
    } else if (messages.is_protobuf()) {
        send_all(args, source, kurier::protobuf_serializer<bench::message>{},
                 [&](std::size_t i) { return &messages.at(i); });
    } else {
        send_all(args, source, kurier::json_schema_serializer{R"({"type":"object"})"},
                 [&](std::size_t i) { return source.value(i); });
    }
}

}  // namespace

int main(int count, char** words) { return bench::guarded_main(count, words, drive_with_schemas); }
