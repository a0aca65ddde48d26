#pragma once

// Each metric is named once, here, for both formats.

#include <chrono>
#include <string>
#include <string_view>
#include <vector>

#include <kurier/detail/metrics/text.hpp>
#include <kurier/stats.hpp>

namespace kurier::detail::metrics {

enum class kind : std::uint8_t { counter, gauge };

struct reading {
    std::string_view name;
    kind type;
    std::string value;
    std::string_view help;
};

inline std::string seconds_text(std::chrono::duration<double> time) { return number_text(time.count()); }

inline std::vector<reading> readings_of(const traffic_stats& of, std::size_t buffered_bytes) {
    return {
        {"records", kind::counter, number_text(of.records), "Records delivered."},
        {"failed_records", kind::counter, number_text(of.failed_records), "Records that were accepted and failed."},
        {"batches", kind::counter, number_text(of.batches), "Batches delivered."},
        {"retries", kind::counter, number_text(of.retries), "Batches that had to be sent again."},
        {"sent_bytes", kind::counter, number_text(of.sent_bytes), "Bytes of the delivered batches, as sent."},
        {"uncompressed_bytes", kind::counter, number_text(of.uncompressed_bytes),
         "Bytes of the delivered batches, before compression."},
        {"queue_time_seconds", kind::counter, seconds_text(of.queue_time),
         "Time from opening to first sending, summed over the delivered batches."},
        {"mean_batch_bytes", kind::gauge, number_text(of.mean_batch_bytes()), "Mean size of a delivered batch."},
        {"compression_ratio", kind::gauge, number_text(of.compression_ratio()), "Uncompressed bytes per byte sent."},
        {"buffered_bytes", kind::gauge, number_text(buffered_bytes), "Memory held for records now."},
    };
}

inline reading throttle_reading(std::chrono::milliseconds time) {
    return {"throttle_time_seconds", kind::counter, seconds_text(time), "Time for which brokers asked for a pause."};
}

inline std::vector<reading> readings_of(const producer_stats& of) {
    std::vector<reading> all = readings_of(of.traffic, of.buffered_bytes);
    all.push_back({"buffer_memory_bytes", kind::gauge, number_text(of.buffer_memory_bytes), "The buffer's limit."});
    all.push_back(throttle_reading(of.throttle_time));
    return all;
}

inline std::vector<reading> readings_of(const broker_stats& of) {
    std::vector<reading> all = readings_of(of.traffic, of.buffered_bytes);
    all.push_back(throttle_reading(of.throttle_time));
    all.push_back(
        {"connection_failures", kind::counter, number_text(of.connection_failures), "Connections that failed."});
    return all;
}

inline std::vector<reading> readings_of(const topic_stats& of) { return readings_of(of.traffic, of.buffered_bytes); }

inline constexpr std::string_view latency_name = "request_latency_seconds";

struct quantile {
    std::string_view json_name;
    std::string_view fraction;
    std::chrono::microseconds latency_stats::*value;
};

inline constexpr quantile quantiles[] = {{"p50", "0.5", &latency_stats::p50},
                                         {"p99", "0.99", &latency_stats::p99},
                                         {"p999", "0.999", &latency_stats::p999},
                                         {"max", "1", &latency_stats::max}};

}  // namespace kurier::detail::metrics
