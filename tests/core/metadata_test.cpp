#include <set>
#include <sstream>
#include <thread>
#include <unordered_set>

#include <kurier/metadata.hpp>
#include <kurier/topic_partition.hpp>

#include "clusters.hpp"
#include "support/catch.hpp"

namespace core_tests::knowledge {

using namespace kurier;
using names = std::vector<std::string>;

void answer(metadata& known, std::vector<topic_info> topics, time_point now, const char* id = "one") {
    known.update(known.begin_update(now), two_nodes(), std::move(topics), id, now);
}

TEST_CASE("a topic_partition is hashable, ordered and printable") {
    const topic_partition where{"orders", 3};
    CHECK(std::unordered_set<topic_partition>{where, where, {"orders", 4}}.size() == 2);
    CHECK(where < topic_partition{"orders", 10});
    CHECK(where < topic_partition{"refunds", 0});
    std::ostringstream out;
    out << where;
    CHECK(out.str() == "orders-3");
}

TEST_CASE("a cluster is looked up by node, topic and partition") {
    topic_info offsets = topic_led_by("__offsets", {0});
    offsets.internal = true;
    const cluster snapshot{two_nodes(),
                           {topic_led_by("orders", {1, -1, 0}),
                            offsets,
                            {.name = "secret", .error = broker_errc::topic_authorization_failed}},
                           "id"};
    CHECK(snapshot.id() == "id");
    CHECK_FALSE(snapshot.is_bootstrap());
    CHECK(snapshot.find_node(1)->rack == "east");
    CHECK(snapshot.find_node(2) == nullptr);
    CHECK(snapshot.leader("orders", 0)->host == "b");
    CHECK(snapshot.leader("orders", 1) == nullptr);
    CHECK(snapshot.find_partition("orders", 3) == nullptr);
    CHECK(snapshot.find_partition("orders", -1) == nullptr);
    CHECK(snapshot.partitions("unknown").empty());
    CHECK(snapshot.available_partitions("orders").size() == 2);
    CHECK(snapshot.partitions_on(0).size() == 2);
    CHECK(snapshot.topics() == names{"__offsets", "orders"});
    CHECK(snapshot.internal_topics() == names{"__offsets"});
    CHECK(snapshot.unauthorized_topics() == names{"secret"});
}

TEST_CASE("metadata begins as the bootstrap list, and old snapshots never change") {
    metadata known{plain_config()};
    const cluster before = known.snapshot();
    answer(known, {}, start.steady);
    CHECK(before.is_bootstrap());
    CHECK(to_string(before.nodes().front()) == "[::1]:9093");
    CHECK_FALSE(known.snapshot().is_bootstrap());
    CHECK(known.version() == 1);
    CHECK(known.last_success() == start.steady);
}

TEST_CASE("an update is due at the maximum age, or after a backoff if asked for") {
    const config settings = plain_config();
    metadata known{settings};
    answer(known, {}, start.steady);
    CHECK(known.next_update() == start.steady + settings.metadata_max_age);
    known.request_update();
    CHECK(known.next_update() > start.steady + settings.retry_backoff / 2);
    CHECK(known.next_update() < start.steady + settings.retry_backoff * 2);

    for (int failure = 0; failure < 10; ++failure) known.fail_update(start.steady + 1s);
    CHECK(known.next_update() > start.steady + 1s + settings.retry_backoff_max / 2);
    CHECK(known.next_update() <= start.steady + 1s + settings.retry_backoff_max * 2);
    CHECK(known.last_refresh() == start.steady + 1s);
    CHECK(known.last_success() == start.steady);
}

TEST_CASE("a new topic is asked for at once and alone") {
    metadata known{plain_config()};
    known.use_topic("old", start.steady);
    answer(known, {topic_led_by("old", {0})}, start.steady);
    known.use_topic("new", start.steady);
    CHECK(known.next_update() <= start.steady);
    const metadata::query asked = known.begin_update(start.steady);
    CHECK(asked.topics == names{"new"});
    known.update(asked, two_nodes(), {topic_led_by("new", {1})}, "one", start.steady);
    CHECK(known.snapshot().topics() == names{"new", "old"});
}

TEST_CASE("a stale broker cannot take a leader back, but a topic made anew can") {
    metadata known{plain_config()};
    known.use_topic("t", start.steady);
    answer(known, {topic_led_by("t", {1}, 5)}, start.steady);
    answer(known, {topic_led_by("t", {0}, 4)}, start.steady + 1h);
    CHECK(known.snapshot().leader("t", 0)->id == 1);

    topic_info anew = topic_led_by("t", {0}, 0);
    anew.id.back() = std::byte{2};
    answer(known, {anew}, start.steady + 2h);
    CHECK(known.snapshot().leader("t", 0)->id == 0);
}

TEST_CASE("what brokers keep contradicting is given up: an epoch soon, a partition late") {
    metadata known{plain_config()};
    known.use_topic("t", start.steady);
    answer(known, {topic_led_by("t", {1, 1}, INT32_MAX)}, start.steady);
    for (int second = 1; second <= 31; ++second) {
        answer(known, {topic_led_by("t", {0}, 4)}, start.steady + second * 1s);
        CHECK(known.snapshot().leader("t", 0)->id == (second < 4 ? 1 : 0));
        CHECK(known.snapshot().partitions("t").size() == (second < 31 ? 2 : 1));
    }
}

TEST_CASE("a listener keeps its state from one update to the next") {
    metadata known{plain_config()};
    std::string seen;
    known.on_update([&seen, calls = 0](const cluster&) mutable { seen += std::to_string(++calls); });
    for (int i = 0; i < 3; ++i) answer(known, {}, start.steady);
    CHECK(seen == "123");
}

TEST_CASE("idle topics leave the snapshot and the queries") {
    metadata known{plain_config()};
    known.use_topic("busy", start.steady);
    known.use_topic("idle", start.steady);
    answer(known, {topic_led_by("busy", {0}), topic_led_by("idle", {0})}, start.steady);
    known.use_topic("busy", start.steady + 4min);
    known.expire_idle_topics(start.steady + 6min);
    CHECK(known.snapshot().topics() == names{"busy"});
    CHECK(known.begin_update(start.steady + 6min).topics == names{"busy"});
}

TEST_CASE("in all-topics mode, topics that are not in use are kept") {
    metadata known{plain_config()};
    answer(known, {topic_led_by("other", {0})}, start.steady);
    CHECK(known.snapshot().topics().empty());
    known.follow_all_topics(true);
    const metadata::query asked = known.begin_update(start.steady + 1min);
    CHECK_FALSE(asked.topics);
    known.update(asked, two_nodes(), {topic_led_by("other", {0})}, "one", start.steady + 1min);
    CHECK(known.snapshot().topics() == names{"other"});
}

TEST_CASE("listeners hear of each update and of each new cluster id, even if one throws") {
    metadata known{plain_config()};
    int updates = 0;
    names ids;
    known.on_update([](const cluster&) { throw std::runtime_error{"careless"}; });
    known.on_update([&](const cluster&) { ++updates; });
    known.on_cluster_id([&](std::string_view id) { ids.emplace_back(id); });
    for (const char* id : {"one", "one", "two"}) answer(known, {}, start.steady, id);
    CHECK(updates == 3);
    CHECK(ids == names{"one", "two"});
}

TEST_CASE("a thread can wait for the update that it asked for") {
    metadata known{plain_config()};
    const std::uint64_t version = known.request_update();
    CHECK_FALSE(known.wait_for_update(version, 0s));
    const std::jthread broker{[&] { answer(known, {}, start.steady); }};
    CHECK(known.wait_for_update(version, timeout::none()));
}

TEST_CASE("a backoff doubles up to its limit, give or take a fifth") {
    const detail::backoff wait{100ms, 1000ms};
    detail::random_source random{1};
    const std::pair<std::uint32_t, std::chrono::milliseconds> middles[] = {
        {1, 100ms}, {2, 200ms}, {4, 800ms}, {5, 1s}, {1000, 1s}};
    for (const auto& [failures, middle] : middles) {
        std::set<time_point::duration> waits;
        for (int i = 0; i < 100; ++i) waits.insert(wait.after_failures({}, failures, random).time_since_epoch());
        CHECK(*waits.begin() >= middle * 8 / 10);
        CHECK(*waits.rbegin() <= middle * 12 / 10);
        CHECK(waits.size() > 50);
    }
}

}  // namespace core_tests::knowledge
