#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <kurier/cluster.hpp>
#include <kurier/detail/requests/cluster_data.hpp>

namespace kurier::KURIER_MODE {

KURIER_INLINE cluster::cluster() : cluster({}, {}) {}

KURIER_INLINE cluster::cluster(std::vector<node> nodes, std::vector<topic_info> topics, std::optional<std::string> id)
    : data_(detail::make_cluster_data({}, std::move(nodes), std::move(topics), std::move(id))) {}

KURIER_INLINE const std::optional<std::string>& cluster::id() const noexcept { return data_->id; }

KURIER_INLINE std::span<const node> cluster::nodes() const noexcept { return data_->nodes; }

KURIER_INLINE bool cluster::is_bootstrap() const noexcept { return nodes().empty() || nodes().back().id < 0; }

KURIER_INLINE const node* cluster::find_node(std::int32_t node_id) const noexcept {
    const std::vector<node>& all = data_->nodes;
    const auto found =
        std::partition_point(all.begin(), all.end(), [&](const node& each) { return each.id < node_id; });
    return found != all.end() && found->id == node_id ? &*found : nullptr;
}

KURIER_INLINE const topic_info* cluster::find_topic(std::string_view topic) const noexcept {
    return data_->topics.find(topic);
}

KURIER_INLINE std::span<const partition_info> cluster::partitions(std::string_view topic) const noexcept {
    const topic_info* found = find_topic(topic);
    return found != nullptr ? found->partitions : std::span<const partition_info>{};
}

KURIER_INLINE const partition_info* cluster::find_partition(std::string_view topic,
                                                            std::int32_t partition) const noexcept {
    const auto all = partitions(topic);
    return partition >= 0 && partition < std::ssize(all) ? &all[static_cast<std::size_t>(partition)] : nullptr;
}

KURIER_INLINE const node* cluster::leader(std::string_view topic, std::int32_t partition) const noexcept {
    const partition_info* found = find_partition(topic, partition);
    return found != nullptr && found->leader ? find_node(*found->leader) : nullptr;
}

KURIER_INLINE std::vector<partition_info> cluster::available_partitions(std::string_view topic) const {
    std::vector<partition_info> found;
    for (const partition_info& each : partitions(topic)) {
        if (each.leader) found.push_back(each);
    }
    return found;
}

KURIER_INLINE std::vector<partition_info> cluster::partitions_on(std::int32_t node_id) const {
    std::vector<partition_info> found;
    for (const topic_info* topic : data_->topics.in_name_order()) {
        for (const partition_info& each : topic->partitions) {
            if (each.leader == node_id) found.push_back(each);
        }
    }
    return found;
}

KURIER_INLINE std::vector<std::string> cluster::names(bool (*wanted)(const topic_info&)) const {
    std::vector<std::string> found;
    for (const topic_info* topic : data_->topics.in_name_order()) {
        if (wanted(*topic)) found.push_back(topic->name);
    }
    return found;
}

KURIER_INLINE std::vector<std::string> cluster::topics() const {
    return names([](const topic_info& topic) { return !topic.error; });
}

KURIER_INLINE std::vector<std::string> cluster::internal_topics() const {
    return names([](const topic_info& topic) { return topic.internal; });
}

KURIER_INLINE std::vector<std::string> cluster::unauthorized_topics() const {
    return names([](const topic_info& topic) { return topic.error == broker_errc::topic_authorization_failed; });
}

}  // namespace kurier::KURIER_MODE
