#include <boost/asio/io_context.hpp>
#include <set>

#include "fixture.hpp"

namespace producer_tests::purging {

void check_purged(const std::vector<told>& all, std::size_t count, persistence state = persistence::not_written) {
    CHECK(all.size() == count);
    for (const told& each : all) {
        CHECK(each.error == errc::purged);
        CHECK(each.outcome.persistence() == state);
    }
}

struct lingering : fixture {
    lingering() : fixture({.auto_create_topics = false}) {
        brokers.create_topic("other");
        settings.linger = 1h;
        settings.delivery_timeout = 2h;
    }
};

TEST_CASE_METHOD(lingering, "purge fails what has not been sent, and the producer goes on") {
    producer sender{settings};
    sender.partitions_for("t");
    send_numbers(sender, 0, 10);
    send_numbers(sender, 0, 5, 0, "missing");
    CHECK(sender.purge() == 15);
    CHECK(sender.purge() == 0);
    CHECK(sender.flush() == errc::purged);
    check_purged(outcomes.all(), 15);
    CHECK(sender.stats().buffered_bytes == 0);

    send_numbers(sender, 10, 12);
    CHECK_FALSE(sender.flush());
    CHECK(stored() == numbers(10, 12));
}

TEST_CASE_METHOD(lingering, "purge of one topic leaves the others") {
    producer sender{settings};
    send_numbers(sender, 0, 3);
    send_numbers(sender, 0, 4, 0, "other");
    CHECK(sender.purge("unheard of") == 0);
    CHECK(sender.purge("") == 0);
    CHECK(sender.purge("other") == 4);
    check_purged(outcomes.wait_for(4), 4);
    CHECK(sender.flush() == errc::purged);
    CHECK(stored() == numbers(0, 3));
    CHECK(stored(0, "other").empty());
}

TEST_CASE_METHOD(fixture, "purge leaves what is in flight, and callbacks keep their order") {
    brokers.hold_request(next_produce);
    producer sender{settings};
    send_numbers(sender, 0, 1);
    REQUIRE(brokers.wait_for_requests(next_produce));
    send_numbers(sender, 1, 4);
    CHECK(sender.purge() == 3);
    brokers.release_requests();
    std::vector<told> all = outcomes.wait_for(4);
    CHECK(all.front().outcome.offset() == 0);
    check_purged({all.begin() + 1, all.end()}, 3);
}

TEST_CASE_METHOD(fixture, "what was in flight at a purge is not retried") {
    brokers.hold_request(every_produce);
    producer sender{settings};
    send_numbers(sender, 0, 1);
    REQUIRE(brokers.wait_for_requests(next_produce));
    send_numbers(sender, 1, 3);
    CHECK(sender.purge() == 2);
    brokers.stop_broker(0);
    const std::vector<told> all = outcomes.wait_for(3);
    check_purged({all.front()}, 1, persistence::possibly_written);
    check_purged({all.begin() + 1, all.end()}, 2);
}

TEST_CASE_METHOD(fixture, "a purged record that was waiting for a retry is possibly written, and none is doubled") {
    brokers.fail_reply(next_produce, broker_errc::request_timed_out);
    settings.retry_backoff = settings.retry_backoff_max = 500ms;
    settings.log.level = log_level::warning;
    producer sender{settings};
    sender.partitions_for("t");
    send_numbers(sender, 0, 1);
    CHECK_THAT(log.wait_for(1).front(), ContainsSubstring("REQUEST_TIMED_OUT"));
    const std::size_t purged = sender.purge();  // Unless this thread has slept through the backoff.
    const told first = outcomes.wait_for(1).front();
    CHECK(first.outcome.persistence() == (purged == 1 ? persistence::possibly_written : persistence::written));

    send_numbers(sender, 1, 3);
    CHECK_FALSE(outcomes.wait_for(3).back().error);
    CHECK(stored() == numbers(0, 3));
}

TEST_CASE_METHOD(lingering, "purge reaches into writers' rings") {
    boost::asio::io_context loop;
    async_producer sender{loop.get_executor(), settings};
    writer own = sender.make_writer();
    const auto write = [&](std::string_view topic, std::string_view value) {
        REQUIRE_FALSE(own.try_send({.topic = topic, .value = value, .partition = 0}, note()));
    };
    write("other", "a");
    write("t", "0");
    write("other", "b");
    write("other", "c");
    write("t", "1");
    CHECK(sender.stats().waiting.records == 5);
    CHECK(sender.purge("other") == 3);
    CHECK(sender.purge("other") == 0);
    CHECK(sender.stats().waiting.records == 2);
    write("other", "later");
    sender.async_close([](error_code error) { CHECK(error == errc::purged); });
    loop.run();

    CHECK(stored() == numbers(0, 2));
    CHECK(stored(0, "other") == texts{"later"});
    std::multiset<std::string> failed;
    for (const told& each : outcomes.all()) {
        if (each.error == errc::purged) failed.emplace(each.outcome.topic());
    }
    CHECK(failed == std::multiset<std::string>{"other", "other", "other"});
    CHECK(sender.stats().traffic.failed_records == 3);
}

TEST_CASE_METHOD(lingering, "purge turns away the sends that wait for room") {
    settings.buffer_memory_bytes = 64 << 10;
    producer sender{settings};
    const std::string value(1000, 'x');
    std::size_t accepted = 0;
    while (!sender.try_send({.topic = "missing", .value = value}, note())) ++accepted;
    sender.async_send({.topic = "missing", .value = value}, note());
    CHECK(sender.purge("missing") == accepted + 1);
    check_purged(outcomes.wait_for(accepted + 1), accepted + 1);
}

TEST_CASE_METHOD(lingering, "a transaction that has lost records to a purge can only be aborted") {
    settings.transactional_id = "purged";
    producer sender{settings};
    REQUIRE_FALSE(sender.init_transactions());
    REQUIRE_FALSE(sender.begin_transaction());
    send_numbers(sender, 0, 2);
    CHECK(sender.purge() == 2);
    CHECK(remedy_for(sender.commit_transaction()) == remedy::abort);
    REQUIRE_FALSE(sender.abort_transaction());

    REQUIRE_FALSE(sender.begin_transaction());
    CHECK(sender.purge() == 0);
    send_numbers(sender, 2, 3);
    REQUIRE_FALSE(sender.commit_transaction());
    CHECK(stored(0, "t", isolation::read_committed) == texts{"2"});
}

}  // namespace producer_tests::purging
