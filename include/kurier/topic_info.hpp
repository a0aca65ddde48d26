#pragma once

#include <array>
#include <cstddef>
#include <string>
#include <vector>

#include <kurier/error.hpp>
#include <kurier/partition_info.hpp>

namespace kurier {

/// One topic, as the cluster last described it.
struct topic_info {
    std::string name{};
    std::vector<partition_info> partitions{};  ///< By number, from 0. Empty if there is an `error`.
    std::array<std::byte, 16> id{};            ///< All zero before Kafka 2.8.
    bool internal = false;
    error_code error{};  ///< Why the broker would not describe it.

    friend bool operator==(const topic_info&, const topic_info&) = default;
};

}  // namespace kurier
