#pragma once

#include <optional>
#include <string_view>

#include <kurier/detail/util/failure.hpp>

namespace kurier::detail {

/// What a purged record fails with.
inline failure purged() noexcept {
    return because(errc::purged, [] { return "the program called purge"; });
}

/// One topic, or all.
struct topic_filter {
    std::optional<std::string_view> only{};

    bool matches(std::string_view topic) const noexcept { return !only || *only == topic; }
};

}  // namespace kurier::detail
