#pragma once

// What a send needs on the fast path, where its topic is known and the record fits an open batch. This is all of the
// buffer that a file which sends has to compile.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include <kurier/detail/buffer/batch_head.hpp>
#include <kurier/detail/util/same_text.hpp>
#include <kurier/detail/util/short_lock.hpp>
#include <kurier/partitioner.hpp>

namespace kurier::detail {

/// The part of a topic that each record touches. What records change has a cache line that the I/O side does not read.
struct topic_head {
    std::string_view name{};
    /// The partitions that records may go straight to: none while earlier records are staged or waiting.
    std::uint32_t direct_count = 0;
    std::int32_t partition_count = 0;        ///< 0 while the topic is unknown or missing.
    std::size_t batch_limit = 0;             ///< Of records in a batch, in bytes. Lowered when the broker refuses one.
    std::vector<batch_head*> open{nullptr};  ///< The batch that takes records, by partition + 1.
    runtime_partitioner partitioner{};       ///< For a producer that has this policy.
    bool ignores_keys = false;
    std::vector<std::int32_t> available{};  ///< The partitions that have a leader.
    /// What `open` has for a partition whose next record may start a blank batch. It has no room.
    batch_head may_start{};

    alignas(cache_line_bytes) std::int32_t sticky = -1;  ///< Where records go that may go anywhere,
    std::size_t sticky_bytes = 0;                        ///< and how much of them it has had.
    std::uint64_t records_partitioned = 0;

    /// What the partitioner is told of the topic's next record.
    [[gnu::always_inline]] partition_context next_context(bytes_view key, bytes_view value) noexcept {
        return {name, ignores_keys ? std::nullopt : key, value, partition_count, available, records_partitioned++};
    }
};

/// Remembers the topic that was last looked up, since the next record is most often for the same.
class last_topic {
public:
    [[gnu::always_inline]] topic_head* named(std::string_view name) const noexcept {
        return topic_ != nullptr && same_text(topic_->name, name) ? topic_ : nullptr;
    }

    void set(topic_head* topic) noexcept { topic_ = topic; }

private:
    topic_head* topic_ = nullptr;
};

/// The base of `shared_state`: the lock, and what a send reads first. It shares one cache line.
class send_state {
protected:
    friend class append_lock;

    send_state() = default;
    ~send_state() = default;

    topic_head* look_up(std::string_view name) noexcept;

    alignas(64) short_lock lock_;
    last_topic last_topic_;
    bool accepting_ = false;  // Whether the status has no refusal. Each `locked` sets it as it ends.
};

/// The lock as the fast path holds it, which reaches a topic's open batches and nothing else. Off the fast path it
/// becomes a `locked`.
class append_lock {
public:
    [[gnu::always_inline]] append_lock(send_state& state, bool thread_safe) noexcept
        : state_(&state), must_unlock_(thread_safe) {
        if (thread_safe) state.lock_.lock_politely();
    }

    append_lock(append_lock&& other) noexcept
        : state_(other.state_), must_unlock_(std::exchange(other.must_unlock_, false)) {}
    append_lock& operator=(append_lock&&) = delete;

    [[gnu::always_inline]] ~append_lock() {
        if (must_unlock_) state_->lock_.unlock();
    }

    bool accepting() const noexcept { return state_->accepting_; }

    /// Whether a `locked` is being waited for, most often by the I/O side.
    bool wanted() const noexcept { return state_->lock_.wanted(); }

    [[gnu::always_inline]] topic_head* find_topic(std::string_view name) const noexcept {
        if (topic_head* const same = state_->last_topic_.named(name)) [[likely]]
            return same;
        return state_->look_up(name);
    }

private:
    friend class locked;
    friend class shared_state;

    send_state* state_;
    bool must_unlock_;
};

}  // namespace kurier::detail
