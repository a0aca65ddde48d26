#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <kurier/detail/delivery/attempt.hpp>
#include <kurier/detail/delivery/batch_outcomes.hpp>
#include <kurier/detail/delivery/batch_splitter.hpp>
#include <kurier/detail/delivery/prefetch_queues.hpp>

namespace kurier::detail {

/// Picks the batches for one request to one broker. The thread that drives the accumulator has one.
class batch_selector {
public:
    /// Whether there is a batch, or one to compress. It brings the broker's `due` up to date.
    bool ready(locked& state, broker_queue& broker, time_point now) {
        find_candidates(state, broker, SIZE_MAX, now);
        if (!ready_.empty()) broker.due = at_once;
        return !ready_.empty();
    }

    /// Finds at most one batch in each partition, resuming where the last request stopped. If any is ready, those
    /// that have lingered half their time go too. Returns the most that `take_found` will give.
    std::size_t find_ready(locked& state, broker_queue& broker, std::size_t max_bytes, time_point now) {
        ready_bytes_ = find_candidates(state, broker, max_bytes, now);
        if (ready_.empty()) return 0;
        due_once_taken_ = std::exchange(broker.due, at_once);  // In case there is no memory to take them.
        return ready_.size() + nearly_ready_.size();
    }

    /// Follows `find_ready`, under the same lock.
    void take_found(locked& state, broker_queue& broker, std::size_t max_bytes, time_point now,
                    std::vector<attempt>& out) {
        if (ready_.empty()) return;
        out.reserve(ready_.size() + nearly_ready_.size());
        broker.due = due_once_taken_;
        std::size_t total = ready_bytes_;
        for (const candidate& each : ready_) take(state, each, now, out);
        for (const candidate& each : nearly_ready_) {
            total += cost_of(*each.next);
            if (total > max_bytes) break;
            take(state, each, now, out);
        }
    }

private:
    struct candidate {
        batch* next;
        std::size_t position;
    };

    static std::size_t cost_of(const batch& next) noexcept {
        constexpr std::size_t framing_bytes = 32;
        return next.wire_bytes() + next.partition->topic->name.size() + framing_bytes;
    }

    static candidate first_unsent(partition_state& partition) noexcept {
        std::size_t position = 0;
        for (batch* each : partition.queue) {
            if (!each->in_flight() && !each->done()) return {each, position};
            ++position;
        }
        return {nullptr, position};
    }

    // Returns how many partitions, from the front, it has prefetched.
    static std::size_t look_ahead(locked& state, broker_queue& broker, time_point now) noexcept {
        std::array<partition_state*, 32> next{};
        std::size_t count = 0;
        for (partition_state& each : broker.waiting) {
            next[count++] = &each;
            if (count == next.size()) break;
        }
        const std::span found = std::span{next}.first(count);
        prefetch_queues(found);
        for (const partition_state* each : found) {
            if (!each->queue.empty() && nearly_ready(state, *each->queue.back(), now))
                prefetch_all_to_write(each->queue.back(), sizeof(batch));
        }
        return count;
    }

    static bool nearly_ready(locked& state, const batch& next, time_point now) noexcept {
        return next.created + state.brokers().linger_of(next) / 2 <= now;
    }

    std::size_t find_candidates(locked& state, broker_queue& broker, std::size_t max_bytes, time_point now) {
        ready_.clear();
        nearly_ready_.clear();
        if (now < broker.due) return 0;
        broker.due = never;
        decltype(broker.waiting) seen;
        std::size_t total = 0;
        const std::exception_ptr thrown = thrown_by([&] { total = look_through(state, broker, seen, max_bytes, now); });
        broker.waiting.splice(broker.waiting.end(), seen);
        if (!thrown) return total;
        broker.due = at_once;
        std::rethrow_exception(thrown);
    }

    std::size_t look_through(locked& state, broker_queue& broker, decltype(broker_queue::waiting)& seen,
                             std::size_t max_bytes, time_point now) {
        const bool resumes = std::exchange(broker.cut_short, false);
        std::size_t total = 0;
        std::size_t nearly_ready_bytes = 0;
        for (std::size_t prefetched = 0; !broker.waiting.empty(); --prefetched) {
            if (prefetched == 0) prefetched = look_ahead(state, broker, now);
            partition_state& partition = broker.waiting.front();
            const candidate found = sendable(state, partition, broker, now);
            const bool nearly = found.next != nullptr && nearly_ready(state, *found.next, now);
            if (found.next != nullptr && (state.brokers().ready_at(*found.next) <= now || (resumes && nearly))) {
                if (!ready_.empty() && total + cost_of(*found.next) > max_bytes) return cut_short(broker, total);
                total += cost_of(*found.next);
                ready_.push_back(found);
            } else if (found.next != nullptr) {
                broker.due = std::min(broker.due, state.brokers().ready_at(*found.next));
                if (nearly) {
                    nearly_ready_bytes += cost_of(*found.next);
                    if (!ready_.empty() && total + nearly_ready_bytes > max_bytes) return cut_short(broker, total);
                    nearly_ready_.push_back(found);
                }
            }
            partition.in_broker_queue.unlink();
            if (partition.has_unsent()) seen.push_back(partition);
        }
        return total;
    }

    // The next request takes the batches that this one had no room for, the nearly ready ones too.
    static std::size_t cut_short(broker_queue& broker, std::size_t total) noexcept {
        broker.due = at_once;
        broker.cut_short = true;
        return total;
    }

    // The partition's next batch, if nothing but its linger holds it back. Whatever else does will schedule it again.
    static candidate sendable(locked& state, partition_state& partition, broker_queue& broker, time_point now) {
        while (!partition.muted) {
            const candidate found = first_unsent(partition);
            if (found.next == nullptr) break;
            batch& next = *found.next;
            if (next.state == batch::stage::sealed || next.state == batch::stage::compressing) break;
            if (now < partition.retry_at) {
                broker.due = std::min(broker.due, partition.retry_at);
                break;
            }
            if (partition.topic->cluster_doubts != state.metadata().cluster_doubts()) {  // Its log may be a new one.
                state.topics().ask_about(*partition.topic);
                break;
            }
            const sequencer::verdict verdict = sequencer{state}.judge(partition, next, found.position, now);
            if (verdict == sequencer::verdict::hold) break;
            if (verdict != sequencer::verdict::go) {
                batch_outcomes{state}.fail(next, refusal(verdict, partition));
            } else if (next.state == batch::stage::packed && batch_splitter::needed(next)) {
                split(state, partition, found, now);
            } else if (next.state == batch::stage::packed && next.wire_bytes() > state.settings().max_request_bytes) {
                batch_outcomes{state}.fail(next,
                                           because(errc::record_too_large, "compressed, the record still takes " +
                                                                               std::to_string(next.wire_bytes()) +
                                                                               " bytes, more than max.request.size"));
            } else {
                return found;
            }
        }
        return {nullptr, 0};
    }

    static failure refusal(sequencer::verdict verdict, const partition_state& partition) {
        if (verdict == sequencer::verdict::cannot_commit)
            return because(errc::transaction_aborted, "the transaction cannot commit");
        return because(broker_errc::out_of_order_sequence_number,
                       to_string(partition.leader->node) + " lost its producer state and took later records of " +
                           partition.name() + " first");
    }

    static void split(locked& state, partition_state& partition, const candidate& found, time_point now) {
        const failure fault = batch_splitter{state}.split(partition, found.position);
        if (fault.error == errc::buffer_full) {
            partition.retry_at = after(now, std::chrono::milliseconds{5});
        } else if (fault) {
            state.outbox().log(log_level::error, "compressor", fault.cause);
            batch_outcomes{state}.fail(*found.next, fault);
        }
    }

    static void take(locked& state, const candidate& chosen, time_point now, std::vector<attempt>& out) {
        batch& next = *chosen.next;
        partition_state& partition = *next.partition;
        broker_queue& broker = *partition.leader;
        if (next.state == batch::stage::open) state.batches().seal_to_send(partition);
        if (next.state != batch::stage::packed) return;  // It goes once it is compressed.
        if (batch_splitter::needed(next)) {
            broker.due = at_once;
            return;
        }
        sequencer{state}.number(partition, next);
        out.push_back({&next, next.attempts + 1, header_of(state, next), partition.topic->id});
        ++next.attempts;
        if (next.attempts == 1) {
            next.first_sent = now;
        } else {
            state.traffic().count(partition, [](traffic_stats& sum) { ++sum.retries; });
        }
        ++next.owners;
        next.move_to(batch::stage::in_flight);
        ++partition.in_flight;
        partition.sent_to = broker.node.id;
        if (const batch* after_it = first_unsent(partition).next)
            broker.due = std::min(broker.due, state.brokers().ready_at(*after_it));
    }

    static batch_header header_of(locked& state, const batch& next) noexcept {
        return {.attributes = static_cast<std::int16_t>(static_cast<int>(next.codec) |
                                                        (state.transactional() ? transactional_flag : 0)),
                .first_timestamp = next.first_timestamp,
                .max_timestamp = next.max_timestamp,
                .producer_id = next.identity.id,
                .producer_epoch = next.identity.epoch,
                .base_sequence = next.sequenced() ? static_cast<std::int32_t>(next.sequence & INT32_MAX) : -1,
                .count = static_cast<std::int32_t>(next.count)};
    }

    std::vector<candidate> ready_;
    std::vector<candidate> nearly_ready_;
    std::size_t ready_bytes_ = 0;
    time_point due_once_taken_ = never;
};

}  // namespace kurier::detail
