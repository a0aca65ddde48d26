#pragma once

#include <chrono>
#include <cstdint>

#include <kurier/detail/asio/tick_counter.hpp>
#include <kurier/time.hpp>

namespace kurier::detail {

/// The wall clock to the millisecond, for less than reading it costs. A reading is reused for as long as the
/// processor's counter proves that the millisecond cannot have ended. That needs no calibration, only a floor under
/// the counter's rate. One thread at a time may use it.
class cheap_clock {
public:
    [[gnu::always_inline]] std::int64_t wall_ms() noexcept {
        return processor_counter::ticks() - read_at_ < good_for_ ? wall_ms_ : refresh();
    }

    static time_point steady() noexcept { return time_point::clock::now(); }

private:
    [[gnu::noinline]] std::int64_t refresh() noexcept {
        using namespace std::chrono;
        read_at_ = processor_counter::ticks();
        const auto now = system_clock::now().time_since_epoch();
        const auto whole = floor<milliseconds>(now);
        good_for_ =
            static_cast<std::uint64_t>(nanoseconds{whole + milliseconds{1} - now}.count()) * ticks_per_ms_ / 1'000'000;
        return wall_ms_ = whole.count();
    }

    std::uint64_t read_at_ = 0;
    std::uint64_t good_for_ = 0;
    std::int64_t wall_ms_ = 0;
    std::uint64_t ticks_per_ms_ = processor_counter::least_ticks_per_ms();
};

}  // namespace kurier::detail
