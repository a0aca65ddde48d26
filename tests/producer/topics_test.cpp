#include <boost/asio/use_future.hpp>
#include <future>
#include <set>

#include <kurier/compression/lz4.hpp>

#include "fixture.hpp"

namespace producer_tests::topics {

struct strict_cluster : fixture {
    explicit strict_cluster(std::optional<std::int32_t> controller = {})
        : fixture({.auto_create_topics = false, .controller = controller}) {}
};

const request_filter next_creation{.api = api_key::create_topics};

TEST_CASE_METHOD(strict_cluster, "create_topic makes a topic with its partitions and settings, once") {
    const auto version = GENERATE(range<std::int16_t>(2, 8));
    brokers.limit_versions(api_key::create_topics, 2, version);
    producer sender{settings};
    REQUIRE_FALSE(sender.create_topic({.name = "audit", .partitions = 5, .settings = {{"cleanup.policy", "compact"}}}));
    CHECK(brokers.requests(next_creation).at(0).version == version);
    CHECK(sender.partitions_for("audit").size() == 5);
    error_code error;
    sender.send_and_wait({.topic = "audit", .value = "no key"}, error);
    CHECK(error);
    CHECK(sender.create_topic({.name = "audit"}) == broker_errc::topic_already_exists);

    sender.async_create_topic({.name = "plain"}, boost::asio::use_future).get();
    CHECK(sender.partitions_for("plain").size() == 1);

    const auto each_time = sender.async_create_topic({.name = "twice"});
    each_time(boost::asio::use_future).get();
    CHECK_THROWS_WITH(each_time(boost::asio::use_future).get(), ContainsSubstring("TOPIC_ALREADY_EXISTS"));
}

TEST_CASE_METHOD(strict_cluster, "create_topic names what is wrong") {
    brokers.deny_topic("secret");
    producer sender{settings};
    const auto refusal = [&](new_topic topic) {
        const error_code error = sender.create_topic(std::move(topic));
        return error.message() + ": " + sender.last_cause();
    };
    CHECK_THAT(refusal({.name = "a b"}), ContainsSubstring("the topic is \"a b\""));
    CHECK_THAT(refusal({.name = "a", .partitions = -1}), ContainsSubstring("INVALID_PARTITIONS: a topic has 1 to"));
    CHECK_THAT(refusal({.name = "a", .replication_factor = 65537}), ContainsSubstring("INVALID_REPLICATION_FACTOR"));
    CHECK_THAT(refusal({.name = "a", .settings = {{"long", std::string(40'000, 'x')}}}),
               ContainsSubstring("setting long is"));
    CHECK(brokers.requests(next_creation).empty());

    CHECK_THAT(refusal({.name = "a", .replication_factor = 4}), ContainsSubstring("FACTOR: there are 3 brokers"));
    CHECK_THAT(refusal({.name = "a", .settings = {{"max.message.bytes", "1k"}}}), ContainsSubstring("INVALID_CONFIG"));
    CHECK_THAT(refusal({.name = "secret"}), ContainsSubstring("TOPIC_AUTHORIZATION_FAILED"));
    brokers.fail_request(next_creation, broker_errc::policy_violation);
    CHECK_THAT(refusal({.name = "a"}), ContainsSubstring("POLICY_VIOLATION"));

    brokers.limit_versions(api_key::create_topics, 0, 1);
    CHECK(producer{settings}.create_topic({.name = "a"}) == errc::unsupported_broker);
}

TEST_CASE("create_topic finds the controller, and outlasts errors that pass") {
    strict_cluster test{2};
    test.settings.set("bootstrap.servers", test.brokers.address(0));
    producer sender{test.settings};
    SECTION("a moved controller, a quota and a lost request") {
        test.brokers.fail_request(next_creation, broker_errc::not_controller);
        test.brokers.fail_request(next_creation, broker_errc::throttling_quota_exceeded);
        test.brokers.drop_request(next_creation);
        CHECK_FALSE(sender.create_topic({.name = "a"}));
        CHECK(test.brokers.requests({.api = api_key::create_topics, .broker = 2}).size() == 4);
    }
    SECTION("a lost reply") {
        test.brokers.drop_reply(next_creation);
        CHECK(sender.create_topic({.name = "a"}) == broker_errc::topic_already_exists);
        CHECK_THAT(sender.last_cause(), ContainsSubstring("an earlier attempt of this call may have created it"));
    }
    SECTION("no controller for a while") {
        test.brokers.stop_broker(2);
        REQUIRE_FALSE(sender.connect());
        std::vector<std::future<void>> calls;
        for (const std::string& name : numbers(0, 5))
            calls.push_back(sender.async_create_topic({.name = name}, boost::asio::use_future));
        CHECK(sender.create_topic({.name = "a"}, 20ms) == errc::timed_out);
        test.brokers.start_broker(2);
        for (std::future<void>& each : calls) each.get();
        CHECK(test.brokers.requests(next_creation).size() == 5);
    }
}

TEST_CASE_METHOD(strict_cluster, "a topic that stays missing fails its records, and refuses more until it appears") {
    settings.topic_propagation = 100ms;
    producer sender{settings};
    const time_point start = time_point::clock::now();
    send_numbers(sender, 0, 2, 0, "late");
    for (const told& each : outcomes.wait_for(2)) {
        CHECK(each.error == broker_errc::unknown_topic_or_partition);
        CHECK(each.outcome.persistence() == persistence::not_written);
        CHECK_THAT(each.cause(), ContainsSubstring("topic late does not exist"));
    }
    CHECK(time_point::clock::now() - start >= 100ms);
    CHECK(sender.send({.topic = "late"}) == broker_errc::unknown_topic_or_partition);
    CHECK_THAT(sender.last_cause(), ContainsSubstring("topic.metadata.propagation.max.ms"));
    error_code error;
    sender.partitions_for("late", error);
    CHECK(error == broker_errc::unknown_topic_or_partition);
    CHECK(sender.send_and_wait({.topic = "t"}).offset() == 0);

    SECTION("by this producer's hand") { REQUIRE_FALSE(sender.create_topic({.name = "late"})); }
    SECTION("by another's, while this producer is idle") {
        brokers.create_topic("late");
        for (std::uint64_t seen = sender.metadata().version(); sender.cluster().partitions("late").empty(); ++seen)
            REQUIRE(sender.metadata().wait_for_update(seen, 30s));
        REQUIRE(sender.flush() == broker_errc::unknown_topic_or_partition);
    }
    CHECK(sender.send_and_wait({.topic = "late"}).offset() == 0);
}

TEST_CASE_METHOD(strict_cluster, "an outage does not count against a missing topic") {
    settings.topic_propagation = 400ms;
    producer sender{settings};
    const time_point start = time_point::clock::now();
    send_numbers(sender, 0, 1, 0, "late");
    REQUIRE(brokers.wait_for_requests({.api = api_key::metadata, .topic = "late", .count = 2}));
    for (std::int32_t id = 0; id < 3; ++id) brokers.stop_broker(id);
    const bool stopped_in_time = time_point::clock::now() - start < 400ms;
    static_cast<void>(sender.flush(500ms));

    const time_point back = time_point::clock::now();
    brokers.start_broker(0);
    CHECK(outcomes.wait_for(1).front().error == broker_errc::unknown_topic_or_partition);
    CHECK((time_point::clock::now() - back >= 400ms || !stopped_in_time));
}

TEST_CASE_METHOD(fixture, "a refused topic keeps no other from being created on request") {
    settings.topic_propagation = 200ms;
    brokers.fail_request({.api = api_key::metadata, .topic = "never", .count = always},
                         broker_errc::unknown_topic_or_partition);
    producer sender{settings};
    send_numbers(sender, 0, 1, 0, "never");
    CHECK(outcomes.wait_for(1).front().error == broker_errc::unknown_topic_or_partition);
    CHECK(sender.partitions_for("fresh").size() == 1);
}

TEST_CASE_METHOD(fixture, "a refused topic is still created on request, as long as it is sent to") {
    settings.topic_propagation = 0ms;
    brokers.fail_request({.api = api_key::metadata, .topic = "late"}, broker_errc::unknown_topic_or_partition);
    producer sender{settings};
    send_numbers(sender, 0, 1, 0, "late");
    CHECK(outcomes.wait_for(1).front().error == broker_errc::unknown_topic_or_partition);
    for (int tries = 0;; ++tries) {
        const std::uint64_t seen = sender.metadata().version();
        static_cast<void>(sender.flush());  // Until the I/O side has acted on that update.
        if (!sender.send({.topic = "late"}, note())) break;
        REQUIRE(tries < 200);
        REQUIRE(sender.metadata().wait_for_update(seen, 30s));
    }
    CHECK_FALSE(outcomes.wait_for(2).back().error);
}

struct two_topics : fixture {
    two_topics() { brokers.create_topic("audit", {.partitions = 3}); }
};

TEST_CASE_METHOD(two_topics, "a topic can have its own linger and batch size") {
    settings.linger = 1h;
    settings.delivery_timeout = 2h;
    producer patient{[&] {
        config own = settings;
        own.topics["audit"].linger = 0ms;
        return own;
    }()};
    send_numbers(patient, 0, 1);
    send_numbers(patient, 0, 1, 0, "audit");
    CHECK(outcomes.wait_for(1).front().outcome.topic() == "audit");
    CHECK(stored().empty());

    settings.topics["audit"].batch_size_bytes = 0;
    producer small{settings};
    small.partitions_for("audit");
    send_numbers(small, 0, 10, 1);
    send_numbers(small, 0, 10, 1, "audit");
    REQUIRE_FALSE(small.flush());
    CHECK(small.stats().topics.at(0).traffic.batches == 10);
    CHECK(small.stats().topics.at(1).traffic.batches == 1);
}

TEST_CASE_METHOD(two_topics, "a topic can have its own delivery timeout and retries") {
    brokers.create_topic("once");
    brokers.fail_request(every_produce, broker_errc::not_enough_replicas);
    settings.request_timeout = 200ms;
    settings.topics["audit"].delivery_timeout = 300ms;
    settings.topics["once"].retries = 1;
    producer sender{settings};
    for (const char* topic : {"t", "audit", "once"}) send_numbers(sender, 0, 1, 0, topic);
    std::set<std::pair<std::string, error_code>> failed;
    for (const told& each : outcomes.wait_for(2)) failed.emplace(each.outcome.topic(), each.error);
    CHECK(failed.contains({"audit", errc::delivery_timeout}));
    CHECK(brokers.requests({.api = api_key::produce, .topic = "once"}).size() <= 2);

    brokers.clear_faults();
    CHECK_FALSE(outcomes.wait_for(3).back().error);
    CHECK(stored() == texts{"0"});
}

TEST_CASE_METHOD(two_topics, "a topic can have its own partitioner") {
    settings.topics["audit"].partitioner = partitioning::consistent_random;
    brokers.create_topic("spread", {.partitions = 3});
    settings.topics["spread"].partitioner_ignores_keys = true;
    producer sender{settings};
    for (int round = 0; round < 2; ++round) {  // Staged, and then on the fast path.
        for (const std::string& key : numbers(0, 30)) {
            for (const char* topic : {"t", "audit", "spread"}) REQUIRE_FALSE(sender.send({.topic = topic, .key = key}));
        }
        REQUIRE_FALSE(sender.flush());
    }
    const auto misplaced = [&](std::string_view topic, auto policy) {
        return std::ranges::count_if(brokers.records(topic), [&](const stored_record& each) {
            return each.partition != policy.partition({.key = each.key, .partition_count = 3});
        });
    };
    CHECK(misplaced("t", murmur2_partitioner{}) == 0);
    CHECK(misplaced("audit", crc32_partitioner{}) == 0);
    CHECK(misplaced("audit", murmur2_partitioner{}) > 0);
    CHECK(misplaced("spread", murmur2_partitioner{}) > 0);
}

struct fixed_policies : default_policies {
    using partitioner = murmur2_partitioner;
    using compressor = lz4_compressor;
};

TEST_CASE_METHOD(two_topics, "a topic can do without the codec, or have its own level") {
    brokers.add_codec(lz4_compressor{});
    brokers.create_topic("tight");
    settings.topics["audit"].compression = compression_type::none;
    settings.topics["tight"].compression_level = 9;
    basic_producer<fixed_policies> sender{settings};
    std::string value;
    for (const std::string& each : numbers(0, 3000)) value += each + " bottles, ";
    for (const char* topic : {"t", "audit", "tight"}) sender.send_and_wait({.topic = topic, .value = value});
    CHECK(brokers.records("t").at(0).compression == compression_type::lz4);
    CHECK(brokers.records("audit").at(0).compression == compression_type::none);
    CHECK(brokers.records("tight").at(0).value == value);
    CHECK(sender.stats().topics.at(2).traffic.sent_bytes != sender.stats().topics.at(1).traffic.sent_bytes);

    const std::string huge(2 << 20, 'x');
    CHECK(sender.send({.topic = "audit", .value = huge}) == errc::record_too_large);
    CHECK(sender.send_and_wait({.topic = "tight", .value = huge}).offset() == 1);
}

TEST_CASE_METHOD(two_topics, "a topic can go back to the codec's default level") {
    brokers.add_codec(lz4_compressor{});
    std::string value;
    for (const std::string& each : numbers(0, 3000)) value += each + " bottles, ";
    const auto bytes_for_audit = [&] {
        basic_producer<fixed_policies> sender{settings};
        sender.send_and_wait({.topic = "audit", .value = value});
        return sender.stats().traffic.sent_bytes;
    };
    const std::uint64_t by_default = bytes_for_audit();
    settings.set("compression.level", "9");
    CHECK(bytes_for_audit() != by_default);
    settings.set_for_topic("audit", "compression.level", "-1");
    CHECK(bytes_for_audit() == by_default);
}

TEST_CASE_METHOD(two_topics, "a topic's setting that contradicts a policy is refused by name") {
    settings.topics["a"].compression = compression_type::zstd;
    settings.topics["b"].partitioner = partitioning::fnv1a_random;
    settings.topics["c"].partitioner = partitioning::murmur2_random;
    CHECK_THROWS_WITH(basic_producer<fixed_policies>{settings},
                      ContainsSubstring("topic[a].compression.type=zstd contradicts the policy lz4_compressor") &&
                          ContainsSubstring("topic[b].partitioner=fnv1a_random contradicts the policy murmur2_") &&
                          !ContainsSubstring("topic[c]"));
}

}  // namespace producer_tests::topics
