#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <tuple>

#include <kurier/detail/buffer/batch_filler.hpp>

namespace kurier::detail {

/// Chooses for records that may go anywhere. They stay with a partition until its batch is full, or has left with a
/// fair amount (KIP-794).
class sticky_partitioner {
public:
    explicit sticky_partitioner(locked& state) noexcept : state_(state) {}

    std::int32_t choose(topic_state& topic, const incoming_record& record) noexcept {
        if (topic.sticky >= 0 && topic.sticky < topic.partition_count) {
            partition_state& current = topic.partition(topic.sticky);
            const bool fits = batch_filler::fits_open_batch(current, record);
            const bool had_too_little =
                current.open() == nullptr && topic.sticky_bytes < std::min(topic.batch_limit, std::size_t{16} << 10);
            if ((fits || had_too_little) && takes_records(current)) return topic.sticky;
            if (!fits) state_.batches().seal_and_schedule(current);
        }
        topic.sticky_bytes = 0;
        topic.sticky = next(topic);
        return topic.sticky;
    }

private:
    // Brokers take turns to lead a topic's partitions, so a short search sees most, and the next goes on from there.
    static constexpr std::size_t longest_search = 32;

    bool takes_records(const partition_state& partition) const noexcept {
        if (!partition.has_leader()) return false;
        if (!state_.settings().adaptive_partitioning) return true;
        if (partition.leader->slow || has_waiters(partition)) return false;
        const obstacle found = state_.memory().obstacle_to(partition, partition.topic->batch_limit + 1024);
        return found == obstacle::none || found == obstacle::memory;
    }

    // The next in turn, which spreads evenly, unless it has a longer queue than one picked by chance.
    std::int32_t next(topic_state& topic) noexcept {
        const std::size_t count =
            topic.available.empty() ? static_cast<std::size_t>(topic.partition_count) : topic.available.size();
        const auto candidate = [&](std::size_t place) -> const partition_state& {
            return topic.partition(topic.available.empty() ? static_cast<std::int32_t>(place % count)
                                                           : topic.available[place % count]);
        };
        const auto burden = [](const partition_state& each) {
            return std::tuple{each.leader->slow, each.leader->held_bytes};
        };
        const std::size_t start = topic.sticky < 0 ? state_.random().below(count) : topic.sticky_place + 1;
        const std::size_t end = start + std::min(count, longest_search);
        std::size_t least_bad = start;
        for (std::size_t place = start; place < end; ++place) {
            const partition_state& in_turn = candidate(place);
            if (!takes_records(in_turn)) {
                if (burden(in_turn) < burden(candidate(least_bad))) least_bad = place;
                continue;
            }
            const std::size_t by_chance = state_.random().below(count);
            const partition_state& rival = candidate(by_chance);
            const bool outdone = state_.settings().adaptive_partitioning &&
                                 rival.queue.size() + 1 < in_turn.queue.size() && takes_records(rival);
            topic.sticky_place = outdone ? by_chance : place % count;
            return candidate(topic.sticky_place).index;
        }
        topic.sticky_place = (count > longest_search ? end - 1 : least_bad) % count;
        return candidate(least_bad).index;
    }

    locked& state_;
};

}  // namespace kurier::detail
