#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include <kurier/detail/util/invoke_noexcept.hpp>
#include <kurier/log.hpp>
#include <kurier/time.hpp>

namespace kurier::detail {

/// The user's logger, kept from repeating itself. One thread at a time uses it.
class throttled_log {
public:
    explicit throttled_log(const logger& out) noexcept : out_(out) {}

    /// Writes a line, unless one on that subject was written in the last ten seconds. The debug log misses none.
    void write(log_level level, std::string_view subject, std::string_view text, time_point now) noexcept {
        constexpr std::size_t most_subjects = 1000;
        if (level < out_.level || !out_.write) return;
        if (level == log_level::debug) {
            invoke_noexcept([&] { out_.write(level, text); });
            return;
        }
        invoke_noexcept([&] {
            if (subjects_.size() >= most_subjects)
                std::erase_if(subjects_, [&](const auto& entry) { return entry.second.quiet_until <= now; });
            if (subjects_.size() >= most_subjects) return;
            throttle& state = subjects_[std::string{subject}];
            if (now < state.quiet_until) {
                ++state.dropped;
                return;
            }
            std::string line{text};
            if (state.dropped > 0) line += " (and " + std::to_string(state.dropped) + " more like it)";
            state = {after(now, std::chrono::seconds{10}), 0};
            out_.write(level, line);
        });
    }

private:
    struct throttle {
        time_point quiet_until = at_once;
        std::uint64_t dropped = 0;
    };

    const logger& out_;
    std::map<std::string, throttle> subjects_;
};

}  // namespace kurier::detail
