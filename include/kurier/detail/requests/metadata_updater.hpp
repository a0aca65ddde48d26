#pragma once

#include <algorithm>
#include <boost/assert.hpp>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <kurier/detail/delivery/leader_tracker.hpp>
#include <kurier/detail/net/network_client.hpp>
#include <kurier/detail/requests/described_cluster.hpp>
#include <kurier/detail/requests/metadata_cache.hpp>
#include <kurier/detail/requests/metadata_changes.hpp>
#include <kurier/detail/wire/produce_messages.hpp>

namespace kurier::detail {

/// Fetches metadata when it is due, and passes what it learns to the accumulator and the connections.
///
/// All topics are asked about at the maximum age, and when a broker says that something is stale. Those that lack
/// what their records wait for are asked about by themselves, so that a missing topic costs the others nothing.
class metadata_updater {
public:
    struct moved_leader {
        std::string_view topic;
        std::int32_t partition;
        leader_hint to;
    };

    metadata_updater(shared_state& shared, metadata_cache& known, network_client& client)
        : shared_(shared), known_(known), client_(client) {
        known_.set_wake([this] { shared_.lock().request_poll(); });
    }

    /// Unless an answer is on its way, which may do.
    void request_update() noexcept {
        if (asked_at_ == never) known_.request_update();
    }

    /// `needed` says whether anyone waits for the cluster. After a refusal, nothing is tried until someone does.
    void poll(poll_context& timing, bool needed) {
        const bool topics_wanted = follow_topics(timing);
        if (shared_.settings().topic_propagation && !client_.in_touch()) answering_since_ = never;
        if (refused_ && !needed) return;
        if (asked_at_ != never) {
            if (!timing.reached(asked_at_ + stall_timeout)) return;
            on_no_answer(timing.now());  // Another broker may be quicker. This answer still counts if it comes first.
        }
        if (!topics_wanted) retries_ = 0;
        const bool update_due = timing.reached(known_.next_update());
        const bool missing_due = any_missing_ && timing.reached(look_for_missing_at_);
        if (!update_due && !missing_due && !(topics_wanted && timing.reached(retry_at_))) return;

        wanted_since_ = std::min(wanted_since_, timing.now());
        const config& settings = shared_.settings();
        if (settings.rebootstrap &&
            timing.reached(after(wanted_since_,
                                 std::max<std::chrono::milliseconds>(settings.rebootstrap_trigger, stall_timeout)))) {
            start_over(timing.now());
        }
        session* const broker = client_.any_broker(timing, ask_another_ ? &last_asked_ : nullptr);
        if (broker == nullptr) return;
        if (missing_due) {
            look_for_missing(*broker, timing.now());
            return;
        }

        // Wanted topics go first, or updates that are always due could keep one from being created.
        std::vector<std::string> wanted = timing.now() >= retry_at_ && !retried_last_ ? wanted_topics() : names{};
        retried_last_ = !wanted.empty() && update_due;
        if (!wanted.empty()) {
            back_off(timing.now());
            ask(*broker, {std::move(wanted), true}, timing.now());
        } else if (update_due) {
            ask(*broker, known_.begin_update(timing.now()), timing.now());
        } else {
            wanted_since_ = never;
            timing.wake_by(at_once);
        }
    }

    /// Takes in the new leaders that a Produce reply named (KIP-951).
    void on_hints(std::span<const moved_leader> hints, std::span<const broker_address> addresses, time_point now) {
        const cluster before = known_.snapshot();
        std::vector<node> nodes = nodes_from(addresses, before.nodes());
        std::vector<topic_info> changed;
        for (const moved_leader& hint : hints) {
            const partition_info* old = before.find_partition(hint.topic, hint.partition);
            if (old == nullptr || hint.to.epoch <= old->leader_epoch.value_or(-1) || !lists(nodes, hint.to.leader))
                continue;
            if (changed.empty() || changed.back().name != hint.topic) changed.push_back(*before.find_topic(hint.topic));
            partition_info& partition = changed.back().partitions[static_cast<std::size_t>(hint.partition)];
            partition.leader = hint.to.leader;
            partition.leader_epoch = hint.to.epoch;
        }
        if (changed.empty()) return;
        known_.amend(std::move(nodes), std::move(changed));

        const cluster snapshot = known_.snapshot();
        for (const moved_leader& hint : hints)
            log_leader(shared_.settings().log, before.find_partition(hint.topic, hint.partition),
                       snapshot.find_partition(hint.topic, hint.partition));
        client_.update_nodes(snapshot);
        locked state = shared_.lock();
        state.brokers().update(snapshot, now);
        for (const moved_leader& hint : hints) {
            const partition_info* described = snapshot.find_partition(hint.topic, hint.partition);
            topic_state* const topic = state.topics().find(hint.topic);
            if (described != nullptr && topic != nullptr) leader_tracker{state}.on_hint(*topic, *described);
        }
    }

    /// Every broker has refused this producer.
    void on_refused() noexcept { refused_ = true; }

private:
    using names = std::vector<std::string>;

    // Returns whether some topics are wanted.
    bool follow_topics(poll_context& timing) {
        while (follow_fresh_topic(timing.now())) timing.wake_by(at_once);
        std::vector<shared_text> dropped;
        bool stale = false;
        bool topics_wanted = false;
        {
            locked state = shared_.lock();
            while (topic_state* const surplus = state.topics().surplus()) {
                shared_text name = surplus->shared_name;
                if (leader_tracker{state}.forget_surplus(*surplus)) dropped.push_back(std::move(name));
            }
            stale = state.metadata().take_stale();
            topics_wanted = state.topics().any_wanted();
            any_missing_ = state.topics().any_missing();
        }
        if (stale) known_.request_update();
        if (!dropped.empty()) known_.forget_topics(dropped);
        if (timing.reached(next_expiry_)) expire_topics(timing);
        return topics_wanted;
    }

    bool follow_fresh_topic(time_point now) {
        shared_text name;
        {
            locked state = shared_.lock();
            const topic_state* const topic = state.topics().take_fresh();
            if (topic == nullptr) return false;
            name = topic->shared_name;
        }
        known_.use_topic(*name, now);
        const cluster snapshot = known_.snapshot();
        const topic_info* const info = snapshot.find_topic(*name);
        if (info == nullptr || info->error) return true;
        locked state = shared_.lock();
        topic_state* const topic = state.topics().find(*name);
        BOOST_ASSERT(topic != nullptr);  // Only this thread erases a topic that is not fresh.
        leader_tracker{state}.update_topic(*topic, *info, {.cluster_doubts = state.metadata().cluster_doubts()}, now);
        return true;
    }

    void expire_topics(poll_context& timing) {
        const auto max_idle = known_.max_idle();
        std::vector<std::pair<shared_text, time_point>> in_use;
        {
            locked state = shared_.lock();
            leader_tracker{state}.forget_idle(timing.now() - max_idle);
            state.each_topic([&](const topic_state& topic) {
                in_use.emplace_back(topic.shared_name,
                                    topic.last_used > timing.now() - max_idle ? topic.last_used : timing.now());
            });
        }
        for (const auto& [name, used] : in_use) known_.use_topic(*name, used);
        known_.expire_idle_topics(timing.now());
        next_expiry_ = after(timing.now(), std::max(max_idle / 4, std::chrono::milliseconds{50}));
        timing.wake_by(next_expiry_);
    }

    static names copy_of(const std::vector<shared_text>& topics) {
        names all;
        all.reserve(topics.size());
        for (const shared_text& name : topics) all.push_back(*name);
        return all;
    }

    names wanted_topics() {
        const std::vector<shared_text> wanted = shared_.lock().topics().wanted();
        return copy_of(wanted);
    }

    // At their own slow pace, which holds up no topic that records wait for. Every other time it is only those that
    // are still being sent to, which the broker may therefore create.
    void look_for_missing(session& broker, time_point now) {
        look_for_missing_at_ =
            after(now, std::max(shared_.settings().retry_backoff_max, std::chrono::milliseconds{50}));
        std::vector<shared_text> missing;
        if (!looked_for_used_) missing = shared_.lock().topics().take_missing_in_use();
        looked_for_used_ = !missing.empty();
        if (!looked_for_used_) missing = shared_.lock().topics().missing();
        ask(broker, {copy_of(missing), true}, now, looked_for_used_);
    }

    void back_off(time_point now) noexcept {
        const backoff wait{shared_.settings().retry_backoff, shared_.settings().retry_backoff_max};
        retry_at_ = wait.after_failures(now, ++retries_, client_.context().random);
    }

    // A request creates all of its topics or none, and one that somebody has deleted must stay away until it is used.
    bool all_waited_for(const metadata_query& query) {
        if (!query.topics) return false;
        return std::ranges::all_of(*query.topics, [&](const std::string& name) {
            locked state = shared_.lock();
            const topic_state* const topic = state.topics().find(name);
            return topic != nullptr ? topic->waited_for() : query.partial;  // Else `use_topic` has just named it.
        });
    }

    void ask(session& broker, metadata_query query, time_point now, bool all_in_use = false) {
        asked_at_ = now;  // If anything below throws, this is given up in time.
        if (query.partial) known_.take_over(*query.topics, now);
        const std::int16_t version = broker.version(metadata_api).value_or(metadata_api.min);
        metadata_request request{.auto_create =
                                     shared_.settings().auto_create_topics && (all_in_use || all_waited_for(query))};
        // The oldest versions create whatever they name, so there only asking about all topics creates none.
        if (query.topics &&
            (request.auto_create || query.topics->empty() || version >= first_metadata_with_auto_create)) {
            request.topics.emplace();
            for (const std::string& name : *query.topics) request.topics->push_back({.name = name});
        }
        last_asked_ = broker.connection.broker;
        metadata_source source{to_string(last_asked_), now};
        {
            locked state = shared_.lock();
            source.query = last_query_ = state.metadata().count_query();
            source.cluster_doubts = state.metadata().cluster_doubts();
        }
        broker.connection.ask<metadata_reply>(
            request, version, now,
            [this, query = std::move(query), version, source = std::move(source)](metadata_reply* reply, const failure&,
                                                                                  time_point later) {
                if (source.query < answered_query_) return;
                if (reply != nullptr && on_reply(*reply, query, version, source, later)) {
                    if (source.query == last_query_) asked_at_ = never;
                } else if (source.query == last_query_) {
                    on_no_answer(later);
                }
            });
    }

    void on_no_answer(time_point now) noexcept {
        known_.fail_update(now);
        back_off(now);
        asked_at_ = answering_since_ = never;
        ask_another_ = true;
    }

    void start_over(time_point now) noexcept {
        wanted_since_ = now;
        client_.rebootstrap(now);
    }

    bool on_reply(metadata_reply& reply, const metadata_query& query, std::int16_t version, metadata_source source,
                  time_point now) {
        std::vector<node> nodes = nodes_from(reply.brokers);
        if (reply.error != broker_errc::none || nodes.empty()) {
            const std::string problem = reply.error != broker_errc::none ? describe(reply.error) : "no brokers";
            if (reply.error == broker_errc::rebootstrap_required && shared_.settings().rebootstrap) start_over(now);
            locked state = shared_.lock();
            state.status().note_cluster_error(share(source.name + " answered Metadata with " + problem));
            return false;
        }
        std::vector<topic_info> topics = topics_from(reply.topics, query.topics, version, nodes);
        names described;
        described.reserve(topics.size());
        for (const topic_info& topic : topics) described.push_back(topic.name);
        answered_query_ = source.query;
        source.answering_since = answering_since_ = std::min(answering_since_, now);
        const cluster before = known_.snapshot();
        known_.update(query, std::move(nodes), std::move(topics), std::move(reply.cluster_id), now);
        log_changes(shared_.settings().log, before, known_.snapshot(), described);
        apply(described, source, now);
        wanted_since_ = never;
        refused_ = false;
        // This broker may be the one that is behind.
        ask_another_ = query.partial ? retries_ > 2 : known_.fruitless_attempts() > 2;
        return true;
    }

    // The lock is taken for one topic at a time, as there may be very many.
    void apply(const names& described, const metadata_source& source, time_point now) {
        const cluster snapshot = known_.snapshot();
        cluster_proof& proof = client_.context().proof;
        if (proof.cluster_id && proof.cluster_id != snapshot.id()) on_new_cluster(snapshot, source);
        proof.cluster_id = snapshot.id();
        client_.update_nodes(snapshot);
        {
            locked state = shared_.lock();
            state.status().resolve_cluster_error();
            state.brokers().update(snapshot, now);
        }
        for (const std::string& name : described) {
            const topic_info* const info = snapshot.find_topic(name);
            if (info == nullptr) continue;
            proof.learn(*info);
            locked state = shared_.lock();
            if (topic_state* const topic = state.topics().find(name))
                leader_tracker{state}.update_topic(*topic, *info, source, now);
        }
    }

    void on_new_cluster(const cluster& snapshot, const metadata_source& source) noexcept {
        const failure why = because(errc::producer_failed, [&] {
            return source.name + " belongs to another cluster, " + printable(snapshot.id().value_or(""));
        });
        known_.request_update();
        client_.context().features_epoch = -1;
        client_.context().proof.doubt();
        locked state = shared_.lock();
        state.outbox().log(log_level::warning, "cluster id", why.cause);
        if (state.transactional()) {
            state.status().stop(why);
        } else {
            leader_tracker{state}.on_new_cluster(why.cause);
        }
    }

    shared_state& shared_;

    metadata_cache& known_;
    network_client& client_;
    node last_asked_;
    time_point asked_at_ = never;
    time_point wanted_since_ = never;
    time_point answering_since_ = never;  // Without a break.
    time_point next_expiry_ = at_once;
    time_point retry_at_ = at_once;  // For the wanted topics.
    std::uint32_t retries_ = 0;
    time_point look_for_missing_at_ = at_once;
    bool any_missing_ = false;
    bool looked_for_used_ = false;
    std::uint64_t last_query_ = 0;
    std::uint64_t answered_query_ = 0;
    bool retried_last_ = false;  // Though an update was due.
    bool ask_another_ = false;   // The next request goes to another broker than the last.
    bool refused_ = false;
};

}  // namespace kurier::detail
