#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace kurier {

/// One partition, as the cluster last described it. Brokers are given by node id.
struct partition_info {
    std::string topic{};
    std::int32_t partition = 0;
    std::optional<std::int32_t> leader{};
    std::optional<std::int32_t> leader_epoch{};  ///< Unset if the broker gave none that can be trusted.
    std::vector<std::int32_t> replicas{};
    std::vector<std::int32_t> in_sync_replicas{};
    std::vector<std::int32_t> offline_replicas{};

    friend bool operator==(const partition_info&, const partition_info&) = default;
};

}  // namespace kurier
