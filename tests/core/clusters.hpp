#pragma once

#include <chrono>
#include <string>
#include <vector>

#include <kurier/cluster.hpp>
#include <kurier/config.hpp>
#include <kurier/time.hpp>

namespace core_tests {

using namespace std::chrono_literals;

inline constexpr kurier::instant start{kurier::time_point{1h}, kurier::timestamp{1'790'000'000'000ms}};

inline kurier::config plain_config() {
    kurier::config settings;
    settings.bootstrap_servers = {"first:9092", "[::1]:9093"};
    return settings;
}

inline std::vector<kurier::node> two_nodes() { return {{1, "b", 9092, "east"}, {0, "a", 9092}}; }

/// One partition for each of `leaders`, where -1 is none.
inline kurier::topic_info topic_led_by(const std::string& name, const std::vector<std::int32_t>& leaders,
                                       std::int32_t epoch = 0) {
    kurier::topic_info topic{.name = name, .id = {std::byte{1}}};
    for (const std::int32_t leader : leaders) {
        topic.partitions.push_back({name, static_cast<std::int32_t>(topic.partitions.size()),
                                    leader < 0 ? std::nullopt : std::optional{leader}, epoch});
    }
    return topic;
}

}  // namespace core_tests
