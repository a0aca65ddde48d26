#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include <kurier/cluster.hpp>
#include <kurier/detail/buffer/admission.hpp>
#include <kurier/detail/delivery/batch_outcomes.hpp>

namespace kurier::detail {

/// Who gave some metadata, and how things stood when it was asked for. It proves nothing about what came later.
struct metadata_source {
    std::string name{};
    time_point asked_at = at_once;
    std::uint64_t query = 0;
    std::uint64_t cluster_doubts = 0;
};

/// Keeps each partition's queue in the lane of its leader, as topics come, change and go. Under the lock.
class router {
public:
    router(record_store& store, intake& arrivals, sequencer& sequences, settler& outcomes) noexcept
        : store_(store), intake_(arrivals), sequencer_(sequences), settler_(outcomes) {}

    /// A broker that has left keeps its statistics for a while, as it may only be restarting.
    void update_nodes(const cluster& snapshot, time_point now) {
        if (snapshot.is_bootstrap()) return;
        store_.broker_count = snapshot.nodes().size();
        for (const node& broker : snapshot.nodes()) {
            lane& route = store_.lanes[broker.id];
            route.broker = broker;
            route.last_listed = now;
        }
        const bool crowded = store_.lanes.size() > 2 * store_.broker_count + 100;
        std::erase_if(store_.lanes, [&](const auto& entry) {
            return entry.second.users == 0 && snapshot.find_node(entry.first) == nullptr &&
                   (crowded || after(entry.second.last_listed, store_.settings.metadata_max_idle) <= now);
        });
    }

    void update_topic(topic_state& topic, const topic_info& info, const metadata_source& source, time_point now) {
        if (!info.error) grow(topic, info.partitions.size());
        topic.error = info.error;
        topic.updated = ++store_.topic_updates;
        store_.topics.on_described(topic);
        if (info.error) {
            on_error(topic, source);
        } else {
            on_partitions(topic, info, source, now);
        }
        store_.topics.review(topic);
    }

    /// A Produce reply has named a partition's new leader.
    void on_hint(topic_state& topic, const partition_info& told) noexcept {
        // Brokers that point at each other must not have a batch bounce between them without a pause.
        constexpr std::uint32_t free_moves = 2;
        if (told.partition >= topic.partition_count) return;
        partition_state& partition = topic.partition(told.partition);
        const time_point retry_at = partition.retry_at;
        move(partition, lane_of(told), told.leader_epoch.value_or(-1));
        if (!partition.queue.empty() && partition.queue.front()->failures > free_moves) partition.retry_at = retry_at;
    }

    /// A connection could not prove to be with the cluster that gave the producer id. Each topic's batches now wait
    /// until its id shows whether the log is the old one.
    void on_cluster_in_doubt(std::uint64_t doubts) noexcept {
        store_.cluster_doubts = doubts;
        sequencer_.give_up_identity();
    }

    /// Another cluster answers at the old addresses. It knows nothing of this producer, and has none of its records.
    void on_new_cluster(const shared_text& cause) noexcept {
        sequencer_.give_up_identity();
        store_.each_queue([&](partition_state& partition) {
            if (partition.index < 0) return;
            start_afresh(partition);
            settler_.disown(partition, cause);
            move(partition, store_.leaderless, -1);
        });
    }

    void set_slow(lane& route, bool slow) const noexcept {
        if (std::exchange(route.slow, slow) || !slow || !store_.settings.adaptive_partitioning) return;
        for (const partition_state& partition : route.waiting) {
            if (partition.topic->sticky == partition.index) partition.topic->sticky = -1;
        }
    }

    /// Forgets the topics that nothing waits for and that were last used before `cutoff`.
    void forget_idle(time_point cutoff) noexcept {
        store_.topics.each([&](topic_state& topic) {
            if (topic.last_used <= cutoff && !topic.waited_for() && sequencer_.may_forget(topic)) forget(topic);
        });
    }

    void forget(topic_state& topic) noexcept {
        topic.each_queue([this](partition_state& partition) { forget(partition); });
        store_.topics.erase(topic);
    }

private:
    void forget(partition_state& partition) noexcept {
        intake_.forget(partition);
        if (partition.leader != nullptr) --partition.leader->users;
    }

    lane& lane_of(const partition_info& told) noexcept {
        const auto found = told.leader ? store_.lanes.find(*told.leader) : store_.lanes.end();
        return found != store_.lanes.end() ? found->second : store_.leaderless;
    }

    // All that takes memory, before anything changes that could not be done again.
    void grow(topic_state& topic, std::size_t count) {
        if (count <= topic.partitions.size()) return;
        topic.available.reserve(count);
        topic.partitions.reserve(count);
        topic.open.reserve(count + 1);
        for (auto index = static_cast<std::int32_t>(topic.partitions.size()); std::cmp_less(index, count); ++index) {
            auto named = topic.unconfirmed.extract(index);
            partition_state& added =
                *topic.partitions.emplace_back(named ? std::move(named.mapped()) : topic.make_partition(index));
            topic.open.push_back(std::exchange(added.unconfirmed_open, nullptr));
            if (added.leader == nullptr) added.lead_by(store_.leaderless);
        }
    }

    void on_partitions(topic_state& topic, const topic_info& info, const metadata_source& source,
                       time_point now) noexcept {
        const bool was_in_doubt = topic.cluster_doubts != store_.cluster_doubts;
        const bool recreated = topic.id != info.id && topic.id != uuid{} && info.id != uuid{};
        topic.id = info.id;
        topic.times_missing = 0;
        topic.cluster_doubts = std::max(topic.cluster_doubts, source.cluster_doubts);
        topic.partition_count = static_cast<std::int32_t>(info.partitions.size());
        store_.causes.resolve(topic.last_trouble);
        if (recreated || now >= topic.batch_limit_until) topic.batch_limit = store_.batch_limit;
        if (recreated) on_recreated(topic, was_in_doubt);
        settler_.judge_losses(topic, source.query, recreated);

        topic.available.clear();
        for (const partition_info& told : info.partitions) {
            partition_state& partition = topic.partition(static_cast<std::int32_t>(&told - info.partitions.data()));
            move(partition, lane_of(told), told.leader_epoch.value_or(-1));
            if (store_.led(partition)) topic.available.push_back(partition.index);
            // Without an id nothing can prove the log, so all that may be renumbered is.
            if (was_in_doubt && topic.id == uuid{} && !store_.transaction.enabled()) {
                partition.gap_possible = true;
                for (batch* each : partition.queue) each->log_unproven = each->sequenced();
            }
            if (was_in_doubt || !store_.led(partition)) store_.schedule(partition);
        }
        for (const auto& beyond : std::span{topic.partitions}.subspan(info.partitions.size())) deny(*beyond, source);
        std::erase_if(topic.unconfirmed, [&](const auto& entry) {
            partition_state& named = *entry.second;
            deny(named, source);
            if (named.held_bytes > 0 || named.line != nullptr) return false;
            forget(named);
            return true;
        });
        intake_.on_metadata(topic);
    }

    // The metadata lacks this partition. Brokers take a moment to hear of a new one, so that must have been so for a
    // while, and after the batch took its last record.
    void deny(partition_state& partition, const metadata_source& source) noexcept {
        constexpr std::chrono::milliseconds propagation{500};
        move(partition, store_.leaderless, -1);
        if (partition.queue.empty()) return;
        const failure why = partition.topic->lacks(partition.index);
        store_.causes.note(partition.last_trouble, why.cause);
        settler_.fail_each(partition, why, [&](const batch& each) {
            return each.state != batch::stage::open && each.created + propagation <= source.asked_at;
        });
        store_.seal(partition);
        store_.schedule(partition);
    }

    void on_error(topic_state& topic, const metadata_source& source) noexcept {
        const failure why = because(topic.error, [&] {
            return source.name + " answered metadata for topic " + std::string{topic.name} + " with " +
                   topic.error.message();
        });
        const bool hopeless = hopeless_for_topic(why.error);
        const bool missing = why.error == broker_errc::unknown_topic_or_partition;
        store_.causes.note(topic.last_trouble, why.cause);
        store_.log(
            hopeless ? log_level::warning : log_level::info, [&] { return why.error.message(); }, why.cause);
        if (missing || hopeless) settler_.judge_losses(topic, source.query, true);
        if (missing && topic.id == uuid{}) settler_.on_log_gone(topic);
        topic.available.clear();
        for (const auto& partition : topic.partitions) {
            move(*partition, store_.leaderless, -1);
            if (missing && topic.id == uuid{}) partition->next_offset = -1;  // The only sign of a new log.
        }
        if (missing) {  // It may come back with other partitions, so keys wait for those.
            topic.partition_count = 0;
            ++topic.times_missing;
            intake_.on_metadata(topic);
        }
        if (hopeless) {
            topic.each_queue([&](partition_state& partition) {
                settler_.fail_each(partition, why,
                                   [](const batch& each) { return each.state != batch::stage::in_flight; });
            });
        }
        if (topic.waited_for()) store_.ask_about(topic);
    }

    // If the cluster is known to be the same, the old producer id is still ours alone, and a batch in doubt can keep
    // it.
    void on_recreated(topic_state& topic, bool cluster_in_doubt) noexcept {
        const shared_text cause = text_of([&] { return "topic " + std::string{topic.name} + " was created anew"; });
        store_.log(log_level::info, "topic id", cause);
        sequencer_.give_up_identity();
        if (store_.transaction.enabled()) {
            settler_.on_log_gone(topic);
            sequencer_.wants_new_epoch = true;
            sequencer_.cluster_may_be_new = sequencer_.cluster_may_be_new || cluster_in_doubt;
        }
        for (const auto& partition : topic.partitions) {
            start_afresh(*partition);
            if (cluster_in_doubt) settler_.disown(*partition, cause);
        }
    }

    // The log behind the partition is a new one.
    void start_afresh(partition_state& partition) noexcept {
        if (sequencer_.enabled()) settler_.recall(partition);
        sequencer::doubt(partition);
        partition.next_offset = -1;
        partition.gap_possible = partition.gap_possible || !store_.transaction.enabled();
        for (batch* each : partition.queue) each->offset_proves_nothing = each->state == batch::stage::done;
    }

    void move(partition_state& partition, lane& to, std::int32_t epoch) noexcept {
        const bool newer = std::exchange(partition.leader_epoch, epoch) < epoch;
        if (partition.leader == &to && !newer) return;
        partition.lead_by(to);
        if (&to == &store_.leaderless) {
            if (partition.topic->sticky == partition.index) partition.topic->sticky = -1;
        } else {
            partition.retry_at = at_once;
            // The old leader may never answer. The new one can tell a duplicate, so there is no need to wait.
            if (sequencer_.enabled() && partition.sent_to != to.broker.id) settler_.recall(partition);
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
