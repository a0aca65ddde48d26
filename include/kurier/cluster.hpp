#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <memory>
#include <span>
#include <string_view>
#include <utility>

#include <kurier/detail/util/topic_index.hpp>
#include <kurier/error.hpp>
#include <kurier/node.hpp>
#include <kurier/partition_info.hpp>

namespace kurier {

/// One topic, as the cluster last described it.
struct topic_info {
    std::string name{};
    std::vector<partition_info> partitions{};  ///< By number, from 0. Empty if there is an `error`.
    std::array<std::byte, 16> id{};            ///< All zero before Kafka 2.8.
    bool internal = false;
    error_code error{};  ///< Why the broker would not describe it.

    friend bool operator==(const topic_info&, const topic_info&) = default;
};

/// An immutable snapshot of a cluster. Copies are cheap and any thread may read one. What it hands out by pointer or
/// view lives as long as any copy.
class cluster {
public:
    cluster() : cluster({}, {}) {}

    cluster(std::vector<node> nodes, std::vector<topic_info> topics, std::optional<std::string> id = std::nullopt)
        : data_(updated({}, std::move(nodes), std::move(topics), std::move(id))) {}

    const std::optional<std::string>& id() const noexcept { return data_->id; }

    /// Whether the nodes are only the bootstrap list, because no broker has described the cluster yet.
    bool is_bootstrap() const noexcept { return nodes().empty() || nodes().back().id < 0; }

    /// In order of id.
    std::span<const node> nodes() const noexcept { return data_->nodes; }

    const node* find_node(std::int32_t node_id) const noexcept {
        const auto found = std::ranges::lower_bound(nodes(), node_id, {}, &node::id);
        return found != nodes().end() && found->id == node_id ? &*found : nullptr;
    }

    const topic_info* find_topic(std::string_view topic) const noexcept { return data_->topics.find(topic); }

    /// Empty if the topic is not known.
    std::span<const partition_info> partitions(std::string_view topic) const noexcept {
        const topic_info* found = find_topic(topic);
        return found != nullptr ? found->partitions : std::span<const partition_info>{};
    }

    const partition_info* find_partition(std::string_view topic, std::int32_t partition) const noexcept {
        const auto all = partitions(topic);
        return partition >= 0 && partition < std::ssize(all) ? &all[static_cast<std::size_t>(partition)] : nullptr;
    }

    const node* leader(std::string_view topic, std::int32_t partition) const noexcept {
        const partition_info* found = find_partition(topic, partition);
        return found != nullptr && found->leader ? find_node(*found->leader) : nullptr;
    }

    /// The topic's partitions that have a leader.
    std::vector<partition_info> available_partitions(std::string_view topic) const {
        std::vector<partition_info> found;
        for (const partition_info& each : partitions(topic)) {
            if (each.leader) found.push_back(each);
        }
        return found;
    }

    /// The partitions that a node leads.
    std::vector<partition_info> partitions_on(std::int32_t node_id) const {
        std::vector<partition_info> found;
        for (const topic_info* topic : data_->topics.in_name_order()) {
            for (const partition_info& each : topic->partitions) {
                if (each.leader == node_id) found.push_back(each);
            }
        }
        return found;
    }

    /// The topics that were described without an error, in order of name.
    std::vector<std::string> topics() const {
        return names([](const topic_info& topic) { return !topic.error; });
    }

    std::vector<std::string> internal_topics() const {
        return names([](const topic_info& topic) { return topic.internal; });
    }

    std::vector<std::string> unauthorized_topics() const {
        return names([](const topic_info& topic) { return topic.error == broker_errc::topic_authorization_failed; });
    }

private:
    friend class metadata;

    using topic_index = detail::topic_index<topic_info>;

    struct data {
        std::optional<std::string> id;
        std::vector<node> nodes;
        topic_index topics;
    };

    static std::shared_ptr<const data> updated(topic_index index, std::vector<node> nodes,
                                               std::vector<topic_info> topics, std::optional<std::string> id) {
        std::ranges::sort(nodes, {}, &node::id);
        index.put(std::move(topics));
        return std::make_shared<const data>(data{std::move(id), std::move(nodes), std::move(index)});
    }

    std::vector<std::string> names(bool (*wanted)(const topic_info&)) const {
        std::vector<std::string> found;
        for (const topic_info* topic : data_->topics.in_name_order()) {
            if (wanted(*topic)) found.push_back(topic->name);
        }
        return found;
    }

    std::shared_ptr<const data> data_;
};

}  // namespace kurier
