// The lock is let go during long work, and that work survives what others do meanwhile.

#include <atomic>
#include <chrono>
#include <string>
#include <thread>
#include <vector>

#include <kurier/accumulator.hpp>
#include <kurier/detail/client/accumulator_core.hpp>
#include <kurier/detail/client/any_sender.hpp>

#include "support/catch.hpp"

namespace lock_tests {

using kurier::detail::locked;
using kurier::detail::topic_state;

struct many_topics {
    explicit many_topics(int count) {
        locked state = shared.lock();
        for (int i = 0; i < count; ++i) state.topics().add(std::to_string(i), {});
    }

    kurier::accumulator<> records{kurier::config{.bootstrap_servers = {"broker:9092"}}};
    kurier::detail::shared_state& shared =
        kurier::detail::accumulator_access::appender(records).records().core().shared();
};

TEST_CASE("a send gets in while another thread goes through all topics") {
    many_topics table{5000};
    std::atomic<bool> sent{false};
    locked state = table.shared.lock();
    std::jthread sender{[&] { sent = !table.records.append({.topic = "new"}, kurier::instant{}); }};

    const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds{30};
    while (!sent && std::chrono::steady_clock::now() < deadline) state.each_topic([](const topic_state&) {});
    const bool sent_meanwhile = sent;
    state.unlock();
    CHECK(sent_meanwhile);
}

TEST_CASE("a walk over the topics passes those that go, and those that come") {
    many_topics table{5};
    std::vector<std::string> seen;
    locked state = table.shared.lock();
    state.each_topic([&](topic_state& topic) {
        seen.emplace_back(topic.name);
        state.topics().add("after " + seen.back(), {});
        if (seen.back() != "1") return;
        state.topics().erase(*state.topics().find("2"));
        state.topics().erase(topic);
    });
    CHECK(seen == std::vector<std::string>{"0", "1", "3", "4"});
}

}  // namespace lock_tests
