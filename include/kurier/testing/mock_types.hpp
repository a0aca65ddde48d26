#pragma once

// The values that go into a `mock_cluster` and come out of it.

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <kurier/compressor.hpp>
#include <kurier/record.hpp>

namespace kurier::testing {

/// The requests that a `mock_cluster` serves, by their key in Kafka's protocol.
enum class api_key : std::int16_t {
    produce = 0,
    metadata = 3,
    find_coordinator = 10,
    api_versions = 18,
    create_topics = 19,
    init_producer_id = 22,
    add_partitions_to_txn = 24,
    add_offsets_to_txn = 25,
    end_txn = 26,
    txn_offset_commit = 28,
};

/// A topic's settings, with Kafka's defaults. The comments give Kafka's names.
struct topic_options {
    std::int32_t partitions = 1;
    std::size_t max_message_bytes = 1'048'588;  ///< max.message.bytes
    bool compacted = false;                     ///< cleanup.policy=compact: null keys are refused; nothing is cleaned
    bool log_append_time = false;               ///< message.timestamp.type=LogAppendTime

    /// message.timestamp.before.max.ms
    std::chrono::milliseconds timestamp_before_max = std::chrono::milliseconds::max();
    /// message.timestamp.after.max.ms
    std::chrono::milliseconds timestamp_after_max = std::chrono::hours{1};
};

struct cluster_options {
    std::int32_t brokers = 3;  ///< Their ids count from 0.
    bool ipv6 = false;         ///< Listen on ::1 instead of 127.0.0.1.
    std::string cluster_id = "kurier-mock";
    bool auto_create_topics = true;
    topic_options topic_defaults{};  ///< For topics that are created on a client's request.

    /// The finalized `transaction.version`: 2 offers the protocol of KIP-890, and 1 only the one before it.
    std::int16_t transaction_version = 2;

    /// Answer UNKNOWN_PRODUCER_ID to a producer without state that does not start at sequence 0, as brokers up to 2.4
    /// do. Later ones take any sequence.
    bool reject_unknown_producers = false;

    /// The epoch of the first producer id that is given out, to test what happens near 32767.
    std::int16_t first_producer_epoch = 0;

    /// The only broker that takes CreateTopics, as with ZooKeeper. Unset, each does, as with KRaft.
    std::optional<std::int32_t> controller{};
};

/// Which records a reader sees, as with a consumer's `isolation.level`.
enum class isolation : std::uint8_t { read_uncommitted, read_committed };

struct stored_record {
    std::int32_t partition = 0;
    std::int64_t offset = 0;
    kurier::timestamp timestamp{};
    std::optional<std::string> key{};
    std::optional<std::string> value{};
    std::vector<std::pair<std::string, std::optional<std::string>>> headers{};
    compression_type compression = compression_type::none;  ///< Of the batch that it came in.
    std::int64_t producer_id = -1;                          ///< This and the next two are -1 without idempotence.
    std::int16_t producer_epoch = -1;
    std::int32_t sequence = -1;
};

/// A topic or partition that a request names.
struct request_target {
    std::string topic{};
    std::int32_t partition = -1;  ///< -1 in a Metadata request.
    std::int32_t records = 0;     ///< In the batch of a Produce request.
    std::size_t batch_bytes = 0;  ///< Of that batch, as it was sent.
};

struct received_request {
    api_key api{};
    std::int16_t version = 0;
    std::int32_t broker = 0;
    std::uint64_t connection = 0;  ///< Counts from 1 across the cluster, in the order of acceptance.
    std::string client_id{};
    std::size_t size_bytes = 0;
    std::vector<request_target> targets{};
};

/// For `request_filter::count`: no limit.
inline constexpr std::size_t always = std::numeric_limits<std::size_t>::max();

/// Chooses requests. A field that is unset matches all.
struct request_filter {
    std::optional<api_key> api{};
    std::optional<std::int32_t> broker{};
    std::optional<std::string> topic{};
    std::optional<std::int32_t> partition{};
    std::size_t skip = 0;   ///< So many matches are passed over,
    std::size_t count = 1;  ///< and so many after those are chosen.
};

}  // namespace kurier::testing
