#pragma once

// What the accumulator keeps for each topic, partition and broker.

#include <boost/container/deque.hpp>
#include <boost/container/options.hpp>
#include <boost/intrusive/list.hpp>
#include <cstring>
#include <memory>
#include <span>
#include <vector>

#include <kurier/detail/core/batch.hpp>
#include <kurier/detail/core/histogram.hpp>
#include <kurier/detail/wire/schema.hpp>
#include <kurier/stats.hpp>

namespace kurier::detail {

struct topic_state;
struct lane;

using unlinking_hook = boost::intrusive::list_member_hook<boost::intrusive::link_mode<boost::intrusive::auto_unlink>>;

template <class T, unlinking_hook T::*Hook>
using unlinking_list = boost::intrusive::list<T, boost::intrusive::member_hook<T, unlinking_hook, Hook>,
                                              boost::intrusive::constant_time_size<false>>;

using batch_queue =
    boost::container::deque<batch*, void, boost::container::deque_options_t<boost::container::block_size<32>>>;

/// The last thing that went wrong somewhere. `order` tells which of two is newer.
struct trouble {
    shared_text text{};
    std::uint64_t order = 0;
};

struct partition_state {
    topic_state* topic = nullptr;
    std::int32_t index = -1;  ///< -1 for the queue of a topic's staged records.
    lane* leader = nullptr;   ///< Null for staged records.
    std::int32_t leader_epoch = -1;
    const lane* sent_to = nullptr;

    batch_queue queue{};  ///< Every batch without a report yet, in flight or not, oldest first.
    unlinking_hook in_lane{};
    std::size_t held_bytes = 0;
    std::size_t size_hint = 0;
    std::uint32_t in_flight = 0;
    time_point retry_at = at_once;
    trouble last_trouble{};
    bool muted = false;

    // The sequencer's.
    producer_identity identity{};
    std::uint64_t next_sequence = 0;
    std::int64_t next_offset = -1;  ///< Behind the last record that was acknowledged.
    time_point confirmed_until = at_once;
    bool gap_possible = false;
    bool gap_certain = false;
    std::uint64_t transaction_asked = 0;
    std::uint64_t transaction_joined = 0;

    batch*& open() const noexcept;
    bool first_is_done() const noexcept { return !queue.empty() && queue.front()->state == batch::stage::done; }
    std::string name() const;
};

/// Whether two texts of one size agree in their first and their last `Word`.
template <class Word>
[[gnu::always_inline]] inline bool same_ends(std::string_view a, std::string_view b) noexcept {
    const std::size_t last = a.size() - sizeof(Word);
    return std::memcmp(a.data(), b.data(), sizeof(Word)) == 0 &&
           std::memcmp(a.data() + last, b.data() + last, sizeof(Word)) == 0;
}

/// `a == b`. Most topic names are compared in two steps that overlap, since a call to memcmp costs more than they do.
[[gnu::always_inline]] inline bool same_text(std::string_view a, std::string_view b) noexcept {
    const std::size_t size = a.size();
    if (size != b.size()) return false;
    if (size < 4 || size > 16) return a == b;
    return size < 8 ? same_ends<std::uint32_t>(a, b) : same_ends<std::uint64_t>(a, b);
}

struct topic_state {
    std::string_view name{};

    /// The partitions that records may go straight to: none while earlier records are staged or waiting.
    std::uint32_t direct_count = 0;
    std::int32_t partition_count = 0;
    std::int32_t sticky = -1;
    std::size_t sticky_bytes = 0;
    std::uint64_t records_partitioned = 0;
    std::vector<batch*> open{nullptr};  ///< The batch that takes records, by partition + 1.
    std::vector<std::int32_t> available{};

    shared_text shared_name{};
    uuid id{};
    partition_state staging{};
    std::size_t unstaged_bytes = 0;  ///< How far the first staged batch has been moved on.
    std::int32_t unstaged_to = -1;   ///< Where its next record goes, if that is decided.
    std::vector<std::unique_ptr<partition_state>> partitions{};
    std::size_t batch_limit = 0;  ///< Of records in a batch, in bytes. Lowered when the broker refuses one.
    time_point batch_limit_until = never;
    time_point last_used{};
    trouble last_trouble{};
    traffic_stats traffic{};

    partition_state& partition(std::int32_t index) noexcept { return *partitions[static_cast<std::size_t>(index)]; }

    template <class Visit>
    void each_queue(Visit visit) {
        for (const auto& each : partitions) visit(*each);
        visit(staging);  // Last, since staged records are the newest.
    }
};

inline batch*& partition_state::open() const noexcept { return topic->open[static_cast<std::size_t>(index) + 1]; }

inline std::string partition_state::name() const {
    return std::string{topic->name} + (index < 0 ? "" : '-' + std::to_string(index));
}

/// An order that does not depend on addresses, which would make runs differ.
inline bool in_name_order(const partition_state& a, const partition_state& b) noexcept {
    return a.topic == b.topic ? a.index < b.index : a.topic->name < b.topic->name;
}

/// Prefetches, level by level, what the I/O side reads of some partitions that senders have written to.
inline void prefetch_queues(std::span<partition_state* const> partitions) noexcept {
    for (const partition_state* each : partitions) prefetch_all_to_write(each, sizeof(*each));
    for (const partition_state* each : partitions) {
        if (!each->queue.empty()) prefetch_to_write(&each->queue.back());
    }
    for (const partition_state* each : partitions) {
        if (each->queue.empty()) continue;
        prefetch_to_read(&each->queue.back()->state);
        prefetch_to_read(&each->queue.back()->identity);
    }
}

/// The partitions that one broker leads, or those that have no leader.
struct lane {
    node broker{};
    unlinking_list<partition_state, &partition_state::in_lane> waiting{};  ///< With batches to send, in turn.
    time_point due = never;                                                ///< No batch is ready before this.
    std::size_t held_bytes = 0;
    std::uint64_t rushed_through = 0;  ///< Someone needs memory, so batches up to this number do not linger.
    bool slow = false;                 ///< Unreachable or not answering: keyless records avoid it.
    bool busy = false;  ///< Its connection can take no request, so a new batch is no reason to wake anyone.
    trouble last_trouble{};

    traffic_stats traffic{};
    latency_histogram latency{};
    std::chrono::milliseconds throttle_time{};
    std::uint64_t connection_failures = 0;
};

}  // namespace kurier::detail
