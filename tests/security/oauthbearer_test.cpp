#include <atomic>
#include <chrono>
#include <functional>
#include <memory>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include <kurier/authenticator.hpp>

#include "security/support.hpp"

namespace security::oauthbearer {

using namespace std::chrono_literals;
using kind = kurier::sasl_step::kind;

/// OAUTHBEARER on a fake clock, with a provider that the test answers for.
struct fixture {
    kurier::instant now{kurier::time_point{1h}, kurier::timestamp{1'000h}};
    std::vector<std::string> lines;
    std::atomic<int> wakes = 0;
    std::vector<kurier::token_request> requests;
    std::function<void(const kurier::token_request&)> provider = [this](const auto& one) { requests.push_back(one); };
    std::unique_ptr<kurier::sasl_mechanism> mechanism = kurier::default_authenticator::mechanism(
        {.security_protocol = kurier::security_protocol::sasl_ssl,
         .sasl = {.mechanism = "OAUTHBEARER", .token_provider = [this](const auto& one) { provider(one); }},
         .log = log_into(lines)});

    /// Lets time pass, and returns how long the mechanism then wants to sleep.
    std::chrono::milliseconds poll_after(std::chrono::milliseconds time = 0ms) {
        now = {now.steady + time, now.wall + time};
        const kurier::time_point due = mechanism->poll(now, [this] { ++wakes; });
        return std::chrono::ceil<std::chrono::milliseconds>(due - now.steady);
    }

    kurier::oauth_token token(const std::string& value, std::chrono::seconds life = 100s) const {
        return {value, now.wall + life};
    }

    std::chrono::milliseconds obtain(const kurier::oauth_token& given) {
        poll_after();
        requests.back().complete(given);
        return poll_after();
    }

    kurier::sasl_step first_step() const { return mechanism->start({})->step("", now); }
};

TEST_CASE_METHOD(fixture, "An exchange waits for a token from another thread, and sends it as RFC 7628 says") {
    poll_after();
    const auto exchange = mechanism->start({});
    CHECK(exchange->step("", now).next == kind::wait);

    REQUIRE(requests.size() == 1);
    std::thread{[&] { requests[0].complete({"abc.def", now.wall + 1h, {{"pool", "p 1"}, {"id", "7"}}}); }}.join();
    CHECK(wakes == 1);
    poll_after();
    CHECK(exchange->step("", now).text == "n,,\1auth=Bearer abc.def\1pool=p 1\1id=7\1\1");
    CHECK(exchange->step("", now).next == kind::done);
}

TEST_CASE_METHOD(fixture, "A token that a broker refuses with an error, and no challenge, is replaced early") {
    obtain(token("revoked"));
    const auto exchange = mechanism->start({});
    exchange->step("", now);
    CHECK_FALSE(exchange->on_refused("Authentication failed", now.steady));
    CHECK(poll_after() == 250ms);
    poll_after(250ms);
    CHECK(requests.size() == 2);
}

TEST_CASE_METHOD(fixture, "A token is replaced at four fifths of its life, and used until then") {
    CHECK(obtain(token("old")) == 80s);
    poll_after(79s);
    CHECK(requests.size() == 1);
    poll_after(1s);
    REQUIRE(requests.size() == 2);
    CHECK(first_step().text == "n,,\1auth=Bearer old\1\1");
    obtain(token("new"));
    CHECK(first_step().text == "n,,\1auth=Bearer new\1\1");
}

TEST_CASE_METHOD(fixture, "A failing provider is asked ever less often, and the old token serves until it expires") {
    obtain(token("old"));
    provider = [](const kurier::token_request& request) { request.fail("HTTP 503"); };
    std::chrono::milliseconds wait = 80s;
    for (const auto expected : {250ms, 500ms, 1000ms, 2000ms, 4000ms, 8000ms, 10000ms}) {
        wait = poll_after(wait);
        CHECK(wait == expected);
        CHECK(first_step().next == kind::send);
    }
    CHECK(poll_after(wait) == 10s);
    CHECK(first_step().error == kurier::errc::sasl_no_credentials);
    CHECK(lines == std::vector<std::string>{"the token provider failed: HTTP 503"});

    provider = [this](const kurier::token_request& request) { request.complete(token("new")); };
    CHECK(poll_after(10s) == 80s);
    CHECK(first_step().next == kind::send);
}

TEST_CASE_METHOD(fixture, "Whatever a provider does wrong is named, and the token is not") {
    kurier::oauth_token given = token(secret);
    provider = [&](const kurier::token_request& request) { request.complete(given); };
    std::string expected;
    SECTION("throws") {
        provider = [](auto&) { throw std::runtime_error{"no disk"}; }, expected = "no disk";
    }
    SECTION("drops the request") {
        provider = [](auto&) {}, expected = "dropped";
    }
    SECTION("empty") { given.value = "", expected = "empty"; }
    SECTION("with the newline of its file") { given.value += '\n', expected = "white space"; }
    SECTION("no expiry") { given.expires_at = {}, expected = "expires_at"; }
    SECTION("reserved key") { given.extensions = {{"auth", secret}}, expected = "key"; }
    SECTION("digit in a key") { given.extensions = {{"a1", secret}}, expected = "key"; }
    SECTION("separator in a value") { given.extensions = {{"a", "b\1c=d"}}, expected = "value"; }
    poll_after();
    poll_after();
    const kurier::sasl_step step = first_step();
    CHECK(step.error == kurier::errc::sasl_no_credentials);
    CHECK_THAT(step.text, ContainsSubstring(expected) && !ContainsSubstring(secret));
    CHECK(lines == std::vector{step.text});
}

TEST_CASE_METHOD(fixture, "A provider that never answers is asked again") {
    CHECK(poll_after() == 30s);
    const auto backoff = poll_after(30s);
    CHECK_THAT(first_step().text, ContainsSubstring("no answer within 30 s"));
    poll_after(backoff);
    CHECK(requests.size() == 2);
    CHECK(first_step().next == kind::wait);
}

TEST_CASE_METHOD(fixture, "Only the first answer counts, and one may come after the mechanism is gone") {
    poll_after();
    requests[0].complete(token("first"));
    requests[0].fail("second");
    CHECK(poll_after() == 80s);
    poll_after(80s);
    mechanism.reset();
    requests[1].complete(token("late"));
    CHECK(wakes == 2);
}

TEST_CASE_METHOD(fixture, "A refusal is acknowledged, and brings the next token forward") {
    obtain(token("revoked"));
    for (const auto expected : {250ms, 500ms}) {
        const auto exchange = mechanism->start({});
        exchange->step("", now);
        CHECK(exchange->step(R"({"status":"invalid_token"})", now).text == "\1");
        CHECK(exchange->step("", now).error == kurier::broker_errc::sasl_authentication_failed);
        CHECK(poll_after() == expected);
        poll_after(expected);
        obtain(token("revoked"));
    }
}

TEST_CASE_METHOD(fixture, "A token that expired while the machine slept is replaced at once") {
    obtain(token("old"));
    now.wall += 1h;
    poll_after();
    CHECK(requests.size() == 2);
    CHECK(first_step().next == kind::wait);
}

TEST_CASE_METHOD(fixture, "A token may never expire") {
    CHECK(obtain({"lasting", std::chrono::system_clock::time_point::max()}) > 24h * 365);
    CHECK(first_step().next == kind::send);
}

}  // namespace security::oauthbearer
