#pragma once

#include <kurier/detail/core/accumulator_core.hpp>
#include <kurier/detail/core/network_client.hpp>
#include <kurier/detail/wire/produce_messages.hpp>
#include <kurier/metadata.hpp>

namespace kurier::detail {

inline std::optional<node> node_from(const broker_address& told) {
    if (told.id < 0 || told.host.empty() || told.port <= 0 || told.port > UINT16_MAX) return std::nullopt;
    return node{told.id, printable(told.host), static_cast<std::uint16_t>(told.port), told.rack};
}

/// Fetches metadata when it is due, and passes what it learns to the accumulator and the connections.
class metadata_updater {
public:
    struct moved_leader {
        std::string_view topic;
        std::int32_t partition;
        leader_hint to;
    };

    metadata_updater(accumulator_core& core, metadata& known, network_client& client)
        : core_(core), store_(core.store), known_(known), client_(client) {
        known_.wake_ = [this] {
            const record_store::guard lock{store_};
            store_.nudge();
        };
    }

    /// Unless an answer is on its way, which may do.
    void request_update() {
        if (asked_at_ == never) known_.request_update();
    }

    /// `needed` says whether anyone waits for the cluster. After a refusal, nothing is tried until someone does.
    void poll(turn& at, bool needed) {
        follow_store(at);
        if (refused && !needed) return;
        if (asked_at_ != never) {
            if (!at.reached(asked_at_ + session::patience)) return;
            give_up(at.now());  // Another broker may be quicker. This answer still counts if it comes first.
        }
        if (!at.reached(known_.next_update())) return;
        wanted_since_ = std::min(wanted_since_, at.now());
        const config& settings = store_.settings;
        if (settings.rebootstrap &&
            at.reached(after(wanted_since_,
                             std::max<std::chrono::milliseconds>(settings.rebootstrap_trigger, session::patience)))) {
            start_over(at.now());
        }
        if (session* broker = client_.any_broker(at, roaming_ ? &last_asked_ : nullptr)) ask(*broker, at.now());
    }

    /// Takes in the new leaders that a Produce reply named (KIP-951).
    void on_hints(std::span<const moved_leader> hints, std::span<const broker_address> addresses, const node& source,
                  time_point now) {
        const cluster before = known_.snapshot();
        std::vector<node> nodes{before.nodes().begin(), before.nodes().end()};
        for (const broker_address& told : addresses) {
            if (std::optional<node> broker = node_from(told)) {
                std::erase_if(nodes, [&](const node& each) { return each.id == told.id; });
                nodes.push_back(std::move(*broker));
            }
        }
        std::vector<topic_info> changed;
        for (const moved_leader& hint : hints) {
            const partition_info* old = before.find_partition(hint.topic, hint.partition);
            if (old == nullptr || hint.to.epoch <= old->leader_epoch.value_or(-1) ||
                std::ranges::find(nodes, hint.to.leader, &node::id) == nodes.end())
                continue;
            auto topic = std::ranges::find(changed, hint.topic, &topic_info::name);
            if (topic == changed.end()) topic = changed.insert(topic, *before.find_topic(hint.topic));
            partition_info& partition = topic->partitions[static_cast<std::size_t>(hint.partition)];
            partition.leader = hint.to.leader;
            partition.leader_epoch = hint.to.epoch;
        }
        if (changed.empty()) return;
        const std::vector<std::string> names = names_of(changed);
        known_.amend(std::move(nodes), std::move(changed));
        apply(names, source, false, now);
    }

    bool refused = false;

private:
    static std::vector<std::string> names_of(const std::vector<topic_info>& topics) {
        std::vector<std::string> names;
        names.reserve(topics.size());
        for (const topic_info& topic : topics) names.push_back(topic.name);
        return names;
    }

    void follow_store(turn& at) {
        std::vector<shared_text> added;
        bool stale = false;
        bool unled = false;
        {
            const record_store::guard lock{store_};
            added.swap(store_.new_topics);
            stale = std::exchange(store_.wants_metadata, false);
            unled = store_.staged_bytes > 0 || !store_.leaderless.waiting.empty();
        }
        for (const shared_text& name : added) {
            known_.use_topic(*name, at.now());
            const cluster snapshot = known_.snapshot();
            if (snapshot.partitions(*name).empty()) continue;
            const record_store::guard lock{store_};
            core_.routes.update_topic(snapshot, *name, {}, at.now());
            store_.nudge();
        }
        if (stale) known_.request_update();
        if (unled && added.empty()) request_update();
        if (!added.empty()) at.wake_by(at_once);
        if (at.reached(next_expiry_)) expire_topics(at);
    }

    void expire_topics(turn& at) {
        const auto max_idle = known_.max_idle_;
        std::vector<std::pair<shared_text, time_point>> in_use;
        {
            const record_store::guard lock{store_};
            core_.routes.forget_idle(at.now() - max_idle);
            for (const auto& entry : store_.topics) {
                const time_point used = entry.second->last_used;
                in_use.emplace_back(entry.second->shared_name, used > at.now() - max_idle ? used : at.now());
            }
        }
        for (const auto& [name, used] : in_use) known_.use_topic(*name, used);
        known_.expire_idle_topics(at.now());
        next_expiry_ = after(at.now(), std::max(max_idle / 4, std::chrono::milliseconds{50}));
        at.wake_by(next_expiry_);
    }

    void ask(session& broker, time_point now) {
        metadata::query query = known_.begin_update(now);
        metadata_request request{.auto_create = store_.settings.auto_create_topics && query.topics};
        if (query.topics) {
            request.topics.emplace();
            for (const std::string& name : *query.topics) request.topics->push_back({.name = name});
        }
        const std::int16_t version = broker.version(metadata_api).value_or(metadata_api.min);
        last_asked_ = broker.link.broker;
        asked_at_ = now;
        broker.link.ask<metadata_reply>(
            request, version, now,
            [this, number = ++last_number_, query = std::move(query), version, source = last_asked_](
                metadata_reply* reply, const failure&, time_point later) {
                if (number < answered_number_) return;
                if (reply != nullptr && on_reply(*reply, query, version, source, later)) {
                    answered_number_ = number;
                    if (number == last_number_) asked_at_ = never;
                } else if (number == last_number_) {
                    give_up(later);
                }
            });
    }

    void give_up(time_point now) {
        known_.fail_update(now);
        asked_at_ = never;
        roaming_ = true;
    }

    void start_over(time_point now) {
        wanted_since_ = now;
        client_.rebootstrap(now);
    }

    bool on_reply(metadata_reply& reply, const metadata::query& query, std::int16_t version, const node& source,
                  time_point now) {
        std::vector<node> nodes;
        for (const broker_address& told : reply.brokers) {
            if (std::optional<node> broker = node_from(told)) nodes.push_back(std::move(*broker));
        }
        if (reply.error != broker_errc::none || nodes.empty()) {
            const std::string problem = reply.error != broker_errc::none ? describe(reply.error) : "no brokers";
            if (reply.error == broker_errc::rebootstrap_required && store_.settings.rebootstrap) start_over(now);
            const record_store::guard lock{store_};
            store_.note(store_.cluster_trouble, share(to_string(source) + " answered Metadata with " + problem));
            return false;
        }
        std::vector<topic_info> topics;
        topics.reserve(reply.topics.size());
        for (metadata_topic& told : reply.topics) topics.push_back(topic_from(told, version, nodes));
        const std::vector<std::string> names = names_of(topics);
        const std::optional<std::string> old_id = known_.snapshot().id();
        const bool new_cluster = old_id && reply.cluster_id && old_id != reply.cluster_id;
        known_.update(query, std::move(nodes), std::move(topics), std::move(reply.cluster_id), now);
        if (new_cluster) known_.request_update();
        apply(names, source, new_cluster, now);
        wanted_since_ = never;
        refused = false;
        roaming_ = known_.read(known_.fruitless_) > 2;  // This broker may be the one that is behind.
        return true;
    }

    static topic_info topic_from(metadata_topic& told, std::int16_t version, const std::vector<node>& nodes) {
        constexpr std::int16_t first_with_true_epochs = 9;
        topic_info topic{.name = std::move(told.name), .id = told.id, .internal = told.internal};
        std::ranges::sort(told.partitions, {}, &metadata_partition::index);
        for (metadata_partition& each : told.partitions) {
            if (each.index != std::ssize(topic.partitions)) break;
            const bool led = std::ranges::find(nodes, each.leader, &node::id) != nodes.end();
            const bool has_epoch = version >= first_with_true_epochs && each.leader_epoch >= 0;
            topic.partitions.push_back({topic.name, each.index, led ? std::optional{each.leader} : std::nullopt,
                                        has_epoch ? std::optional{each.leader_epoch} : std::nullopt,
                                        std::move(each.replicas), std::move(each.in_sync), std::move(each.offline)});
        }
        // With a partition missing, keys would go to the wrong ones.
        const bool whole = !topic.partitions.empty() && topic.partitions.size() == told.partitions.size();
        if (told.error != broker_errc::none || !whole) {
            topic.error = told.error != broker_errc::none ? told.error : broker_errc::leader_not_available;
            topic.partitions.clear();
        }
        return topic;
    }

    void apply(const std::vector<std::string>& names, const node& source, bool new_cluster, time_point now) {
        const cluster snapshot = known_.snapshot();
        client_.update_nodes(snapshot);
        client_.context().cluster_id = snapshot.id();
        if (new_cluster) client_.context().features_epoch = -1;
        const std::string source_name = to_string(source);
        const record_store::guard lock{store_};
        store_.cluster_trouble = {};
        if (new_cluster) {
            const failure why = because(errc::producer_failed, source_name + " belongs to another cluster, " +
                                                                   printable(snapshot.id().value_or("")));
            store_.notices.push_back({log_level::warning, "cluster id", *why.cause});
            store_.transaction.enabled() ? store_.stop(why) : core_.routes.on_new_cluster(why.cause);
        }
        core_.routes.update_nodes(snapshot);
        for (const std::string& name : names) core_.routes.update_topic(snapshot, name, source_name, now);
    }

    accumulator_core& core_;
    record_store& store_;
    metadata& known_;
    network_client& client_;
    node last_asked_;
    time_point asked_at_ = never;
    time_point wanted_since_ = never;
    time_point next_expiry_ = at_once;
    std::uint64_t last_number_ = 0;
    std::uint64_t answered_number_ = 0;
    bool roaming_ = false;
};

}  // namespace kurier::detail
