#pragma once

#include <chrono>
#include <optional>

#include <kurier/detail/buffer/topic_state.hpp>
#include <kurier/stats.hpp>

namespace kurier::detail {

/// The statistics of the whole producer. What it counts, it also counts for the topic and the broker.
class traffic_totals {
public:
    /// `add` changes a `traffic_stats`.
    template <class Add>
    void count(partition_state& partition, Add add) noexcept {
        add(traffic_);
        add(partition.topic->traffic);
        if (partition.leader != nullptr) add(partition.leader->traffic);
    }

    /// For records that never had a partition. `topic` may be null.
    void count_failed(topic_state* topic, std::size_t records) noexcept {
        traffic_.failed_records += records;
        if (topic != nullptr) topic->traffic.failed_records += records;
    }

    void count_reply(broker_queue& broker, std::chrono::microseconds latency,
                     std::chrono::milliseconds throttle) noexcept {
        broker.latency.add(latency);
        broker.throttle_time += throttle;
        latency_.add(latency);
        throttle_time_ += throttle;
    }

    void on_closing() noexcept {
        if (!failed_before_close_) failed_before_close_ = traffic_.failed_records;
    }

    void copy_to(producer_stats& stats) const noexcept {
        stats.traffic = traffic_;
        stats.failed_in_close = traffic_.failed_records - failed_before_close_.value_or(traffic_.failed_records);
        stats.request_latency = latency_.summary();
        stats.throttle_time = throttle_time_;
    }

private:
    traffic_stats traffic_;
    std::chrono::milliseconds throttle_time_{};
    latency_histogram latency_;
    std::optional<std::uint64_t> failed_before_close_;
};

}  // namespace kurier::detail
