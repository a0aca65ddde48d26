#pragma once

#include <string_view>

#include <kurier/log.hpp>

namespace kurier::detail {

/// For policies, which have the user's `logger` but not the producer's queue of lines.
inline void warn(const logger& log, std::string_view line) noexcept {
    try {
        if (log.write && log.level <= log_level::warning) log.write(log_level::warning, line);
    } catch (...) {  // NOLINT(bugprone-empty-catch): a log that fails has nowhere to say so.
    }
}

}  // namespace kurier::detail
