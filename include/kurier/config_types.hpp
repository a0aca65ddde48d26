#pragma once

#include <cstdint>
#include <string>

#include <kurier/log.hpp>

namespace kurier {

/// How many replicas must have a record before the broker acknowledges it.
enum class acks : std::int8_t { all = -1, none = 0, leader = 1 };

/// The values of the `partitioner` setting, which are librdkafka's, and Java's round robin.
enum class partitioning : std::uint8_t {
    murmur2_random,
    murmur2,
    consistent_random,
    consistent,
    fnv1a_random,
    fnv1a,
    random,
    round_robin,
};

/// Something that the owner of a valid config should know, such as that a setting has no effect.
struct config_note {
    log_level level = log_level::warning;
    std::string text{};
};

}  // namespace kurier
