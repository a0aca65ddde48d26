#pragma once

// Turns what a broker says of its cluster into nodes and topics, trusting nothing.

#include <algorithm>
#include <cstddef>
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
#include <kurier/detail/wire/topic_name.hpp>

namespace kurier::detail {

inline std::optional<node> node_from(const broker_address& described) {
    if (described.id < 0 || described.host.empty() || described.port <= 0 || described.port > UINT16_MAX)
        return std::nullopt;
    return node{described.id, printable(described.host), static_cast<std::uint16_t>(described.port), described.rack};
}

/// Those that make sense, with the `known` ones that they do not replace, in order of id.
inline std::vector<node> nodes_from(std::span<const broker_address> described, std::span<const node> known = {}) {
    constexpr std::size_t most_brokers = 5'000;  // As in one reply.
    std::map<std::int32_t, node> by_id;
    for (const node& each : known) by_id[each.id] = each;
    for (const broker_address& each : described) {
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

inline topic_info topic_from(metadata_topic& described, std::int16_t version, const std::vector<node>& nodes) {
    constexpr std::int16_t first_with_true_epochs = 9;
    topic_info topic{.name = std::move(described.name), .id = described.id, .internal = described.internal};
    std::ranges::sort(described.partitions, {}, &metadata_partition::index);
    topic.partitions.reserve(described.partitions.size());
    for (metadata_partition& each : described.partitions) {
        if (each.index != std::ssize(topic.partitions)) break;
        const bool has_epoch = version >= first_with_true_epochs && each.leader_epoch >= 0;
        topic.partitions.push_back({topic.name, each.index,
                                    lists(nodes, each.leader) ? std::optional{each.leader} : std::nullopt,
                                    has_epoch ? std::optional{each.leader_epoch} : std::nullopt,
                                    std::move(each.replicas), std::move(each.in_sync), std::move(each.offline)});
    }
    // With a partition missing, keys would go to the wrong ones.
    const bool whole = !topic.partitions.empty() && topic.partitions.size() == described.partitions.size();
    if (described.error != broker_errc::none || !whole) {
        topic.error = described.error != broker_errc::none ? described.error : broker_errc::leader_not_available;
        topic.partitions = {};
    }
    return topic;
}

/// The topics that were `asked` about, once each; or all that have a name that Kafka allows.
inline std::vector<topic_info> topics_from(std::vector<metadata_topic>& described,
                                           const std::optional<std::vector<std::string>>& asked, std::int16_t version,
                                           const std::vector<node>& nodes) {
    std::unordered_map<std::string_view, bool> awaited;
    if (asked) {
        for (const std::string& name : *asked) awaited[name] = true;
    }
    std::vector<topic_info> topics;
    for (metadata_topic& each : described) {
        const auto found = awaited.find(each.name);
        const bool wanted = asked ? found != awaited.end() && std::exchange(found->second, false)
                                  : each.name.size() <= longest_topic_name;
        if (wanted) topics.push_back(topic_from(each, version, nodes));
    }
    return topics;
}

}  // namespace kurier::detail
