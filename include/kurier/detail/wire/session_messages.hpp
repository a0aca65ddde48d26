#pragma once

// The messages that set up a connection.

#include <kurier/broker_errc.hpp>
#include <kurier/detail/wire/api.hpp>

namespace kurier::detail {

struct api_versions_request {
    static constexpr const api& kind = api_versions_api;

    std::string software_name{};
    std::string software_version{};

    static void fields(auto& io, auto& self) {
        if (io.version >= 3) io(self.software_name, self.software_version);
    }
};

struct api_range {
    std::int16_t key = 0;
    std::int16_t min = 0;
    std::int16_t max = 0;

    static void fields(auto& io, auto& self) { io(self.key, self.min, self.max); }
};

struct finalized_feature {
    std::string name{};
    std::int16_t max_level = 0;
    std::int16_t min_level = 0;

    static void fields(auto& io, auto& self) { io(self.name, self.max_level, self.min_level); }
};

/// With UNSUPPORTED_VERSION this has the layout of version 0, whatever was asked for.
struct api_versions_reply {
    static constexpr const api& kind = api_versions_api;
    static constexpr bool tagged = true;

    broker_errc error = broker_errc::none;
    std::vector<api_range> apis{};
    std::int32_t throttle_ms = 0;
    std::optional<std::int64_t> features_epoch{};
    std::optional<std::vector<finalized_feature>> features{};

    static void fields(auto& io, auto& self) {
        io(self.error, self.apis);
        if (io.version >= 1) io(self.throttle_ms);
    }
    static void tags(auto&& tag, auto& self) {
        tag(1, /*since=*/3, self.features_epoch);
        tag(2, /*since=*/3, self.features);
    }
};

struct sasl_handshake_request {
    static constexpr const api& kind = sasl_handshake_api;

    std::string mechanism{};

    static void fields(auto& io, auto& self) { io(self.mechanism); }
};

struct sasl_handshake_reply {
    static constexpr const api& kind = sasl_handshake_api;

    broker_errc error = broker_errc::none;
    std::vector<std::string> mechanisms{};

    static void fields(auto& io, auto& self) { io(self.error, self.mechanisms); }
};

struct sasl_authenticate_request {
    static constexpr const api& kind = sasl_authenticate_api;

    byte_field token{};

    static void fields(auto& io, auto& self) { io(self.token); }
};

struct sasl_authenticate_reply {
    static constexpr const api& kind = sasl_authenticate_api;

    broker_errc error = broker_errc::none;
    std::optional<std::string> message{};
    byte_field token{};
    std::int64_t session_lifetime_ms = 0;

    static void fields(auto& io, auto& self) {
        io(self.error, self.message, self.token);
        if (io.version >= 1) io(self.session_lifetime_ms);
    }
};

}  // namespace kurier::detail
