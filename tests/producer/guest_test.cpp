// What a producer leaves to the program around it: signals, threads, its loop, and its memory when that runs out.

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <future>
#include <thread>

#include <boost/asio/bind_executor.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/strand.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/asio/use_future.hpp>

#include "counting_new.hpp"
#include "fixture.hpp"

namespace producer_tests::guest {

namespace asio = boost::asio;

template <class Work>
auto on_thread_of(producer& sender, Work work) {
    return asio::post(sender.get_executor(), asio::use_future(std::move(work))).get();
}

TEST_CASE_METHOD(fixture, "the I/O thread has a name, and takes none of the program's signals") {
    const auto blocks = [](int signal) {
        sigset_t mask;
        pthread_sigmask(SIG_BLOCK, nullptr, &mask);
        return sigismember(&mask, signal) == 1;
    };
    producer sender{settings};
    CHECK_FALSE(blocks(SIGTERM));
    for (const int signal : {SIGTERM, SIGINT, SIGHUP, SIGUSR1, SIGALRM, SIGSEGV, SIGPROF})
        CHECK(on_thread_of(sender, [&] { return blocks(signal); }) == (signal != SIGSEGV && signal != SIGPROF));
    std::array<char, 16> name{};
    on_thread_of(sender, [&] { pthread_getname_np(pthread_self(), name.data(), name.size()); });
    CHECK(std::string{name.data()} == "kurier-io");
}

TEST_CASE_METHOD(fixture, "after a flush, the futures of earlier sends are ready") {
    producer sender{settings};
    for (int round = 0; round < 20; ++round) {
        std::vector<std::future<delivery>> all(50);
        for (auto& each : all) each = sender.async_send({.topic = "t"}, asio::use_future);
        REQUIRE_FALSE(sender.flush());
        for (const auto& each : all) REQUIRE(each.wait_for(0s) == std::future_status::ready);
    }
}

TEST_CASE_METHOD(fixture, "in a forked child, futures and handlers get their error") {
    producer sender{settings};
    sender.send_and_wait({.topic = "t"});
    const pid_t child = ::fork();
    if (child == 0) {
        error_code told;
        sender.async_flush([&](error_code error) { told = error; });
        const bool ready =
            sender.async_send({.topic = "t"}, asio::use_future).wait_for(0s) == std::future_status::ready;
        ::_exit(ready && told == errc::forked ? 0 : 1);
    }
    int status = -1;
    REQUIRE(::waitpid(child, &status, 0) == child);
    CHECK(status == 0);
}

TEST_CASE_METHOD(fixture, "a forked child that runs the loop leaves the parent's records alone") {
    settings.idempotence = false;
    asio::io_context loop;
    async_producer sender{loop.get_executor(), settings};
    const auto run_until = [&](std::size_t count) {
        while (outcomes.all().size() < count) loop.run_one();
    };
    REQUIRE_FALSE(sender.try_send({.topic = "t", .value = "0", .partition = 0}, note()));
    run_until(1);
    REQUIRE_FALSE(sender.try_send({.topic = "t", .value = "1", .partition = 0}, note()));
    loop.notify_fork(asio::io_context::fork_prepare);
    const pid_t child = ::fork();
    if (child == 0) {
        loop.notify_fork(asio::io_context::fork_child);
        loop.run_for(30s);
        ::_exit(loop.stopped() && outcomes.all().size() == 1 ? 0 : 1);
    }
    loop.notify_fork(asio::io_context::fork_parent);
    int status = -1;
    REQUIRE(::waitpid(child, &status, 0) == child);
    CHECK(status == 0);
    run_until(2);
    CHECK(stored() == numbers(0, 2));
}

TEST_CASE_METHOD(fixture, "on a loop with many threads, handlers on a strand keep their order") {
    constexpr int count = 3000;
    asio::io_context loop;
    const auto strand = asio::make_strand(loop.get_executor());
    const auto erased = asio::make_strand(asio::any_io_executor{loop.get_executor()});
    async_producer sender{loop.get_executor(), settings};
    texts heard;
    const auto send_all = [&](const auto& executor) {
        for (const std::string& name : numbers(0, count)) {
            const auto hear = [&heard, name](error_code, const delivery&) { heard.push_back(name); };
            sender.async_send({.topic = "t", .partition = 0}, asio::bind_executor(executor, hear));
        }
        sender.async_close(asio::bind_executor(executor, [&](error_code) { heard.push_back(std::to_string(count)); }));
    };
    SECTION("of the loop's executor") { send_all(strand); }
    SECTION("of any executor") { send_all(erased); }
    std::array<std::thread, 4> threads;
    for (std::thread& each : threads) each = std::thread{[&] { loop.run(); }};
    for (std::thread& each : threads) each.join();
    CHECK(heard == numbers(0, count + 1));
}

TEST_CASE_METHOD(fixture, "the destructor runs handlers that are bound to a strand over its thread") {
    for (const std::int32_t broker : {0, 1, 2}) brokers.stop_broker(broker);
    bool heard = false;
    {
        producer sender{settings};
        REQUIRE_FALSE(sender.send({.topic = "t"}, note()));
        const asio::any_io_executor strand = asio::make_strand(sender.get_executor());
        sender.async_connect(asio::bind_executor(strand, [&](error_code) { heard = true; }));
    }
    CHECK(heard);
}

TEST_CASE_METHOD(fixture, "the destructor ends though a handler sends again for ever") {
    std::function<void(error_code, const delivery&)> again;
    {
        producer sender{settings};
        again = [&](error_code error, const delivery& of) {
            if (error == errc::closed && unheard.all().empty()) unheard.add({error, of});
            sender.async_send({.topic = "t"}, again);
        };
        again({}, {});
    }
    CHECK(unheard.all().size() == 1);
}

template <class Producer>
asio::awaitable<void> wait_in_transaction(Producer& sender, std::promise<void>& begun) {
    co_await sender.async_init_transactions(asio::use_awaitable);
    const transaction_guard guard{sender};
    begun.set_value();
    asio::steady_timer timer{co_await asio::this_coro::executor, 24h};
    co_await timer.async_wait(asio::use_awaitable);
}

TEST_CASE_METHOD(fixture, "a coroutine that ends with its loop may still use the producer") {
    settings.transactional_id = "mover";
    std::promise<void> begun;
    const std::future<void> ready = begun.get_future();
    SECTION("the producer's loop") {
        producer sender{settings};
        asio::co_spawn(sender.get_executor(), wait_in_transaction(sender, begun), asio::detached);
        REQUIRE(ready.wait_for(30s) == std::future_status::ready);
    }
    SECTION("the caller's") {
        std::optional<async_producer> sender;
        asio::io_context loop;
        sender.emplace(loop.get_executor(), settings);
        asio::co_spawn(loop, wait_in_transaction(*sender, begun), asio::detached);
        while (ready.wait_for(0s) != std::future_status::ready) REQUIRE(loop.run_one_for(30s) == 1);
    }
}

TEST_CASE_METHOD(fixture, "the destructor does not wait for a user's timer beyond close.timeout.ms") {
    std::weak_ptr<asio::steady_timer> left;
    {
        producer sender{settings};
        const auto timer = std::make_shared<asio::steady_timer>(sender.get_executor(), 24h);
        timer->async_wait([timer](error_code) {});
        left = timer;
    }
    CHECK(left.expired());
}

TEST_CASE_METHOD(fixture, "a producer is whole as an async_producer") {
    settings.close_timeout = 30s;
    std::unique_ptr<async_producer> owner = std::make_unique<producer>(settings);
    if (GENERATE(false, true)) owner = std::make_unique<async_producer>(std::move(*owner));
    REQUIRE_FALSE(owner->try_send({.topic = "t", .value = "0", .partition = 0}));
    owner.reset();
    CHECK(stored() == numbers(0, 1));
}

asio::awaitable<void> own_producer(fixture& test, std::shared_ptr<int> /*witness*/) {
    async_producer sender{co_await asio::this_coro::executor, test.settings};
    if (!sender.try_send({.topic = "t"}, test.note())) co_await sender.async_flush(asio::use_awaitable);
}

TEST_CASE_METHOD(fixture, "handlers end with their io_context, even those that own the producer") {
    brokers.hold_request(every_produce);
    const auto witness = std::make_shared<int>();
    std::shared_ptr<async_producer> survivor;
    {
        asio::io_context loop;
        SECTION("a coroutine") { asio::co_spawn(loop, own_producer(*this, witness), asio::detached); }
        SECTION("a handler") {
            const auto sender = std::make_shared<async_producer>(loop.get_executor(), settings);
            REQUIRE_FALSE(sender->try_send({.topic = "t"}, note()));
            sender->async_send({.topic = "t"}, [sender, witness](error_code, const delivery&) { FAIL("it ran"); });
            if (GENERATE(false, true)) survivor = sender;
        }
        while (brokers.requests(every_produce).empty()) loop.run_one_for(10ms);
    }
    CHECK(witness.use_count() == 1);
    REQUIRE(outcomes.all().size() == 1);
    CHECK(outcomes.all().at(0).error == asio::error::operation_aborted);
    if (survivor) CHECK(survivor->try_send({.topic = "t"}) == errc::closed);
}

struct fragile_callback {
    explicit fragile_callback(bool throws) : throws_when_copied(throws) {}
    fragile_callback(fragile_callback&&) noexcept = default;
    fragile_callback(const fragile_callback& other) {
        if (other.throws_when_copied) throw std::runtime_error{"no copies"};
    }
    void operator()(error_code /*error*/, const delivery& /*outcome*/) const {}

    bool throws_when_copied = false;
};

TEST_CASE_METHOD(fixture, "a callback that cannot be copied refuses its record, with an open batch or without") {
    settings.linger = 1min;
    producer sender{settings};
    sender.partitions_for("t");
    for (const bool throws : {true, false, true}) {
        const fragile_callback callback{throws};
        CHECK(sender.send({.topic = "t", .partition = 0}, callback) == (throws ? errc::out_of_memory : error_code{}));
    }
    CHECK_THAT(sender.last_cause(), ContainsSubstring("no copies"));
}

/// Counts outcomes without taking memory.
struct short_of_memory : fixture {
    static constexpr std::size_t count = 40;

    short_of_memory() {
        settings.buffer_memory_bytes = 16 << 10;
        settings.linger = 1ms;
        settings.log.level = log_level::off;
        brokers.create_topic("u");
    }

    void send_all(producer& sender) {
        expose_this_thread(true);
        for (std::size_t i = 0; i < count; ++i) {
            const record given{.topic = i % 2 == 0 ? "t" : "u", .value = value};
            const auto callback = [this, i](error_code, const delivery&) { ++calls[i]; };
            detail::invoke_noexcept([&] {
                if (i % 5 == 0) sender.async_send(given, callback);
                accepted[i] = i % 5 == 0 || !sender.try_send(given, callback) ? 1 : 0;
            });
        }
        expose_this_thread(false);
    }

    const std::string value = std::string(300, 'v');
    std::array<int, count> calls{};
    std::array<int, count> accepted{};
};

TEST_CASE_METHOD(short_of_memory, "wherever new fails, each record has one outcome and the producer goes on") {
    const long in_a_row = GENERATE(1, 3);
    bool struck = true;
    for (long passing = 0; struck; passing += 1 + passing / 40) {
        INFO("after " << passing << " allocations");
        calls = accepted = {};
        producer sender{settings};
        on_thread_of(sender, [] { expose_this_thread(true); });
        fail_allocations(passing, in_a_row);
        send_all(sender);
        REQUIRE(sender.flush(30s) != errc::timed_out);
        struck = stop_failing_allocations();
        REQUIRE(calls == accepted);
        REQUIRE(sender.send_and_wait({.topic = "t"}).persistence() == persistence::written);
    }
}

TEST_CASE_METHOD(short_of_memory, "the same holds on the caller's loop, with or without a strand of the caller's") {
    const long in_a_row = GENERATE(1, 3);
    const bool on_strand = GENERATE(false, true);
    bool struck = true;
    for (long passing = 0; struck; passing += 1 + passing / 20) {
        INFO("after " << passing << " allocations");
        calls = {};
        asio::io_context loop;
        const asio::any_io_executor plain = loop.get_executor();
        async_producer sender{on_strand ? asio::make_strand(loop) : plain, settings};
        for (std::size_t i = 0; i < count; ++i) {
            const auto callback = [this, i](error_code, const delivery&) { ++calls[i]; };
            accepted[i] = sender.try_send({.topic = i % 2 == 0 ? "t" : "u"}, callback) ? 0 : 1;
        }
        std::optional<error_code> closed;
        sender.async_close([&](error_code error) { closed = error; });
        fail_allocations(passing, in_a_row);
        expose_this_thread(true);
        const bool quiet = detail::invoke_noexcept([&] { loop.run_for(30s); });
        expose_this_thread(false);
        struck = stop_failing_allocations();
        REQUIRE(quiet);
        REQUIRE(closed);
        REQUIRE(calls == accepted);
    }
}

TEST_CASE_METHOD(short_of_memory, "if memory never comes back, the destructor still ends and gives each outcome") {
    const long passing = GENERATE(range(0L, 400L, 37L));
    {
        producer sender{settings};
        on_thread_of(sender, [] { expose_this_thread(true); });
        fail_allocations(passing, LONG_MAX);
        send_all(sender);
        expose_this_thread(true);
    }
    expose_this_thread(false);
    stop_failing_allocations();
    CHECK(calls == accepted);
}

}  // namespace producer_tests::guest
