// Sending to a cluster in good health.

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <boost/asio/thread_pool.hpp>
#include <boost/asio/use_future.hpp>
#include <set>

#include <kurier/compression/lz4.hpp>

#include "fixture.hpp"

namespace producer_tests::sending {

TEST_CASE_METHOD(fixture, "each way of sending reports where the record is") {
    producer sender{settings};
    REQUIRE_FALSE(sender.send({.topic = "t", .value = "0", .partition = 1}));
    REQUIRE_FALSE(sender.try_send({.topic = "t", .value = "1", .partition = 1}, note()));
    CHECK(sender.send_and_wait({.topic = "t", .value = "2", .partition = 1}).offset() == 2);
    CHECK(sender.async_send({.topic = "t", .value = "3", .partition = 1}, boost::asio::use_future).get().offset() == 3);
    CHECK(outcomes.all().at(0).outcome.offset() == 1);
    CHECK(stored(1) == numbers(0, 4));
}

TEST_CASE_METHOD(fixture, "null and empty stay distinct") {
    const std::optional<std::string> kinds[] = {std::nullopt, "", "x"};
    producer sender{settings};
    for (const auto& kind : kinds) {
        const header headers[] = {{"h", kind}};
        REQUIRE_FALSE(sender.send({.topic = "t", .key = kind, .value = kind, .headers = headers, .partition = 0}));
    }
    REQUIRE_FALSE(sender.flush());
    const std::vector<stored_record> all = brokers.records("t");
    REQUIRE(all.size() == 3);
    for (std::size_t i = 0; i < all.size(); ++i) {
        CHECK(all[i].key == kinds[i]);
        CHECK(all[i].value == kinds[i]);
        CHECK(all[i].headers.at(0).second == kinds[i]);
    }
}

TEST_CASE_METHOD(fixture, "a record is stamped with the millisecond of its send") {
    producer sender{settings};
    std::vector<std::pair<timestamp, timestamp>> bounds;
    for (int i = 0; i < 5000; ++i) {
        const timestamp before = instant::now().wall;
        REQUIRE_FALSE(sender.send({.topic = "t", .partition = 0}));
        bounds.emplace_back(before, instant::now().wall);
    }
    REQUIRE_FALSE(sender.flush());
    for (const stored_record& each : brokers.records("t")) {
        const auto [before, after] = bounds.at(static_cast<std::size_t>(each.offset));
        REQUIRE((before <= each.timestamp && each.timestamp <= after));
    }
}

TEST_CASE_METHOD(fixture, "on a topic with LogAppendTime, the delivery has the broker's time") {
    brokers.create_topic("stamped", {.log_append_time = true});
    producer sender{settings};
    const delivery outcome = sender.send_and_wait({.topic = "stamped", .timestamp = timestamp{1ms}});
    CHECK(outcome.timestamp() == brokers.records("stamped").at(0).timestamp);
    CHECK(outcome.timestamp() > timestamp{1ms});
}

TEST_CASE_METHOD(fixture, "with acks=0 success is possibly written, and with acks=1 there is no producer id") {
    settings.acks = GENERATE(acks::none, acks::leader);
    producer sender{settings};
    const delivery outcome = sender.send_and_wait({.topic = "t"});
    CHECK(outcome.persistence() ==
          (settings.acks == acks::none ? persistence::possibly_written : persistence::written));
    REQUIRE(brokers.wait_for_records("t", 1));
    CHECK(brokers.records("t").at(0).producer_id == -1);
}

TEST_CASE_METHOD(fixture, "flush and close end a long linger") {
    settings.linger = 1h;
    settings.delivery_timeout = 2h;
    producer sender{settings};
    send_numbers(sender, 0, 1);
    CHECK_FALSE(sender.flush(30s));
    send_numbers(sender, 1, 2);
    CHECK_FALSE(sender.close(30s));
    CHECK(stored() == numbers(0, 2));
    CHECK(sender.send({.topic = "t"}) == errc::closed);
}

TEST_CASE_METHOD(fixture, "a thousand partitions and many topics share a few requests") {
    settings.linger = 1h;
    settings.delivery_timeout = 2h;
    brokers.create_topic("wide", {.partitions = 1000});
    producer sender{settings};
    CHECK(sender.partitions_for("wide").size() == 1000);
    for (std::int32_t i = 0; i < 1000; ++i) REQUIRE_FALSE(sender.send({.topic = "wide", .partition = i}));
    for (const std::string& topic : numbers(0, 30)) REQUIRE_FALSE(sender.send({.topic = topic}));
    REQUIRE_FALSE(sender.flush());
    CHECK(brokers.records("wide").size() == 1000);
    CHECK(brokers.requests(every_produce).size() <= 12);
}

TEST_CASE_METHOD(fixture, "send_and_wait does not linger, whether or not the topic is known") {
    settings.linger = 1h;
    settings.delivery_timeout = 2h;
    producer sender{settings};
    for (int offset = 0; offset < 2; ++offset)
        CHECK(sender.send_and_wait({.topic = "t", .partition = 0}).offset() == offset);
}

TEST_CASE_METHOD(fixture, "a connection has no Nagle delay") {
    producer sender{settings};
    sender.send_and_wait({.topic = "t", .partition = 0});
    std::vector<int> options;
    for (int descriptor = 0; descriptor < 1024; ++descriptor) {
        sockaddr_in peer{};
        socklen_t size = sizeof peer;
        if (::getpeername(descriptor, reinterpret_cast<sockaddr*>(&peer), &size) != 0 ||
            ntohs(peer.sin_port) != brokers.port(0))
            continue;
        size = sizeof(int);
        REQUIRE(::getsockopt(descriptor, IPPROTO_TCP, TCP_NODELAY, &options.emplace_back(), &size) == 0);
    }
    CHECK(options == std::vector{1});
}

TEST_CASE("text in an array ends at its terminator, or else with the array") {
    const struct {
        char key[4] = {'a', 'b', 'c', 'd'};
        char next[8] = "SECRET";
    } fields;
    CHECK(*bytes_view{fields.key} == "abcd");
    CHECK(name_view{fields.key} == "abcd");
    CHECK(*bytes_view{fields.next} == "SECRET");
    CHECK_FALSE(bytes_view{static_cast<const char*>(nullptr)});
}

TEST_CASE_METHOD(fixture, "send_many stops at the first record that is refused") {
    const texts values = numbers(0, 200);
    std::vector<record> records;
    for (const std::string& value : values) records.push_back({.topic = "t", .value = value, .partition = 0});
    records[150].topic = "bad name";
    producer sender{settings};
    sender.partitions_for("t");
    const send_result result = sender.send_many(records, note());
    CHECK(result.accepted == 150);
    CHECK(result.error == errc::invalid_topic);
    REQUIRE_FALSE(sender.flush());
    CHECK(stored() == numbers(0, 150));
    CHECK(outcomes.all().size() == 150);
}

TEST_CASE_METHOD(fixture, "each Produce version from Kafka 2.1's on is spoken") {
    const auto version = static_cast<std::int16_t>(GENERATE(range(7, 14)));
    brokers.limit_versions(api_key::produce, version, version);
    brokers.limit_versions(api_key::metadata, 0, version);
    producer sender{settings};
    CHECK(sender.send_and_wait({.topic = "t"}).offset() == 0);
    CHECK(brokers.requests(every_produce).at(0).version == version);
}

TEST_CASE("brokers on IPv6 are reached") {
    fixture with{{.ipv6 = true}};
    CHECK(producer{with.settings}.send_and_wait({.topic = "t"}).persistence() == persistence::written);
}

TEST_CASE_METHOD(fixture, "a host name is looked up, and connect proves it") {
    settings.set("bootstrap.servers", "localhost:" + std::to_string(brokers.port(0)));
    producer sender{settings};
    REQUIRE_FALSE(sender.connect());
    CHECK(sender.cluster().id() == "kurier-mock");
    CHECK(sender.cluster().nodes().size() == 3);
}

struct with_lz4 : default_policies {
    using compressor = lz4_compressor;
};

TEST_CASE_METHOD(fixture, "batches that other threads compress keep their order") {
    brokers.add_codec(lz4_compressor{});
    settings.batch_size_bytes = 500;
    boost::asio::thread_pool helpers{3};
    basic_producer<with_lz4> sender{settings};
    sender.compress_on(helpers.get_executor(), 3);
    for (const std::string& value : numbers(0, 5000))
        REQUIRE_FALSE(sender.send({.topic = "t", .value = value, .partition = 0}));
    REQUIRE_FALSE(sender.flush());
    CHECK(stored() == numbers(0, 5000));
    CHECK(std::ranges::all_of(brokers.records("t"),
                              [](auto& each) { return each.compression == compression_type::lz4; }));
}

TEST_CASE_METHOD(fixture, "any_partition in a record leaves the choice to the partitioner") {
    producer sender{settings};
    for (const std::string& key : numbers(0, 20)) {
        REQUIRE_FALSE(sender.send({.topic = "t", .key = key, .partition = any_partition}, note()));
        REQUIRE_FALSE(sender.send({.topic = "t", .key = key, .partition = any_partition}, note()));
        const std::int32_t place = murmur2_partitioner::partition({.key = key, .partition_count = 3});
        REQUIRE(sender.send_and_wait({.topic = "t", .key = key}).partition() == place);
        const std::vector<told> all = outcomes.all();
        REQUIRE(all.size() >= 2);
        for (const told& each : std::span{all}.last(2)) CHECK(each.outcome.partition() == place);
    }
    CHECK(sender.send_and_wait({.topic = "t", .partition = any_partition}).partition() >= 0);
    CHECK(sender.send({.topic = "t", .partition = -2}) == errc::unknown_partition);
}

}  // namespace producer_tests::sending
