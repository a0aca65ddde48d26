#pragma once

// The messages that carry record batches and their outcomes.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <kurier/broker_errc.hpp>
#include <kurier/detail/wire/api.hpp>
#include <kurier/detail/wire/metadata_messages.hpp>

namespace kurier::detail {

/// How many of a producer's batches a broker remembers in a partition. It could not tell more from new ones.
inline constexpr std::size_t remembered_batches = 5;

struct produce_request_partition {
    std::int32_t index = 0;
    byte_field records{};

    static void fields(auto& io, auto& self) { io(self.index, self.records); }
};

struct produce_request_topic {
    std::string name{};
    uuid id{};
    std::vector<produce_request_partition> partitions{};

    static void fields(auto& io, auto& self) {
        if (io.version < 13) io(self.name);
        if (io.version >= 13) io(self.id);
        io(self.partitions);
    }
};

struct produce_request {
    static constexpr const api& kind = produce_api;

    std::optional<std::string> transactional_id{};
    std::int16_t acks = 0;
    std::int32_t timeout_ms = 0;
    std::vector<produce_request_topic> topics{};

    static void fields(auto& io, auto& self) { io(self.transactional_id, self.acks, self.timeout_ms, self.topics); }
};

struct record_error {
    std::int32_t index = 0;
    std::optional<std::string> message{};

    static void fields(auto& io, auto& self) { io(self.index, self.message); }
};

/// Where a partition went (KIP-951).
struct leader_hint {
    std::int32_t leader = -1;
    std::int32_t epoch = -1;

    static void fields(auto& io, auto& self) { io(self.leader, self.epoch); }
};

struct produce_reply_partition {
    static constexpr list_limit limit = partition_limit;
    static constexpr bool tagged = true;

    std::int32_t index = 0;
    broker_errc error = broker_errc::none;
    std::int64_t base_offset = -1;
    std::int64_t append_time_ms = -1;
    std::int64_t log_start_offset = -1;
    std::vector<record_error> record_errors{};
    std::optional<std::string> message{};
    std::optional<leader_hint> current_leader{};

    static void fields(auto& io, auto& self) {
        io(self.index, self.error, self.base_offset, self.append_time_ms);
        if (io.version >= 5) io(self.log_start_offset);
        if (io.version >= 8) io(self.record_errors, self.message);
    }
    static void tags(auto&& tag, auto& self) { tag(0, /*since=*/10, self.current_leader); }
};

struct produce_reply_topic {
    std::string name{};
    uuid id{};
    std::vector<produce_reply_partition> partitions{};

    static void fields(auto& io, auto& self) {
        if (io.version < 13) io(self.name);
        if (io.version >= 13) io(self.id);
        io(self.partitions);
    }
};

struct produce_reply {
    static constexpr const api& kind = produce_api;
    static constexpr bool tagged = true;

    std::vector<produce_reply_topic> topics{};
    std::int32_t throttle_ms = 0;
    std::optional<std::vector<broker_address>> brokers{};

    static void fields(auto& io, auto& self) { io(self.topics, self.throttle_ms); }
    static void tags(auto&& tag, auto& self) { tag(0, /*since=*/10, self.brokers); }
};

}  // namespace kurier::detail
