// The producer on the caller's event loop.

#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/bind_executor.hpp>
#include <boost/asio/cancellation_signal.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/use_awaitable.hpp>

#include "fixture.hpp"

namespace producer_tests::asynchronous {

namespace asio = boost::asio;

struct one_thread : default_policies {
    using threading = single_threaded;
};
using loop_producer = basic_async_producer<one_thread>;

struct on_loop : fixture {
    void run_until(const std::function<bool()>& reached) {
        while (!reached()) REQUIRE(loop.run_one_for(30s) > 0);
    }

    void run(asio::awaitable<void> work) {
        asio::co_spawn(loop, std::move(work), [](const std::exception_ptr& problem) {
            if (problem) std::rethrow_exception(problem);
        });
        loop.run();
    }

    auto keep() {
        return [this](error_code error, const auto&... /*results*/) { results.push_back(error); };
    }

    /// Fills the buffer with records that no broker will take.
    template <class Producer>
    void stall(Producer& sender) {
        brokers.hold_request(every_produce);
        sender.async_partitions_for("t", keep());
        run_until([&] { return !results.empty(); });
        results.clear();
        while (!sender.try_send({.topic = "t", .value = "filler", .partition = 0})) {
        }
    }

    void unstall() {
        brokers.clear_faults();
        brokers.release_requests();
    }

    asio::io_context loop;
    std::vector<error_code> results;
};

asio::awaitable<void> pipeline(on_loop& test, loop_producer& sender) {
    co_await sender.async_connect(asio::use_awaitable);
    for (const std::string& value : numbers(0, 10'000)) {
        const record given{.topic = "t", .value = value, .partition = 0};
        co_await sender.async_enqueue(given, test.note(), asio::use_awaitable);
    }
    owned_record last{.topic = "t", .value = "10000", .headers = {{"h", "v"}}, .partition = 0};
    const delivery outcome = co_await sender.async_send(std::move(last), asio::use_awaitable);
    CHECK(outcome.offset() == 10'000);
    co_await sender.async_close(asio::use_awaitable);
}

TEST_CASE_METHOD(on_loop, "a coroutine pipelines under back-pressure, and the loop ends after close") {
    settings.buffer_memory_bytes = 64 << 10;
    loop_producer sender{loop.get_executor(), settings};
    run(pipeline(*this, sender));
    CHECK(stored() == numbers(0, 10'001));
    CHECK(outcomes.all().size() == 10'000);
}

TEST_CASE_METHOD(on_loop, "a handler runs on its own executor, and never inside the call") {
    async_producer sender{loop.get_executor(), settings};
    asio::io_context elsewhere;
    sender.async_send({.topic = "bad name"}, keep());
    sender.async_enqueue({.topic = "t"}, note(), keep());
    CHECK(results.empty());
    run_until([&] { return results.size() == 2; });
    CHECK(results == std::vector<error_code>{errc::invalid_topic, {}});

    sender.async_flush(asio::bind_executor(elsewhere, keep()));
    sender.async_close(keep());
    loop.run();
    CHECK(results.size() == 3);
    elsewhere.run();
    CHECK(results.size() == 4);
}

TEST_CASE_METHOD(on_loop, "a deferred call does nothing until it is started") {
    async_producer sender{loop.get_executor(), settings};
    auto later = sender.async_send(owned_record{.topic = "t", .value = "second", .partition = 0});
    REQUIRE_FALSE(sender.try_send({.topic = "t", .value = "first", .partition = 0}));
    std::move(later)(keep());
    run_until([&] { return !results.empty(); });
    CHECK(stored() == texts{"first", "second"});
}

TEST_CASE_METHOD(on_loop, "sends that wait for room keep their order, and a cancelled one is taken back") {
    settings.buffer_memory_bytes = 64 << 10;
    async_producer sender{loop.get_executor(), settings};
    stall(sender);
    asio::cancellation_signal signal;
    sender.async_send({.topic = "t", .value = "first, and long", .partition = 0}, keep());
    sender.async_send({.topic = "t", .value = "cancelled", .partition = 0},
                      asio::bind_cancellation_slot(signal.slot(), keep()));
    sender.async_enqueue({.topic = "t", .value = "last", .partition = 0}, note(), keep());
    CHECK(sender.try_send({.topic = "t", .partition = 0}) == errc::buffer_full);
    sender.async_wait_capacity(keep());
    signal.emit(asio::cancellation_type::total);
    run_until([&] { return !results.empty(); });
    CHECK(results == std::vector<error_code>{asio::error::operation_aborted});

    unstall();
    run_until([&] { return results.size() == 4 && outcomes.all().size() == 1; });
    const texts values = stored();
    CHECK(texts(values.end() - 3, values.end()) == texts{"filler", "first, and long", "last"});
}

TEST_CASE_METHOD(on_loop, "try_send_many stops at a full buffer, and can go on from there") {
    settings.buffer_memory_bytes = 16 << 10;
    async_producer sender{loop.get_executor(), settings};
    const texts values = numbers(0, 5000);
    std::vector<record> records;
    for (const std::string& value : values) records.push_back({.topic = "t", .value = value, .partition = 0});
    for (std::span<const record> rest = records; !rest.empty();) {
        const send_result result = sender.try_send_many(rest);
        rest = rest.subspan(result.accepted);
        REQUIRE(result.error == (rest.empty() ? error_code{} : errc::buffer_full));
        const std::size_t before = results.size();
        rest.empty() ? sender.async_flush(keep()) : sender.async_wait_capacity(keep());
        run_until([&] { return results.size() > before; });
    }
    CHECK(results.size() > 1);
    CHECK(stored() == values);
}

TEST_CASE_METHOD(on_loop, "an asynchronous send waits for room up to max.block.ms") {
    settings.buffer_memory_bytes = 64 << 10;
    async_producer sender{loop.get_executor(), [&] {
                              config brief = settings;
                              brief.max_block = 500ms;
                              return brief;
                          }()};
    stall(sender);
    sender.async_enqueue({.topic = "t", .value = "filler", .partition = 0}, note(), keep());
    run_until([&] { return !results.empty(); });
    CHECK(results.at(0) == errc::buffer_full);
}

TEST_CASE_METHOD(on_loop, "destroying the producer completes all that is pending as aborted, on the loop") {
    settings.buffer_memory_bytes = 64 << 10;
    {
        async_producer sender{loop.get_executor(), settings};
        sender.async_send({.topic = "missing/", .partition = 0}, [](error_code, const delivery&) {});
        stall(sender);
        sender.async_send({.topic = "t", .partition = 1}, keep());
        sender.async_send({.topic = "t", .value = "filler", .partition = 0}, keep());
        sender.async_wait_capacity(keep());
        sender.async_flush(keep());
        sender.async_close(keep());
    }
    CHECK(results.empty());
    loop.run();
    CHECK(results.size() == 5);
    for (const error_code error : results) CHECK((error == asio::error::operation_aborted || error == errc::closed));
}

TEST_CASE_METHOD(fixture, "a loop that is destroyed without running leaks nothing, and each callback runs once") {
    {
        asio::io_context loop;
        async_producer sender{loop.get_executor(), settings};
        REQUIRE_FALSE(sender.try_send({.topic = "t"}, note()));
        sender.async_send({.topic = "t"}, [](error_code, const delivery&) {});
        sender.async_flush([](error_code) {});
        if (GENERATE(false, true)) loop.run_one();
    }
    CHECK(outcomes.all().size() == 1);
}

TEST_CASE_METHOD(on_loop, "an idle producer, and one whose brokers are down, leave the loop alone") {
    const bool down = GENERATE(false, true);
    settings.linger = 0ms;
    settings.reconnect_backoff = settings.reconnect_backoff_max = settings.retry_backoff_max = 200ms;
    loop_producer sender{loop.get_executor(), settings};
    sender.async_send({.topic = "t"}, keep());
    run_until([&] { return !results.empty(); });
    if (down) {
        for (const std::int32_t broker : {0, 1, 2}) brokers.stop_broker(broker);
        REQUIRE_FALSE(sender.try_send({.topic = "t"}));
    }
    CHECK(loop.run_for(500ms) < (down ? 200 : 20));
}

}  // namespace producer_tests::asynchronous
