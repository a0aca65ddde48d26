#include <boost/asio/io_context.hpp>
#include <memory>
#include <type_traits>

#include <kurier/producer_ref.hpp>

#include "fixture.hpp"

namespace producer_tests {

struct text_values : default_policies {
    using value_serializer = string_serializer;
};

static_assert(std::is_trivially_copyable_v<producer_ref>);
static_assert(std::is_convertible_v<producer&, producer_ref> && std::is_convertible_v<async_producer&, producer_ref>);
static_assert(!std::is_convertible_v<producer, producer_ref>, "it would dangle");
static_assert(!std::is_convertible_v<basic_producer<text_values>&, producer_ref>);

TEST_CASE_METHOD(fixture, "producer_ref sends in order with every kind of callback, and flushes") {
    producer owner{settings};
    const producer_ref sender = owner;
    const auto named = note();
    // Before the topic is known, and then on the fast path.
    for (const bool known : {false, true}) {
        CAPTURE(known);
        REQUIRE_FALSE(sender.send({.topic = "t", .value = "named", .partition = 0}, named));
        REQUIRE_FALSE(sender.send({.topic = "t", .value = "none", .partition = 0}));
        REQUIRE_FALSE(sender.try_send({.topic = "t", .value = "moved", .partition = 0},
                                      [own = std::make_unique<int>(), named](error_code error, const delivery& of) {
                                          if (own) named(error, of);
                                      }));
        REQUIRE_FALSE(sender.flush());
    }
    CHECK(stored() == texts{"named", "none", "moved", "named", "none", "moved"});
    std::vector<std::int64_t> offsets;
    for (const told& each : outcomes.all()) offsets.push_back(each.outcome.offset());
    CHECK(offsets == std::vector<std::int64_t>{0, 2, 3, 5});
}

TEST_CASE_METHOD(fixture, "producer_ref gives a refusal's cause, and leaves the callback with its caller") {
    producer owner{settings};
    const producer_ref sender = owner;
    const auto captured = std::make_shared<int>();
    auto callback = [captured](error_code, const delivery&) {};
    const error_code refusal = sender.send({.topic = "no spaces"}, std::move(callback));
    CHECK(refusal == errc::invalid_topic);
    CHECK(captured.use_count() == 2);
    CHECK_THAT(sender.last_cause(), ContainsSubstring("no spaces"));
}

TEST_CASE_METHOD(fixture, "producer_ref waits for room only with a producer that blocks") {
    settings.buffer_memory_bytes = std::size_t{64} << 10;
    const std::string value(1000, 'v');
    const auto send_many = [&](producer_ref sender) {
        error_code error;
        for (int i = 0; i < 200 && !error; ++i) error = sender.send({.topic = "t", .value = value, .partition = 0});
        return error;
    };

    producer blocking{settings};
    CHECK_FALSE(send_many(blocking));
    CHECK_FALSE(producer_ref{blocking}.flush());
    CHECK(stored().size() == 200);

    boost::asio::io_context never_run;
    async_producer on_loop{never_run.get_executor(), settings};
    CHECK(send_many(on_loop) == errc::buffer_full);
    CHECK(producer_ref{on_loop}.flush() == errc::would_deadlock);
}

}  // namespace producer_tests
