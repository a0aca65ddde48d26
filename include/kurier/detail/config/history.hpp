#pragma once

#include <string>
#include <vector>

namespace kurier::detail::settings {

/// What `set` and `from_file` saw, beyond the values of fields.
struct history {
    std::vector<std::string> warnings{};
    std::string prefixed_servers{};  ///< A name that would be bootstrap.servers without its prefix.
    bool has_librdkafka_names = false;
    bool gave_buffer_memory = false;
    bool gave_delivery_timeout = false;
    bool gave_request_timeout = false;
    bool gave_socket_timeout = false;
    bool raised_delivery_timeout = false;
};

struct origin_access {
    /// The `history` in a `config_origin`, const or not.
    static auto& history_of(auto& origin) noexcept { return origin.history_; }
};

}  // namespace kurier::detail::settings
