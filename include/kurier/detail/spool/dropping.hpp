#pragma once

#include <algorithm>
#include <cstdint>
#include <list>

#include <kurier/detail/spool/backlog.hpp>

namespace kurier::detail {

/// Frees the oldest file for `when_full::drop_oldest`: that of a parked log, or else that of the main one.
class dropping {
public:
    explicit dropping(backlog& records) noexcept : backlog_(records), state_(records.state()) {}

    /// False if there is none.
    bool run() {
        record_queue* const parked = oldest_parked();
        const bool found = parked != nullptr ? drop_parked(*parked) : drop_main();
        backlog_.reports().on_dropped(count_, state_.read.number);
        if (found) backlog_.save();
        return found;
    }

private:
    record_queue* oldest_parked() noexcept {
        record_queue* oldest = nullptr;
        const auto age = [](const record_queue& queue) { return queue.empty() ? 0 : queue.first_number(); };
        for (auto& [key, each] : state_.queues) {
            if (each.parked.id != main_log && (oldest == nullptr || age(each) < age(*oldest))) oldest = &each;
        }
        return oldest;
    }

    bool drop_parked(record_queue& queue) {
        const std::uint64_t until = std::min(backlog_.log(queue.parked.id).first_segment().end, queue.parked.end);
        drop_batches(queue.parked.id, until);
        while (queue.parked.cursor < until) {
            // What is left in front is newer than the end of the file, and then the cursor is too.
            if (backlog_.first_batch(queue, until - queue.parked.cursor) == nullptr) break;
            if (drop_batches(queue.parked.id, until) == 0) break;
        }
        return true;
    }

    bool drop_main() {
        const segment_files::segment first = backlog_.log(main_log).first_segment();
        const std::uint64_t until = std::min(first.end, backlog_.store().space.get().end);
        if (!first.exists || first.base >= until || until > state_.synced.position) return false;
        drop_batches(main_log, until);
        while (state_.read.position < until && backlog_.read_next() != nullptr) ++count_;
        return true;
    }

    std::size_t drop_batches(log_id log, std::uint64_t until) noexcept {
        const auto goes = [&](const stored_batch& batch) {
            const bool old = batch.log == log && batch.extents.first_position() < until;
            if (old) count_ += batch.count;
            return old;
        };
        std::size_t batches = 0;
        for (auto& [key, each] : state_.queues) batches += each.front.remove_if(goes) + each.back.remove_if(goes);
        return batches;
    }

    backlog& backlog_;
    spool_state& state_;
    std::uint64_t count_ = 0;
};

}  // namespace kurier::detail
