#include <kurier/detail/asio/spin_plan.hpp>
#include <kurier/detail/requests/linger_stretch.hpp>
#include <kurier/detail/requests/send_rhythm.hpp>

#include "clusters.hpp"
#include "support/catch.hpp"

namespace core_tests::polling {

TEST_CASE("a thread polls only after two short sleeps, and only while work keeps coming") {
    const kurier::time_point now = start.steady;
    kurier::detail::spin_plan plan;
    plan.set_one_at_a_time(true);
    plan.on_woken(now - 1ms, now);
    CHECK_FALSE(plan.goes_on(now));
    plan.on_woken(now - 50us, now);
    CHECK_FALSE(plan.goes_on(now));
    plan.on_woken(now - 50us, now);
    CHECK(plan.goes_on(now + 59us));
    CHECK_FALSE(plan.goes_on(now + 60us));
    plan.on_work(now + 50us);
    CHECK(plan.goes_on(now + 100us));
    plan.set_one_at_a_time(false);
    CHECK_FALSE(plan.goes_on(now + 100us));
}

TEST_CASE("a thread that lost its core by yielding does not poll for a while") {
    const kurier::time_point now = start.steady;
    kurier::detail::spin_plan plan;
    plan.set_one_at_a_time(true);
    const auto polls_at = [&](kurier::time_point then) {
        plan.on_woken(then - 10us, then);
        plan.on_woken(then - 10us, then);
        return plan.goes_on(then);
    };
    plan.on_yielded(now - 30us, now);
    CHECK(polls_at(now));
    plan.on_yielded(now - 3ms, now);
    CHECK_FALSE(polls_at(now + 299ms));
    CHECK(polls_at(now + 300ms));
}

using kurier::detail::never;

// Requests of one batch each, for 20 ms.
struct traffic {
    traffic(std::chrono::microseconds linger, std::chrono::microseconds gap, int records, bool full) : rhythm(linger) {
        const kurier::detail::attempt batch{nullptr, 1, {.count = records}, {}};
        for (; now < start.steady + 20ms; now += gap) rhythm.on_request({&batch, 1}, full ? 1 : 0, true, now);
    }

    kurier::time_point now = start.steady;
    kurier::detail::send_rhythm rhythm;
};

TEST_CASE("without linger, ticks take the place of wake-ups only while records pour in") {
    traffic trickle{0ms, 100us, 2, false};
    CHECK(trickle.rhythm.next_tick(trickle.now) == never);

    traffic flood{0ms, 100us, 10, false};
    const kurier::time_point tick = flood.now + 80us;
    CHECK(flood.rhythm.next_tick(flood.now) == tick);
    CHECK_FALSE(flood.rhythm.holds_back());
    CHECK(flood.rhythm.next_tick(flood.now + 30us) == tick);
    CHECK(flood.rhythm.holds_back());
    CHECK(flood.rhythm.next_tick(flood.now + 8ms) == never);
    CHECK_FALSE(flood.rhythm.holds_back());
}

TEST_CASE("with linger, it is full batches that start the ticks, and a reply makes way for more at once") {
    traffic lingered{5ms, 100us, 10, false};
    CHECK(lingered.rhythm.next_tick(lingered.now) == never);

    traffic full{5ms, 100us, 10, true};
    CHECK(full.rhythm.next_tick(full.now) == full.now + 500us);
    CHECK(full.rhythm.next_tick(full.now + 100us) == full.now + 500us);
    CHECK_FALSE(full.rhythm.holds_back());
}

TEST_CASE("a caller who waits for each record never waits for a tick, however fast the broker") {
    traffic lone{0ms, 10us, 1, true};
    CHECK(lone.rhythm.one_at_a_time());
    CHECK(lone.rhythm.next_tick(lone.now) == never);
}

TEST_CASE("the linger stretches only under a flood of small batches, and springs back") {
    kurier::time_point now = start.steady;
    kurier::detail::linger_stretch stretch{5ms};
    const auto after_a_second_of = [&](std::size_t per_ms) {
        for (const kurier::time_point end = now + 1s; now < end; now += 1ms) {
            stretch.update(now);
            stretch.on_small_batches(per_ms);
        }
        return stretch.update(now);
    };
    CHECK(after_a_second_of(99) == 5ms);
    CHECK(stretch.next_update() == never);
    CHECK(after_a_second_of(150) == 100ms);
    CHECK(stretch.next_update() <= now + 200ms);
    CHECK(after_a_second_of(60) == 100ms);
    CHECK(after_a_second_of(30) == 5ms);
}

}  // namespace core_tests::polling
