#pragma once

#include <span>
#include <string>

#include <kurier/detail/metrics/json.hpp>
#include <kurier/detail/metrics/prometheus.hpp>
#include <kurier/spool_stats.hpp>
#include <kurier/stats.hpp>

// These read only their argument, so any thread may call them. They throw nothing but `std::bad_alloc`.
namespace kurier {

/// One page in Prometheus's text format, version 0.0.4, for several producers and spools. Each needs its own client id.
inline std::string to_prometheus(std::span<const producer_stats> producers, std::span<const spool_stats> spools) {
    detail::metrics::prometheus_page page;
    for (const producer_stats& each : producers) page.add(each);
    for (const spool_stats& each : spools) page.add(each);
    return page.text();
}

/// The same with no spool.
inline std::string to_prometheus(std::span<const producer_stats> producers) { return to_prometheus(producers, {}); }

/// The same for one producer.
inline std::string to_prometheus(const producer_stats& stats) { return to_prometheus(std::span{&stats, 1}); }

/// One JSON object on one line, without a line end.
inline std::string to_json(const producer_stats& stats) { return detail::metrics::json_of(stats); }

// A spool's figures, with those of its producer. These are templates so that a list in braces which fits both kinds of
// snapshot, such as `{}`, means a producer's.

template <class = void>
std::string to_prometheus(const spool_stats& stats) {
    return to_prometheus({}, std::span{&stats, 1});
}

template <class = void>
std::string to_json(const spool_stats& stats) {
    return detail::metrics::json_of(stats);
}

}  // namespace kurier
