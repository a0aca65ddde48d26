// What a reply may cost: dishonest ones are refused before memory is taken, and the largest honest ones fit.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <kurier/detail/wire/produce_messages.hpp>
#include <kurier/detail/wire/session_messages.hpp>
#include <kurier/detail/wire/transaction_messages.hpp>

#include "support/catch.hpp"

namespace wire_tests::limits {

using namespace kurier::detail;

/// Sends `sent` over the wire into `read`, and says what became of it.
template <class Reply>
std::string verdict(const Reply& sent, std::int16_t version, Reply& read) {
    frame_buffer frame;
    write_reply(frame, version, 0, sent);
    const std::vector<std::byte> bytes = frame.flatten();
    std::string_view problem = "malformed";
    return read_reply(byte_span{bytes}.subspan(8), version, read, &problem) ? "read" : std::string{problem};
}

template <class Reply>
std::string verdict(const Reply& sent, std::int16_t version) {
    Reply read;
    return verdict(sent, version, read);
}

TEST_CASE("a list holds at most 5,000 brokers") {
    const auto version = GENERATE(as<std::int16_t>{}, 1, 13);
    std::vector<broker_address> brokers(5'000, {.host = "h"});
    CHECK(verdict(metadata_reply{.brokers = brokers}, version) == "read");
    CHECK(verdict(produce_reply{.brokers = brokers}, 13) == "read");

    brokers.emplace_back();
    metadata_reply read;
    CHECK(verdict(metadata_reply{.brokers = brokers}, version, read) == "more than 5,000 brokers");
    CHECK(read.brokers.capacity() == 0);
    CHECK(verdict(produce_reply{.brokers = brokers}, 13) == "more than 5,000 brokers");
}

TEST_CASE("a topic has at most 200,000 partitions") {
    const auto with_partitions = []<class Reply>(Reply reply, std::size_t count) {
        reply.topics.emplace_back().partitions.resize(count);
        return verdict(reply, Reply::kind.min);
    };
    const std::string too_many = "more than 200,000 partitions in a topic";
    CHECK(with_partitions(metadata_reply{}, 200'000) == "read");
    CHECK(with_partitions(metadata_reply{}, 200'001) == too_many);
    CHECK(with_partitions(produce_reply{}, 200'001) == too_many);
    CHECK(with_partitions(txn_offset_commit_reply{}, 200'001) == too_many);
}

TEST_CASE("a reply takes at most 10 times its size") {
    const std::string too_dense = "more than 10 times its size in memory";
    produce_reply read;
    CHECK(verdict(produce_reply{.topics = std::vector<produce_reply_topic>(20'000)}, 9, read) == too_dense);
    CHECK(read.topics.capacity() == 0);
    CHECK(verdict(sasl_handshake_reply{.mechanisms = std::vector<std::string>(20'000)}, 1) == too_dense);
}

TEST_CASE("a reply takes at most 128 MiB") {
    // No brokers, the controller, and 2,000,000 topics of zeros.
    std::vector<std::byte> bytes(std::size_t{20} << 20);
    store_big(&bytes[8], std::int32_t{2'000'000});
    metadata_reply read;
    std::string_view problem;
    CHECK_FALSE(read_reply(bytes, 1, read, &problem));
    CHECK(problem == "more than 128 MiB in memory");
    CHECK(read.topics.capacity() == 0);
}

TEST_CASE("a reply that is only cut short names no limit") {
    metadata_reply read;
    std::string_view problem;
    CHECK_FALSE(read_reply(std::vector<std::byte>(3), 13, read, &problem));
    CHECK(problem.empty());
}

TEST_CASE("the densest honest replies fit") {
    metadata_reply unknown;
    for (int number = 0; number < 100'000; ++number) unknown.topics.push_back({.name = std::to_string(number)});
    CHECK(verdict(unknown, 1) == "read");
    CHECK(verdict(unknown, 9) == "read");

    const metadata_partition unreplicated{.replicas = {1}, .in_sync = {1}};
    CHECK(verdict(metadata_reply{.topics = {{.name = "t", .partitions = {20'000, unreplicated}}}}, 9) == "read");

    const produce_reply_partition refused{.record_errors = std::vector<record_error>(20'000)};
    CHECK(verdict(produce_reply{.topics = {{.name = "t", .partitions = {refused}}}}, 9) == "read");
}

TEST_CASE("100,000 topics with the longest names and 500,000 partitions fit") {
    const metadata_partition degraded{.replicas = {1, 2, 3}, .in_sync = {1, 2}, .offline = {3}};
    const metadata_topic topic{.name = std::string(249, 't'), .partitions = {5, degraded}};

    // Version 5 has no tags, so the topics can be copied as bytes: encoding each is slow under a sanitizer.
    frame_buffer one_topic;
    message_writer{one_topic, 5, false}(topic);
    const std::vector<std::byte> topic_bytes = one_topic.flatten();
    frame_buffer frame;
    message_writer{frame, 5, false}(metadata_reply{});
    std::vector<std::byte> bytes = frame.flatten();
    store_big(&bytes[bytes.size() - 4], std::int32_t{100'000});
    for (int count = 0; count < 100'000; ++count) bytes.insert(bytes.end(), topic_bytes.begin(), topic_bytes.end());

    metadata_reply read;
    REQUIRE(read_reply(bytes, 5, read));
    CHECK(read.topics.at(99'999).partitions.at(4).offline == degraded.offline);
}

TEST_CASE("a reused reply keeps its memory, but does not pile up that of large ones") {
    produce_reply read;
    REQUIRE(verdict(produce_reply{.topics = {{.partitions = std::vector<produce_reply_partition>(100)}}}, 3, read) ==
            "read");
    REQUIRE(verdict(produce_reply{.topics = {{.partitions = {{}}}}}, 3, read) == "read");
    CHECK(read.topics.at(0).partitions.capacity() == 100);

    for (std::size_t large = 0; large < 10; ++large) {
        produce_reply sent{.topics = std::vector<produce_reply_topic>(10)};
        sent.topics[large].partitions.resize(10'000);
        REQUIRE(verdict(sent, 3, read) == "read");
    }
    std::size_t spare = 0;
    for (const produce_reply_topic& topic : read.topics) spare += topic.partitions.capacity() - topic.partitions.size();
    CHECK(spare * sizeof(produce_reply_partition) <= std::size_t{4} << 20);
}

}  // namespace wire_tests::limits
