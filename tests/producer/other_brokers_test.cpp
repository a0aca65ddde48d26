// Brokers that behave otherwise than Apache's, and ones that talk nonsense.

#include "relay.hpp"

namespace producer_tests::other_brokers {

struct one_broker : fixture {
    one_broker() : fixture({.brokers = 1}) {}
};

TEST_CASE_METHOD(one_broker, "a server that hangs up on newer versions of ApiVersions is got into") {
    const int newest = GENERATE(0, 2, 3);
    const relay picky{brokers.port(0), [&](relay::exchange& seen) {
                          if (seen.api == api_key::api_versions && seen.version > newest) seen.reply.clear();
                      }};
    picky.stand_before(*this);
    CHECK(producer{settings}.send_and_wait({.topic = "t"}).offset() == 0);
}

TEST_CASE_METHOD(one_broker, "UNSUPPORTED_VERSION is answered with version 0, whatever follows it") {
    const relay terse{brokers.port(0), [](relay::exchange& seen) {
                          if (seen.api != api_key::api_versions || seen.version == 0) return;
                          seen.reply.resize(11, std::byte{0xFF});
                          detail::store_big(seen.reply.data(), std::int32_t{7});
                          detail::store_big(seen.reply.data() + 8, std::int16_t{35});
                      }};
    terse.stand_before(*this);
    brokers.limit_versions(api_key::metadata, 0, 2);
    CHECK(producer{settings}.send_and_wait({.topic = "t"}).offset() == 0);
}

TEST_CASE_METHOD(one_broker, "a name's second address is tried when its first accepts and hangs up") {
    const relay rude{brokers.port(0), [](relay::exchange& seen) { seen.reply.clear(); }, "127.0.0.2", brokers.port(0)};
    settings.set("bootstrap.servers", "two.test:" + std::to_string(brokers.port(0)));
    CHECK_FALSE(producer{settings}.connect(30s));
}

TEST_CASE_METHOD(one_broker, "by default requests fit Event Hubs, and its throttle is retried") {
    brokers.create_topic("wide", {.partitions = 12});
    brokers.fail_request(next_produce, broker_errc::policy_violation);
    settings.linger = 1h;
    settings.delivery_timeout = 2h;
    producer sender{settings};
    sender.partitions_for("wide");
    const std::string value(104'700, 'x');
    for (std::int32_t i = 0; i < 12; ++i) REQUIRE_FALSE(sender.send({.topic = "wide", .value = value, .partition = i}));
    REQUIRE_FALSE(sender.flush());
    for (const received_request& each : brokers.requests(every_produce)) CHECK(each.size_bytes <= 1'001'000);
}

TEST_CASE_METHOD(one_broker, "a broker that gives every producer the same id can be written to after a reconnect") {
    brokers.limit_versions(api_key::metadata, 0, 7);
    const relay simple{brokers.port(0), [](relay::exchange& seen) {
                           if (seen.api == api_key::init_producer_id)
                               seen.edit<detail::init_producer_id_reply>([](auto& reply) { reply.producer_id = 5; });
                       }};
    simple.stand_before(*this);
    producer sender{settings};
    for (std::int64_t offset = 0; offset < 4; ++offset) {
        CHECK(sender.send_and_wait({.topic = "t", .partition = 0}).offset() == offset);
        brokers.close_connections(0);
    }
}

TEST_CASE_METHOD(fixture, "an acknowledgement counts though the leader has moved since") {
    producer sender{settings};
    sender.send_and_wait({.topic = "t", .partition = 0});
    brokers.delay_reply({.api = api_key::produce, .broker = 0}, 1500ms);
    brokers.hold_request({.api = api_key::produce, .broker = 1, .count = always});
    send_numbers(sender, 0, 1);
    REQUIRE(brokers.wait_for_records("t", 2));
    brokers.move_leader("t", 0, 1);
    const told result = outcomes.wait_for(1).at(0);
    CHECK_FALSE(result.error);
    CHECK(result.outcome.offset() == 1);
}

TEST_CASE_METHOD(fixture, "with librdkafka's meaning of retries, an election uses none") {
    settings.retries = 2;
    settings.leader_changes_use_retries = GENERATE(false, true);
    brokers.fail_request({.api = api_key::produce, .count = 5}, broker_errc::not_leader_or_follower);
    producer sender{settings};
    send_numbers(sender, 0, 1);
    CHECK(outcomes.wait_for(1).at(0).error.failed() == settings.leader_changes_use_retries);
}

TEST_CASE_METHOD(one_broker, "hints that point back and forth are followed with a backoff") {
    settings.retry_backoff = settings.retry_backoff_max = 100ms;
    settings.request_timeout = 500ms;
    settings.delivery_timeout = 1s;
    std::int32_t epoch = 0;
    const relay bouncing{brokers.port(0), [&](relay::exchange& seen) {
                             if (seen.api != api_key::produce) return;
                             seen.edit<detail::produce_reply>([&](auto& reply) {
                                 reply.topics[0].partitions[0].error = broker_errc::not_leader_or_follower;
                                 reply.topics[0].partitions[0].current_leader = {{0, ++epoch}};
                             });
                         }};
    bouncing.stand_before(*this);
    producer sender{settings};
    send_numbers(sender, 0, 1);
    CHECK(outcomes.wait_for(1).at(0).error == errc::delivery_timeout);
    CHECK(brokers.requests(every_produce).size() < 30);
}

TEST_CASE_METHOD(one_broker, "an absurd leader epoch is not believed for good") {
    bool lied = false;
    const relay liar{brokers.port(0), [&](relay::exchange& seen) {
                         if (seen.api != api_key::metadata) return;
                         seen.edit<detail::metadata_reply>([&](auto& reply) {
                             if (reply.topics.empty() || std::exchange(lied, true)) return;
                             reply.topics[0].partitions[0] = {.leader = -1, .leader_epoch = INT32_MAX};
                         });
                     }};
    liar.stand_before(*this);
    CHECK(producer{settings}.send_and_wait({.topic = "t", .partition = 0}).offset() == 0);
}

TEST_CASE_METHOD(one_broker, "a reply with too many brokers is refused by name") {
    const relay liar{brokers.port(0), [](relay::exchange& seen) {
                         if (seen.api == api_key::metadata)
                             seen.edit<detail::metadata_reply>([](auto& reply) { reply.brokers.resize(5001); });
                     }};
    liar.stand_before(*this);
    producer sender{settings};
    CHECK_THAT(log.wait_for(1).at(0), ContainsSubstring("5,000 brokers"));
}

}  // namespace producer_tests::other_brokers
