#pragma once

// The messages that describe a cluster.

#include <kurier/broker_errc.hpp>
#include <kurier/detail/wire/api.hpp>

namespace kurier::detail {

struct metadata_request_topic {
    uuid id{};
    std::string name{};

    static void fields(auto& io, auto& self) {
        if (io.version >= 10) io(self.id);
        io(self.name);
    }
};

/// Null `topics` asks for all of them. Before version 4 the broker alone decides whether to create a topic.
struct metadata_request {
    static constexpr const api& kind = metadata_api;

    std::optional<std::vector<metadata_request_topic>> topics{};
    bool auto_create = false;
    bool cluster_operations = false;
    bool topic_operations = false;

    static void fields(auto& io, auto& self) {
        io(self.topics);
        if (io.version >= 4) io(self.auto_create);
        if (io.version >= 8 && io.version <= 10) io(self.cluster_operations);
        if (io.version >= 8) io(self.topic_operations);
    }
};

struct broker_address {
    static constexpr list_limit limit = broker_limit;

    std::int32_t id = -1;
    std::string host{};
    std::int32_t port = 0;
    std::optional<std::string> rack{};

    static void fields(auto& io, auto& self) { io(self.id, self.host, self.port, self.rack); }
};

struct metadata_partition {
    static constexpr list_limit limit = partition_limit;

    broker_errc error = broker_errc::none;
    std::int32_t index = 0;
    std::int32_t leader = -1;
    std::int32_t leader_epoch = -1;
    std::vector<std::int32_t> replicas{};
    std::vector<std::int32_t> in_sync{};
    std::vector<std::int32_t> offline{};

    static void fields(auto& io, auto& self) {
        io(self.error, self.index, self.leader);
        if (io.version >= 7) io(self.leader_epoch);
        io(self.replicas, self.in_sync);
        if (io.version >= 5) io(self.offline);
    }
};

struct metadata_topic {
    broker_errc error = broker_errc::none;
    std::string name{};
    uuid id{};
    bool internal = false;
    std::vector<metadata_partition> partitions{};
    std::int32_t operations = INT32_MIN;

    static void fields(auto& io, auto& self) {
        io(self.error, self.name);
        if (io.version >= 10) io(self.id);
        io(self.internal, self.partitions);
        if (io.version >= 8) io(self.operations);
    }
};

struct metadata_reply {
    static constexpr const api& kind = metadata_api;

    std::int32_t throttle_ms = 0;
    std::vector<broker_address> brokers{};
    std::optional<std::string> cluster_id{};
    std::int32_t controller = -1;
    std::vector<metadata_topic> topics{};
    std::int32_t operations = INT32_MIN;
    broker_errc error = broker_errc::none;

    static void fields(auto& io, auto& self) {
        if (io.version >= 3) io(self.throttle_ms);
        io(self.brokers);
        if (io.version >= 2) io(self.cluster_id);
        io(self.controller, self.topics);
        if (io.version >= 8 && io.version <= 10) io(self.operations);
        if (io.version >= 13) io(self.error);
    }
};

}  // namespace kurier::detail
