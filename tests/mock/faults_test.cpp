#include <thread>

#include "wire_client.hpp"

namespace mock_test {

TEST_CASE_METHOD(one_partition, "faults strike in the order given, after skipping") {
    cluster.fail_request({.api = api_key::produce, .skip = 1, .count = 2}, broker_errc::not_enough_replicas);
    cluster.fail_reply({.api = api_key::produce, .skip = 1}, broker_errc::request_timed_out);
    cluster.fail_request({.broker = 1, .count = always}, broker_errc::unknown_server_error);
    CHECK(client.produce(batch_of({"a"})).error == broker_errc::none);
    CHECK(client.produce(batch_of({"b"})).error == broker_errc::not_enough_replicas);
    CHECK(client.produce(batch_of({"c"})).error == broker_errc::not_enough_replicas);
    CHECK(client.produce(batch_of({"d"})).error == broker_errc::request_timed_out);
    CHECK(client.produce(batch_of({"e"})).error == broker_errc::none);
    CHECK(stored() == texts{"a", "d", "e"});
}

TEST_CASE_METHOD(one_partition, "an error for one partition spares the others in its request") {
    cluster.grow_topic("t", 4);
    cluster.fail_request({.topic = "t", .partition = 3, .count = always}, broker_errc::kafka_storage_error);
    const bytes batch = batch_of({"a"});
    auto request = produce_to("t", 0, batch);
    request.topics[0].partitions.push_back({3, {.body = batch}});
    const auto answers = client.call<wire::produce_reply>(9, request).topics.at(0).partitions;
    CHECK(answers.at(0).error == broker_errc::none);
    CHECK(answers.at(1).error == broker_errc::kafka_storage_error);
    cluster.clear_faults();
    CHECK(client.produce(produce_to("t", 3, batch)).base_offset == 0);
}

TEST_CASE_METHOD(one_partition, "a request is dropped before or after it is applied") {
    const bool applied = GENERATE(false, true);
    if (applied) {
        cluster.drop_reply({});
    } else {
        cluster.drop_request({});
    }
    client.send(9, produce_to("t", 0, batch_of({"a"})));
    CHECK(client.was_closed());
    CHECK(stored().size() == (applied ? 1 : 0));
}

TEST_CASE_METHOD(one_partition, "a held request blocks its connection, and lands after its client has gone") {
    cluster.hold_request({.api = api_key::produce});
    client.send(9, produce_to("t", 0, batch_of({"held"})));
    client.send(9, wire::metadata_request{});
    REQUIRE(cluster.wait_for_requests({.api = api_key::produce}));
    wire_client{cluster, 0}.produce(batch_of({"other"}));
    CHECK(cluster.requests({.api = api_key::metadata}).empty());
    client.close();
    cluster.release_requests();
    CHECK(stored() == texts{"other", "held"});
}

TEST_CASE_METHOD(one_partition, "a delay comes before or after the write") {
    const bool applied = GENERATE(false, true);
    if (applied) {
        cluster.delay_reply({}, 1h);
    } else {
        cluster.delay_request({}, 1h);
    }
    client.send(9, produce_to("t", 0, batch_of({"a"})));
    REQUIRE(cluster.wait_for_requests({}));
    CHECK(cluster.wait_for_records("t", 1, 0ms) == applied);
    CHECK(!client.has_reply());
}

TEST_CASE_METHOD(one_partition, "delays and throttling last as long as they were told to") {
    const auto start = std::chrono::steady_clock::now();
    cluster.delay_request({}, 20ms);
    cluster.throttle({}, 30ms);
    client.metadata("t");
    CHECK(client.metadata("t").throttle_ms == 30);
    CHECK(client.metadata("t").throttle_ms == 0);
    CHECK((std::chrono::steady_clock::now() - start >= 50ms));
}

TEST_CASE_METHOD(one_partition, "a stopped broker refuses connections and leads nothing until it starts") {
    client.produce(batch_of({"a"}));
    const std::uint16_t old_port = cluster.port(0);
    cluster.stop_broker(0);
    CHECK(client.was_closed());
    CHECK_THROWS(wire_client{cluster, 0});
    wire_client other{cluster, 1};
    CHECK(other.metadata("t").brokers.size() == 2);
    CHECK(other.metadata("t").topics.at(0).partitions.at(0).leader == -1);

    const bool moved = GENERATE(false, true);
    if (moved) {
        cluster.relocate_broker(0);
    } else {
        cluster.start_broker(0);
    }
    CHECK((cluster.port(0) != old_port) == moved);
    CHECK(other.metadata("t").brokers.at(0).port == cluster.port(0));
    CHECK(wire_client{cluster, 0}.produce(batch_of({"b"})).base_offset == 1);
}

TEST_CASE_METHOD(one_partition, "a frozen broker takes up its work when it thaws") {
    cluster.freeze_broker(0);
    client.send(9, produce_to("t", 0, batch_of({"a"})));
    CHECK(!cluster.wait_for_requests({}, 30ms));
    cluster.thaw_broker(0);
    CHECK(cluster.wait_for_records("t", 1));
    client.receive<wire::produce_reply>(9);
    cluster.close_connections(0);
    CHECK(client.was_closed());
}

TEST_CASE_METHOD(one_partition, "a denied topic and another advertised address show in the replies") {
    cluster.advertise(1, "127.0.0.1", cluster.port(2));
    cluster.deny_topic("t");
    const auto reply = client.metadata("t");
    CHECK(reply.brokers.at(1).port == cluster.port(2));
    CHECK(reply.topics.at(0).error == broker_errc::topic_authorization_failed);
    CHECK(client.produce(batch_of({"a"})).error == broker_errc::topic_authorization_failed);
    cluster.allow_topic("t");
    CHECK(client.produce(batch_of({"a"})).error == broker_errc::none);
}

TEST_CASE_METHOD(one_partition, "a cluster takes calls from several threads while it serves") {
    {
        const std::jthread restarts{[&] {
            for (int i = 0; i < 50; ++i) cluster.relocate_broker(1);
        }};
        const std::jthread reads{[&] {
            for (int i = 0; i < 50; ++i) cluster.create_topic("u" + std::to_string(i + std::ssize(stored()) * 100));
        }};
        for (int i = 0; i < 50; ++i) client.produce(batch_of({"a"}));
    }
    CHECK(stored().size() == 50);
    CHECK(client.call<wire::metadata_reply>(12, wire::metadata_request{}).topics.size() == 51);
}

}  // namespace mock_test
