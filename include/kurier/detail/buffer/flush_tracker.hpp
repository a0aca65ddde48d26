#pragma once

#include <algorithm>
#include <boost/assert.hpp>
#include <cstddef>
#include <cstdint>

#include <kurier/detail/util/failure.hpp>
#include <kurier/detail/util/intrusive.hpp>
#include <kurier/detail/util/vector_queue.hpp>

namespace kurier::detail {

/// Where a flush stands among the sends, and the first failure that it has to tell of.
struct flush_mark {
    std::uint64_t generation = 0;
    failure failed{};
    unlinking_hook in_successful{};
};

/// Knows which sends are still to be reported, wherever they wait. Each flush ends a generation of sends, and is over
/// when nothing of that generation, or of an older one, is held.
class flush_tracker {
public:
    flush_tracker() { held_.reserve_more(8); }

    std::uint64_t generation() const noexcept { return generation_; }
    std::uint64_t end_generation() noexcept { return generation_++; }

    /// It can throw only if that generation is not held already.
    void hold(std::uint64_t generation) {
        holds* const place = first_from(generation);
        if (place == held_.end() || place->generation != generation) {
            held_.insert(place, {generation, 1});
        } else {
            ++place->count;
        }
    }

    /// Whether `hold` would take no memory.
    bool has_room() const noexcept { return held_.has_room(); }

    void hold_again(std::uint64_t generation) noexcept { ++find(generation).count; }

    void drop(std::uint64_t generation) noexcept {
        holds& held = find(generation);
        BOOST_ASSERT(held.count > 0);
        --held.count;
        while (!held_.empty() && held_.front().count == 0) held_.pop_front();
    }

    bool idle() const noexcept { return held_.empty(); }
    bool reached(const flush_mark& mark) const noexcept { return idle() || held_.front().generation > mark.generation; }

    /// While a flush is under way, nothing lingers.
    bool flushing() const noexcept { return flushes_ > 0; }

    void begin_flush(flush_mark& mark) noexcept {
        ++flushes_;
        mark.generation = end_generation();
        mark.failed = unreturned_;
        if (!mark.failed) successful_so_far_.push_back(mark);
    }

    void end_flush(flush_mark& mark) noexcept {
        BOOST_ASSERT(flushes_ > 0);
        --flushes_;
        mark.in_successful.unlink();
    }

    /// Every flush under way tells of it, and so do later ones until `on_failure_returned`.
    void on_record_failed(const failure& why) noexcept {
        if (!unreturned_) unreturned_ = why;
        on_send_refused(why, 0);
    }

    /// A send that waited was refused after all. Its caller hears of that, and so do the flushes that waited for it.
    void on_send_refused(const failure& why, std::uint64_t generation) noexcept {
        for (; !successful_so_far_.empty() && successful_so_far_.back().generation >= generation;
             successful_so_far_.pop_back())
            successful_so_far_.back().failed = why;
    }

    void on_failure_returned() noexcept { unreturned_ = {}; }

private:
    struct holds {
        std::uint64_t generation;
        std::size_t count;
    };

    holds* first_from(std::uint64_t generation) noexcept {
        if (held_.empty() || held_.front().generation >= generation) return held_.begin();
        return std::partition_point(held_.begin(), held_.end(),
                                    [&](const holds& each) { return each.generation < generation; });
    }

    holds& find(std::uint64_t generation) noexcept {
        holds* const found = first_from(generation);
        BOOST_ASSERT(found != held_.end() && found->generation == generation);
        return *found;
    }

    vector_queue<holds> held_;
    unlinking_list<flush_mark, &flush_mark::in_successful> successful_so_far_;
    failure unreturned_;
    std::uint64_t generation_ = 0;
    std::size_t flushes_ = 0;
};

}  // namespace kurier::detail
