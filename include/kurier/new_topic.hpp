#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace kurier {

/// A topic for `create_topic`. What is unset is left to the broker. One before Kafka 2.4 cannot be asked for that:
/// there the topic gets one partition, and three replicas or as many as there are brokers.
struct new_topic {
    std::string name{};
    std::optional<std::int32_t> partitions{};
    std::optional<std::int32_t> replication_factor{};
    std::vector<std::pair<std::string, std::string>> settings{};  ///< Such as `{"cleanup.policy", "compact"}`.
};

}  // namespace kurier
