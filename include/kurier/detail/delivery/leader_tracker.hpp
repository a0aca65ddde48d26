#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <utility>

#include <kurier/cluster.hpp>
#include <kurier/detail/buffer/staging.hpp>
#include <kurier/detail/delivery/batch_outcomes.hpp>
#include <kurier/detail/wire/error_traits.hpp>

namespace kurier::detail {

/// Who gave some metadata, and how things stood when it was asked for. It proves nothing about what came later.
struct metadata_source {
    std::string name{};
    time_point asked_at = at_once;
    std::uint64_t query = 0;
    std::uint64_t cluster_doubts = 0;
    time_point answering_since = at_once;  ///< Since when brokers have been answering without a break.
};

/// Keeps each partition with its leader, as topics come, change and go.
class leader_tracker {
public:
    explicit leader_tracker(locked& state) noexcept : state_(state) {}

    void update_topic(topic_state& topic, const topic_info& info, const metadata_source& source, time_point now) {
        if (!info.error) grow(topic, info.partitions.size());
        topic.error = info.error;
        if (info.error != broker_errc::unknown_topic_or_partition) state_.topics().forget_absence(topic);
        topic.updated = state_.metadata().count_topic_update();
        state_.topics().on_described(topic);
        if (info.error) {
            on_error(topic, source, now);
        } else {
            on_partitions(topic, info, source, now);
        }
        state_.topics().review(topic);
    }

    /// A Produce reply has named a partition's new leader.
    void on_hint(topic_state& topic, const partition_info& described) noexcept {
        // Brokers that point at each other must not have a batch bounce between them without a pause.
        constexpr std::uint32_t free_moves = 2;
        if (described.partition >= topic.partition_count) return;
        partition_state& partition = topic.partition(described.partition);
        const time_point retry_at = partition.retry_at;
        set_leader(partition, leader_of(described), described.leader_epoch.value_or(-1));
        if (!partition.queue.empty() && partition.queue.front()->failures > free_moves) partition.retry_at = retry_at;
    }

    /// A connection could not prove to be with the cluster that gave the producer id. Each topic's batches now wait
    /// until its id shows whether the log is the old one.
    void on_cluster_in_doubt(std::uint64_t doubts) noexcept {
        state_.metadata().set_cluster_doubts(doubts);
        sequencer_.give_up_identity();
    }

    /// Another cluster answers at the old addresses. It knows nothing of this producer, and has none of its records.
    void on_new_cluster(const shared_text& cause) noexcept {
        sequencer_.give_up_identity();
        state_.each_queue([&](partition_state& partition) {
            if (partition.staging()) return;
            start_afresh(partition);
            outcomes_.disown(partition, cause);
            set_leader(partition, state_.brokers().leaderless(), -1);
        });
    }

    /// Records that may go anywhere avoid a slow broker.
    void set_slow(broker_queue& broker, bool slow) const noexcept {
        const bool became_slow = slow && !broker.slow;
        broker.slow = slow;
        if (!became_slow || !state_.settings().adaptive_partitioning) return;
        for (const partition_state& partition : broker.waiting) {
            if (partition.topic->sticky == partition.index) partition.topic->sticky = -1;
        }
    }

    /// Forgets the topics that nothing waits for and that were last used before `cutoff`.
    void forget_idle(time_point cutoff) noexcept {
        state_.each_topic([&](topic_state& topic) {
            if (topic.last_used <= cutoff && !topic.waited_for() && sequencer_.may_forget(topic)) forget(topic);
        });
    }

    /// Forgets one that is more than the topic table keeps. False if it has only stopped refusing its records.
    bool forget_surplus(topic_state& topic) noexcept {
        if (topic.ever_described() || topic.waited_for()) {
            state_.topics().forget_absence(topic);
            return false;
        }
        forget(topic);
        return true;
    }

private:
    void forget(topic_state& topic) noexcept {
        topic.each_queue([this](partition_state& partition) { forget(partition); });
        state_.topics().erase(topic);
    }

    void forget(partition_state& partition) noexcept {
        state_.waiting().forget(partition);
        if (partition.leader != nullptr) --partition.leader->users;
    }

    broker_queue& leader_of(const partition_info& described) noexcept {
        broker_queue* const found = described.leader ? state_.brokers().find(*described.leader) : nullptr;
        return found != nullptr ? *found : state_.brokers().leaderless();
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
            if (added.leader == nullptr) added.lead_by(state_.brokers().leaderless());
            state_.pause_after(1);
        }
    }

    void on_partitions(topic_state& topic, const topic_info& info, const metadata_source& source,
                       time_point now) noexcept {
        const bool was_in_doubt = topic.cluster_doubts != state_.metadata().cluster_doubts();
        const bool recreated = topic.id != info.id && topic.id != uuid{} && info.id != uuid{};
        topic.id = info.id;
        topic.times_missing = 0;
        topic.cluster_doubts = std::max(topic.cluster_doubts, source.cluster_doubts);
        topic.partition_count = static_cast<std::int32_t>(info.partitions.size());
        state_.causes().resolve(topic.last_error);
        if (recreated || now >= topic.batch_limit_until) topic.batch_limit = topic.settings->batch_limit;
        if (recreated) on_recreated(topic, was_in_doubt);
        losses_.on_metadata(topic, source.query, recreated);

        topic.available.clear();
        for (const partition_info& described : info.partitions) {
            partition_state& partition =
                topic.partition(static_cast<std::int32_t>(&described - info.partitions.data()));
            set_leader(partition, leader_of(described), described.leader_epoch.value_or(-1));
            if (partition.has_leader()) topic.available.push_back(partition.index);
            // Without an id nothing can prove the log, so all that may be renumbered is.
            if (was_in_doubt && topic.id == uuid{} && !state_.transactional()) {
                partition.gap_possible = true;
                for (batch* each : partition.queue) each->log_unproven = each->sequenced();
            }
            if (was_in_doubt || !partition.has_leader()) state_.brokers().schedule(partition);
        }
        for (const auto& beyond : std::span{topic.partitions}.subspan(info.partitions.size())) deny(*beyond, source);
        std::erase_if(topic.unconfirmed, [&](const auto& entry) {
            partition_state& named = *entry.second;
            deny(named, source);
            if (named.held_bytes > 0 || named.line != nullptr) return false;
            forget(named);
            return true;
        });
        staging{state_}.on_metadata(topic);
    }

    // The metadata lacks this partition. Brokers take a moment to hear of a new one, so that must have been so for a
    // while, and after the batch took its last record.
    void deny(partition_state& partition, const metadata_source& source) noexcept {
        constexpr std::chrono::milliseconds propagation{500};
        set_leader(partition, state_.brokers().leaderless(), -1);
        if (partition.queue.empty()) return;
        const failure why = partition.topic->lacks(partition.index);
        state_.causes().note(partition.last_error, why.cause);
        outcomes_.fail_each(partition, why, [&](const batch& each) {
            return each.state != batch::stage::open && each.created + propagation <= source.asked_at;
        });
        state_.batches().seal(partition);
        state_.brokers().schedule(partition);
    }

    void on_error(topic_state& topic, const metadata_source& source, time_point now) noexcept {
        const failure why = because(topic.error, [&] {
            return source.name + " answered metadata for topic " + std::string{topic.name} + " with " +
                   topic.error.message();
        });
        const bool hopeless = hopeless_for_topic(why.error);
        const bool missing = why.error == broker_errc::unknown_topic_or_partition;
        state_.causes().note(topic.last_error, why.cause);
        state_.outbox().log(
            hopeless ? log_level::warning : log_level::info, [&] { return why.error.message(); }, why.cause);
        if (missing || hopeless) losses_.on_metadata(topic, source.query, true);
        if (missing && topic.id == uuid{}) losses_.on_log_gone(topic);
        topic.available.clear();
        for (const auto& partition : topic.partitions) {
            set_leader(*partition, state_.brokers().leaderless(), -1);
            if (missing && topic.id == uuid{}) partition->next_offset = -1;  // The only sign of a new log.
        }
        if (missing) {  // It may come back with other partitions, so keys wait for those.
            topic.partition_count = 0;
            ++topic.times_missing;
            staging{state_}.on_metadata(topic);
        }
        if (missing && topic.waited_for() && topic.absent.on_missing(state_.settings(), source.answering_since, now))
            give_up(topic, source);
        if (hopeless || topic.given_up) fail_unsent(topic, hopeless ? why : topic.given_up);
        if (topic.waited_for()) state_.topics().ask_about(topic);
    }

    void give_up(topic_state& topic, const metadata_source& source) noexcept {
        if (topic.given_up) return;
        topic.has_refused = true;
        topic.given_up = because(topic.error, [&] {
            return "topic " + std::string{topic.name} + " does not exist: " + source.name +
                   " still says so after topic.metadata.propagation.max.ms";
        });
        state_.outbox().log(log_level::warning, "missing topic", topic.given_up.cause);
    }

    void fail_unsent(topic_state& topic, const failure& why) noexcept {
        topic.each_queue([&](partition_state& partition) {
            outcomes_.fail_each(partition, why, [](const batch& each) { return !each.in_flight(); });
        });
    }

    // If the cluster is known to be the same, the old producer id is still ours alone, and a batch in doubt can keep
    // it.
    void on_recreated(topic_state& topic, bool cluster_in_doubt) noexcept {
        const shared_text cause = text_of([&] { return "topic " + std::string{topic.name} + " was created anew"; });
        state_.outbox().log(log_level::info, "topic id", cause);
        sequencer_.give_up_identity();
        if (state_.transactional()) {
            losses_.on_log_gone(topic);
            state_.transaction().request_new_epoch();
            if (cluster_in_doubt) state_.transaction().suspect_new_cluster();
        }
        for (const auto& partition : topic.partitions) {
            start_afresh(*partition);
            if (cluster_in_doubt) outcomes_.disown(*partition, cause);
        }
    }

    // The log behind the partition is a new one.
    void start_afresh(partition_state& partition) noexcept {
        if (sequencer_.enabled()) outcomes_.recall(partition);
        sequencer::unconfirm(partition);
        partition.next_offset = -1;
        partition.gap_possible = partition.gap_possible || !state_.transactional();
        for (batch* each : partition.queue) each->offset_proves_nothing = each->done();
    }

    void set_leader(partition_state& partition, broker_queue& to, std::int32_t epoch) noexcept {
        const bool newer = partition.leader_epoch < epoch;
        partition.leader_epoch = epoch;
        if (partition.leader == &to && !newer) return;
        partition.lead_by(to);
        if (to.leaderless) {
            if (partition.topic->sticky == partition.index) partition.topic->sticky = -1;
        } else {
            partition.retry_at = at_once;
            // The old leader may never answer. The new one can tell a duplicate, so there is no need to wait.
            if (sequencer_.enabled() && partition.sent_to != to.node.id) outcomes_.recall(partition);
        }
        sequencer::unconfirm(partition);
        state_.brokers().schedule(partition);
    }

    locked& state_;
    sequencer sequencer_{state_};
    batch_outcomes outcomes_{state_};
    loss_detector losses_{state_};
};

}  // namespace kurier::detail
