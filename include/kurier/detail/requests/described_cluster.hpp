#pragma once

// Turns what a broker says of its cluster into nodes and topics, trusting nothing.

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include <kurier/cluster.hpp>
#include <kurier/detail/util/failure.hpp>
#include <kurier/detail/wire/metadata_messages.hpp>

namespace kurier::detail {

inline std::optional<node> node_from(const broker_address& told) {
    if (told.id < 0 || told.host.empty() || told.port <= 0 || told.port > UINT16_MAX) return std::nullopt;
    return node{told.id, printable(told.host), static_cast<std::uint16_t>(told.port), told.rack};
}

/// Those that make sense, with the `known` ones that they do not replace, in order of id.
inline std::vector<node> nodes_from(std::span<const broker_address> told, std::span<const node> known = {}) {
    constexpr std::size_t most_brokers = 5'000;  // As in one reply.
    std::map<std::int32_t, node> by_id;
    for (const node& each : known) by_id[each.id] = each;
    for (const broker_address& each : told) {
        std::optional<node> broker = node_from(each);
        if (broker && (by_id.size() < most_brokers || by_id.contains(each.id))) by_id[each.id] = std::move(*broker);
    }
    std::vector<node> nodes;
    nodes.reserve(by_id.size());
    for (auto& entry : by_id) nodes.push_back(std::move(entry.second));
    return nodes;
}

inline bool lists(const std::vector<node>& nodes, std::int32_t id) noexcept {
    const auto found = std::ranges::lower_bound(nodes, id, {}, &node::id);
    return found != nodes.end() && found->id == id;
}

inline topic_info topic_from(metadata_topic& told, std::int16_t version, const std::vector<node>& nodes) {
    constexpr std::int16_t first_with_true_epochs = 9;
    topic_info topic{.name = std::move(told.name), .id = told.id, .internal = told.internal};
    std::ranges::sort(told.partitions, {}, &metadata_partition::index);
    topic.partitions.reserve(told.partitions.size());
    for (metadata_partition& each : told.partitions) {
        if (each.index != std::ssize(topic.partitions)) break;
        const bool has_epoch = version >= first_with_true_epochs && each.leader_epoch >= 0;
        topic.partitions.push_back({topic.name, each.index,
                                    lists(nodes, each.leader) ? std::optional{each.leader} : std::nullopt,
                                    has_epoch ? std::optional{each.leader_epoch} : std::nullopt,
                                    std::move(each.replicas), std::move(each.in_sync), std::move(each.offline)});
    }
    // With a partition missing, keys would go to the wrong ones.
    const bool whole = !topic.partitions.empty() && topic.partitions.size() == told.partitions.size();
    if (told.error != broker_errc::none || !whole) {
        topic.error = told.error != broker_errc::none ? told.error : broker_errc::leader_not_available;
        topic.partitions = {};
    }
    return topic;
}

/// The topics that were `asked` about, once each; or all that have a name that Kafka allows.
inline std::vector<topic_info> topics_from(std::vector<metadata_topic>& told,
                                           const std::optional<std::vector<std::string>>& asked, std::int16_t version,
                                           const std::vector<node>& nodes) {
    std::unordered_map<std::string_view, bool> awaited;
    if (asked) {
        for (const std::string& name : *asked) awaited[name] = true;
    }
    std::vector<topic_info> topics;
    for (metadata_topic& each : told) {
        const auto found = awaited.find(each.name);
        const bool wanted = asked ? found != awaited.end() && std::exchange(found->second, false)
                                  : each.name.size() <= longest_topic_name;
        if (wanted) topics.push_back(topic_from(each, version, nodes));
    }
    return topics;
}

}  // namespace kurier::detail
