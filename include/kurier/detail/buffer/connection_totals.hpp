#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include <kurier/stats.hpp>

namespace kurier::detail {

/// What the I/O side has published of its connections, for `stats`. Each `broker_queue` has its own part.
struct connection_totals {
    std::vector<bootstrap_stats> bootstrap_servers{};
    std::size_t connected_brokers = 0;
    bool reachable = true;
    std::uint64_t connection_failures = 0;
    std::uint64_t login_failures = 0;
};

}  // namespace kurier::detail
