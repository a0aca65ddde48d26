#pragma once

#include <kurier/detail/util/failure.hpp>
#include <kurier/detail/util/invoke_noexcept.hpp>
#include <kurier/log.hpp>

namespace kurier::detail {

[[gnu::cold, gnu::noinline]] inline void write_debug(const logger& log, const shared_text& line) noexcept {
    if (line && log.write) invoke_noexcept([&] { log.write(log_level::debug, *line); });
}

/// Writes the line that `words()` gives, which is called only if the line is wanted. For the I/O side, outside the
/// lock. A line holds no secret and no bytes of a record.
template <class Words>
void debug(const logger& log, debug_area area, Words words) noexcept {
    if (log.debugs(area)) [[unlikely]]
        write_debug(log, text_of(words));
}

}  // namespace kurier::detail
