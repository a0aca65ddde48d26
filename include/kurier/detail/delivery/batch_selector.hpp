#pragma once

#include <array>
#include <exception>
#include <utility>

#include <kurier/detail/delivery/batch_outcomes.hpp>

namespace kurier::detail {

/// Picks the batches for one request to one broker. Under the lock.
class drainer {
public:
    drainer(record_store& store, compression_queue& compression, sequencer& sequences, settler& outcomes) noexcept
        : store_(store), recutter_(store, compression), sequencer_(sequences), settler_(outcomes) {}

    /// Whether `drain` would find a batch, or one to compress. It brings the lane's `due` up to date.
    bool ready(lane& route, time_point now) {
        survey(route, SIZE_MAX, now);
        if (!ready_.empty()) route.due = at_once;
        return !ready_.empty();
    }

    /// Takes at most one batch from each partition, resuming where the last request stopped. If any is ready, those
    /// that have lingered half their time ride along.
    void drain(lane& route, std::size_t max_bytes, time_point now, std::vector<attempt>& out) {
        std::size_t total = survey(route, max_bytes, now);
        if (ready_.empty()) return;
        const time_point due = std::exchange(route.due, at_once);  // In case there is no memory.
        out.reserve(ready_.size() + riders_.size());
        route.due = due;
        for (const choice& each : ready_) take(each, now, out);
        for (const choice& each : riders_) {
            total += cost_of(*each.next);
            if (total > max_bytes) break;
            take(each, now, out);
        }
    }

private:
    struct choice {
        batch* next;
        std::size_t position;
    };

    static std::size_t cost_of(const batch& next) noexcept {
        constexpr std::size_t framing_bytes = 32;
        return next.wire_bytes() + next.partition->topic->name.size() + framing_bytes;
    }

    static choice first_unsent(partition_state& partition) noexcept {
        std::size_t position = 0;
        for (batch* each : partition.queue) {
            if (each->state != batch::stage::in_flight && each->state != batch::stage::done) return {each, position};
            ++position;
        }
        return {nullptr, position};
    }

    // Returns how many partitions, from the front, it has prefetched.
    std::size_t look_ahead(lane& route, time_point now) const noexcept {
        std::array<partition_state*, 32> next{};
        std::size_t count = 0;
        for (partition_state& each : route.waiting) {
            next[count++] = &each;
            if (count == next.size()) break;
        }
        const std::span found = std::span{next}.first(count);
        prefetch_queues(found);
        for (const partition_state* each : found) {
            if (!each->queue.empty() && may_ride(*each->queue.back(), now))
                prefetch_all_to_write(each->queue.back(), sizeof(batch));
        }
        return count;
    }

    bool may_ride(const batch& next, time_point now) const noexcept {
        return next.created + store_.settings.linger / 2 <= now;
    }

    std::size_t survey(lane& route, std::size_t max_bytes, time_point now) {
        ready_.clear();
        riders_.clear();
        if (now < route.due) return 0;
        route.due = never;
        decltype(route.waiting) seen;
        std::size_t total = 0;
        const std::exception_ptr thrown = thrown_by([&] { total = look_through(route, seen, max_bytes, now); });
        route.waiting.splice(route.waiting.end(), seen);
        if (!thrown) return total;
        route.due = at_once;
        std::rethrow_exception(thrown);
    }

    std::size_t look_through(lane& route, decltype(lane::waiting)& seen, std::size_t max_bytes, time_point now) {
        std::size_t total = 0;
        for (std::size_t prefetched = 0; !route.waiting.empty(); --prefetched) {
            if (prefetched == 0) prefetched = look_ahead(route, now);
            partition_state& partition = route.waiting.front();
            const choice found = sendable(partition, route, now);
            if (found.next != nullptr && store_.ready_at(*found.next) <= now) {
                if (!ready_.empty() && total + cost_of(*found.next) > max_bytes) {
                    route.due = at_once;
                    break;
                }
                total += cost_of(*found.next);
                ready_.push_back(found);
            } else if (found.next != nullptr) {
                route.due = std::min(route.due, store_.ready_at(*found.next));
                if (may_ride(*found.next, now)) riders_.push_back(found);
            }
            partition.in_lane.unlink();
            if (partition.queue.size() > partition.in_flight) seen.push_back(partition);
        }
        return total;
    }

    // The partition's next batch, if nothing but its linger holds it back. Whatever else does will schedule it again.
    choice sendable(partition_state& partition, lane& route, time_point now) {
        while (!partition.muted) {
            const choice found = first_unsent(partition);
            if (found.next == nullptr) break;
            batch& next = *found.next;
            if (next.state == batch::stage::sealed || next.state == batch::stage::compressing) break;
            if (now < partition.retry_at) {
                route.due = std::min(route.due, partition.retry_at);
                break;
            }
            if (partition.topic->cluster_doubts != store_.cluster_doubts) {  // Its log may be a new one.
                store_.ask_about(*partition.topic);
                break;
            }
            const sequencer::verdict verdict = sequencer_.judge(partition, next, found.position, now);
            if (verdict == sequencer::verdict::hold) break;
            if (verdict != sequencer::verdict::go) {
                settler_.fail(next, refusal(verdict, partition));
            } else if (next.state == batch::stage::packed && recutter::needed(next)) {
                recut(partition, found, now);
            } else if (next.state == batch::stage::packed && next.wire_bytes() > store_.settings.max_request_bytes) {
                settler_.fail(next, because(errc::record_too_large, "compressed, the record still takes " +
                                                                        std::to_string(next.wire_bytes()) +
                                                                        " bytes, more than max.request.size"));
            } else {
                return found;
            }
        }
        return {nullptr, 0};
    }

    static failure refusal(sequencer::verdict verdict, const partition_state& partition) {
        if (verdict == sequencer::verdict::doomed)
            return because(errc::transaction_aborted, "the transaction cannot commit");
        return because(broker_errc::out_of_order_sequence_number,
                       to_string(partition.leader->broker) + " lost its producer state and took later records of " +
                           partition.name() + " first");
    }

    void recut(partition_state& partition, const choice& found, time_point now) {
        const failure fault = recutter_.recut(partition, found.position);
        if (fault.error == errc::buffer_full) {
            partition.retry_at = after(now, std::chrono::milliseconds{5});
        } else if (fault) {
            store_.log(log_level::error, "compressor", fault.cause);
            settler_.fail(*found.next, fault);
        }
    }

    void take(const choice& chosen, time_point now, std::vector<attempt>& out) {
        batch& next = *chosen.next;
        partition_state& partition = *next.partition;
        lane& route = *partition.leader;
        if (next.state == batch::stage::open) store_.seal(partition);
        if (next.state != batch::stage::packed) return;  // It goes once it is compressed.
        if (recutter::needed(next)) {
            route.due = at_once;
            return;
        }
        sequencer_.number(partition, next);
        out.push_back({&next, next.attempts + 1, header_of(next)});
        if (next.attempts++ == 0) {
            next.first_sent = now;
        } else {
            store_.tally(partition, [](traffic_stats& sum) { ++sum.retries; });
        }
        ++next.owners;
        next.state = batch::stage::in_flight;
        ++partition.in_flight;
        partition.sent_to = route.broker.id;
        if (const batch* after_it = first_unsent(partition).next)
            route.due = std::min(route.due, store_.ready_at(*after_it));
    }

    batch_header header_of(const batch& next) const noexcept {
        return {.attributes = static_cast<std::int16_t>(static_cast<int>(next.codec) |
                                                        (store_.transaction.enabled() ? transactional_flag : 0)),
                .first_timestamp = next.first_timestamp,
                .max_timestamp = next.max_timestamp,
                .producer_id = next.identity.id,
                .producer_epoch = next.identity.epoch,
                .base_sequence = next.sequenced() ? static_cast<std::int32_t>(next.sequence & INT32_MAX) : -1,
                .count = static_cast<std::int32_t>(next.count)};
    }

    record_store& store_;
    recutter recutter_;
    sequencer& sequencer_;
    settler& settler_;
    std::vector<choice> ready_;
    std::vector<choice> riders_;
};

}  // namespace kurier::detail
