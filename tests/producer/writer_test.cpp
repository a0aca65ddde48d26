#include <boost/asio/steady_timer.hpp>
#include <boost/asio/use_future.hpp>
#include <future>
#include <optional>
#include <stdexcept>
#include <thread>

#include "counting_new.hpp"
#include "fixture.hpp"

namespace producer_tests::writers {

void write_numbers(fixture& test, writer& to, int from, int until, std::int32_t partition = 0) {
    for (const std::string& value : numbers(from, until))
        REQUIRE_FALSE(to.try_send({.topic = "t", .value = value, .partition = partition}, test.note()));
}

TEST_CASE_METHOD(fixture, "a writer's records arrive whole and in order, and a flush covers them") {
    brokers.create_topic("other");
    settings.linger = 1h;
    settings.delivery_timeout = 2h;
    producer sender{settings};
    writer own = sender.make_writer();
    const timestamp before = instant::now().wall;
    write_numbers(*this, own, 0, 500);
    REQUIRE_FALSE(own.try_send({.topic = "other", .key = "k", .headers = {{"h", "v"}}, .timestamp = before - 1h}));
    write_numbers(*this, own, 500, 1000);
    const timestamp later = instant::now().wall;
    REQUIRE_FALSE(sender.flush());

    CHECK(stored() == numbers(0, 1000));
    REQUIRE(outcomes.all().size() == 1000);
    CHECK(outcomes.all().back().outcome.offset() == 999);
    for (const stored_record& each : brokers.records("t"))
        REQUIRE((before - 1ms <= each.timestamp && each.timestamp <= later + 1ms));
    const stored_record other = brokers.records("other").at(0);
    CHECK(other.key == "k");
    CHECK_FALSE(other.value);
    CHECK(other.headers.at(0).second == "v");
    CHECK(other.timestamp == before - 1h);
}

TEST_CASE_METHOD(fixture, "a writer places keys as send does") {
    producer sender{settings};
    writer own = sender.make_writer();
    for (const std::string& key : numbers(0, 50)) REQUIRE_FALSE(own.try_send({.topic = "t", .key = key}));
    REQUIRE_FALSE(sender.close());
    REQUIRE(brokers.records("t").size() == 50);
    for (const stored_record& each : brokers.records("t"))
        CHECK(each.partition == murmur2_partitioner::partition({.key = each.key, .partition_count = 3}));
}

TEST_CASE_METHOD(fixture, "a writer's record goes without a flush, also after a pause") {
    producer sender{settings};
    writer own = sender.make_writer({.wake_when_idle = GENERATE(false, true)});
    for (int round = 0; round < 2; ++round) {
        write_numbers(*this, own, round, round + 1);
        outcomes.wait_for(static_cast<std::size_t>(round) + 1);
        // The pause is what is tested: the I/O side stops looking after 100 ms.
        boost::asio::steady_timer{sender.get_executor(), 150ms}.async_wait(boost::asio::use_future).get();
    }
    CHECK(stored() == numbers(0, 2));
}

TEST_CASE_METHOD(fixture, "a writer goes on while the lock is held and a callback blocks, and allocates nothing") {
    struct stuck_partitioner {
        std::int32_t partition(const partition_context& /*given*/) const {
            entered->add(true);
            released.wait();
            return 0;
        }

        inbox<bool>* entered = nullptr;
        std::shared_future<void> released;
    };
    struct policies : default_policies {
        using partitioner = stuck_partitioner;
    };
    inbox<bool> entered;
    std::promise<void> release;
    basic_producer<policies> sender{settings, {.partitioner = {&entered, release.get_future().share()}}};
    sender.partitions_for("t");
    auto own = sender.make_writer(4096);
    REQUIRE_FALSE(own.try_send({.topic = "t", .value = "first"}));
    entered.wait_for(1);

    const std::size_t before = allocations_of_this_thread();
    std::size_t accepted = 0;
    error_code refusal;
    while (!refusal) {
        refusal = own.try_send({.topic = "t", .value = "next", .partition = 0}, note());
        accepted += refusal ? 0U : 1U;
    }
    const std::size_t allocations = allocations_of_this_thread() - before;
    release.set_value();
    CHECK(allocations == 0);
    CHECK(refusal == errc::buffer_full);
    CHECK(accepted > 50);
    REQUIRE_FALSE(sender.flush());
    CHECK(stored().size() == accepted + 1);
}

TEST_CASE_METHOD(fixture, "a small ring goes round many times, with records of all sizes") {
    producer sender{settings};
    writer own = sender.make_writer(2048);
    texts sent;
    for (std::size_t i = 0; i < 600; ++i) {
        sent.push_back(std::to_string(i) + std::string(i * 37 % 960, 'x'));
        const record given{.topic = "t", .value = sent.back(), .partition = 0};
        if (own.try_send(given, note()) != errc::buffer_full) continue;
        REQUIRE_FALSE(sender.flush());
        REQUIRE_FALSE(own.try_send(given, note()));
    }
    REQUIRE_FALSE(sender.flush());
    CHECK(stored() == sent);
}

TEST_CASE_METHOD(fixture, "a writer refuses at once what can never be sent, and leaves the callback") {
    producer sender{settings};
    writer own = sender.make_writer(4096);
    const std::string half(2048, 'x');
    CHECK(own.try_send({.topic = ""}, note()) == errc::invalid_topic);
    CHECK(own.try_send({.topic = "no spaces"}, note()) == errc::invalid_topic);
    CHECK(own.try_send({.topic = "t", .partition = -2}, note()) == errc::unknown_partition);
    CHECK(own.try_send({.topic = "t", .partition = 200'000}, note()) == errc::unknown_partition);
    CHECK(own.try_send({.topic = "t", .timestamp = timestamp{-1ms}}, note()) == errc::invalid_timestamp);
    CHECK(own.try_send({.topic = "t", .value = half}, note()) == errc::record_too_large);
    CHECK_FALSE(sender.close());
    CHECK(own.try_send({.topic = "t"}, note()) == errc::closed);
    CHECK(outcomes.all().empty());
}

TEST_CASE_METHOD(fixture, "what the partitioner throws for a writer's record comes to its callback") {
    struct choosy {
        static std::int32_t partition(const partition_context& given) {
            if (*given.value == "1") throw std::runtime_error{"not that one"};
            return 0;
        }
    };
    struct policies : default_policies {
        using partitioner = choosy;
    };
    basic_producer<policies> sender{settings};
    sender.partitions_for("t");
    auto own = sender.make_writer();
    for (const std::string& value : numbers(0, 3)) REQUIRE_FALSE(own.try_send({.topic = "t", .value = value}, note()));
    CHECK(sender.flush() == errc::policy_failed);
    CHECK(stored() == texts{"0", "2"});
    CHECK_THAT(outcomes.all().at(0).cause(), ContainsSubstring("not that one"));
    CHECK(sender.stats().traffic.failed_records == 1);
}

TEST_CASE_METHOD(fixture, "records that a full buffer keeps in the ring time out, or end with the producer") {
    const bool times_out = GENERATE(false, true);
    settings.buffer_memory_bytes = 64 << 10;
    settings.request_timeout = times_out ? 100ms : 30s;
    settings.delivery_timeout = times_out ? 300ms : 120s;
    brokers.hold_request(every_produce);
    std::optional<producer> sender{std::in_place, settings};
    writer own = sender->make_writer(32 << 10);
    const std::string value(1000, 'x');
    const record given{.topic = "t", .value = value, .partition = 0};
    sender->partitions_for("t");
    std::size_t accepted = 0;
    while (!sender->try_send(given, note())) ++accepted;
    while (!own.try_send(given, note())) ++accepted;

    if (!times_out) sender.reset();
    for (const told& each : outcomes.wait_for(accepted))
        REQUIRE(each.error == (times_out ? error_code{errc::delivery_timeout} : error_code{errc::aborted}));
    sender.reset();
    CHECK(outcomes.all().size() == accepted);
    CHECK(own.try_send(given) == errc::closed);
}

TEST_CASE_METHOD(fixture, "small sends that keep the buffer full do not starve a writer's large record") {
    settings.buffer_memory_bytes = 1 << 20;
    brokers.delay_reply({.api = api_key::produce, .count = always}, 5ms);
    producer sender{settings};
    writer own = sender.make_writer(std::size_t{384} << 10);
    const std::string small(1000, 's');
    const std::string large(150'000, 'l');
    while (!sender.try_send({.topic = "t", .value = small, .partition = 0})) continue;
    REQUIRE_FALSE(own.try_send({.topic = "t", .value = large, .partition = 0}, note()));
    for (int sent = 0; outcomes.all().empty(); ++sent) {
        REQUIRE(sent < 10'000);
        REQUIRE_FALSE(sender.send({.topic = "t", .value = small, .partition = 0}));
    }
    CHECK_FALSE(outcomes.all().front().error);
}

TEST_CASE_METHOD(fixture, "make_writer waits for room in a full buffer, up to max.block.ms") {
    const bool stalled = GENERATE(false, true);
    settings.buffer_memory_bytes = 1 << 20;
    settings.max_block = stalled ? 20ms : 30s;
    brokers.hold_request({.api = api_key::produce, .count = always});
    producer sender{settings};
    sender.partitions_for("t", 30s);
    const std::string value(1000, 'v');
    for (const std::int32_t partition : {0, 1, 2}) {
        while (!sender.try_send({.topic = "t", .value = value, .partition = partition})) continue;
    }
    if (stalled) {
        CHECK_THROWS_WITH(sender.make_writer(std::size_t{512} << 10), ContainsSubstring("buffer is full"));
        return;
    }
    auto made = std::async(std::launch::async, [&] { return sender.make_writer(std::size_t{512} << 10); });
    brokers.clear_faults();
    brokers.release_requests();
    REQUIRE_FALSE(made.get().try_send({.topic = "t"}, note()));
    CHECK_FALSE(outcomes.wait_for(1).front().error);
}

TEST_CASE_METHOD(fixture, "the ring of a writer that is gone and empty is free for the next at once") {
    settings.buffer_memory_bytes = 1 << 20;
    producer sender{settings};
    for (int made = 0; made < 50; ++made) REQUIRE_NOTHROW(sender.make_writer(std::size_t{512} << 10));
}

TEST_CASE_METHOD(fixture, "a writer's records outlive it, and then its ring goes back to the buffer") {
    producer sender{settings};
    {
        writer first = sender.make_writer(1 << 20);
        CHECK(sender.stats().buffered_bytes == 1 << 20);
        writer moved{std::move(first)};
        write_numbers(*this, moved, 0, 100);
    }
    REQUIRE_FALSE(sender.flush());
    CHECK(stored() == numbers(0, 100));
    CHECK(sender.stats().buffered_bytes == 0);
}

TEST_CASE_METHOD(fixture, "rings may have half of the buffer, and those of the default size leave room for more") {
    producer sender{settings};
    CHECK_THROWS_WITH(sender.make_writer(17 << 20), ContainsSubstring("half of buffer.memory"));
    std::vector<writer> all;
    all.reserve(64);
    while (all.size() < 64) all.push_back(sender.make_writer());
    CHECK(sender.stats().buffered_bytes <= settings.buffer_memory_bytes / 2);
}

TEST_CASE_METHOD(fixture, "a writer's records belong to the transaction that is open") {
    settings.transactional_id = "writer";
    producer sender{settings};
    writer own = sender.make_writer();
    CHECK(own.try_send({.topic = "t"}) == errc::transactions_uninitialized);
    REQUIRE_FALSE(sender.init_transactions());
    CHECK(own.try_send({.topic = "t"}) == errc::no_transaction);

    REQUIRE_FALSE(sender.begin_transaction());
    write_numbers(*this, own, 0, 100);
    REQUIRE_FALSE(sender.commit_transaction());

    REQUIRE_FALSE(sender.begin_transaction());
    write_numbers(*this, own, 100, 200);
    REQUIRE_FALSE(sender.abort_transaction());
    CHECK(outcomes.all().size() == 200);

    REQUIRE_FALSE(sender.begin_transaction());
    write_numbers(*this, own, 200, 300);
    CHECK(own.try_send({.topic = "no spaces"}) == errc::invalid_topic);
    CHECK(remedy_for(sender.commit_transaction()) == remedy::abort);
    REQUIRE_FALSE(sender.abort_transaction());
    CHECK(stored(0, "t", isolation::read_committed) == numbers(0, 100));
}

}  // namespace producer_tests::writers
