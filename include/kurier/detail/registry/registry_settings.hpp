#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <optional>
#include <vector>

#include <kurier/detail/registry/registry_address.hpp>
#include <kurier/detail/registry/registry_login.hpp>
#include <kurier/detail/registry/registry_tls.hpp>

namespace kurier::detail {

/// How to reach the registry.
struct registry_settings {
    static constexpr std::size_t max_reply_bytes = std::size_t{16} << 20;

    std::vector<registry_address> addresses{};
    http_request blank{};               ///< Has the limits.
    std::optional<registry_tls> tls{};  ///< If an address is https.
    registry_login login{};
};

/// Reads the user's files, to check them. Throws `config_error`.
inline registry_settings read_registry_settings(const registry_options& options, store_reader reader, fetch_io& io) {
    registry_settings made{.addresses = read_registry_addresses(options)};
    const auto limit = [&](const char* name, int usual) {
        return std::chrono::milliseconds{read_number(options.find(name), usual, 1, 3'600'000)};
    };
    made.blank.connect_timeout = limit("http.connect.timeout.ms", 5'000);
    made.blank.timeout = made.blank.connect_timeout + limit("http.read.timeout.ms", 15'000);
    made.login = login_reader{options, made.addresses}.read(made.blank, reader, io);
    made.blank.max_reply_bytes = registry_settings::max_reply_bytes;

    const auto is_https = [](const registry_address& each) { return each.is_https(); };
    if (std::any_of(made.addresses.begin(), made.addresses.end(), is_https)) {
        made.tls.emplace(options, reader);
        made.tls->read(io);
    } else if (!made.login.tokens) {
        options.ignore(registry_tls_files, "schema.registry.url has no https");
    }
    return made;
}

}  // namespace kurier::detail
