#include <kurier/detail/asio/spin_plan.hpp>

#include "clusters.hpp"
#include "support/catch.hpp"

namespace core_tests::polling {

TEST_CASE("a thread polls only after a short sleep, and only while work keeps coming") {
    const kurier::time_point now = start.steady;
    kurier::detail::spin_plan plan;
    plan.on_woken(now - 1ms, now);
    CHECK_FALSE(plan.goes_on(now));
    plan.on_woken(now - 50us, now);
    CHECK(plan.goes_on(now + 59us));
    CHECK_FALSE(plan.goes_on(now + 60us));
    plan.on_work(now + 50us);
    CHECK(plan.goes_on(now + 100us));
}

TEST_CASE("a thread that lost its core by yielding does not poll for a while") {
    const kurier::time_point now = start.steady;
    kurier::detail::spin_plan plan;
    const auto polls_at = [&](kurier::time_point then) {
        plan.on_woken(then - 10us, then);
        return plan.goes_on(then);
    };
    plan.on_yielded(now - 30us, now);
    CHECK(polls_at(now));
    plan.on_yielded(now - 3ms, now);
    CHECK_FALSE(polls_at(now + 299ms));
    CHECK(polls_at(now + 300ms));
}

}  // namespace core_tests::polling
