#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <kurier/cluster.hpp>
#include <kurier/detail/wire/metadata_messages.hpp>

namespace kurier::detail {

/// Tells whether a new connection is with the cluster that the earlier ones were with.
///
/// The cluster's id is not enough: Apache's container image has a fixed one, and starts empty. But a topic's id is
/// random, so a cluster that still knows one of our topics by its id has kept its state, and our producer id is ours.
class cluster_proof {
public:
    std::optional<std::string> cluster_id;
    bool connected = false;  ///< Some connection is open that has been through this.

    /// Counts the connections that gave no proof.
    std::uint64_t doubts() const noexcept { return doubts_; }
    void count_from(std::uint64_t doubts) noexcept { doubts_ = doubts; }

    /// Nothing if there is nothing to compare an answer with.
    std::optional<metadata_request> question() const {
        if (!cluster_id && witness_.empty()) return std::nullopt;
        metadata_request request{.auto_create = false};
        request.topics.emplace();
        if (!witness_.empty()) request.topics->push_back({.name = witness_});
        return request;
    }

    /// `described` answers the question, if any. Without topic ids, a connection that lasts is the only proof.
    void judge(const std::vector<metadata_topic>& described) noexcept {
        const auto proves = [this](const metadata_topic& topic) {
            return topic.name == witness_ && topic.id == witness_id_;
        };
        const bool proven = witness_.empty() ? without_ids_ && connected : std::ranges::any_of(described, proves);
        if (!proven) doubt();
    }

    void doubt() noexcept {
        ++doubts_;
        witness_.clear();
    }

    void learn(const topic_info& topic) {
        if (!topic.error) without_ids_ = topic.id == uuid{};
        if (!witness_.empty() && topic.name != witness_) return;
        if (topic.error || without_ids_) {
            witness_.clear();
            return;
        }
        witness_ = topic.name;
        witness_id_ = topic.id;
    }

private:
    std::string witness_;  // A topic.
    uuid witness_id_{};
    std::uint64_t doubts_ = 0;
    bool without_ids_ = false;
};

}  // namespace kurier::detail
