#include <map>
#include <memory>

#include <kurier/detail/client/accumulator_core.hpp>
#include <kurier/detail/client/add_writer.hpp>
#include <kurier/detail/client/any_sender.hpp>
#include <kurier/sender.hpp>

#include "workbench.hpp"

namespace core_tests::accumulating {

using namespace kurier;
using texts = std::vector<std::string>;

config with_batches_of(std::size_t size_bytes) {
    config settings = plain_config();
    settings.batch_size_bytes = size_bytes;
    return settings;
}

detail::shared_state& inside(workbench<>& bench) {
    return detail::accumulator_access::appender(bench.records).records().core().shared();
}

TEST_CASE("a batch is ready when it has lingered, is full, or is flushed") {
    workbench bench{with_batches_of(1000)};
    REQUIRE_FALSE(bench.append({.topic = "t", .value = "a", .partition = 2}));
    CHECK(bench.records.ready(start.steady).nodes.empty());
    CHECK(bench.records.ready(start.steady).next == start.steady + 5ms);

    time_point now = start.steady;
    SECTION("lingered") { now += 5ms; }
    SECTION("full") { REQUIRE_FALSE(bench.append({.topic = "t", .value = std::string(990, 'b'), .partition = 2})); }
    SECTION("flushed") { bench.records.flush(); }
    CHECK(bench.records.ready(now).nodes == std::vector{1});
    bench.acknowledge(bench.drain_one(1, now));
}

TEST_CASE("topics whose names differ in one letter are kept apart") {
    for (std::size_t size = 1; size <= 20; ++size) {
        for (std::size_t at = 0; at < size; ++at) {
            const std::string first(size, 'a');
            const std::string second = std::string{first}.replace(at, 1, "b");
            workbench bench;
            for (const std::string& name : {first, second, second}) REQUIRE_FALSE(bench.append({.topic = name}));
            bench.records.abort();
            bench.records.report(start.steady);
            std::map<std::string, int> counts;
            for (const told& each : bench.outcomes) ++counts[std::string{each.outcome.topic()}];
            CHECK(counts == std::map<std::string, int>{{first, 1}, {second, 2}});
        }
    }
}

TEST_CASE("each record is told its own offset and timestamp, in order") {
    workbench bench;
    REQUIRE_FALSE(bench.append({.topic = "t", .value = "a", .partition = 1}));
    REQUIRE_FALSE(bench.append({.topic = "t", .value = "b", .partition = 1, .timestamp = timestamp{5ms}}));
    const drained_batch sent = bench.drain_one();
    CHECK(received_batch{sent}.values() == texts{"a", "b"});
    bench.acknowledge(sent, 40);

    REQUIRE(bench.outcomes.size() == 2);
    CHECK(bench.outcomes[0].outcome.timestamp() == start.wall);
    const delivery& second = bench.outcomes[1].outcome;
    CHECK(second.topic() == "t");
    CHECK(second.partition() == 1);
    CHECK(second.offset() == 41);
    CHECK(second.timestamp() == timestamp{5ms});
    CHECK(second.persistence() == persistence::written);
    CHECK(bench.records.stats().buffered_bytes == 0);
}

TEST_CASE("a bad record is refused by name, keeps its callback, and disturbs no other") {
    workbench bench;
    const std::string huge(2 << 20, 'x');
    const std::string long_name(250, 'n');
    const std::pair<record, errc> cases[] = {
        {{.topic = ""}, errc::invalid_topic},
        {{.topic = ".."}, errc::invalid_topic},
        {{.topic = "a b"}, errc::invalid_topic},
        {{.topic = long_name}, errc::invalid_topic},
        {{.topic = "t", .partition = 3}, errc::unknown_partition},
        {{.topic = "t", .partition = -2}, errc::unknown_partition},
        {{.topic = "t", .partition = 0, .timestamp = timestamp{-1ms}}, errc::invalid_timestamp},
        {{.topic = "t", .value = huge, .partition = 0}, errc::record_too_large},
    };
    REQUIRE_FALSE(bench.append({.topic = "t", .value = "before", .partition = 0}));
    for (const auto& [given, error] : cases) {
        const auto state = std::make_shared<int>();
        auto callback = [state](error_code, const delivery&) { FAIL("a refused record was reported"); };
        const error_code refusal = bench.records.append(given, std::move(callback), start);
        CHECK(refusal == error);
        CHECK(state.use_count() == 2);
    }
    REQUIRE_FALSE(bench.append({.topic = "t", .value = "after", .partition = 0}));
    const drained_batch sent = bench.drain_one();
    CHECK(received_batch{sent}.values() == texts{"before", "after"});
    bench.acknowledge(sent);
}

TEST_CASE("records of an unknown topic are staged, and are not overtaken") {
    workbench bench;
    REQUIRE_FALSE(bench.append({.topic = "new", .key = "k", .value = "first"}));
    REQUIRE_FALSE(bench.append({.topic = "new", .value = "nowhere", .partition = 9}));
    REQUIRE_FALSE(bench.append({.topic = "new", .value = "second", .partition = 0}));
    CHECK(bench.records.ready(start.steady).unled_topics == texts{"new"});
    bench.records.update({two_nodes(), {topic_led_by("new", {0})}}, start.steady);
    REQUIRE_FALSE(bench.append({.topic = "new", .value = "third"}));

    const drained_batch sent = bench.drain_one();
    CHECK(received_batch{sent}.values() == texts{"first", "second", "third"});
    bench.acknowledge(sent);
    REQUIRE(bench.outcomes.size() == 4);
    CHECK(bench.outcomes[0].error == errc::unknown_partition);
    CHECK(bench.outcomes[0].outcome.persistence() == persistence::not_written);
}

TEST_CASE("a staged record that fails is reported after the older ones in flight") {
    config settings = plain_config();
    settings.buffer_memory_bytes = 32 << 10;
    workbench bench{settings};
    constexpr std::int32_t partitions = 100;  // More than the buffer has batches for.
    for (std::int32_t i = 0; i <= partitions; ++i)
        REQUIRE_FALSE(bench.append({.topic = "new", .partition = i % partitions}));
    bench.records.update({two_nodes(), {topic_led_by("new", std::vector(partitions, 0))}}, start.steady);
    const std::vector<drained_batch> sent = bench.records.drain(0, SIZE_MAX, start.steady + 1s);
    REQUIRE(std::ssize(sent) < partitions);

    const topic_info denied{.name = "new", .error = broker_errc::topic_authorization_failed};
    bench.records.update({two_nodes(), {denied}}, start.steady);
    for (const drained_batch& each : sent) bench.acknowledge(each);
    std::vector<error_code> of_first;
    for (const told& each : bench.outcomes) {
        if (each.outcome.partition() == 0) of_first.push_back(each.error);
    }
    CHECK(of_first == std::vector<error_code>{{}, denied.error});
    CHECK(std::ssize(bench.outcomes) == partitions + 1);
}

TEST_CASE("partitions take turns when a request cannot hold them all") {
    workbench bench{with_batches_of(200)};
    for (int i = 0; i < 8; ++i)
        REQUIRE_FALSE(bench.append({.topic = "t", .value = std::string(150, 'x'), .partition = i / 4}));
    std::vector<std::int32_t> order;
    for (int request = 0; request < 4; ++request) {
        const std::vector<drained_batch> batches = bench.records.drain(0, 1, start.steady + 1s);
        REQUIRE(batches.size() == 1);
        order.push_back(batches.front().partition());
        bench.acknowledge(batches.front(), request);
    }
    CHECK(order == std::vector{0, 1, 0, 1});
}

TEST_CASE("a muted partition hands out nothing") {
    workbench bench;
    REQUIRE_FALSE(bench.append({.topic = "t", .partition = 0}));
    bench.records.mute({"t", 0});
    CHECK(bench.records.drain(0, SIZE_MAX, start.steady + 1s).empty());
    bench.records.mute({"t", 0}, false);
    bench.acknowledge(bench.drain_one());
}

TEST_CASE("a batch that is put back goes again unchanged, after a backoff and before later ones") {
    workbench bench;
    REQUIRE_FALSE(bench.append({.topic = "t", .value = "first", .partition = 0}));
    const drained_batch sent = bench.drain_one();
    const received_batch first_try{sent};
    REQUIRE_FALSE(bench.append({.topic = "t", .value = "second", .partition = 0}));
    CHECK(bench.records.drain(0, SIZE_MAX, start.steady + 1s).empty());  // The first is not confirmed yet.

    bench.records.reenqueue(sent, errc::request_timeout, "no answer", start.steady + 1s);
    CHECK(bench.records.drain(0, SIZE_MAX, start.steady + 1s).empty());
    const drained_batch again = bench.drain_one(0, start.steady + 2s);
    CHECK(received_batch{again}.bytes == first_try.bytes);
    bench.acknowledge(again);
    CHECK(bench.records.stats().traffic.retries == 1);
}

TEST_CASE("a new epoch begins before the sequence would go round") {
    workbench bench;
    const auto send = [&](int count) {
        for (int i = 0; i < count; ++i) REQUIRE_FALSE(bench.append({.topic = "t", .value = "v", .partition = 0}));
        const drained_batch sent = bench.drain_one();
        const received_batch seen{sent};
        bench.acknowledge(sent, std::ssize(bench.outcomes));
        return std::pair<int, int>{seen.reader.producer_epoch(), seen.reader.base_sequence()};
    };
    CHECK(send(1) == std::pair{0, 0});
    inside(bench).lock().topics().find("t")->partition(0).next_sequence = INT32_MAX - 2;
    CHECK(send(1) == std::pair{0, INT32_MAX - 2});
    CHECK(send(3) == std::pair{1, 0});
    CHECK(send(1) == std::pair{1, 3});
}

TEST_CASE("records wait for at most 20,000 topics without metadata, and a refusal leaves nothing behind") {
    workbench bench;
    std::map<error_code, int> results;
    for (int i = 0; i < 30'000; ++i) ++results[bench.records.append({.topic = std::to_string(i)}, start)];
    CHECK(results == std::map<error_code, int>{{{}, 20'000}, {errc::too_many_topics, 10'000}});
    CHECK(inside(bench).lock().topics().size() <= 20'002);
    CHECK_FALSE(bench.append({.topic = "t"}));
}

TEST_CASE("a key that is too large is refused without being read") {
    workbench bench;
    REQUIRE_FALSE(bench.append({.topic = "t", .key = "k"}));
    const std::string_view unreadable{"x", std::size_t{4} << 30};  // NOLINT(bugprone-string-constructor)
    CHECK(bench.append({.topic = "t", .key = unreadable}) == errc::record_too_large);
    CHECK(bench.append({.topic = unreadable.substr(0, 1), .key = unreadable}) == errc::record_too_large);
}

TEST_CASE("brokers that left long ago, and hold nothing, are forgotten") {
    workbench bench;
    for (std::int32_t id = 2; id < 100; ++id) bench.records.update({{{id, "b", 9092}}, {}}, start.steady + id * 1h);
    std::vector<std::int32_t> listed;
    for (const broker_stats& each : bench.records.stats().brokers) listed.push_back(each.broker.id);
    CHECK(listed == std::vector{0, 1, 99});  // The first two still lead the partitions of "t".
}

TEST_CASE("a sender that is destroyed ends its calls, and is woken no more") {
    struct silent_network final : network {
        void connect(connection_id /*id*/, const node& /*broker*/) override {}
        void write(connection_id /*id*/, std::span<const std::span<const std::byte>> /*pieces*/) override {}
        void close(connection_id /*id*/) override {}
    } net;
    workbench bench;
    int wakes = 0;
    std::optional<error_code> result;
    {
        sender<> driver{bench.records, net, [&wakes] { ++wakes; }};
        driver.connect(time_point::max(), [&](error_code error) { result = error; });
        for (int turn = 0; turn < 5; ++turn) driver.poll(start);
    }
    wakes = 0;
    REQUIRE_FALSE(bench.append({.topic = "new"}));
    CHECK(wakes == 0);
    CHECK(result == errc::aborted);
}

TEST_CASE("at the delivery timeout a record that was sent is possibly written, and its bytes stay") {
    workbench bench;
    REQUIRE_FALSE(bench.append({.topic = "t", .value = "sent", .partition = 0}));
    const drained_batch sent = bench.drain_one();
    REQUIRE_FALSE(bench.append({.topic = "t", .value = "kept", .partition = 0}));
    bench.records.expire(start.steady + 119s);
    CHECK_FALSE(bench.records.report(start.steady + 119s));
    bench.records.expire(start.steady + 120s);
    CHECK(bench.records.report(start.steady + 120s));

    REQUIRE(bench.outcomes.size() == 2);
    CHECK(bench.outcomes[0].error == errc::delivery_timeout);
    CHECK(bench.outcomes[0].outcome.persistence() == persistence::possibly_written);
    CHECK(bench.outcomes[1].outcome.persistence() == persistence::not_written);
    REQUIRE_FALSE(bench.append({.topic = "t", .value = "over", .partition = 2}));
    CHECK(received_batch{sent}.values() == texts{"sent"});
    bench.acknowledge(sent);
    CHECK(bench.outcomes.size() == 2);
}

TEST_CASE("abort and the destructor report what is left, once") {
    std::vector<error_code> errors;
    const auto note = [&](error_code error, const delivery&) { errors.push_back(error); };
    {
        workbench bench;
        REQUIRE_FALSE(bench.records.append({.topic = "t"}, note, start));
        bench.records.abort(errc::closed);
        REQUIRE_FALSE(bench.records.append({.topic = "unknown"}, note, start));
    }
    CHECK(errors == std::vector<error_code>{errc::closed, errc::aborted});
}

TEST_CASE("callbacks may be move-only, large, over-aligned or null") {
    struct alignas(128) aligned {
        int* calls;
        std::array<char, 5000> ballast{};
        void operator()(error_code, const delivery&) const {
            *calls += reinterpret_cast<std::uintptr_t>(this) % 128 == 0 ? 1 : 0;
        }
    };
    int calls = 0;
    config settings = plain_config();
    settings.on_error = [&](error_code, const delivery&) { calls += 100; };
    {
        workbench bench{settings};
        for (const char* topic : {"t", "staged"}) {
            const record given{.topic = topic, .partition = 0};
            auto move_only = [&, one = std::make_unique<int>(1)](error_code, const delivery&) { calls += *one; };
            const error_code refusal = bench.records.append(given, std::move(move_only), start);
            REQUIRE_FALSE(refusal);
            REQUIRE_FALSE(bench.records.append(given, aligned{&calls}, start));
            REQUIRE_FALSE(bench.records.append(given, std::function<void(error_code, const delivery&)>{}, start));
        }
        bench.records.update({two_nodes(), {topic_led_by("staged", {0})}}, start.steady);
    }
    CHECK(calls == 204);
}

TEST_CASE("keyless records fill one batch at a time, evenly, and avoid partitions without a leader") {
    workbench bench{with_batches_of(2000)};
    bench.records.update({two_nodes(), {topic_led_by("t", {0, -1, 1}, 1)}}, start.steady);
    for (int i = 0; i < 1000; ++i) REQUIRE_FALSE(bench.append({.topic = "t", .value = std::string(90, 'x')}));
    std::map<std::int32_t, int> counts;
    for (std::int64_t offset = 0; !bench.records.report(start.steady); offset += 100) {
        REQUIRE(offset < 10'000);
        for (const std::int32_t broker : {0, 1}) {
            for (const drained_batch& sent : bench.records.drain(broker, SIZE_MAX, start.steady + 1s)) {
                counts[sent.partition()] += sent.record_count();
                bench.acknowledge(sent, offset);
            }
        }
    }
    CHECK(counts.size() == 2);
    CHECK(std::abs(counts[0] - counts[2]) < 100);
    CHECK(bench.records.stats().traffic.mean_batch_bytes() > 1800);
}

TEST_CASE("keyless records that leave one by one stay with a partition for 16 KiB") {
    workbench bench;
    bench.records.update({two_nodes(), {topic_led_by("t", {0, 0, 0}, 1)}}, start.steady);
    std::vector<std::int32_t> partitions;
    for (std::int64_t offset = 0; offset < 18; ++offset) {
        REQUIRE_FALSE(bench.append({.topic = "t", .value = std::string(1000, 'x')}));
        const drained_batch sent = bench.drain_one();
        partitions.push_back(sent.partition());
        bench.acknowledge(sent, offset);
    }
    CHECK(std::ranges::count(partitions, partitions.front()) == 17);
    CHECK(partitions.back() != partitions.front());
}

TEST_CASE("an idle partition holds a few hundred bytes, not a whole batch") {
    workbench bench;
    bench.records.update({two_nodes(), {topic_led_by("wide", std::vector<std::int32_t>(1000, 0))}}, start.steady);
    for (std::int32_t i = 0; i < 1000; ++i) REQUIRE_FALSE(bench.append({.topic = "wide", .partition = i}));
    CHECK(bench.records.stats().buffered_bytes < 1000 * 1024);
}

TEST_CASE("a writer's record does not take the deadline of one that has been in the ring for much longer") {
    workbench test;
    const auto at = [](std::chrono::nanoseconds time) { return static_cast<std::uint64_t>(time.count()); };
    const auto clock = [&] { return detail::tick_scale{at(100s), start.steady + 100s, start.wall.time_since_epoch()}; };
    const auto ring =
        add_writer(detail::accumulator_access::appender(test.records).records().core().shared(), {}, clock);
    const auto note = [&](error_code error, const delivery& outcome) { test.outcomes.push_back({error, outcome}); };
    for (const auto sent : {0s, 100s})
        REQUIRE_FALSE(ring->try_add(record{.topic = "t", .partition = 0}, detail::source_of(note), at(sent)));

    for (const auto& [now, failed] : {std::pair{100s, 0U}, {120s, 1U}, {219s, 1U}, {220s, 2U}}) {
        test.records.expire(start.steady + now);
        test.records.report(start.steady + now);
        CHECK(test.outcomes.size() == failed);
    }
}

}  // namespace core_tests::accumulating
