#pragma once

#include <chrono>
#include <cstdint>

#include <kurier/time.hpp>

namespace kurier::detail {

/// Decides when blocks that cannot be read count as damage. A disk may come back, so they must have stopped the work
/// again and again, for a minute. If the whole disk has failed, no state that gives them up can be saved.
class bad_block_watch {
public:
    void on_failure(time_point now) noexcept {
        if (failures_ == 0 || now > last_ + patience) {
            failures_ = 0;
            first_ = now;
        }
        last_ = now;
        ++failures_;
    }

    /// It lasts for a while, since each queue meets its own part of a block.
    bool given_up(time_point now) const noexcept {
        return failures_ >= 5 && last_ >= first_ + patience && now < last_ + 10 * patience;
    }

private:
    static constexpr std::chrono::minutes patience{1};

    std::uint32_t failures_ = 0;
    time_point first_{};
    time_point last_{};
};

}  // namespace kurier::detail
