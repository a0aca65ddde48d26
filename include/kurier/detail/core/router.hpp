#pragma once

#include <kurier/cluster.hpp>
#include <kurier/detail/core/intake.hpp>
#include <kurier/detail/core/settler.hpp>

namespace kurier::detail {

/// Keeps each partition's queue in the lane of its leader, as topics come, change and go. Under the lock.
class router {
public:
    router(record_store& store, intake& arrivals, sequencer& sequences, settler& outcomes) noexcept
        : store_(store), intake_(arrivals), sequencer_(sequences), settler_(outcomes) {}

    void update_nodes(const cluster& snapshot) {
        if (snapshot.is_bootstrap()) return;
        store_.broker_count = snapshot.nodes().size();
        for (const node& broker : snapshot.nodes()) store_.lanes[broker.id].broker = broker;
    }

    /// `source` names who described the topic, for causes.
    void update_topic(const cluster& snapshot, std::string_view name, const std::string& source, time_point now) {
        topic_state* const topic = store_.find_topic(name);
        const topic_info* const info = snapshot.find_topic(name);
        if (topic == nullptr || info == nullptr) return;
        if (info->error) return on_error(*topic, info->error, source);

        const bool recreated = topic->id != info->id && topic->id != uuid{} && info->id != uuid{};
        topic->id = info->id;
        topic->last_trouble = {};
        if (recreated || now >= topic->batch_limit_until) topic->batch_limit = store_.batch_limit;
        resize(*topic, info->partitions.size());
        topic->available.clear();
        for (const auto& partition : topic->partitions) {
            if (recreated) start_afresh(*partition);
            const node* leader = snapshot.leader(name, partition->index);
            const partition_info* told = snapshot.find_partition(name, partition->index);
            move(*partition, leader != nullptr ? store_.lanes.at(leader->id) : store_.leaderless,
                 told != nullptr ? told->leader_epoch.value_or(-1) : -1);
            if (leader != nullptr) topic->available.push_back(partition->index);
            if (told == nullptr && recreated) {
                settler_.fail_all(
                    *partition,
                    because(errc::unknown_partition,
                            partition->name() + " is gone: the topic was created anew, with fewer partitions"));
            }
        }
        intake_.on_metadata(*topic);
    }

    /// Another cluster answers at the old addresses. It knows nothing of this producer, and has none of its records.
    /// It may have taken a batch that is in doubt, and would take it again under a new id.
    void on_new_cluster(const shared_text& cause) {
        sequencer_.set_identity({});
        store_.each_queue([&](partition_state& partition) {
            if (partition.index < 0) return;
            start_afresh(partition);
            settler_.fail_each(partition, {broker_errc::unknown_producer_id, cause},
                               [](const batch& each) { return each.sequenced() && each.in_doubt; });
            partition.gap_certain = true;
            move(partition, store_.leaderless, -1);
        });
    }

    void set_slow(lane& route, bool slow) const noexcept {
        if (std::exchange(route.slow, slow) || !slow || !store_.settings.adaptive_partitioning) return;
        for (const partition_state& partition : route.waiting) {
            if (partition.topic->sticky == partition.index) partition.topic->sticky = -1;
        }
    }

    /// Forgets the topics that hold nothing and were last used before `cutoff`.
    void forget_idle(time_point cutoff) {
        store_.forget_topics([&](topic_state& topic) {
            bool busy = topic.last_used > cutoff;
            topic.each_queue([&](const partition_state& partition) { busy = busy || partition.held_bytes > 0; });
            return !busy && intake_.release(topic) && sequencer_.may_forget(topic);
        });
    }

private:
    void on_error(topic_state& topic, error_code error, const std::string& source) {
        const failure why = because(
            error, source + " answered metadata for topic " + std::string{topic.name} + " with " + error.message());
        store_.note(topic.last_trouble, why.cause);
        const bool hopeless = hopeless_for_topic(error);
        store_.notices.push_back({hopeless ? log_level::warning : log_level::info, error.message(), *why.cause});
        topic.available.clear();
        for (const auto& partition : topic.partitions) move(*partition, store_.leaderless, -1);
        if (!hopeless) return;
        topic.each_queue([&](partition_state& partition) {
            settler_.fail_each(partition, why, [](const batch& each) { return each.state != batch::stage::in_flight; });
        });
    }

    void resize(topic_state& topic, std::size_t count) {
        while (topic.partitions.size() < count) {
            topic.open.resize(topic.partitions.size() + 2);
            partition_state& added = *topic.partitions.emplace_back(std::make_unique<partition_state>());
            added.topic = &topic;
            added.index = static_cast<std::int32_t>(topic.partitions.size() - 1);
            added.leader = &store_.leaderless;
        }
        topic.partition_count = static_cast<std::int32_t>(count);
    }

    // The log behind the partition is a new one.
    void start_afresh(partition_state& partition) {
        if (sequencer_.enabled()) settler_.recall(partition);
        sequencer::doubt(partition);
        partition.next_offset = -1;
        for (batch* each : partition.queue) each->from_old_log = each->state == batch::stage::done;
    }

    void move(partition_state& partition, lane& to, std::int32_t epoch) {
        lane& from = *partition.leader;
        const bool newer = std::exchange(partition.leader_epoch, epoch) < epoch;
        if (&from == &to && !newer) return;
        partition.in_lane.unlink();
        from.held_bytes -= partition.held_bytes;
        to.held_bytes += partition.held_bytes;
        partition.leader = &to;
        if (&to == &store_.leaderless) {
            if (partition.topic->sticky == partition.index) partition.topic->sticky = -1;
        } else {
            partition.retry_at = at_once;
            // The old leader may never answer. The new one can tell a duplicate, so there is no need to wait.
            if (sequencer_.enabled() && partition.sent_to != &to) settler_.recall(partition);
        }
        sequencer::doubt(partition);
        store_.schedule(partition);
    }

    record_store& store_;
    intake& intake_;
    sequencer& sequencer_;
    settler& settler_;
};

}  // namespace kurier::detail
