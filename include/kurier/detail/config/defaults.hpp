#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>

#include <kurier/config_fields.hpp>

namespace kurier::detail::settings {

/// What the defaults are, for the few settings whose meaning depends on having been changed.
struct default_values {
    std::size_t buffer_memory_bytes;
    std::size_t max_request_bytes;
    std::chrono::milliseconds delivery_timeout;
};

/// Out of line, since the code that makes and destroys a `config` is long.
[[gnu::noinline]] inline default_values defaults() {
    const config fresh;
    return {fresh.buffer_memory_bytes, fresh.max_request_bytes, fresh.delivery_timeout};
}

/// Unless it was chosen, the delivery timeout leaves time for the linger and one whole request, as Java's does.
inline std::chrono::milliseconds delivery_timeout_beside(std::chrono::microseconds linger, const config& given) {
    constexpr std::chrono::milliseconds longest{INT32_MAX};
    const history& seen = origin_access::history_of(given.origin);
    const bool untouched = given.delivery_timeout == seen.raised_delivery_timeout.value_or(defaults().delivery_timeout);
    if (!untouched || seen.gave_delivery_timeout) return given.delivery_timeout;
    const auto request = std::clamp(given.request_timeout, {}, longest);  // The fields may not have been validated.
    const auto wanted = std::chrono::ceil<std::chrono::milliseconds>(linger) + request;
    return std::max(given.delivery_timeout, std::min(wanted, longest));
}

}  // namespace kurier::detail::settings
