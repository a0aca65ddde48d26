// Closing, destroying, moving and forking.

#include <sys/wait.h>
#include <unistd.h>

#include <future>

#include "fixture.hpp"

namespace producer_tests::lifetime {

TEST_CASE_METHOD(fixture, "close and the destructor return from any state, and every record has its outcome") {
    settings.request_timeout = settings.connect_timeout = settings.connect_timeout_max = 1h;
    settings.retry_backoff = settings.retry_backoff_max = 1h;
    settings.delivery_timeout = 3h;
    const api_key stuck_at =
        GENERATE(api_key::api_versions, api_key::metadata, api_key::init_producer_id, api_key::produce);
    const bool in_backoff = GENERATE(false, true);
    const request_filter all{.api = stuck_at, .count = always};
    in_backoff ? brokers.drop_request(all) : brokers.hold_request(all);
    {
        producer sender{settings};
        send_numbers(sender, 0, 3);
        REQUIRE(brokers.wait_for_requests({.api = stuck_at}));
        CHECK(sender.flush(10ms) == errc::timed_out);
        if (GENERATE(false, true)) CHECK(sender.close(10ms) == errc::timed_out);
    }
    REQUIRE(outcomes.all().size() == 3);
    const told first = outcomes.all().at(0);
    CHECK(first.error == errc::aborted);
    CHECK(first.outcome.persistence() ==
          (stuck_at == api_key::produce ? persistence::possibly_written : persistence::not_written));
    CHECK_THAT(first.cause(), ContainsSubstring("127.0.0.1"));
}

TEST_CASE_METHOD(fixture, "a producer can be destroyed at each step of looking up and connecting") {
    settings.set("bootstrap.servers", "localhost:" + std::to_string(brokers.port(0)));
    brokers.freeze_broker(0);
    for (std::size_t steps = 0; steps < 5; ++steps) {
        boost::asio::io_context loop;
        {
            async_producer sender{loop.get_executor(), settings};
            REQUIRE_FALSE(sender.try_send({.topic = "t"}, note()));
            for (std::size_t step = 0; step < steps; ++step) loop.run_one();
        }
        loop.run();
        REQUIRE(outcomes.all().size() == steps + 1);
        CHECK(outcomes.all().back().outcome.persistence() == persistence::not_written);
    }
}

TEST_CASE_METHOD(fixture, "the destructor delivers what it can, and a delivery outlives its producer") {
    settings.close_timeout = 30s;
    {
        producer first{settings};
        send_numbers(first, 0, 1);
        producer moved{std::move(first)};
        send_numbers(moved, 1, 2);
    }
    CHECK(stored() == numbers(0, 2));
    CHECK(outcomes.all().at(1).outcome.topic() == "t");
}

TEST_CASE_METHOD(fixture, "flush keeps its timeout while a callback holds up the I/O thread") {
    std::promise<void> release;
    producer sender{settings};
    REQUIRE_FALSE(sender.send({.topic = "t"}, [&](error_code error, const delivery& outcome) {
        outcomes.add({error, outcome});
        release.get_future().wait();
    }));
    outcomes.wait_for(1);
    CHECK(sender.flush(10ms) == errc::timed_out);
    release.set_value();
    CHECK_FALSE(sender.flush());
}

TEST_CASE_METHOD(fixture, "flushes that overlap all see a failure") {
    brokers.hold_request(next_produce);
    brokers.create_topic("compacted", {.compacted = true});
    producer sender{settings};
    REQUIRE_FALSE(sender.send({.topic = "compacted"}));
    inbox<error_code> results;
    for (int i = 0; i < 3; ++i) sender.async_flush([&](error_code error) { results.add(error); });
    REQUIRE(brokers.wait_for_requests(next_produce));
    brokers.release_requests();
    CHECK(results.wait_for(3) == std::vector<error_code>(3, broker_errc::invalid_record));
}

TEST_CASE_METHOD(fixture, "in a forked child a producer refuses at once, and leaves the parent's connections alone") {
    std::optional<producer> sender{settings};
    sender->send_and_wait({.topic = "t", .partition = 0});
    const pid_t child = ::fork();
    if (child == 0) {
        const bool refused = sender->send({.topic = "t"}) == errc::forked && sender->flush() == errc::forked;
        sender.reset();
        ::_exit(refused ? 0 : 1);
    }
    int status = -1;
    REQUIRE(::waitpid(child, &status, 0) == child);
    CHECK(status == 0);
    CHECK(sender->send_and_wait({.topic = "t", .partition = 0}).offset() == 1);
    const std::vector<received_request> both = brokers.requests(every_produce);
    CHECK(both.at(0).connection == both.at(1).connection);
}

}  // namespace producer_tests::lifetime
