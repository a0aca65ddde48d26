#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include <kurier/detail/buffer/shared_state.hpp>
#include <kurier/detail/delivery/sequencer.hpp>
#include <kurier/detail/spool/backlog.hpp>

namespace kurier::detail {

/// A queue, with how its delivery goes in this run.
struct tracked_queue {
    named_queue* named = nullptr;

    producer_identity identity{};
    std::int64_t next_sequence = 0;
    /// A broker may have sequence numbers under it that are not known to be settled, so no new batch may have it.
    producer_identity spent{};

    std::uint32_t failures = 0;  ///< Since the last acknowledgement.
    std::uint32_t corruptions = 0;
    time_point retry_at = at_once;
    time_point sent_at = at_once;
    time_point ask_at = at_once;  ///< For metadata, while its leader is silent.
    time_point warn_at = at_once;
    time_point troubled_since = never;  ///< While other brokers answer.
    bool set_aside = false;             ///< The log is read on, whatever this queue holds.

    time_point absent_since = never;  ///< From the topic's metadata.
    std::uint64_t absent_in_update = 0;
    bool absent_for_good = false;

    record_queue& records() const noexcept { return named->second; }
    std::int32_t partition() const noexcept { return named->first.partition; }
};

/// A topic that the spool has records for, with what the cluster said of it when that was last looked at.
struct spool_topic {
    std::string_view name{};
    std::map<std::int32_t, tracked_queue> queues{};
    tracked_queue* unrouted = nullptr;
    std::vector<tracked_queue*> by_partition{};  ///< A short cut to some of `queues`.

    topic_state* held = nullptr;  ///< It counts among that one's users.
    std::uint64_t seen_in_poll = 0;
    time_point last_used{};

    const topic_settings* settings = nullptr;
    std::int32_t partition_count = 0;
    std::vector<std::int32_t> available{};
    std::vector<std::int32_t> responsive{};  ///< Those of them whose leaders answer.

    std::size_t batch_limit = 0;  ///< Lowered for a while when the broker refuses a batch as too large.
    time_point batch_limit_until = at_once;
    std::uint64_t records_partitioned = 0;
    tracked_queue* sticky = nullptr;
    std::size_t sticky_place = 0;

    bool empty() const noexcept {
        return std::ranges::all_of(queues, [](const auto& each) { return each.second.records().empty(); });
    }
};

/// The last thing that went wrong on a queue's way. Its topic is held.
inline shared_text last_error_of(locked& state, const spool_topic& topic, const tracked_queue& queue) noexcept {
    topic_state& known = *topic.held;
    const bool listed = queue.partition() >= 0 && queue.partition() < known.partition_count;
    return state.status().last_error_of(listed ? known.partition(queue.partition()) : known.staging,
                                        producer_status::waits_for::any_broker);
}

/// Has the producer follow the topics for which the spool has records.
class spool_topics {
public:
    spool_topics(shared_state& shared, backlog& records) : shared_(shared), backlog_(records) {
        for (named_queue& each : records.state().queues) {
            if (!each.first.refused()) queue(find(each.first.topic), each.first.partition);
        }
    }

    spool_topics(const spool_topics&) = delete;
    spool_topics& operator=(const spool_topics&) = delete;

    /// The sequence numbers go with this, so the producer id must too.
    ~spool_topics() {
        locked state = shared_.lock();
        for (auto& each : all_) let_go(state, each.second);
        sequencer{state}.give_up_identity();
    }

    void begin_poll(time_point now) noexcept {
        ++poll_;
        now_ = now;
    }

    /// With the cluster's latest word on it.
    spool_topic& use(std::string_view name) {
        spool_topic& topic = last_ != nullptr && same_text(last_->name, name) ? *last_ : find(name);
        last_ = &topic;
        if (topic.seen_in_poll != poll_) refresh(topic);
        return topic;
    }

    tracked_queue& queue(spool_topic& topic, std::int32_t partition) {
        const auto index = static_cast<std::size_t>(partition);
        if (index >= topic.by_partition.size()) return find_queue(topic, partition);
        tracked_queue*& known = topic.by_partition[index];
        if (known == nullptr) known = &find_queue(topic, partition);
        return *known;
    }

    /// Calls `visit` for each topic that has records.
    template <class Visit>
    void each_with_records(Visit visit) {
        for (auto& each : all_) {
            if (!each.second.empty()) visit(use(each.first));
        }
    }

    /// Lets go of the topics that have no records, and forgets those that have had none for metadata.max.idle.ms.
    void end_poll() {
        for (auto next = all_.begin(); next != all_.end();) {
            spool_topic& topic = next->second;
            const bool idle = after(topic.last_used, shared_.settings().metadata_max_idle) <= now_;
            if ((topic.held != nullptr || idle) && topic.empty()) {
                locked state = shared_.lock();
                let_go(state, topic);
                if (idle && try_to_forget(state, topic)) {
                    next = all_.erase(next);
                    continue;
                }
            }
            ++next;
        }
    }

private:
    spool_topic& find(std::string_view name) {
        if (const auto found = all_.find(name); found != all_.end()) return found->second;
        auto& [own_name, added] = *all_.try_emplace(std::string{name}).first;
        added.name = own_name;
        added.settings = &shared_.topic_settings().of(name);
        added.unrouted = &queue(added, queue_key::unrouted);
        return added;
    }

    tracked_queue& find_queue(spool_topic& topic, std::int32_t partition) {
        tracked_queue& found = topic.queues[partition];
        if (found.named == nullptr) found.named = &backlog_.queue({std::string{topic.name}, partition});
        return found;
    }

    void refresh(spool_topic& topic) {
        locked state = shared_.lock();
        if (topic.held == nullptr) {
            topic_state* const known = state.topics().find(topic.name);
            topic.held = known != nullptr ? known : &state.topics().add(topic.name, now_);
            ++topic.held->users;
        }
        topic_state& known = *topic.held;
        topic.seen_in_poll = poll_;
        topic.last_used = known.last_used = now_;
        topic.partition_count = known.partition_count;
        topic.by_partition.resize(static_cast<std::size_t>(known.partition_count));
        topic.available = known.available;
        topic.responsive.clear();
        for (const std::int32_t index : known.available) {
            if (!known.partition(index).leader->slow) topic.responsive.push_back(index);
        }
        if (now_ >= topic.batch_limit_until) topic.batch_limit = backlog_.store().plan.batch_bytes;
    }

    static void let_go(locked& state, spool_topic& topic) noexcept {
        if (topic.held == nullptr) return;
        --topic.held->users;
        state.topics().review(*std::exchange(topic.held, nullptr));
    }

    // If the topic came back under the same producer id it would start at 0, and be taken for a repeat.
    bool try_to_forget(locked& state, spool_topic& topic) {
        const auto has_log = [](const auto& each) { return each.second.records().parked.id != main_log; };
        if (std::ranges::any_of(topic.queues, has_log)) return false;
        for (const auto& [partition, each] : topic.queues) {
            const producer_identity& current = state.identity().get();
            if (current.valid() && (each.identity == current || each.spent == current))
                sequencer{state}.give_up_identity();
            backlog_.state().queues.erase(queue_key{each.named->first});
        }
        last_ = nullptr;
        return true;
    }

    shared_state& shared_;
    backlog& backlog_;
    std::map<std::string, spool_topic, std::less<>> all_;
    spool_topic* last_ = nullptr;
    std::uint64_t poll_ = 0;
    time_point now_{};
};

}  // namespace kurier::detail
