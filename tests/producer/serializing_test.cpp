#include <algorithm>
#include <optional>
#include <span>

#include "counting_new.hpp"
#include "fixture.hpp"

namespace producer_tests::serializing {

/// A length stands for so many stars.
struct stars_serializer {
    using value_type = std::optional<std::size_t>;

    static value_type size(const value_type& length, send_context& context) {
        context.add_header("for", context.topic());
        return length;
    }

    static void write(const value_type& /*length*/, std::span<char> out) noexcept { std::ranges::fill(out, '*'); }
};

struct with_stars : default_policies {
    using key_serializer = stars_serializer;
    using value_serializer = stars_serializer;
};

TEST_CASE_METHOD(fixture, "a serializer writes in place, whichever way its record takes") {
    settings.buffer_memory_bytes = 64 << 10;  // So that sends wait.
    basic_producer<with_stars> sender{settings};
    auto own = sender.make_writer();
    texts expected;
    for (std::size_t length = 0; length < 3000; length += 29) {
        REQUIRE_FALSE(
            sender.send({.topic = "t", .key = 2, .value = length, .headers = {{"own", "1"}}, .partition = 0}));
        expected.emplace_back(length, '*');
    }
    REQUIRE_FALSE(sender.send({.topic = "t", .partition = 0}));
    REQUIRE_FALSE(sender.flush());
    REQUIRE_FALSE(own.try_send({.topic = "t", .value = 3, .partition = 0}));
    REQUIRE_FALSE(sender.flush());
    expected.insert(expected.end(), {"null", "***"});
    CHECK(stored() == expected);

    const stored_record first = brokers.records("t").at(0);
    CHECK(first.key == "**");
    CHECK(first.headers == decltype(first.headers){{"own", "1"}, {"for", "t"}, {"for", "t"}});
}

TEST_CASE_METHOD(fixture, "a large value that is written in place takes no memory on the way") {
    basic_producer<with_stars> sender{settings};
    std::size_t allocations = 0;
    for (int round = 0; round < 3; ++round) {
        const std::size_t before = allocations_of_this_thread();
        std::size_t refused = 0;
        for (int i = 0; i < 200; ++i) refused += sender.send({.topic = "t", .value = 2000, .partition = 0}) ? 1U : 0U;
        allocations = allocations_of_this_thread() - before;
        REQUIRE(refused == 0);
        REQUIRE_FALSE(sender.flush());
    }
    CHECK(allocations < 50);
}

TEST_CASE_METHOD(fixture, "a partitioner that reads values gets those of a serializer that writes in place") {
    struct by_length {
        static std::int32_t partition(const partition_context& given) {
            return static_cast<std::int32_t>(std::ranges::count(*given.value, '*'));
        }
    };
    struct policies : with_stars {
        using partitioner = by_length;
    };
    basic_producer<policies> sender{settings};
    sender.partitions_for("t");
    for (int i = 0; i < 2; ++i) REQUIRE_FALSE(sender.send({.topic = "t", .value = 2}));
    REQUIRE_FALSE(sender.flush());
    CHECK(stored(2) == texts{"**", "**"});
}

}  // namespace producer_tests::serializing
