#include <fnmatch.h>

#include <algorithm>

#include "fixture.hpp"

namespace producer_tests::health {

struct watched : fixture {
    watched() {
        settings.on_reachability = [this](bool reachable, std::string_view cause) {
            events.add(reachable ? "up" : "down: " + std::string{cause});
        };
    }

    void stop_all() {
        for (std::int32_t id = 0; id < 3; ++id) brokers.stop_broker(id);
    }

    inbox<std::string> events;
};

TEST_CASE_METHOD(watched, "a producer that starts during an outage shows it, and its end") {
    stop_all();
    producer sender{settings};
    const time_point before = time_point::clock::now();
    send_numbers(sender, 0, 7);
    const time_point sent = time_point::clock::now();
    CHECK_THAT(events.wait_for(1).front(), ContainsSubstring("down: 127.0.0.1") && ContainsSubstring("refused"));

    CHECK(sender.flush(20ms) == errc::timed_out);
    const time_point asked = time_point::clock::now();
    const producer_stats during = sender.stats();
    CHECK_FALSE(during.reachable);
    CHECK(during.connected_brokers == 0);
    CHECK(during.connection_failures >= 3);
    CHECK(during.login_failures == 0);
    CHECK(during.waiting.records == 7);
    CHECK(during.waiting.oldest_age >= asked - sent - 1ms);
    CHECK(during.waiting.oldest_age <= time_point::clock::now() - before + 1ms);
    CHECK(during.topics.at(0).waiting.records == 7);
    REQUIRE(during.bootstrap_servers.size() == 3);
    for (const bootstrap_stats& each : during.bootstrap_servers) {
        CHECK(each.state == connection_state::down);
        CHECK(each.connection_failures > 0);
    }

    brokers.start_broker(0);
    REQUIRE_FALSE(sender.flush());
    CHECK(events.all().size() == 2);
    CHECK(events.all().back() == "up");
    const producer_stats after = sender.stats();
    CHECK(after.reachable);
    CHECK(after.connected_brokers == 1);
    CHECK(after.brokers.at(0).state == connection_state::connected);
    CHECK(after.waiting.records == 0);
    CHECK(after.waiting.oldest_age == 0ms);
}

TEST_CASE_METHOD(watched, "an outage is told once all brokers are gone, even if the producer is idle") {
    producer sender{settings};
    for (std::int32_t partition = 0; partition < 3; ++partition) send_numbers(sender, 0, 1, partition);
    REQUIRE_FALSE(sender.flush());
    CHECK(sender.stats().connected_brokers == 3);

    // One after another, and never all at once.
    for (std::int32_t id = 0; id < 3; ++id) {
        brokers.stop_broker(id);
        send_numbers(sender, 1, 2, id);
        CHECK(sender.flush(20ms) == errc::timed_out);
        brokers.start_broker(id);
        REQUIRE_FALSE(sender.flush());
    }
    CHECK(events.all().empty());

    stop_all();
    CHECK_THAT(events.wait_for(1).front(), ContainsSubstring("down: "));
    for (const broker_stats& each : sender.stats().brokers) CHECK(each.state == connection_state::down);
    brokers.start_broker(1);
    CHECK(events.wait_for(2).back() == "up");

    REQUIRE_FALSE(sender.close());
    CHECK(sender.stats().connected_brokers == 0);
    CHECK(events.all().size() == 2);
}

TEST_CASE_METHOD(fixture, "refused sends are counted, however they were made") {
    settings.buffer_memory_bytes = 64 << 10;
    settings.max_block = 1ms;
    for (std::int32_t id = 0; id < 3; ++id) brokers.freeze_broker(id);
    producer sender{settings};
    const std::string value(1000, 'x');
    {
        writer own = sender.make_writer(4096);
        CHECK(own.try_send({.topic = "no good"}) == errc::invalid_topic);
    }
    while (!sender.try_send({.topic = "t", .value = value})) continue;
    std::size_t sent = 0;
    while (!sender.send({.topic = "t", .value = value})) ++sent;
    CHECK(sent < 10);
    CHECK(sender.close(1ms) == errc::timed_out);
    CHECK(sender.send({.topic = "t"}) == errc::closed);
    CHECK(sender.stats().refused_sends == 4);
}

TEST_CASE_METHOD(fixture, "what a close has lost is told apart from earlier failures") {
    brokers.deny_topic("secret");
    producer sender{settings};
    send_numbers(sender, 0, 2, 0, "secret");
    outcomes.wait_for(2);
    SECTION("nothing") {
        send_numbers(sender, 0, 3);
        CHECK(sender.close() == broker_errc::topic_authorization_failed);
        CHECK(sender.stats().failed_in_close == 0);
    }
    SECTION("something") {
        brokers.hold_request(every_produce);
        send_numbers(sender, 0, 3);
        CHECK(sender.close(20ms) == errc::timed_out);
        CHECK(sender.stats().failed_in_close == 3);
    }
}

/// `pattern` is as in a shell.
bool has_line(const texts& lines, const std::string& pattern) {
    const std::string anywhere = '*' + pattern + '*';
    return std::ranges::any_of(
        lines, [&](const std::string& line) { return fnmatch(anywhere.c_str(), line.c_str(), 0) == 0; });
}

TEST_CASE_METHOD(fixture, "the debug log tells of connections, metadata, requests and retries, and of no record") {
    settings.log.level = log_level::debug;
    settings.log.debug_areas =
        GENERATE(debug_area::all, debug_area::connections | debug_area::batches, debug_area::metadata);
    brokers.fail_request({.api = api_key::produce, .count = 2}, broker_errc::not_enough_replicas);
    producer sender{settings};
    const std::vector<header> headers{{"sesame", "sesame"}};
    const record secret{"t", "sesame", "sesame", headers, 0};
    sender.send_and_wait(secret);
    brokers.move_leader("t", 0, 2);
    sender.send_and_wait(secret);
    REQUIRE_FALSE(sender.close());

    const texts lines = log.all();
    INFO(Catch::Detail::stringify(lines));
    for (const auto& [area, pattern] : {
             std::pair{debug_area::connections, "127.0.0.1:* is being dialled"},
             {debug_area::connections, "speaks Produce v13 (offers 0 to 13), Metadata v13"},
             {debug_area::connections, "broker 2 * the producer closed; connection ? is closed"},
             {debug_area::metadata, "the cluster has broker 1 (127"},
             {debug_area::metadata, "topic t has 3 partitions"},
             {debug_area::metadata, "t-0 is led by broker 2 in epoch 1, and was by broker 0"},
             {debug_area::requests, "broker 0 * was sent Produce v13, correlation id *, 1?? bytes"},
             {debug_area::requests, "broker 0 * answered Produce v13, correlation id *, ?? bytes, after * us"},
             {debug_area::batches, "t-0 is retried in * ms, after attempt 1: *NOT_ENOUGH_REPLICAS"},
             {debug_area::batches, "t-0 is retried in * ms, after attempt 2: *NOT_ENOUGH_REPLICAS"},
         }) {
        INFO(pattern);
        CHECK(has_line(lines, pattern) == settings.log.debugs(area));
    }
    CHECK_FALSE(has_line(lines, "sesame"));
}

}  // namespace producer_tests::health
