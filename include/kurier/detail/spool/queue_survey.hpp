#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <vector>

#include <kurier/detail/net/network_client.hpp>
#include <kurier/detail/spool/spool_exchange.hpp>
#include <kurier/detail/spool/spool_topics.hpp>

namespace kurier::detail {

/// Where each of a spool's queues is to go in this poll, as the metadata and the connections stand.
class queue_survey {
public:
    struct target {
        spool_topic* topic;
        tracked_queue* queue;
        uuid topic_id{};
        failure hopeless{};
    };

    struct broker_work {
        node broker;
        std::vector<target> targets;
    };

    std::map<std::int32_t, broker_work> by_broker;  ///< Those that can send a batch now.
    std::vector<target> to_refuse;

    queue_survey(shared_state& shared, spool_topics& topics, network_client& client, poll_context& timing)
        : client_(client), timing_(timing), in_touch_(client.in_touch()) {
        topics.each_with_records([&](spool_topic& topic) {
            locked state = shared.lock();
            for (auto& [partition, each] : topic.queues) {
                const bool troubled = !each.records().empty() && look_at(state, topic, each);
                judge_stall(each, troubled);
                if (each.set_aside && troubled) warn_of_stall(state, topic, each);
            }
        });
    }

private:
    // Returns whether something is wrong with it.
    bool look_at(locked& state, spool_topic& topic, tracked_queue& queue) {
        topic_state& known = *topic.held;
        const std::list<stored_batch>& front = queue.records().front;
        const bool in_flight = !front.empty() && front.front().attempt;
        const bool routed = queue.partition() != queue_key::unrouted;
        if (const failure why = hopeless(known, queue); why && !in_flight) {
            to_refuse.push_back({&topic, &queue, {}, why});
            return false;
        }
        if (!routed && known.partition_count > 0) return false;
        if (!routed || queue.partition() >= known.partition_count || !known.partition(queue.partition()).has_leader()) {
            state.topics().ask_about(known);
            return true;
        }

        const node& leader = known.partition(queue.partition()).leader->node;
        const session* const open = client_.session_to(leader);
        const bool silent = client_.down(leader) || (open != nullptr && open->stalls_at() <= timing_.now());
        if (silent && timing_.reached(queue.ask_at)) {  // The partition may have moved.
            state.metadata().mark_stale();
            queue.ask_at = timing_.now() + stall_timeout;
            timing_.wake_by(queue.ask_at);
        }
        if (in_flight) {
            recall_if_moved(*front.front().attempt, leader, state.settings());
        } else if (known.cluster_doubts != state.metadata().cluster_doubts()) {  // Its log may be a new one.
            state.topics().ask_about(known);
        } else if (timing_.reached(queue.retry_at)) {
            by_broker.try_emplace(leader.id, broker_work{leader, {}})
                .first->second.targets.push_back({&topic, &queue, known.id});
        }
        return silent || queue.failures > 0;
    }

    // The old leader may never answer. The new one can tell a duplicate, so there is no need to wait.
    void recall_if_moved(spool_attempt& attempt, const node& leader, const config& settings) {
        if (attempt.broker.id == leader.id || !settings.idempotent() || attempt.reply) return;
        attempt.unanswered = {broker_errc::not_leader_or_follower};
        timing_.wake_by(at_once);
    }

    // Brokers take a moment to hear of a new partition, so it must be missing from an answer that comes much later.
    failure hopeless(const topic_state& known, tracked_queue& queue) const {
        constexpr std::chrono::seconds propagation{5};
        if (known.error == broker_errc::invalid_topic_exception) return {known.error, known.last_error.text};
        if (known.error || known.partition_count == 0 || queue.partition() < known.partition_count) {
            queue.absent_since = never;
            queue.absent_for_good = false;
            return {};
        }
        queue.absent_since = std::min(queue.absent_since, timing_.now());
        const bool fresh = std::exchange(queue.absent_in_update, known.updated) != known.updated;
        if (fresh && timing_.now() >= queue.absent_since + propagation) queue.absent_for_good = true;
        return queue.absent_for_good ? known.lacks(queue.partition()) : failure{};
    }

    // While no broker answers, nothing could pass a queue, so none is set aside.
    void judge_stall(tracked_queue& queue, bool troubled) {
        queue.troubled_since = troubled && in_touch_ ? std::min(queue.troubled_since, timing_.now()) : never;
        const bool stalled = queue.troubled_since != never && timing_.reached(queue.troubled_since + stall_timeout);
        const bool set_aside = stalled || (in_touch_ && queue.records().has_parked());
        if (set_aside && !queue.set_aside) timing_.wake_by(at_once);
        queue.set_aside = set_aside;
    }

    // No timeout will ever tell of it.
    void warn_of_stall(locked& state, const spool_topic& topic, tracked_queue& queue) const {
        if (timing_.now() < queue.warn_at) return;
        queue.warn_at = timing_.now() + std::chrono::minutes{1};
        const shared_text cause = last_error_of(state, topic, queue);
        const std::string words = "records for " + queue.named->first.name() +
                                  " wait in the spool: " + (cause ? *cause : "it has no leader that answers");
        state.outbox().log(
            log_level::warning, [&] { return "stall " + std::string{topic.name}; }, share(words));
    }

    network_client& client_;
    poll_context& timing_;
    const bool in_touch_;
};

}  // namespace kurier::detail
