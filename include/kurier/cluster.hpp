#pragma once

#include <kurier/detail/util/compile_mode.hpp>

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <kurier/node.hpp>
#include <kurier/partition_info.hpp>
#include <kurier/topic_info.hpp>

namespace kurier::detail {
struct cluster_data;
struct cluster_access;
}  // namespace kurier::detail

namespace kurier::KURIER_MODE {

/// An immutable snapshot of a cluster. Copies are cheap and any thread may read one. What it hands out by pointer or
/// view lives as long as any copy.
class cluster {
public:
    /// With no broker and no topic.
    cluster();
    cluster(std::vector<node> nodes, std::vector<topic_info> topics, std::optional<std::string> id = std::nullopt);

    /// Unset until a broker has told it.
    const std::optional<std::string>& id() const noexcept;

    /// Whether the nodes are only the bootstrap list, because no broker has described the cluster yet.
    bool is_bootstrap() const noexcept;

    /// In order of id.
    std::span<const node> nodes() const noexcept;

    /// Empty if the topic is not known.
    std::span<const partition_info> partitions(std::string_view topic) const noexcept;

    // These give null for what is not known.
    const node* find_node(std::int32_t node_id) const noexcept;
    const topic_info* find_topic(std::string_view topic) const noexcept;
    const partition_info* find_partition(std::string_view topic, std::int32_t partition) const noexcept;
    const node* leader(std::string_view topic, std::int32_t partition) const noexcept;

    /// The topic's partitions that have a leader.
    std::vector<partition_info> available_partitions(std::string_view topic) const;

    /// The partitions that a node leads.
    std::vector<partition_info> partitions_on(std::int32_t node_id) const;

    /// The topics that were described without an error, in order of name.
    std::vector<std::string> topics() const;

    /// Kafka's own topics.
    std::vector<std::string> internal_topics() const;

    /// The topics that an ACL keeps from being described.
    std::vector<std::string> unauthorized_topics() const;

private:
    friend struct detail::cluster_access;

    std::vector<std::string> names(bool (*wanted)(const topic_info&)) const;

    std::shared_ptr<const detail::cluster_data> data_;
};

}  // namespace kurier::KURIER_MODE

#ifndef KURIER_SEPARATE_COMPILATION
#include <kurier/impl/cluster.ipp>
#endif
