#pragma once

#include <cstdint>
#include <cstdio>
#include <functional>
#include <string_view>

namespace kurier {

enum class log_level : std::uint8_t { debug, info, warning, error, off };

constexpr std::string_view to_string(log_level level) noexcept {
    switch (level) {
        case log_level::debug: return "debug";
        case log_level::info: return "info";
        case log_level::warning: return "warning";
        case log_level::error: return "error";
        case log_level::off: return "off";
    }
    return {};
}

/// What lines at the level `debug` are about. Join several with `|`.
enum class debug_area : std::uint8_t {
    none = 0,
    connections = 1,  ///< Attempts, logins, negotiated versions, and ends.
    metadata = 2,     ///< Changes to brokers, topics and leaders.
    requests = 4,     ///< Each request and reply, with its size and time.
    batches = 8,      ///< Retries, splits and failures, with their reasons.
    all = 15,
};

constexpr debug_area operator|(debug_area a, debug_area b) noexcept {
    return static_cast<debug_area>(static_cast<unsigned>(a) | static_cast<unsigned>(b));
}

/// The default `logger::write`. Any thread may call it, and lines do not mix.
inline void log_to_stderr(log_level level, std::string_view line) noexcept {
    static_cast<void>(
        std::fprintf(stderr, "kurier %s: %.*s\n", to_string(level).data(), static_cast<int>(line.size()), line.data()));
}

/// Where problems in the background are reported. `write` runs in the producer's constructor and on its I/O executor,
/// never under a lock. Lines below `level` are dropped, and a problem that repeats is reported once in a while.
struct logger {
    log_level level = log_level::warning;
    std::function<void(log_level, std::string_view)> write = log_to_stderr;
    debug_area debug_areas = debug_area::all;  ///< debug

    /// Whether lines at the level `debug` are written about `area`.
    bool debugs(debug_area area) const noexcept {
        return level == log_level::debug && (static_cast<unsigned>(debug_areas) & static_cast<unsigned>(area)) != 0;
    }
};

}  // namespace kurier
