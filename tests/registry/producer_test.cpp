// The serializers in a producer, with a mock cluster and a mock registry. The simulator has the order of events.

#include <future>

#include <boost/asio/use_future.hpp>
#include <kurier/registry/avro.hpp>
#include <kurier/registry/json.hpp>
#include <kurier/registry/protobuf.hpp>
#include <kurier/testing/mock_registry.hpp>

#include "format_legacy.pb.h"
#include "format_order.pb.h"
#include "producer/counting_new.hpp"
#include "producer/fixture.hpp"

namespace producer_tests::schemas {

using namespace std::string_literals;

constexpr const char* key_schema = R"({"type":"string"})";
constexpr const char* value_schema = R"({"title":"Order","type":"object"})";

struct json_policies : default_policies {
    using key_serializer = json_schema_serializer;
    using value_serializer = json_schema_serializer;
};
using json_producer = basic_producer<json_policies>;

std::string with_id(int id, std::string_view bytes) { return "\0\0\0\0"s + static_cast<char>(id) + std::string{bytes}; }

/// The values of the topic "t" have the id 1, and its keys the id 2.
struct with_registry : fixture {
    with_registry() {
        settings.set("schema.registry.url", registry.url());
        registry.add_schema("t-value", {.text = value_schema, .type = "JSON"});
        registry.add_schema("t-key", {.text = key_schema, .type = "JSON"});
    }

    json_producer make() const {
        return json_producer{settings,
                             {.key_serializer = json_schema_serializer{key_schema},
                              .value_serializer = json_schema_serializer{value_schema}}};
    }

    void send_values(json_producer& sender, int from, int to, std::string_view topic = "t") {
        for (const std::string& value : numbers(from, to))
            REQUIRE_FALSE(sender.try_send({.topic = topic, .value = value, .partition = 0}, note()));
    }

    static texts values_with_id(int from, int to) {
        texts all = numbers(from, to);
        for (std::string& each : all) each = with_id(1, each);
        return all;
    }

    mock_registry registry;
};

TEST_CASE_METHOD(with_registry, "records wait for their id in order, whichever way they are sent") {
    json_producer sender = make();
    if (GENERATE(false, true)) sender.partitions_for("t");
    registry.hold();

    send_values(sender, 0, 3);
    REQUIRE_FALSE(sender.try_send({.topic = "t", .partition = 0}, note()));
    REQUIRE_FALSE(sender.try_send_serialized({.topic = "t", .value = "as it is", .partition = 0}, note()));
    auto last = sender.async_send({.topic = "t", .value = "3", .partition = 0}, boost::asio::use_future);
    auto writer = sender.make_writer();
    REQUIRE_FALSE(writer.try_send({.topic = "t", .value = "4", .partition = 0}, note()));

    REQUIRE(registry.wait_for_requests(1));
    CHECK(sender.flush(20ms) == errc::timed_out);
    CHECK(outcomes.all().empty());
    registry.release();
    REQUIRE_FALSE(sender.flush());
    send_values(sender, 5, 6);
    REQUIRE_FALSE(sender.close());

    CHECK(last.get().offset() == 5);
    CHECK(stored() == texts{with_id(1, "0"), with_id(1, "1"), with_id(1, "2"), "null", "as it is", with_id(1, "3"),
                            with_id(1, "4"), with_id(1, "5")});
}

TEST_CASE_METHOD(with_registry, "a key is hashed with its prefix, before its id is known and after") {
    json_producer sender = make();
    registry.hold();
    for (int round = 0; round < 2; ++round) {
        for (const std::string& key : numbers(0, 20)) REQUIRE_FALSE(sender.send({.topic = "t", .key = key}));
        registry.release();
        REQUIRE_FALSE(sender.flush());
    }

    producer by_hand{settings};
    std::size_t count = 0;
    for (std::int32_t partition = 0; partition < 3; ++partition) {
        for (const stored_record& each : brokers.records("t", partition)) {
            CHECK(each.key.value().starts_with(with_id(2, "")));
            CHECK_FALSE(each.value);
            brokers.create_topic("check" + std::to_string(++count), {.partitions = 3});
            CHECK(by_hand.send_and_wait({.topic = "check" + std::to_string(count), .key = each.key}).partition() ==
                  partition);
        }
    }
    CHECK(count == 40);
    for (const registry_request& each : registry.requests()) CHECK_THAT(each.target, ContainsSubstring("t-key"));
}

TEST_CASE_METHOD(with_registry, "a send that waits for room gets the id that has come meanwhile") {
    settings.set("buffer.memory", "1048576");
    json_producer sender = make();
    sender.partitions_for("t");
    registry.hold();
    const std::string large(500'000, '1');
    REQUIRE_FALSE(sender.send({.topic = "t", .value = large, .partition = 0}));
    auto second = sender.async_send({.topic = "t", .value = large, .partition = 0}, boost::asio::use_future);
    registry.release();
    CHECK_FALSE(sender.flush(10s));
    CHECK(second.get().offset() == 1);
}

TEST_CASE_METHOD(with_registry, "a dead letter that lacks its ids gets those of its new topic") {
    brokers.create_topic("dead");
    json_producer sender = make();
    registry.hold();
    std::promise<owned_record> failed;
    const auto keep = [&](error_code, const delivery& outcome) { failed.set_value(outcome.failed_record().value()); };
    auto writer = sender.make_writer();
    const record lacking{.topic = "t", .value = "1"};
    REQUIRE_FALSE((GENERATE(false, true) ? writer.try_send(lacking, keep) : sender.send(lacking, keep)));
    sender.purge();
    owned_record dead = failed.get_future().get();
    CHECK(dead.value_lacks_schema_id);
    CHECK_FALSE(dead.key_lacks_schema_id);
    registry.release();

    dead.topic = "dead";
    dead.partition = 0;
    REQUIRE_FALSE(sender.try_send_serialized(dead));
    dead.value_lacks_schema_id = false;
    REQUIRE_FALSE(sender.try_send_serialized(dead));
    static_cast<void>(sender.close());  // It tells of the purge.
    const auto stored = brokers.records("dead", 0);
    REQUIRE(stored.size() == 2);
    CHECK(stored[0].value == with_id(1, "1"));
    CHECK(stored[1].value == "1");
}

TEST_CASE_METHOD(with_registry, "a null needs no registry, and an empty value is not null") {
    json_producer sender = make();
    CHECK(sender.send_and_wait({.topic = "t", .partition = 0}).offset() == 0);
    CHECK(registry.requests().empty());
    CHECK(sender.send_and_wait({.topic = "t", .value = "", .partition = 0}).offset() == 1);
    CHECK(stored() == texts{"null", with_id(1, "")});
}

TEST_CASE_METHOD(with_registry, "the id goes in a header, and one that was copied from another record is dropped") {
    const bool in_header = GENERATE(false, true);
    if (in_header) settings.set("value.schema.id.serializer", "HeaderSchemaIdSerializer");
    json_producer sender = make();
    std::vector<header> headers(GENERATE(1U, 20U), {"trace", "x"});
    headers.insert(headers.begin(), {"__value_schema_id", "stale"});
    for (int round = 0; round < 2; ++round)
        sender.send_and_wait({.topic = "t", .value = "7", .headers = headers, .partition = 0});

    const std::vector<stored_record> records = brokers.records("t", 0);
    REQUIRE(records.size() == 2);
    CHECK(records[0].headers == records[1].headers);
    CHECK(stored() == texts(2, in_header ? "7" : with_id(1, "7")));
    const auto& kept = records[0].headers;
    REQUIRE(kept.size() == headers.size() - (in_header ? 0 : 1));
    CHECK(kept.front().first == "trace");
    CHECK(kept.back().first == (in_header ? "__value_schema_id" : "trace"));
    CHECK(kept.back().second.value().size() == (in_header ? 17 : 1));
}

TEST_CASE_METHOD(with_registry, "a refusal fails one topic's records with the registry's words, until it is mended") {
    brokers.create_topic("bad");
    brokers.create_topic("slow");
    registry.refuse("bad-value", 40901, "the field total was removed");
    registry.hold("slow-value");
    json_producer sender = make();
    REQUIRE_FALSE(sender.send({.topic = "slow", .value = "0"}));

    std::optional<owned_record> dead;
    for (int round = 0; round < 2; ++round) {
        error_code error;
        const delivery outcome = sender.send_and_wait({.topic = "bad", .value = "1"}, error);
        CHECK(error == errc::schema_incompatible);
        CHECK(outcome.persistence() == persistence::not_written);
        CHECK_THAT(std::string{outcome.cause()}, ContainsSubstring("the field total was removed"));
        dead = outcome.failed_record();
    }
    CHECK(dead.value().value == "1");
    CHECK(sender.resolve_schemas("bad") == errc::schema_incompatible);
    CHECK_THAT(sender.last_cause(), ContainsSubstring("bad-value"));
    CHECK(sender.send_and_wait({.topic = "t", .value = "2", .partition = 0}).offset() == 0);

    registry.allow("bad-value");
    CHECK(sender.send_and_wait({.topic = "bad", .value = "3"}).offset() == 0);
    registry.release();
    CHECK(sender.close() == errc::schema_incompatible);
    CHECK(stored(0, "slow") == texts{with_id(1, "0")});
}

TEST_CASE_METHOD(with_registry, "a busy topic that is refused does not fill the buffer") {
    settings.buffer_memory_bytes = 1 << 20;
    settings.retry_backoff = settings.retry_backoff_max = 1h;
    registry.refuse("t-value", 40301, "not yours");
    json_producer sender = make();
    const std::string value(1000, 'x');
    for (int i = 0; i < 3000; ++i) REQUIRE_FALSE(sender.send({.topic = "t", .value = value}, note()));
    for (const told& each : outcomes.wait_for(2000)) REQUIRE(each.error == errc::schema_registry_denied);
    CHECK(registry.requests().size() == 1);
    CHECK(sender.close(0ms));
}

TEST_CASE_METHOD(with_registry, "an outage delays only records whose id is not known") {
    brokers.create_topic("new");
    settings.set_for_topic("hasty", "delivery.timeout.ms", "1500");
    settings.request_timeout = 1s;
    json_producer sender = make();
    REQUIRE_FALSE(sender.resolve_schemas("t"));
    const std::size_t asked = registry.requests().size();
    registry.set_available(false);

    CHECK(sender.send_and_wait({.topic = "t", .key = "k", .value = "0"}).offset() == 0);
    CHECK_FALSE(sender.resolve_schemas("t"));
    CHECK(registry.requests().size() == asked);

    send_values(sender, 0, 3, "new");
    brokers.create_topic("hasty");
    error_code error;
    const delivery late = sender.send_and_wait({.topic = "hasty", .value = "0"}, error);
    CHECK(error == errc::delivery_timeout);
    CHECK(late.persistence() == persistence::not_written);
    CHECK_THAT(std::string{late.cause()}, ContainsSubstring("HTTP 503"));
    CHECK(sender.send_and_wait({.topic = "hasty"}).offset() == 0);
    CHECK(sender.resolve_schemas("new", 10ms) == errc::timed_out);
    CHECK_THAT(sender.last_cause(), ContainsSubstring("HTTP 503"));

    registry.set_available(true);
    outcomes.wait_for(3);
    CHECK(stored(0, "new") == values_with_id(0, 3));
}

TEST_CASE_METHOD(with_registry, "resolving needs no broker, creates no topic, and calls end in any order") {
    settings.set("bootstrap.servers", GENERATE_REF(brokers.bootstrap_servers(), "127.0.0.1:1"s));
    registry.hold("slow-value");
    json_producer sender = make();
    auto slow = sender.async_resolve_schemas("slow", boost::asio::use_future);
    CHECK_FALSE(sender.resolve_schemas("other"));
    CHECK(registry.versions("other-key").size() == 1);
    CHECK(registry.versions("other-value").size() == 1);
    CHECK(sender.cluster().topics().empty());
    CHECK(sender.resolve_schemas("no such/topic") == errc::invalid_topic);

    CHECK_FALSE(sender.close());
    CHECK_THROWS_WITH(slow.get(), ContainsSubstring("closed"));
}

TEST_CASE_METHOD(with_registry, "a transaction waits for ids, and cannot commit without a record that was refused") {
    settings.transactional_id = "schemas";
    registry.refuse("bad-value", 42201, "invalid schema");
    json_producer sender = make();
    REQUIRE_FALSE(sender.init_transactions());

    registry.hold();
    REQUIRE_FALSE(sender.begin_transaction());
    send_values(sender, 9, 10);
    REQUIRE_FALSE(sender.abort_transaction());
    REQUIRE_FALSE(sender.begin_transaction());
    send_values(sender, 0, 2);
    CHECK(sender.commit_transaction(20ms) == errc::timed_out);
    registry.release();
    REQUIRE_FALSE(sender.commit_transaction());

    REQUIRE_FALSE(sender.begin_transaction());
    send_values(sender, 2, 3);
    send_values(sender, 0, 1, "bad");
    CHECK(sender.commit_transaction() == errc::transaction_failed);
    REQUIRE_FALSE(sender.abort_transaction());
    CHECK(stored(0, "t", isolation::read_committed) == values_with_id(0, 2));
}

TEST_CASE_METHOD(with_registry, "purge and the destructor do not wait for the registry") {
    registry.hold();
    {
        json_producer sender = make();
        send_values(sender, 0, 2);
        REQUIRE(registry.wait_for_requests(1));
        CHECK(sender.purge() == 2);
        send_values(sender, 2, 3);
    }
    const std::vector<told> all = outcomes.all();
    REQUIRE(all.size() == 3);
    CHECK(all[0].error == errc::purged);
    CHECK(all[2].error == errc::aborted);
    CHECK_THAT(all[2].cause(), ContainsSubstring("schema registry"));
}

TEST_CASE_METHOD(with_registry, "the id counts towards a record's size, and needs no room for a second copy") {
    settings.buffer_memory_bytes = 1 << 20;
    settings.max_request_bytes = 700'000;
    const std::size_t most = settings.max_request_bytes - 61 - 11 - 5;  // The batch, the record and the id.
    const bool fits = GENERATE(true, false);
    const std::string value(fits ? most : most + 1, 'x');

    json_producer sender = make();
    for (int round = 0; round < 2; ++round) {
        error_code error;
        sender.send_and_wait({.topic = "t", .value = value, .partition = 0}, error);
        CHECK(error == (fits ? error_code{} : errc::record_too_large));
    }
    CHECK((stored() == texts(fits ? 2 : 0, with_id(1, value))));
}

TEST_CASE_METHOD(with_registry, "several threads send to many topics while the ids arrive") {
    settings.buffer_memory_bytes = 1 << 18;
    settings.linger = 0ms;
    json_producer sender = make();
    const auto send = [&](const std::string& prefix) {
        bool refused = false;
        for (const std::string& value : numbers(0, 50)) {
            for (const std::string& topic : numbers(0, 10))
                refused = refused || sender.send({.topic = prefix + topic, .value = value});
        }
        return refused;
    };
    auto other = std::async(std::launch::async, send, "a");
    CHECK_FALSE(send("b"));
    CHECK_FALSE(other.get());
    REQUIRE_FALSE(sender.close());
    for (const std::string& topic : numbers(0, 10)) {
        CHECK(stored(0, "a" + topic) == values_with_id(0, 50));
        CHECK(stored(0, "b" + topic) == values_with_id(0, 50));
    }
}

/// A user's serializer around one of kurier's.
struct wrapped_avro {
    using value_type = bytes_view;

    void configure(const config& settings, serializer_setup& setup) {
        if (passes_on) inner.configure(settings, setup);
    }

    bytes_view serialize(bytes_view value, send_context& context) { return inner.serialize(value, context); }

    bool passes_on = true;
    avro_serializer<> inner{R"("int")"};
};

struct by_value_size {
    static std::int32_t partition(const partition_context& context) {
        return static_cast<std::int32_t>(context.value.size()) % context.partition_count;
    }
};

struct own_policies : default_policies {
    using partitioner = by_value_size;
    using value_serializer = wrapped_avro;
};

TEST_CASE_METHOD(with_registry, "users' own policies see the id, and cannot lose it by mistake") {
    basic_producer<own_policies> sender{settings};
    for (int round = 0; round < 2; ++round) sender.send_and_wait({.topic = "t", .value = "\x0e"});
    CHECK(stored(0) == texts(2, with_id(3, "\x0e")));

    basic_producer<own_policies> careless{settings, {.value_serializer = {.passes_on = false}}};
    CHECK_THROWS_WITH(careless.send({.topic = "t", .value = "\x0e"}), ContainsSubstring("must pass configure on"));
}

struct protobuf_policies : default_policies {
    using key_serializer = protobuf_serializer<formats::Legacy>;
    using value_serializer = protobuf_serializer<formats::Second>;
};

TEST_CASE_METHOD(with_registry, "a Protobuf message needs no allocation once its id is known") {
    const bool in_header = GENERATE(false, true);
    if (in_header) settings.set("value.schema.id.serializer", "HeaderSchemaIdSerializer");
    basic_producer<protobuf_policies> sender{settings};
    formats::Legacy key;
    formats::Second value;
    value.set_a(7);
    CHECK_THROWS_WITH(sender.send({.topic = "t", .key = key}), ContainsSubstring("name"));
    key.set_id(1);
    key.set_name("n");
    sender.send_and_wait({.topic = "t", .key = key, .value = value, .partition = 0});

    constexpr std::size_t count = 2000;
    auto writer = sender.make_writer(1 << 20);
    const std::size_t before = allocations_of_this_thread();
    bool refused = false;
    for (std::size_t i = 0; i < count; ++i)
        refused = refused || writer.try_send({.topic = "t", .key = key, .value = value, .partition = 0});
    CHECK(allocations_of_this_thread() == before);
    REQUIRE_FALSE(refused);
    REQUIRE_FALSE(sender.flush());

    const int id = registry.versions("t-value").back().id;
    CHECK(stored() == texts(count + 1, in_header ? "\x08\x07" : with_id(id, "\x02\x02\x08\x07")));
    CHECK(registry.versions("format_money.proto").size() == 1);
}

TEST_CASE_METHOD(with_registry, "a producer with no such serializer says that it ignores the settings") {
    const producer sender{settings};
    CHECK_THAT(log.wait_for(1).front(), ContainsSubstring("schema.registry.url is ignored"));
}

TEST_CASE_METHOD(with_registry, "a producer with such a serializer needs the registry's address") {
    settings.set("schema.registry.url", "");
    CHECK_THROWS_WITH(make(), ContainsSubstring("schema.registry.url"));
}

}  // namespace producer_tests::schemas
