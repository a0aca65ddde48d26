#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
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

/// How things stand with one address.
enum class connection_state : std::uint8_t {
    idle,        ///< There is no connection, and none has failed since the last that worked.
    connecting,  ///< The same, but an attempt is under way.
    connected,   ///< The broker has let this producer in.
    down,        ///< The last connection or attempt failed. It stays so during further attempts.
};

constexpr std::string_view to_string(connection_state state) noexcept {
    switch (state) {
        case connection_state::idle: return "idle";
        case connection_state::connecting: return "connecting";
        case connection_state::connected: return "connected";
        case connection_state::down: return "down";
    }
    return {};
}

/// The records that were accepted and have no outcome yet, wherever they wait, those in flight included.
struct backlog_stats {
    std::uint64_t records = 0;
    std::chrono::milliseconds oldest_age{};  ///< 0 if there are none.
};

/// An entry of bootstrap.servers.
struct bootstrap_stats {
    node address{};
    connection_state state = connection_state::idle;
    std::uint64_t connection_failures = 0;
    std::uint64_t login_failures = 0;
};

struct broker_stats {
    node broker{};
    traffic_stats traffic{};
    std::size_t buffered_bytes = 0;
    latency_stats request_latency{};
    std::chrono::milliseconds throttle_time{};
    std::uint64_t connection_failures = 0;
    std::uint64_t login_failures = 0;  ///< Those among them in which SASL or the client's certificate was refused.
    connection_state state = connection_state::idle;
};

struct topic_stats {
    std::string topic{};
    traffic_stats traffic{};
    std::size_t buffered_bytes = 0;
    backlog_stats waiting{};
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
    std::vector<bootstrap_stats> bootstrap_servers{};

    std::size_t connected_brokers = 0;  ///< A producer connects only to those that it needs, so an idle one may have 0.
    bool reachable = true;              ///< False while every broker has been tried in vain.
    std::uint64_t connection_failures = 0;
    std::uint64_t login_failures = 0;
    backlog_stats waiting{};
    std::uint64_t refused_sends = 0;    ///< Sends that returned an error, those of writers included.
    std::uint64_t failed_in_close = 0;  ///< Records that have failed since a close began.
};

}  // namespace kurier
