// What happens when the buffer fills.

#include <atomic>
#include <future>

#include "fixture.hpp"

namespace producer_tests::buffering {

struct cramped : fixture {
    cramped() { settings.buffer_memory_bytes = 256 << 10; }

    record big(std::optional<std::int32_t> partition) const {
        return {.topic = "t", .value = value, .partition = partition};
    }

    std::size_t fill(producer& sender, std::int32_t partition = 0) const {
        std::size_t accepted = 0;
        error_code error;
        while (!(error = sender.try_send(big(partition)))) ++accepted;
        REQUIRE(error == errc::buffer_full);
        return accepted;
    }

    const std::string value = std::string(1000, 'x');
};

TEST_CASE_METHOD(cramped, "far more than the buffer holds goes through it in order") {
    settings.linger = GENERATE(0s, 1s);
    producer sender{settings};
    send_numbers(sender, 0, 30'000);
    REQUIRE_FALSE(sender.flush());
    CHECK(stored() == numbers(0, 30'000));
}

TEST_CASE_METHOD(cramped, "a send waits for room up to max.block.ms") {
    settings.max_block = 50ms;
    brokers.fail_request(every_produce, broker_errc::request_timed_out);
    producer sender{settings};
    sender.partitions_for("t");
    const std::size_t accepted = fill(sender);
    CHECK(sender.send(big(0), note()) == errc::buffer_full);
    CHECK(sender.stats().buffered_bytes <= settings.buffer_memory_bytes);

    brokers.clear_faults();
    REQUIRE_FALSE(sender.flush());
    CHECK(stored().size() == accepted);
    CHECK(outcomes.all().empty());
}

TEST_CASE_METHOD(cramped, "a send that waits goes on when there is room, or is turned away when close times out") {
    brokers.hold_request(every_produce);
    producer sender{settings};
    sender.partitions_for("t");
    fill(sender);
    auto waiting = std::async(std::launch::async, [&] { return sender.send(big(0)); });
    SECTION("room") {
        brokers.clear_faults();
        brokers.release_requests();
        CHECK_FALSE(waiting.get());
    }
    SECTION("close") {
        CHECK(sender.close(50ms) == errc::timed_out);
        CHECK(waiting.get() == errc::closed);
    }
}

TEST_CASE_METHOD(cramped, "a stalled broker holds up neither other partitions nor keyless records") {
    producer sender{settings};
    sender.send_and_wait(big(0));
    brokers.freeze_broker(0);
    fill(sender);
    auto waiting = std::async(std::launch::async, [&] { return sender.send(big(0)); });
    for (int i = 0; i < 1000; ++i) {
        REQUIRE_FALSE(sender.send(big(1), note()));
        REQUIRE_FALSE(sender.send(big(std::nullopt), note()));
    }
    for (const told& each : outcomes.wait_for(2000)) REQUIRE_FALSE(each.error);
    brokers.thaw_broker(0);
    CHECK_FALSE(waiting.get());
}

TEST_CASE_METHOD(cramped, "topics that have no metadata leave room for those that have, or will have") {
    settings.auto_create_topics = false;
    const int missing = GENERATE(1, 4, 5000);
    producer sender{settings};
    if (GENERATE(false, true)) sender.partitions_for("t");
    std::size_t accepted = 0;
    for (int i = 0; i < 5000; ++i)
        accepted += sender.try_send({.topic = std::to_string(i % missing), .value = value}) ? 0 : 1;
    CHECK(sender.stats().topics.size() <= accepted + 1);
    for (int i = 0; i < 1000; ++i) REQUIRE_FALSE(sender.send(big(i % 3), note()));
    for (const told& each : outcomes.wait_for(1000)) REQUIRE_FALSE(each.error);
}

TEST_CASE("a topic that its broker keeps refusing leaves room for the broker's other topics") {
    fixture with{{.brokers = 1}};
    with.settings.buffer_memory_bytes = 256 << 10;
    with.brokers.fail_request({.api = api_key::produce, .topic = "sick", .count = always},
                              broker_errc::not_enough_replicas);
    producer sender{with.settings};
    sender.partitions_for("t");
    REQUIRE_FALSE(sender.send({.topic = "sick"}));
    with.log.wait_for(1);
    while (!sender.try_send({.topic = "sick", .value = std::string(1000, 'x')})) {
    }
    with.send_numbers(sender, 0, 10'000);
    for (const told& each : with.outcomes.wait_for(10'000)) REQUIRE_FALSE(each.error);
}

TEST_CASE_METHOD(cramped, "a callback that would wait gets an error, and one that throws harms no other") {
    inbox<error_code> errors;
    producer sender{settings};
    REQUIRE_FALSE(sender.send(big(0), [&](error_code, const delivery&) {
        errors.add(sender.flush());
        errors.add(sender.close());
        error_code error;
        sender.send_and_wait(big(0), error);
        errors.add(error);
        while (!(error = sender.send(big(1)))) {
        }
        errors.add(error);
        throw std::runtime_error{"careless"};
    }));
    send_numbers(sender, 0, 1);
    CHECK(errors.wait_for(4) == std::vector<error_code>(4, errc::would_deadlock));
    CHECK_FALSE(outcomes.wait_for(1).at(0).error);
    CHECK_THAT(log.wait_for(1).at(0), ContainsSubstring("threw"));
    CHECK_FALSE(sender.flush());
}

TEST_CASE_METHOD(fixture, "idle topics are forgotten") {
    settings.metadata_max_idle = settings.metadata_max_age = 20ms;
    producer sender{settings};
    for (const std::string& topic : numbers(0, 200)) REQUIRE_FALSE(sender.send({.topic = topic}));
    REQUIRE_FALSE(sender.flush());
    for (int updates = 0; !sender.cluster().topics().empty() || !sender.stats().topics.empty(); ++updates) {
        REQUIRE(updates < 1000);
        REQUIRE(sender.metadata().wait_for_update(sender.metadata().request_update(), 30s));
    }
    CHECK(sender.stats().traffic.records == 200);
    CHECK(sender.send_and_wait({.topic = "7"}).offset() == 1);
}

TEST_CASE("a failing topic leaves room for others, even if it is the first in use") {
    fixture with{{.brokers = 1}};
    with.settings.buffer_memory_bytes = 4 << 20;
    with.brokers.fail_request({.api = api_key::produce, .topic = "t", .count = always},
                              broker_errc::not_enough_replicas);
    producer sender{with.settings};
    const std::string value(1000, 'v');
    REQUIRE_FALSE(sender.send({.topic = "t", .value = value, .partition = 0}));
    REQUIRE(with.brokers.wait_for_requests({.api = api_key::produce, .count = 2}));
    while (!sender.try_send({.topic = "t", .value = value, .partition = 0}, with.note())) {
    }
    const std::string large(200'000, 'v');
    CHECK_FALSE(sender.try_send({.topic = "healthy", .value = large}));
}

}  // namespace producer_tests::buffering
