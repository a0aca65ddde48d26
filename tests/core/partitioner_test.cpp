#include <array>
#include <vector>

#include <kurier/config.hpp>
#include <kurier/detail/config/load.hpp>
#include <kurier/partitioner.hpp>

#include "support/catch.hpp"

namespace core_tests::partitioners {

using namespace kurier;

TEST_CASE("a key has the partition that its hash's home client gives it") {
    const partition_context given{.key = "TT0124", .partition_count = 15};
    CHECK(murmur2_partitioner::partition(given) == 10);
    CHECK(crc32_partitioner::partition(given) == 9);
}

TEST_CASE("the hashes have their published values") {
    CHECK(static_cast<std::int32_t>(detail::murmur2("21")) == -973932308);
    CHECK(static_cast<std::int32_t>(detail::murmur2("abc")) == 479470107);
    CHECK(static_cast<std::int32_t>(detail::murmur2("foobar")) == -790332482);
    CHECK(detail::crc32("123456789") == 0xCBF43926);
    CHECK(detail::fnv1a("foobar") == 0xBF9CF968);
}

TEST_CASE("Sarama's partitioner takes the magnitude of a signed hash") {
    CHECK(fnv1a_partitioner::partition({.key = "foobar", .partition_count = 1000}) == 1'080'231'576 % 1000);
}

TEST_CASE("a null key goes anywhere, and an empty one only with CRC-32") {
    const partition_context null{.partition_count = 7};
    const partition_context empty{.key = "", .partition_count = 7};
    CHECK(murmur2_partitioner::partition(null) == any_partition);
    CHECK(crc32_partitioner::partition(null) == any_partition);
    CHECK(fnv1a_partitioner::partition(null) == any_partition);
    CHECK(murmur2_partitioner::partition(empty) != any_partition);
    CHECK(fnv1a_partitioner::partition(empty) != any_partition);
    CHECK(crc32_partitioner::partition(empty) == any_partition);
}

TEST_CASE("round robin skips partitions without a leader, unless none has one") {
    const auto deal = [](std::span<const std::int32_t> available) {
        std::vector<std::int32_t> dealt;
        for (std::uint64_t number = 0; number < 4; ++number) {
            dealt.push_back(round_robin_partitioner::partition(
                {.key = "same", .partition_count = 3, .available = available, .record_number = number}));
        }
        return dealt;
    };
    CHECK(deal(std::array{0, 2}) == std::vector{0, 2, 0, 2});
    CHECK(deal({}) == std::vector{0, 1, 2, 0});
}

TEST_CASE("the runtime partitioner follows librdkafka's values") {
    const auto place = [](std::string_view name, bytes_view key) {
        config settings;
        settings.set("partitioner", name);
        runtime_partitioner policy;
        policy.configure(settings);
        return policy.partition({.key = key, .partition_count = 15});
    };
    CHECK(place("murmur2_random", "TT0124") == 10);
    CHECK(place("consistent_random", "TT0124") == 9);
    CHECK(place("random", "TT0124") == any_partition);
    CHECK(place("murmur2_random", std::nullopt) == any_partition);
    CHECK(place("murmur2", std::nullopt) == place("murmur2", ""));
    CHECK(place("fnv1a", std::nullopt) == place("fnv1a", ""));
    CHECK(place("consistent", std::nullopt) == 0);
}

runtime_partitioner configured_by(const config& settings) {
    runtime_partitioner policy;
    policy.configure(settings);
    return policy;
}

config file_with(const std::string& text) { return detail::settings::loader::load(text, "file"); }

TEST_CASE("a config tells a partitioner whether its settings are librdkafka's") {
    CHECK_FALSE(config{}.origin.has_librdkafka_names());
    CHECK_FALSE(file_with("linger.ms=1").origin.has_librdkafka_names());
    CHECK(file_with("queue.buffering.max.ms=1").origin.has_librdkafka_names());
}

TEST_CASE("a file of librdkafka's places no key until it names a partitioner") {
    const std::string line = GENERATE("metadata.broker.list=a\n", "sasl.username=u\n", "ssl.ca.location=ca.pem\n",
                                      "batch.num.messages=5\n", "topic.acks=all\n");
    const runtime_partitioner in_doubt = configured_by(file_with(line));
    CHECK_FALSE(in_doubt.places_keys());
    CHECK(in_doubt.partition({.key = "TT0124", .partition_count = 15}) == undecided_partition);
    CHECK(in_doubt.partition({.partition_count = 15}) == any_partition);
    CHECK(in_doubt.partition({.key = "", .partition_count = 15}) == 0x106E08D9 % 15);

    const runtime_partitioner told = configured_by(file_with(line + "partitioner=consistent_random"));
    CHECK(told.places_keys());
    CHECK(told.partition({.key = "TT0124", .partition_count = 15}) == 9);
    CHECK(configured_by(file_with(line + "partitioner.ignore.keys=true")).places_keys());
}

TEST_CASE("in set, librdkafka's names raise the doubt and kurier's own do not") {
    const auto places_keys_after = [](std::string_view name, std::string_view value) {
        config settings;
        settings.set(name, value);
        return configured_by(settings).places_keys();
    };
    for (const char* name : {"metadata.broker.list", "queue.buffering.max.ms", "batch.num.messages", "topic.acks"}) {
        CHECK_FALSE(places_keys_after(name, "1"));
    }
    for (const char* name : {"sasl.username", "ssl.ca.location", "compression.level", "linger.ms", "group.id"}) {
        CHECK(places_keys_after(name, "1"));
    }
    CHECK(configured_by(file_with("bootstrap.servers=a\nssl.truststore.location=b")).places_keys());
}

}  // namespace core_tests::partitioners
