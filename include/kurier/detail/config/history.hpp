#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

namespace kurier::detail::settings {

/// What `set`, `from_file` and `read_environment` saw, beyond the values of fields.
struct history {
    std::vector<std::string> warnings{};
    std::string prefixed_servers{};  ///< A name that would be bootstrap.servers without its prefix.
    std::string variable_prefix{};   ///< Of the environment variables that were read last.
    std::optional<std::chrono::milliseconds> raised_delivery_timeout{};
    bool has_librdkafka_names = false;
    bool has_librdkafka_request_timeout = false;  ///< What the name meant in the file, and so in variables over it.
    bool has_librdkafka_retries = false;          ///< Likewise.
    bool gave_buffer_memory = false;
    bool gave_debug = false;
    bool gave_delivery_timeout = false;
    bool gave_request_timeout = false;
    bool gave_socket_timeout = false;
};

struct origin_access {
    /// The `history` in a `config_origin`, const or not.
    static auto& history_of(auto& origin) noexcept { return origin.history_; }
};

}  // namespace kurier::detail::settings
