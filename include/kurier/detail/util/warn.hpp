#pragma once

#include <string_view>

#include <kurier/detail/util/invoke_noexcept.hpp>
#include <kurier/log.hpp>

namespace kurier::detail {

/// For policies, which have the user's `logger` but not the producer's queue of lines.
inline void warn(const logger& log, std::string_view line) noexcept {
    if (log.write && log.level <= log_level::warning) invoke_noexcept([&] { log.write(log_level::warning, line); });
}

}  // namespace kurier::detail
