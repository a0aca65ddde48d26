// A send that waits for room is covered by flush, close and commit, and gets its turn.

#include <future>

#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/cancellation_signal.hpp>
#include <boost/asio/use_future.hpp>

#include "fixture.hpp"

namespace producer_tests::waiting {

namespace asio = boost::asio;

/// The buffer holds only a few of the records that `send_all` starts.
struct crowded : fixture {
    static constexpr std::size_t count = 200;

    crowded() { settings.buffer_memory_bytes = 16 << 10; }

    void send_all(producer& sender) {
        sender.partitions_for("t");
        for (std::size_t i = 0; i < count; ++i) sender.async_send(big, note());
    }

    const std::string value = std::string(1000, 'v');
    const record big{.topic = "t", .value = value, .partition = 0};
};

TEST_CASE_METHOD(crowded, "flush and close see the sends through that wait for room") {
    brokers.hold_request(next_produce);
    producer sender{settings};
    send_all(sender);
    auto done = GENERATE(false, true) ? sender.async_flush(asio::use_future) : sender.async_close(asio::use_future);
    REQUIRE(brokers.wait_for_requests(next_produce));
    brokers.release_requests();
    done.get();
    CHECK(outcomes.all().size() == count);
    CHECK(stored().size() == count);
}

TEST_CASE_METHOD(crowded, "a flush tells of an asynchronous send that found no room, whenever that was") {
    settings.max_block = 100ms;
    brokers.hold_request(next_produce);
    producer sender{settings};
    send_all(sender);
    const told first = outcomes.wait_for(1).at(0);
    CHECK(first.error == errc::buffer_full);
    CHECK_THAT(first.cause(), ContainsSubstring("max.block.ms"));
    REQUIRE(brokers.wait_for_requests(next_produce));
    brokers.release_requests();
    CHECK(sender.flush() == errc::buffer_full);
}

TEST_CASE_METHOD(crowded, "a send that waited in vain fails its transaction, and a try_send that is refused does not") {
    settings.transactional_id = "x";
    settings.max_block = 100ms;
    producer sender{settings};
    REQUIRE_FALSE(sender.init_transactions(30s));
    REQUIRE_FALSE(sender.begin_transaction());
    sender.partitions_for("t", 30s);
    brokers.hold_request(next_produce);
    std::size_t accepted = 0;
    while (!sender.try_send(big)) ++accepted;

    bool spoiled = true;
    SECTION("try_send") { spoiled = false; }
    SECTION("send") { CHECK(remedy_for(sender.send(big)) == remedy::abort); }
    SECTION("async_send") {
        sender.async_send(big, note());
        CHECK(remedy_for(outcomes.wait_for(1).at(0).error) == remedy::abort);
    }
    REQUIRE(brokers.wait_for_requests(next_produce));
    brokers.release_requests();
    const error_code result = sender.commit_transaction(30s);
    if (spoiled) {
        CHECK(remedy_for(result) == remedy::abort);
        CHECK_THAT(sender.last_cause(), ContainsSubstring("no room"));
    } else {
        CHECK_FALSE(result);
    }
    CHECK(stored(0, "t", isolation::read_committed).size() == (spoiled ? 0 : accepted));
}

TEST_CASE_METHOD(crowded, "a cancelled send is possibly written, unless it was taken back") {
    const bool waits = GENERATE(false, true);
    asio::io_context loop;
    async_producer sender{loop.get_executor(), settings};
    while (waits && !sender.try_send(big)) {
    }
    asio::cancellation_signal signal;
    sender.async_send({.topic = "t", .key = "cancelled", .value = value},
                      asio::bind_cancellation_slot(signal.slot(), note()));
    signal.emit(asio::cancellation_type::terminal);
    sender.async_close([](error_code error) { CHECK_FALSE(error); });
    loop.run();

    const told result = outcomes.all().at(0);
    CHECK(result.error == asio::error::operation_aborted);
    CHECK(result.outcome.topic() == "t");
    CHECK(result.outcome.persistence() == (waits ? persistence::not_written : persistence::possibly_written));
    CHECK(std::ranges::count(brokers.records("t"), "cancelled", &stored_record::key) == (waits ? 0 : 1));
}

TEST_CASE_METHOD(fixture, "a stream of small records does not starve a large one for the same broker") {
    settings.buffer_memory_bytes = 1'800'000;
    brokers.move_leader("t", 1, 0);
    brokers.hold_request(next_produce);
    producer sender{settings};
    sender.partitions_for("t");
    send_numbers(sender, 0, 1, 1);
    REQUIRE(brokers.wait_for_requests(next_produce));
    const std::string large(900'000, 'x');
    auto waiting = sender.async_send({.topic = "t", .value = large, .partition = 0}, asio::use_future);
    CHECK(sender.try_send({.topic = "t", .partition = 1}) == errc::buffer_full);
    CHECK_FALSE(sender.try_send({.topic = "t", .partition = 2}));
    brokers.release_requests();
    CHECK(waiting.get().offset() == 0);
}

TEST_CASE_METHOD(fixture, "the handler of a send that found no room may free its bytes at once") {
    constexpr std::size_t count = 100;
    settings.buffer_memory_bytes = 4'000'000;
    settings.max_block = 0ms;
    brokers.hold_request(every_produce);
    producer sender{settings};
    sender.partitions_for("t", 30s);
    inbox<error_code> results;
    for (std::size_t i = 0; i < count; ++i) {
        auto bytes = std::make_unique<std::string>(900'000, 'x');
        const record large{.topic = "t", .value = *bytes, .partition = 0};
        sender.async_enqueue(large, note(),
                             [&results, kept = std::move(bytes)](error_code error) { results.add(error); });
    }
    CHECK(results.wait_for(count).back() == errc::buffer_full);
}

}  // namespace producer_tests::waiting
