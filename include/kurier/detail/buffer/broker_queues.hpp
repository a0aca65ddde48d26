#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>

#include <kurier/cluster.hpp>
#include <kurier/config_fields.hpp>
#include <kurier/detail/buffer/flush_tracker.hpp>
#include <kurier/detail/buffer/topic_table.hpp>

namespace kurier::detail {

/// For each broker, the partitions that have a batch for it, and when the first of those has lingered long enough.
/// Only the I/O side adds or removes a broker, so it may keep a reference to one, and read its node, outside the lock.
class broker_queues {
public:
    broker_queues(const config& settings, topic_table& topics, flush_tracker& flushes, poll_schedule& polls) noexcept
        : settings_(settings), topics_(topics), flushes_(flushes), polls_(polls) {}

    /// How many brokers the cluster has.
    std::size_t count() const noexcept { return listed_count_; }

    broker_queue& leaderless() noexcept { return leaderless_; }

    broker_queue* find(std::int32_t node_id) noexcept {
        const auto found = by_id_.find(node_id);
        return found != by_id_.end() ? &found->second : nullptr;
    }

    /// In order of id: the first if `previous` is null, and null after the last.
    broker_queue* next(const broker_queue* previous) noexcept {
        const auto found = previous != nullptr ? by_id_.upper_bound(previous->node.id) : by_id_.begin();
        return found != by_id_.end() ? &found->second : nullptr;
    }

    template <class Visit>
    void each(Visit visit) {
        for (auto& entry : by_id_) visit(entry.second);
    }

    /// A broker that has left keeps its statistics for a while, as it may only be restarting.
    void update(const cluster& snapshot, time_point now) {
        if (snapshot.is_bootstrap()) return;
        listed_count_ = snapshot.nodes().size();
        for (const node& listed : snapshot.nodes()) {
            broker_queue& broker = by_id_[listed.id];
            broker.node = listed;
            broker.last_listed = now;
        }
        const bool crowded = by_id_.size() > 2 * listed_count_ + 100;
        std::erase_if(by_id_, [&](const auto& entry) {
            return entry.second.users == 0 && snapshot.find_node(entry.first) == nullptr &&
                   (crowded || after(entry.second.last_listed, settings_.metadata_max_idle) <= now);
        });
    }

    /// Tells a partition's broker that it may have a batch to send by then.
    void schedule(partition_state& partition, time_point when = at_once) noexcept {
        if (partition.leader == nullptr || !partition.has_unsent()) return;
        broker_queue& broker = *partition.leader;
        if (broker.leaderless) {
            topics_.ask_about(*partition.topic);
            return;
        }
        if (!partition.in_broker_queue.is_linked()) broker.waiting.push_back(partition);
        broker.due = std::min(broker.due, when);
        if (broker.busy) return;
        if (partition.topic->settings->lingers_less) {
            polls_.request_poll(when);
        } else {
            polls_.request_send(when);
        }
    }

    /// Whatever held batches back may be over.
    void schedule_all() noexcept {
        for (auto& entry : by_id_) {
            if (!entry.second.waiting.empty()) entry.second.due = at_once;
        }
        polls_.request_poll();
    }

    /// Whether every partition's broker is `busy`.
    bool all_busy() const noexcept {
        const auto has_no_use = [](const auto& entry) { return entry.second.busy || entry.second.users == 0; };
        return leaderless_.users == 0 && std::all_of(by_id_.begin(), by_id_.end(), has_no_use);
    }

    bool any_slow() const noexcept {
        return std::any_of(by_id_.begin(), by_id_.end(),
                           [](const auto& entry) { return entry.second.slow && entry.second.users > 0; });
    }

    /// The number for a batch that has just been opened.
    std::uint64_t number_batch() noexcept { return ++batches_opened_; }

    /// When a batch has lingered long enough.
    time_point ready_at(const batch& next) const noexcept {
        const broker_queue* const broker = next.partition->leader;
        const bool urgent = next.state != batch::stage::open || flushes_.flushing() ||
                            next.generation < first_to_linger_ ||
                            (broker != nullptr && next.number <= broker->no_linger_through);
        return urgent ? at_once : next.created + linger_of(next);
    }

    /// Its topic's own linger.ms, or else the producer's, which the I/O side may have stretched.
    time_point::duration linger_of(const batch& next) const noexcept {
        const topic_settings& settings = settings_of(next);
        return settings.has_own_linger ? settings.linger : linger_;
    }

    void set_linger(time_point::duration linger) noexcept { linger_ = linger; }

    /// Ends the linger of every record that there is now, also of those that are staged or have no leader.
    void end_linger() noexcept {
        first_to_linger_ = flushes_.end_generation() + 1;
        schedule_all();
    }

    /// Ends the linger of the batches that can be sent now, to get their memory back.
    void skip_linger() noexcept {
        for (auto& entry : by_id_) skip_linger(entry.second);
    }

    void skip_linger(broker_queue& broker) noexcept {
        if (broker.waiting.empty() || broker.no_linger_through == batches_opened_) return;
        broker.no_linger_through = batches_opened_;
        broker.due = at_once;
        if (!broker.busy) polls_.request_poll();
    }

private:
    const config& settings_;
    topic_table& topics_;
    flush_tracker& flushes_;
    poll_schedule& polls_;
    std::map<std::int32_t, broker_queue> by_id_;
    broker_queue leaderless_{.leaderless = true};
    std::size_t listed_count_ = 0;
    std::uint64_t batches_opened_ = 0;
    time_point::duration linger_ = settings_.linger;
    std::uint64_t first_to_linger_ = 0;  // A generation.
};

}  // namespace kurier::detail
