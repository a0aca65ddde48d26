#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include <kurier/node.hpp>

namespace kurier {

/// What became of records, counted as their batches finish.
struct traffic_stats {
    std::uint64_t records = 0;             ///< Delivered.
    std::uint64_t batches = 0;             ///< Delivered.
    std::uint64_t sent_bytes = 0;          ///< Of the delivered batches, as sent.
    std::uint64_t uncompressed_bytes = 0;  ///< Of the same batches, before compression.
    std::uint64_t failed_records = 0;
    std::uint64_t retries = 0;              ///< Batches that had to be sent again.
    std::chrono::nanoseconds queue_time{};  ///< From opening to first sending, summed over the delivered batches.

    double mean_batch_bytes() const noexcept { return ratio(sent_bytes, batches); }
    double compression_ratio() const noexcept { return ratio(uncompressed_bytes, sent_bytes); }
    std::chrono::nanoseconds mean_queue_time() const noexcept {
        return batches > 0 ? queue_time / static_cast<std::int64_t>(batches) : queue_time;
    }

private:
    static double ratio(std::uint64_t a, std::uint64_t b) noexcept {
        return b > 0 ? static_cast<double>(a) / static_cast<double>(b) : 0;
    }
};

/// From a Produce request's write to its reply, since the producer was made. Percentiles are at most an eighth high.
struct latency_stats {
    std::uint64_t count = 0;
    std::chrono::microseconds total{};
    std::chrono::microseconds p50{};
    std::chrono::microseconds p99{};
    std::chrono::microseconds p999{};
    std::chrono::microseconds max{};
};

struct broker_stats {
    node broker{};
    traffic_stats traffic{};
    std::size_t buffered_bytes = 0;
    latency_stats request_latency{};
    std::chrono::milliseconds throttle_time{};
    std::uint64_t connection_failures = 0;
};

struct topic_stats {
    std::string topic{};
    traffic_stats traffic{};
    std::size_t buffered_bytes = 0;
};

/// A snapshot of a producer. Topics leave it when they have been idle for metadata.max.idle.ms; the totals stay.
struct producer_stats {
    std::string client_id{};
    traffic_stats traffic{};
    std::size_t buffered_bytes = 0;
    std::size_t buffer_memory_bytes = 0;
    latency_stats request_latency{};
    std::chrono::milliseconds throttle_time{};
    std::vector<broker_stats> brokers{};  ///< In order of id.
    std::vector<topic_stats> topics{};    ///< In order of name.
};

}  // namespace kurier
