#pragma once

// The messages of idempotence and transactions.

#include <kurier/broker_errc.hpp>
#include <kurier/detail/wire/api.hpp>

namespace kurier::detail {

struct init_producer_id_request {
    static constexpr const api& kind = init_producer_id_api;

    std::optional<std::string> transactional_id{};
    std::int32_t timeout_ms = 0;
    std::int64_t producer_id = -1;
    std::int16_t producer_epoch = -1;

    static void fields(auto& io, auto& self) {
        io(self.transactional_id, self.timeout_ms);
        if (io.version >= 3) io(self.producer_id, self.producer_epoch);
    }
};

struct init_producer_id_reply {
    static constexpr const api& kind = init_producer_id_api;

    std::int32_t throttle_ms = 0;
    broker_errc error = broker_errc::none;
    std::int64_t producer_id = -1;
    std::int16_t producer_epoch = -1;

    static void fields(auto& io, auto& self) {
        io(self.throttle_ms, self.error, self.producer_id, self.producer_epoch);
    }
};

enum class coordinator_type : std::int8_t { group, transaction };

struct find_coordinator_request {
    static constexpr const api& kind = find_coordinator_api;

    std::string key{};
    coordinator_type type{};
    std::vector<std::string> keys{};

    static void fields(auto& io, auto& self) {
        if (io.version < 4) io(self.key);
        io(self.type);
        if (io.version >= 4) io(self.keys);
    }
};

struct found_coordinator {
    std::string key{};
    std::int32_t node = -1;
    std::string host{};
    std::int32_t port = 0;
    broker_errc error = broker_errc::none;
    std::optional<std::string> message{};

    static void fields(auto& io, auto& self) {
        io(self.key, self.node, self.host, self.port, self.error, self.message);
    }
};

struct find_coordinator_reply {
    static constexpr const api& kind = find_coordinator_api;

    std::int32_t throttle_ms = 0;
    broker_errc error = broker_errc::none;
    std::optional<std::string> message{};
    std::int32_t node = -1;
    std::string host{};
    std::int32_t port = 0;
    std::vector<found_coordinator> coordinators{};

    static void fields(auto& io, auto& self) {
        io(self.throttle_ms);
        if (io.version < 4) io(self.error, self.message, self.node, self.host, self.port);
        if (io.version >= 4) io(self.coordinators);
    }
};

struct topic_partitions {
    std::string name{};
    std::vector<std::int32_t> partitions{};

    static void fields(auto& io, auto& self) { io(self.name, self.partitions); }
};

struct partition_error {
    static constexpr list_limit limit = partition_limit;

    std::int32_t index = 0;
    broker_errc error = broker_errc::none;

    static void fields(auto& io, auto& self) { io(self.index, self.error); }
};

struct topic_errors {
    std::string name{};
    std::vector<partition_error> partitions{};

    static void fields(auto& io, auto& self) { io(self.name, self.partitions); }
};

struct add_partitions_to_txn_request {
    static constexpr const api& kind = add_partitions_to_txn_api;

    std::string transactional_id{};
    std::int64_t producer_id = -1;
    std::int16_t producer_epoch = -1;
    std::vector<topic_partitions> topics{};

    static void fields(auto& io, auto& self) {
        io(self.transactional_id, self.producer_id, self.producer_epoch, self.topics);
    }
};

struct add_partitions_to_txn_reply {
    static constexpr const api& kind = add_partitions_to_txn_api;

    std::int32_t throttle_ms = 0;
    std::vector<topic_errors> topics{};

    static void fields(auto& io, auto& self) { io(self.throttle_ms, self.topics); }
};

struct add_offsets_to_txn_request {
    static constexpr const api& kind = add_offsets_to_txn_api;

    std::string transactional_id{};
    std::int64_t producer_id = -1;
    std::int16_t producer_epoch = -1;
    std::string group_id{};

    static void fields(auto& io, auto& self) {
        io(self.transactional_id, self.producer_id, self.producer_epoch, self.group_id);
    }
};

struct add_offsets_to_txn_reply {
    static constexpr const api& kind = add_offsets_to_txn_api;

    std::int32_t throttle_ms = 0;
    broker_errc error = broker_errc::none;

    static void fields(auto& io, auto& self) { io(self.throttle_ms, self.error); }
};

struct committed_partition {
    std::int32_t index = 0;
    std::int64_t offset = 0;
    std::int32_t leader_epoch = -1;
    std::optional<std::string> metadata{};

    static void fields(auto& io, auto& self) {
        io(self.index, self.offset);
        if (io.version >= 2) io(self.leader_epoch);
        io(self.metadata);
    }
};

struct committed_topic {
    std::string name{};
    std::vector<committed_partition> partitions{};

    static void fields(auto& io, auto& self) { io(self.name, self.partitions); }
};

struct txn_offset_commit_request {
    static constexpr const api& kind = txn_offset_commit_api;

    std::string transactional_id{};
    std::string group_id{};
    std::int64_t producer_id = -1;
    std::int16_t producer_epoch = -1;
    std::int32_t generation = -1;
    std::string member_id{};
    std::optional<std::string> instance_id{};
    std::vector<committed_topic> topics{};

    static void fields(auto& io, auto& self) {
        io(self.transactional_id, self.group_id, self.producer_id, self.producer_epoch);
        if (io.version >= 3) io(self.generation, self.member_id, self.instance_id);
        io(self.topics);
    }
};

struct txn_offset_commit_reply {
    static constexpr const api& kind = txn_offset_commit_api;

    std::int32_t throttle_ms = 0;
    std::vector<topic_errors> topics{};

    static void fields(auto& io, auto& self) { io(self.throttle_ms, self.topics); }
};

struct end_txn_request {
    static constexpr const api& kind = end_txn_api;

    std::string transactional_id{};
    std::int64_t producer_id = -1;
    std::int16_t producer_epoch = -1;
    bool commit = false;

    static void fields(auto& io, auto& self) {
        io(self.transactional_id, self.producer_id, self.producer_epoch, self.commit);
    }
};

struct end_txn_reply {
    static constexpr const api& kind = end_txn_api;

    std::int32_t throttle_ms = 0;
    broker_errc error = broker_errc::none;
    std::int64_t producer_id = -1;
    std::int16_t producer_epoch = -1;

    static void fields(auto& io, auto& self) {
        io(self.throttle_ms, self.error);
        if (io.version >= 5) io(self.producer_id, self.producer_epoch);
    }
};

}  // namespace kurier::detail
