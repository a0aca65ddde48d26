#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <kurier/broker_errc.hpp>
#include <kurier/detail/wire/api.hpp>

// The messages that create topics.

namespace kurier::detail {

struct replica_assignment {
    std::int32_t partition = 0;
    std::vector<std::int32_t> brokers{};

    static void fields(auto& io, auto& self) { io(self.partition, self.brokers); }
};

struct topic_setting {
    std::string name{};
    std::optional<std::string> value{};

    static void fields(auto& io, auto& self) { io(self.name, self.value); }
};

/// From version 4, -1 asks for the broker's default.
struct creatable_topic {
    std::string name{};
    std::int32_t partitions = -1;
    std::int16_t replication_factor = -1;
    std::vector<replica_assignment> assignments{};
    std::vector<topic_setting> settings{};

    static void fields(auto& io, auto& self) {
        io(self.name, self.partitions, self.replication_factor, self.assignments, self.settings);
    }
};

struct create_topics_request {
    static constexpr const api& kind = create_topics_api;

    std::vector<creatable_topic> topics{};
    std::int32_t timeout_ms = 0;
    bool validate_only = false;

    static void fields(auto& io, auto& self) { io(self.topics, self.timeout_ms, self.validate_only); }
};

struct created_setting {
    std::string name{};
    std::optional<std::string> value{};
    bool read_only = false;
    std::int8_t source = -1;
    bool sensitive = false;

    static void fields(auto& io, auto& self) { io(self.name, self.value, self.read_only, self.source, self.sensitive); }
};

struct created_topic {
    std::string name{};
    uuid id{};
    broker_errc error = broker_errc::none;
    std::optional<std::string> message{};
    std::int32_t partitions = -1;
    std::int16_t replication_factor = -1;
    std::optional<std::vector<created_setting>> settings{};

    static void fields(auto& io, auto& self) {
        io(self.name);
        if (io.version >= 7) io(self.id);
        io(self.error, self.message);
        if (io.version >= 5) io(self.partitions, self.replication_factor, self.settings);
    }
};

struct create_topics_reply {
    static constexpr const api& kind = create_topics_api;

    std::int32_t throttle_ms = 0;
    std::vector<created_topic> topics{};

    static void fields(auto& io, auto& self) { io(self.throttle_ms, self.topics); }
};

}  // namespace kurier::detail
