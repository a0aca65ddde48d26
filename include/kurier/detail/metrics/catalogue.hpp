#pragma once

// Each metric is named once, here, for both formats.

#include <chrono>
#include <string>
#include <string_view>
#include <vector>

#include <kurier/detail/metrics/text.hpp>
#include <kurier/spool_stats.hpp>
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

inline void add_backlog(std::vector<reading>& to, const backlog_stats& waiting) {
    to.push_back({"waiting_records", kind::gauge, number_text(waiting.records),
                  "Records that were accepted and have no outcome yet."});
    to.push_back({"oldest_record_age_seconds", kind::gauge, seconds_text(waiting.oldest_age),
                  "How long the oldest of the waiting records has waited."});
}

template <class Stats>
void add_failures(std::vector<reading>& to, const Stats& of) {
    to.push_back(
        {"connection_failures", kind::counter, number_text(of.connection_failures), "Connections that failed."});
    to.push_back({"login_failures", kind::counter, number_text(of.login_failures),
                  "Connections that failed since SASL or the client's certificate was refused."});
}

inline std::vector<reading> readings_of(const producer_stats& of) {
    std::vector<reading> all = readings_of(of.traffic, of.buffered_bytes);
    all.push_back({"buffer_memory_bytes", kind::gauge, number_text(of.buffer_memory_bytes), "The buffer's limit."});
    all.push_back(throttle_reading(of.throttle_time));
    all.push_back(
        {"connected_brokers", kind::gauge, number_text(of.connected_brokers), "Brokers with a connection that works."});
    all.push_back({"reachable", kind::gauge, of.reachable ? "1" : "0",
                   "0 while every broker has been tried in vain, and else 1."});
    add_failures(all, of);
    add_backlog(all, of.waiting);
    all.push_back({"refused_sends", kind::counter, number_text(of.refused_sends), "Sends that returned an error."});
    all.push_back({"failed_in_close", kind::counter, number_text(of.failed_in_close),
                   "Records that have failed since a close began."});
    return all;
}

inline std::vector<reading> readings_of(const broker_stats& of) {
    std::vector<reading> all = readings_of(of.traffic, of.buffered_bytes);
    all.push_back(throttle_reading(of.throttle_time));
    add_failures(all, of);
    return all;
}

inline std::vector<reading> readings_of(const bootstrap_stats& of) {
    std::vector<reading> all;
    add_failures(all, of);
    return all;
}

inline std::vector<reading> readings_of(const topic_stats& of) {
    std::vector<reading> all = readings_of(of.traffic, of.buffered_bytes);
    add_backlog(all, of.waiting);
    return all;
}

/// Without those of its producer.
inline std::vector<reading> readings_of(const spool_stats& of) {
    return {
        {"waiting_records", kind::gauge, number_text(of.waiting_records), "Records on disk that wait for Kafka."},
        {"kept_records", kind::gauge, number_text(of.kept_records),
         "Records on disk that Kafka has refused and no handler has taken."},
        {"disk_bytes", kind::gauge, number_text(of.disk_bytes), "Size of all files, with the room set aside in them."},
        {"max_bytes", kind::gauge, number_text(of.max_bytes), "The limit for all files."},
        {"appended_records", kind::counter, number_text(of.appended_records), "Records appended."},
        {"refused_appends", kind::counter, number_text(of.refused_appends), "Appends that returned an error."},
        {"refused_records", kind::counter, number_text(of.refused_records), "Records that Kafka refused for good."},
        {"repeated_records", kind::counter, number_text(of.repeated_records),
         "Records sent again after an attempt that had no clear answer."},
        {"possible_duplicates", kind::counter, number_text(of.possible_duplicates),
         "Repeated records that a broker may have taken for new ones."},
        {"lost_records", kind::counter, number_text(of.lost_records), "Records lost to damaged files."},
        {"dropped_records", kind::counter, number_text(of.dropped_records), "Records deleted to make room."},
    };
}

inline constexpr std::string_view state_name = "state";
inline constexpr connection_state connection_states[] = {connection_state::idle, connection_state::connecting,
                                                         connection_state::connected, connection_state::down};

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
