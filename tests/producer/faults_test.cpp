// Each record arrives once and in order, or is told truly why not. The simulator mixes these faults by the thousand.

#include "fixture.hpp"

namespace producer_tests::faults {

/// Many small batches, so that several are in flight.
struct pipelined : fixture {
    explicit pipelined(cluster_options options = {}) : fixture(std::move(options)) {
        settings.linger = 0ms;
        settings.batch_size_bytes = 150;
    }

    void expect_all_once(producer& sender, int count) {
        REQUIRE_FALSE(sender.flush(30s));
        CHECK(stored() == numbers(0, count));
        CHECK(unheard.all().empty());
    }
};

TEST_CASE_METHOD(pipelined, "a lost request, a lost reply or a retriable error changes nothing in the log") {
    const request_filter one{.api = api_key::produce, .skip = GENERATE(0U, 3U)};
    SECTION("request") { brokers.drop_request(one); }
    SECTION("reply") { brokers.drop_reply(one); }
    SECTION("not leader") { brokers.fail_request(one, broker_errc::not_leader_or_follower); }
    SECTION("written, yet timed out") { brokers.fail_reply(one, broker_errc::request_timed_out); }
    SECTION("throttled") { brokers.throttle(one, 20ms); }
    producer sender{settings};
    send_numbers(sender, 0, 100);
    expect_all_once(sender, 100);
    std::int64_t offset = 0;
    for (const told& each : outcomes.all()) REQUIRE(each.outcome.offset() == offset++);
}

TEST_CASE_METHOD(pipelined, "more than five requests in flight cost neither idempotence nor order") {
    settings.max_in_flight = 10;
    brokers.drop_reply({.api = api_key::produce, .skip = 3});
    producer sender{settings};
    send_numbers(sender, 0, 1000);
    expect_all_once(sender, 1000);
}

TEST_CASE_METHOD(pipelined, "order holds when the leader moves during a backoff") {
    if (GENERATE(false, true)) {
        settings.idempotence = false;
        settings.max_in_flight = 1;
    }
    brokers.fail_request({.api = api_key::produce, .broker = 0, .skip = 1, .count = always},
                         broker_errc::not_enough_replicas);
    producer sender{settings};
    send_numbers(sender, 0, 100);
    REQUIRE(brokers.wait_for_requests({.api = api_key::produce, .count = 3}));
    brokers.move_leader("t", 0, 1);
    brokers.clear_faults();
    expect_all_once(sender, 100);
}

TEST_CASE_METHOD(pipelined, "a broker is followed to a new address, and a dead one's partitions to a new leader") {
    producer sender{settings};
    send_numbers(sender, 0, 50);
    REQUIRE(brokers.wait_for_records("t", 1));
    brokers.relocate_broker(0);
    send_numbers(sender, 50, 100);
    REQUIRE(brokers.wait_for_records("t", 60));
    brokers.stop_broker(0);
    send_numbers(sender, 100, 150);
    brokers.move_leader("t", 0, 2);
    expect_all_once(sender, 150);
}

TEST_CASE_METHOD(fixture, "when no known broker answers, the bootstrap list is tried again") {
    mock_cluster other{{.brokers = 1}};
    other.stop_broker(0);
    settings.set("bootstrap.servers", other.address(0) + ',' + brokers.address(0));
    producer sender{settings};
    sender.send_and_wait({.topic = "t"});
    for (const std::int32_t broker : {0, 1, 2}) brokers.stop_broker(broker);
    other.start_broker(0);
    CHECK(sender.partitions_for("elsewhere").size() == 1);
}

TEST_CASE("a broker that forgets the producer costs one new epoch, or a new id after the last epoch") {
    const auto epoch = static_cast<std::int16_t>(GENERATE(0, 32767));
    pipelined with{{.reject_unknown_producers = true, .first_producer_epoch = epoch}};
    producer sender{with.settings};
    for (const std::int32_t partition : {0, 1}) with.send_numbers(sender, 0, 20, partition);
    REQUIRE_FALSE(sender.flush());
    with.brokers.forget_producers("t", 0);
    for (const std::int32_t partition : {0, 1}) with.send_numbers(sender, 20, 100, partition);
    with.expect_all_once(sender, 100);
    CHECK(with.stored(1) == numbers(0, 100));

    const std::vector<stored_record> all = with.brokers.records("t", 0);
    CHECK(all[20].sequence == 0);
    CHECK((all.back().producer_id == all.front().producer_id) == (epoch == 0));
    if (epoch == 0) CHECK(all.back().producer_epoch == 1);
}

TEST_CASE_METHOD(fixture, "a broker that loses acknowledged records is reported") {
    settings.stop_on_data_loss = GENERATE(false, true);
    producer sender{settings};
    for (int i = 0; i < 3; ++i) sender.send_and_wait({.topic = "t", .partition = 0});
    brokers.truncate_log("t", 0, 1);
    send_numbers(sender, 0, 1);
    CHECK(unheard.wait_for(1).at(0).error == errc::records_lost);
    CHECK(outcomes.wait_for(1).at(0).error.failed() == settings.stop_on_data_loss);
    CHECK(sender.send({.topic = "t"}).failed() == settings.stop_on_data_loss);
}

TEST_CASE_METHOD(fixture, "a record that timed out on a stalled connection may arrive; one not written never does") {
    settings.request_timeout = 900ms;
    settings.delivery_timeout = 1s;
    producer sender{settings};
    REQUIRE_FALSE(sender.connect());
    brokers.hold_request(every_produce);
    send_numbers(sender, 0, 1);
    REQUIRE(brokers.wait_for_requests(next_produce));
    send_numbers(sender, 1, 2);
    const std::vector<told> both = outcomes.wait_for(2);
    CHECK(both[0].error == errc::delivery_timeout);
    CHECK(both[0].outcome.persistence() == persistence::possibly_written);
    CHECK_THAT(both[0].cause(), ContainsSubstring(brokers.address(0)));

    brokers.clear_faults();
    brokers.release_requests();
    REQUIRE(brokers.wait_for_records("t", 1));
    sender.send_and_wait({.topic = "t", .value = "2", .partition = 0});
    CHECK(stored().front() == "0");
    if (both[1].outcome.persistence() == persistence::not_written) CHECK(stored() == texts{"0", "2"});
}

TEST_CASE_METHOD(fixture, "a batch above the topic's limit is split, and only a record that is too large fails") {
    brokers.create_topic("narrow", {.max_message_bytes = 2000});
    settings.linger = 1h;
    settings.delivery_timeout = 2h;
    producer sender{settings};
    send_numbers(sender, 0, 500, 0, "narrow");
    REQUIRE_FALSE(sender.send({.topic = "narrow", .value = std::string(3000, 'x')}, note()));
    send_numbers(sender, 500, 1000, 0, "narrow");
    CHECK(sender.flush() == broker_errc::message_too_large);
    CHECK(stored(0, "narrow") == numbers(0, 1000));
    CHECK(outcomes.all().at(500).outcome.persistence() == persistence::not_written);
    CHECK(outcomes.all().at(501).outcome.offset() == 500);

    const std::size_t before = brokers.requests(every_produce).size();
    send_numbers(sender, 0, 1000, 0, "narrow");
    REQUIRE_FALSE(sender.flush());
    const std::vector<received_request> all = brokers.requests(every_produce);
    for (const received_request& later : std::span{all}.subspan(before)) CHECK(later.targets.at(0).batch_bytes <= 2000);
}

TEST_CASE_METHOD(fixture, "a buffer that filled before any broker answered still has room to split batches") {
    settings.buffer_memory_bytes = 64 << 10;
    settings.max_block = 0ms;
    const texts topics{"0", "1", "2"};
    for (const std::string& name : topics) brokers.create_topic(name, {.partitions = 2, .max_message_bytes = 350});
    brokers.hold_request({.api = api_key::metadata, .count = always});
    producer sender{settings};
    const std::string value(200, 'v');
    std::size_t accepted = 0;
    for (std::size_t i = 0; i < 1000; ++i) {
        if (!sender.send({.topic = topics[i % 3], .value = value, .partition = i / 3 % 2})) ++accepted;
    }
    brokers.clear_faults();
    brokers.release_requests();
    REQUIRE_FALSE(sender.flush(10s));
    CHECK(brokers.records("0").size() + brokers.records("1").size() + brokers.records("2").size() == accepted);
}

TEST_CASE("a cluster that takes another's place gets no batch under the old producer id") {
    fixture old{{.first_producer_epoch = 7}};
    fixture fresh{{.cluster_id = "fresh"}};
    fresh.brokers.limit_versions(api_key::produce, 3, 12);  // Topics go by name.
    old.brokers.advertise(0, "127.0.0.1", fresh.brokers.port(0));
    old.settings.set("bootstrap.servers", old.brokers.address(1));
    producer sender{old.settings};
    old.send_numbers(sender, 0, 1, 1);
    REQUIRE_FALSE(sender.flush(30s));

    old.send_numbers(sender, 0, 10, 0);
    REQUIRE(fresh.brokers.wait_for_requests({.count = 2}));
    for (const std::int32_t broker : {1, 2}) old.brokers.stop_broker(broker);
    REQUIRE_FALSE(sender.flush(30s));
    CHECK(fresh.stored() == numbers(0, 10));
    for (const stored_record& each : fresh.brokers.records("t")) CHECK(each.producer_epoch < 7);
}

TEST_CASE_METHOD(fixture, "only the records that the broker names fail") {
    brokers.create_topic("compacted", {.compacted = true});
    settings.linger = 1h;
    settings.delivery_timeout = 2h;
    const record bad = GENERATE(record{.topic = "compacted"},
                                record{.topic = "compacted", .key = "k", .timestamp = instant::now().wall + 48h});
    producer sender{settings};
    send_numbers(sender, 0, 5, 0, "compacted");
    REQUIRE_FALSE(sender.send(bad, note()));
    send_numbers(sender, 5, 10, 0, "compacted");
    CHECK(sender.flush());
    CHECK(stored(0, "compacted") == numbers(0, 10));
    CHECK(outcomes.all().at(5).error);
    CHECK(outcomes.all().at(6).outcome.offset() == 5);
}

TEST_CASE_METHOD(fixture, "a topic may grow, and be made anew, under a running producer") {
    producer sender{settings};
    sender.send_and_wait({.topic = "t", .partition = 0});
    brokers.grow_topic("t", 4);
    REQUIRE(sender.metadata().wait_for_update(sender.metadata().request_update(), 30s));
    while (sender.partitions_for("t").size() < 4)
        sender.metadata().wait_for_update(sender.metadata().request_update(), 30s);
    CHECK(sender.send_and_wait({.topic = "t", .partition = 3}).offset() == 0);

    brokers.delete_topic("t");
    brokers.create_topic("t");
    CHECK(sender.send_and_wait({.topic = "t", .partition = 0}).offset() == 0);
    CHECK(unheard.all().empty());
}

TEST_CASE_METHOD(fixture, "a failure without a callback reaches the handler, and one flush") {
    brokers.deny_topic("secret");
    producer sender{settings};
    REQUIRE_FALSE(sender.send({.topic = "secret"}));
    CHECK(unheard.wait_for(1).at(0).error == broker_errc::topic_authorization_failed);
    CHECK(sender.flush() == broker_errc::topic_authorization_failed);
    CHECK_FALSE(sender.flush());
    CHECK_THROWS_WITH(sender.send_and_wait({.topic = "secret"}), ContainsSubstring("secret"));
    CHECK(sender.close() == broker_errc::topic_authorization_failed);
}

TEST_CASE("a record that starts a blank batch times out though a throttle keeps the I/O side asleep") {
    fixture test{{.brokers = 1}};
    test.settings.linger = 0ms;
    test.settings.delivery_timeout = 1s;
    producer sender{test.settings};
    for (int round = 0; round < 9; ++round) {
        if (round == 8) test.brokers.throttle({.api = api_key::produce}, 5min);
        REQUIRE_FALSE(sender.send({.topic = "t", .partition = round % 2}, test.note()));
        test.outcomes.wait_for(static_cast<std::size_t>(round) + 1);
    }
    // Once the first has timed out, no earlier deadline is left to cause a poll.
    for (const std::int32_t partition : {0, 1}) {
        REQUIRE_FALSE(sender.send({.topic = "t", .partition = partition}, test.note()));
        CHECK(test.outcomes.wait_for(10U + static_cast<std::size_t>(partition)).back().error == errc::delivery_timeout);
    }
}

}  // namespace producer_tests::faults
