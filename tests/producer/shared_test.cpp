#include <memory>

#include <kurier/compression/lz4.hpp>

#include "fixture.hpp"

namespace producer_tests::shared {

std::shared_ptr<std::string> large(char letter, std::size_t size = 20'000) {
    return std::make_shared<std::string>(size, letter);
}

TEST_CASE_METHOD(fixture, "shared values go from their owner's memory, in one batch with other records") {
    settings.linger = 1h;
    settings.delivery_timeout = 2h;
    producer sender{settings};
    sender.partitions_for("t");
    const auto first = large('a');
    const auto second = large('b');
    send_numbers(sender, 0, 1);
    REQUIRE_FALSE(sender.send_shared(
        {.topic = "t", .key = "k", .value = *first, .headers = {{"h", "v"}}, .partition = 0}, first, note()));
    REQUIRE_FALSE(sender.try_send_shared({.topic = "t", .value = *second, .partition = 0}, second));
    send_numbers(sender, 1, 2);
    CHECK(first.use_count() == 2);
    CHECK(sender.stats().buffered_bytes > 40'000);

    first->front() = '!';  // Only a test may do so. A copy would not show it.
    REQUIRE_FALSE(sender.flush());
    CHECK(stored() == texts{"0", *first, *second, "1"});
    CHECK(brokers.records("t").at(1).headers.at(0).second == "v");
    CHECK(brokers.requests(every_produce).size() == 1);
    CHECK(first.use_count() == 1);
    CHECK(sender.stats().buffered_bytes == 0);
}

TEST_CASE_METHOD(fixture, "a value is copied if it is small, has no owner, is staged or is compressed") {
    struct with_lz4 : default_policies {
        using compressor = lz4_compressor;
    };
    brokers.add_codec(lz4_compressor{});
    brokers.create_topic("unseen");
    settings.linger = 1h;
    settings.delivery_timeout = 2h;
    const auto copies = [&](auto& sender, std::string_view topic, std::size_t size, bool owned) {
        const auto value = large('a', size);
        REQUIRE_FALSE(sender.send_shared({.topic = topic, .value = *value, .partition = 0}, owned ? value : nullptr));
        CHECK(value.use_count() == 1);
        value->front() = '!';
        REQUIRE_FALSE(sender.flush());
        CHECK(stored(0, topic).back() == std::string(size, 'a'));
    };
    producer plain{settings};
    plain.partitions_for("t");
    copies(plain, "t", 100, true);
    copies(plain, "t", 20'000, false);
    copies(plain, "unseen", 20'000, true);
    basic_producer<with_lz4> compressing{settings};
    compressing.partitions_for("t");
    copies(compressing, "t", 20'000, true);
}

TEST_CASE_METHOD(fixture, "a batch of shared values is retried and split like any other") {
    brokers.create_topic("narrow", {.max_message_bytes = 45'000});
    brokers.drop_reply(next_produce);
    settings.linger = 1h;
    settings.delivery_timeout = 2h;
    producer sender{settings};
    sender.partitions_for("narrow");
    texts sent;
    for (const char letter : {'a', 'b', 'c', 'd', 'e'}) {
        const auto value = large(letter);
        sent.push_back(*value);
        REQUIRE_FALSE(sender.send_shared({.topic = "narrow", .value = *value}, value, note()));
    }
    REQUIRE_FALSE(sender.flush());
    CHECK(stored(0, "narrow") == sent);
    CHECK(outcomes.all().at(4).outcome.offset() == 4);
}

TEST_CASE_METHOD(fixture, "shared values fill the buffer, and their owners are dropped outside the lock") {
    settings.buffer_memory_bytes = 1 << 20;
    brokers.hold_request(every_produce);
    producer sender{settings};
    sender.partitions_for("t");
    const std::string value(100'000, 'x');
    const record given{.topic = "t", .value = value, .partition = 0};
    inbox<std::size_t> dropped;
    const auto owner = [&] {
        return std::shared_ptr<const void>{&value, [&](const void*) { dropped.add(sender.stats().buffered_bytes); }};
    };
    std::size_t accepted = 0;
    while (!sender.try_send_shared(given, owner(), note())) ++accepted;
    CHECK(accepted > 2);
    CHECK(accepted < 10);
    CHECK(dropped.all().size() == 1);

    CHECK(sender.close(0ms) == errc::timed_out);
    dropped.wait_for(accepted + 1);
}

}  // namespace producer_tests::shared
