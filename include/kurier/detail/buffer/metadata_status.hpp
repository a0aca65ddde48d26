#pragma once

#include <boost/assert.hpp>
#include <cstddef>
#include <cstdint>
#include <utility>

namespace kurier::detail {

/// How far the accumulator's picture of the cluster can be trusted. Counters tell which of two events came first.
class metadata_status {
public:
    /// Whether a sender fetches the metadata that is wanted. An accumulator that is driven by hand has none.
    bool has_sender() const noexcept { return has_sender_; }
    void set_has_sender(bool has_sender) noexcept { has_sender_ = has_sender; }

    /// Something suggests that leaders have moved.
    void mark_stale() noexcept { stale_ = true; }
    bool take_stale() noexcept { return std::exchange(stale_, false); }

    std::uint64_t queries() const noexcept { return queries_; }
    std::uint64_t count_query() noexcept { return ++queries_; }

    std::uint64_t topic_updates() const noexcept { return topic_updates_; }
    std::uint64_t count_topic_update() noexcept { return ++topic_updates_; }

    /// Counts the connections that could not prove to be with the same cluster as those before them.
    std::uint64_t cluster_doubts() const noexcept { return cluster_doubts_; }
    void set_cluster_doubts(std::uint64_t doubts) noexcept { cluster_doubts_ = doubts; }

    /// Whether some topic seems to have lost records, and the next metadata is to say if it has.
    bool suspects_losses() const noexcept { return suspect_topics_ > 0; }
    void add_suspect_topic() noexcept { ++suspect_topics_; }

    void remove_suspect_topic() noexcept {
        BOOST_ASSERT(suspect_topics_ > 0);
        --suspect_topics_;
    }

private:
    std::uint64_t queries_ = 0;
    std::uint64_t topic_updates_ = 0;
    std::uint64_t cluster_doubts_ = 0;
    std::size_t suspect_topics_ = 0;
    bool has_sender_ = false;
    bool stale_ = false;
};

}  // namespace kurier::detail
