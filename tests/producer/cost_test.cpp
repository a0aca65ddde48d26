// What a record does not cost. Speed itself is measured in bench/.

#include "counting_new.hpp"
#include "fixture.hpp"

namespace producer_tests::cost {

TEST_CASE_METHOD(fixture, "in the steady state a record causes no allocation and no wake-up") {
    constexpr std::size_t count = 20'000;
    settings.linger = 1h;
    settings.delivery_timeout = 2h;
    const int kind = GENERATE(0, 1, 2);
    const std::string value(20, 'x');
    std::size_t delivered = 0;
    boost::asio::io_context loop;
    async_producer sender{loop.get_executor(), settings};

    const auto send = [&] {
        const record given{.topic = "t", .key = "k", .value = value};
        if (kind == 0) return sender.try_send(given);
        if (kind == 1) return sender.try_send(given, [](error_code, const delivery&) {});
        return sender.try_send(given, [&delivered, padding = value.size()](error_code, const delivery&) {
            delivered += padding > 0 ? 1 : 0;
        });
    };
    std::size_t allocations = 0;
    std::size_t handlers = 0;
    for (int round = 0; round < 3; ++round) {
        const std::size_t before = allocations_of_this_thread();
        bool refused = false;
        handlers = 0;
        for (std::size_t i = 0; i < count; ++i) {
            refused = refused || send();
            handlers += loop.poll();
        }
        bool flushed = false;
        sender.async_flush([&](error_code) { flushed = true; });
        while (!flushed) handlers += loop.run_one();
        allocations = allocations_of_this_thread() - before;
        REQUIRE_FALSE(refused);
    }
    CHECK(sender.stats().traffic.records == 3 * count);
    CHECK(delivered == (kind == 2 ? 3 * count : 0));
    CHECK(allocations < count / 100);  // Each request takes a few.
    CHECK(handlers < count / 100);
}

}  // namespace producer_tests::cost
