#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <kurier/detail/requests/topic_index.hpp>
#include <kurier/node.hpp>
#include <kurier/topic_info.hpp>

namespace kurier::detail {

/// What the copies of a `cluster` share.
struct cluster_data {
    std::optional<std::string> id;
    std::vector<node> nodes;  ///< In order of id.
    topic_index<topic_info> topics;
};

/// `topics` take the place of any in `index` that have their names.
inline std::shared_ptr<const cluster_data> make_cluster_data(topic_index<topic_info> index, std::vector<node> nodes,
                                                             std::vector<topic_info> topics,
                                                             std::optional<std::string> id) {
    const auto by_id = [](const node& a, const node& b) { return a.id < b.id; };
    std::sort(nodes.begin(), nodes.end(), by_id);
    index.put(std::move(topics));
    return std::make_shared<const cluster_data>(cluster_data{std::move(id), std::move(nodes), std::move(index)});
}

}  // namespace kurier::detail
