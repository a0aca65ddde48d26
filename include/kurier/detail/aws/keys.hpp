#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <ctime>
#include <optional>
#include <string>
#include <string_view>

#include <kurier/detail/config/text.hpp>
#include <kurier/detail/sign_in/fetch_io.hpp>

namespace kurier::detail::aws {

/// The most that a service may answer.
inline constexpr std::size_t max_reply_bytes = std::size_t{64} << 10;

struct access_keys {
    std::string id{};
    std::string secret{};
    std::string session_token{};
    timestamp expires_at = timestamp::max();
    std::string skew{};    ///< The `skew_hint` of the service that gave them.
    std::string region{};  ///< What the environment or the profile said when they were fetched, if anything.

    bool is_static() const noexcept { return expires_at == timestamp::max(); }
};

/// Throws unless the keys can sign. `where` says where they are, as "in the environment" does.
inline void check_keys(const access_keys& keys, std::string_view where) {
    const auto check = [where](std::string_view name, std::string_view value, bool required) {
        const auto fits = [](char c) { return c > ' ' && c <= '~' && c != '"' && c != '\''; };
        if (value.empty() && required) settings::refuse({"the ", name, " ", where, " is missing"});
        if (std::all_of(value.begin(), value.end(), fits)) return;
        settings::refuse({"the ", name, " ", where, " has a quotation mark, white space, or other than ASCII"});
    };
    check("access key id", keys.id, true);
    check("secret access key", keys.secret, true);
    check("session token", keys.session_token, false);
}

/// Reads RFC 3339, without the fraction of a second.
inline std::optional<timestamp> parse_time(const std::string& text) {
    std::tm parts{};
    const char* end = strptime(text.c_str(), "%Y-%m-%dT%H:%M:%S", &parts);
    if (end == nullptr) return std::nullopt;
    const timestamp local{std::chrono::seconds{timegm(&parts)}};

    std::string zone = end;
    if (zone.starts_with('.')) zone.erase(0, zone.find_first_not_of("0123456789", 1));
    if (zone == "Z") return local;
    if (!zone.starts_with('+') && !zone.starts_with('-')) return std::nullopt;
    end = strptime(&zone[1], "%H:%M", &parts);
    if (end == nullptr || *end != '\0') return std::nullopt;
    const std::chrono::minutes offset{parts.tm_hour * 60 + parts.tm_min};
    return zone.starts_with('+') ? local - offset : local + offset;
}

/// Completes and checks the keys that were in the `reply` of `service`.
inline access_keys issued_keys(access_keys keys, const std::string& expiration, const std::string& service,
                               const http_reply& reply, timestamp now) {
    check_keys(keys, "in the answer of " + service);
    const std::optional<timestamp> end = parse_time(expiration);
    if (!end) throw service_error{service + " gave keys without a valid Expiration"};
    keys.expires_at = *end;
    keys.skew = skew_hint(reply, now);
    if (*end > now) return keys;

    // If the clocks agree, it is the service that is late.
    throw service_error{service + " gave keys that ended at " + printable(expiration) + keys.skew, keys.skew.empty()};
}

}  // namespace kurier::detail::aws
