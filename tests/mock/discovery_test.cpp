#include <stdexcept>

#include "wire_client.hpp"

namespace mock_test {

TEST_CASE_METHOD(one_partition, "ApiVersions that is too new is answered in the layout of version 0") {
    cluster.limit_versions(api_key::api_versions, 0, 2);
    client.send(4, wire::api_versions_request{"test", "1"});
    const auto refusal = client.receive<wire::api_versions_reply>(0);
    CHECK(refusal.error == broker_errc::unsupported_version);
    CHECK(refusal.apis.at(0).max == 2);
    CHECK(client.call<wire::api_versions_reply>(2, wire::api_versions_request{}).error == broker_errc::none);
}

TEST_CASE_METHOD(one_partition, "ApiVersions checks the software name and tells the transaction version") {
    CHECK(client.call<wire::api_versions_reply>(3, wire::api_versions_request{"a_b", "1"}).error ==
          broker_errc::invalid_request);
    const auto reply = client.call<wire::api_versions_reply>(4, wire::api_versions_request{"a-b", "1.0"});
    REQUIRE(reply.features);
    CHECK(reply.features->at(0).name == "transaction.version");
    CHECK(reply.features->at(0).max_level == 2);
}

TEST_CASE_METHOD(one_partition, "a version that the broker does not offer closes the connection") {
    cluster.limit_versions(api_key::metadata, 0, 7, 0);
    CHECK(client.metadata("t", false, 7).brokers.size() == 3);
    CHECK(wire_client{cluster, 1}.metadata("t", false, 13).brokers.size() == 3);
    client.send(8, wire::metadata_request{});
    CHECK(client.was_closed());
}

TEST_CASE_METHOD(one_partition, "bytes that are no request close the connection") {
    const auto frame = GENERATE(bytes(8, std::byte{0xFF}), bytes(8, std::byte{0x7F}),
                                bytes{std::byte{0}, std::byte{0}, std::byte{0}, std::byte{1}, std::byte{3}});
    client.send_raw(frame);
    CHECK(client.was_closed());
    CHECK(cluster.requests().empty());
}

TEST_CASE_METHOD(one_partition, "Metadata follows a topic as it grows, moves, goes and returns") {
    cluster.grow_topic("t", 4);
    cluster.move_leader("t", 1, 2);
    cluster.move_leader("t", 2, -1);
    for (std::int16_t version = 4; version <= 13; ++version) {
        const auto partitions = client.metadata("t", false, version).topics.at(0).partitions;
        REQUIRE(partitions.size() == 4);
        CHECK(partitions[1].leader == 2);
        CHECK(partitions[1].leader_epoch == (version >= 7 ? 1 : -1));
        CHECK(partitions[2].error == broker_errc::leader_not_available);
        CHECK(partitions[3].leader == 0);
    }
    const wire::uuid first_id = client.metadata("t").topics.at(0).id;
    cluster.delete_topic("t");
    CHECK(client.metadata("t").topics.at(0).error == broker_errc::unknown_topic_or_partition);
    cluster.create_topic("t");
    CHECK(client.metadata("t").topics.at(0).id != first_id);
}

TEST_CASE_METHOD(one_partition, "a topic of another cluster has another id") {
    one_partition other{{.cluster_id = "other"}};
    CHECK(other.client.metadata("t").topics.at(0).id != client.metadata("t").topics.at(0).id);
}

TEST_CASE("a topic is created on request only if both sides allow it") {
    const bool allowed = GENERATE(true, false);
    const bool asked = GENERATE(true, false);
    one_partition setup{{.auto_create_topics = allowed, .topic_defaults = {.partitions = 5}}};
    CHECK(setup.client.metadata("new", asked).topics.at(0).error == broker_errc::unknown_topic_or_partition);
    CHECK(setup.client.metadata("new").topics.at(0).partitions.size() == (allowed && asked ? 5 : 0));
    CHECK(setup.client.metadata("a b", asked).topics.at(0).error == broker_errc::invalid_topic_exception);
}

TEST_CASE_METHOD(one_partition, "Metadata before version 4 is offered on request, and cannot forbid creation") {
    const auto version = GENERATE(as<std::int16_t>{}, 1, 2, 3);
    client.send(version, wire::metadata_request{});
    CHECK(client.was_closed());

    cluster.limit_versions(api_key::metadata, 0, version);
    wire_client old{cluster, 0};
    CHECK(old.metadata("new", false, version).cluster_id.has_value() == (version >= 2));
    CHECK(old.metadata("new", false, version).topics.at(0).partitions.size() == 1);
}

TEST_CASE("brokers listen on IPv6 on request") {
    const mock_cluster cluster{{.brokers = 1, .ipv6 = true}};
    CHECK(cluster.bootstrap_servers() == "[::1]:" + std::to_string(cluster.port(0)));
    CHECK(wire_client{cluster, 0, "::1"}.metadata("t").brokers.at(0).host == "::1");
}

TEST_CASE_METHOD(one_partition, "naming what does not exist is refused in words") {
    using Catch::Matchers::ContainsSubstring;
    CHECK_THROWS_WITH(cluster.stop_broker(3), ContainsSubstring("no broker 3"));
    CHECK_THROWS_WITH(cluster.drop_reply({.broker = -1}), ContainsSubstring("no broker -1"));
    CHECK_THROWS_WITH(cluster.records("u"), ContainsSubstring("no topic 'u'"));
    CHECK_THROWS_WITH(cluster.move_leader("t", 1, 0), ContainsSubstring("no partition t-1"));
    CHECK_THROWS_WITH(cluster.create_topic("t"), ContainsSubstring("exists already"));
    CHECK_THROWS_WITH(cluster.create_topic(".."), ContainsSubstring("not a legal topic name"));
    CHECK_THROWS_WITH(cluster.grow_topic("t", 0), ContainsSubstring("cannot shrink"));
    CHECK_THROWS_AS(mock_cluster{{.brokers = 0}}, std::invalid_argument);
}

}  // namespace mock_test
