#pragma once

// What the accumulator keeps for each topic, partition and broker. A record is *staged* while its topic has no
// metadata or no schema id: it waits in a batch of the topic's own, until it can be given a partition.

#include <boost/assert.hpp>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <kurier/detail/buffer/absence.hpp>
#include <kurier/detail/buffer/batch.hpp>
#include <kurier/detail/buffer/cause_tracker.hpp>
#include <kurier/detail/buffer/send_state.hpp>
#include <kurier/detail/buffer/topic_settings.hpp>
#include <kurier/detail/util/histogram.hpp>
#include <kurier/detail/util/timetable.hpp>
#include <kurier/detail/util/vector_queue.hpp>
#include <kurier/detail/wire/schema.hpp>
#include <kurier/stats.hpp>

namespace kurier::detail {

struct topic_state;
struct broker_queue;
struct waiting_line;

using batch_queue = vector_queue<batch*>;

struct partition_state : timed {
    topic_state* topic = nullptr;
    std::int32_t index = -1;         ///< -1 for the queue of a topic's staged records.
    broker_queue* leader = nullptr;  ///< Null for staged records.
    std::int32_t leader_epoch = -1;
    std::int32_t sent_to = -1;  ///< The id of a broker.

    batch_queue queue{};  ///< Every batch without a report yet, in flight or not, oldest first.
    unlinking_hook in_broker_queue{};
    std::size_t held_bytes = 0;
    std::size_t size_hint = 0;
    std::uint32_t in_flight = 0;
    time_point retry_at = at_once;
    noted_error last_error{};
    waiting_line* line = nullptr;
    bool muted = false;
    bool failing = false;               ///< Its leader answers, but with errors.
    bool has_purged = false;            ///< A `purged` batch has come back, and is to fail.
    batch* unconfirmed_open = nullptr;  ///< The open batch, while the topic has no place for it.

    // The sequencer's.
    producer_identity identity{};
    std::uint64_t next_sequence = 0;
    std::int64_t next_offset = -1;  ///< Behind the last record that was acknowledged.
    shared_text loss_evidence{};    ///< That the log lost records, unless it turns out to be a new one.
    time_point confirmed_until = at_once;
    bool gap_possible = false;
    bool gap_certain = false;
    std::uint64_t disorder_until = 0;  ///< Up to this sequence, a gap may be that of a broker that had forgotten us.

    // The numbers of transactions.
    std::uint64_t transaction_asked = 0;
    std::uint64_t transaction_joined = 0;
    std::uint64_t transaction_written = 0;  ///< The last with a record here that a new log would not have.

    /// The batch that takes records, or null.
    batch* open() const noexcept;
    void set_open(batch* open) noexcept;

    /// For one that has no open batch: its next record may start one of the `blank_batches`. Whatever would stand in
    /// that record's way ends this, with `set_open` or `forbid_blank`.
    void allow_blank() const noexcept;
    void forbid_blank() noexcept { set_open(open()); }

    bool staging() const noexcept { return index < 0; }
    bool has_leader() const noexcept;
    bool has_unsent() const noexcept { return queue.size() > in_flight; }
    bool first_is_done() const noexcept { return !queue.empty() && queue.front()->done(); }
    std::string name() const;

    /// Moves what it holds to another broker's account.
    void lead_by(broker_queue& to) noexcept;
    /// Keeps others from its broker's share of the buffer, unless one came first.
    void claim() const noexcept;
    void drop_claim() const noexcept;
};

struct topic_state : topic_head {
    /// Which of the topic table's lists it is in.
    enum class listing : std::uint8_t { none, fresh, wanted, unused, missing };

    alignas(cache_line_bytes) std::vector<std::unique_ptr<partition_state>> partitions{};
    const topic_settings* settings = nullptr;
    std::string own_name{};  ///< What `name` views. The text of `shared_name` shares a cache line with its count.
    shared_text shared_name{};
    uuid id{};
    partition_state staging{};
    std::size_t unstaged_bytes = 0;  ///< How far the first staged batch has been moved on.
    std::int32_t unstaged_to = -1;   ///< Where its next record goes, if that is decided.
    id_set awaited_ids = 0;          ///< Those that staged records lack, and that the registry has not given yet.

    /// Partitions beyond those, which records have named since the last metadata.
    std::map<std::int32_t, std::unique_ptr<partition_state>> unconfirmed{};
    std::size_t sticky_place = 0;  ///< Where the search for the next sticky partition goes on.
    std::size_t held_bytes = 0;
    std::size_t users = 0;                           ///< Lines of sends, writers and calls that wait for it.
    error_code error{};                              ///< In its last metadata.
    std::uint64_t updated = 0;                       ///< `metadata_status::topic_updates` then.
    std::uint64_t cluster_doubts = 0;                ///< Their count when that metadata was asked for.
    std::optional<std::uint64_t> loss_seen_after{};  ///< The last metadata query before some `loss_evidence`.
    bool has_create_time = false;                    ///< Brokers are known to keep the timestamps of its records.
    std::uint32_t times_missing = 0;                 ///< In the metadata since it was last described.
    absence absent{};
    failure given_up{};                     ///< Why its records are refused, once it has been missing for too long.
    bool has_refused = false;               ///< A record, for that reason, since brokers were last asked to create it.
    std::uint64_t transaction_written = 0;  ///< The last that wrote to it.
    std::uint64_t serial = 0;               ///< Counts the topics of its table.
    listing listed = listing::none;
    unlinking_hook in_table{};
    unlinking_hook in_list{};
    unlinking_hook unstaging{};
    time_point batch_limit_until = never;
    time_point last_used{};
    noted_error last_error{};
    traffic_stats traffic{};

    partition_state& partition(std::int32_t index) noexcept { return *partitions[static_cast<std::size_t>(index)]; }

    batch* open_at(std::int32_t index) noexcept {
        batch_head* const head = open[static_cast<std::size_t>(index) + 1];
        return head != &may_start ? static_cast<batch*>(head) : nullptr;
    }
    bool must_stage() const noexcept { return partition_count == 0 || awaited_ids != 0; }
    bool ever_described() const noexcept { return !partitions.empty(); }
    bool waited_for() const noexcept { return held_bytes > 0 || users > 0; }

    void update_direct() noexcept {
        const bool clear = staging.queue.empty() && staging.line == nullptr;
        direct_count = clear ? static_cast<std::uint32_t>(partition_count) : 0;
    }

    /// The queue for a partition that the metadata does not have, or null if too many such are named.
    partition_state* expect(std::int32_t index) {
        constexpr std::size_t most_unconfirmed = 10'000;
        if (index < std::ssize(partitions)) return &partition(index);
        if (const auto found = unconfirmed.find(index); found != unconfirmed.end()) return found->second.get();
        if (unconfirmed.size() >= most_unconfirmed) return nullptr;
        return unconfirmed.emplace(index, make_partition(index)).first->second.get();
    }

    std::unique_ptr<partition_state> make_partition(std::int32_t index) {
        auto made = std::make_unique<partition_state>();
        made->topic = this;
        made->index = index;
        return made;
    }

    failure lacks(std::int32_t index) const noexcept {
        return because(errc::unknown_partition, [&] {
            return "topic " + std::string{name} + " has " + std::to_string(partition_count) +
                   " partitions, and none numbered " + std::to_string(index);
        });
    }

    template <class Visit>
    void each_queue(Visit visit) {
        for (const auto& each : partitions) visit(*each);
        for (const auto& entry : unconfirmed) visit(*entry.second);
        visit(staging);  // Last, since staged records are the newest.
    }
};

inline batch* partition_state::open() const noexcept {
    const std::size_t place = static_cast<std::size_t>(index) + 1;
    return place < topic->open.size() ? topic->open_at(index) : unconfirmed_open;
}

inline void partition_state::allow_blank() const noexcept {
    BOOST_ASSERT(open() == nullptr && line == nullptr && queue.has_room());
    topic->open[static_cast<std::size_t>(index) + 1] = &topic->may_start;
}

inline void partition_state::set_open(batch* open) noexcept {
    const std::size_t place = static_cast<std::size_t>(index) + 1;
    if (place < topic->open.size()) {
        topic->open[place] = open;
    } else {
        unconfirmed_open = open;
    }
}

inline std::string partition_state::name() const {
    return std::string{topic->name} + (staging() ? "" : '-' + std::to_string(index));
}

inline const topic_settings& settings_of(const batch& any) noexcept { return *any.partition->topic->settings; }

/// An order that does not depend on addresses, which would make runs differ.
inline bool in_name_order(const partition_state& a, const partition_state& b) noexcept {
    return a.topic == b.topic ? a.index < b.index : a.topic->name < b.topic->name;
}

/// The partitions that one broker leads, or those that have no leader.
struct broker_queue {
    kurier::node node{};
    bool leaderless = false;
    unlinking_list<partition_state, &partition_state::in_broker_queue> waiting{};  ///< With batches to send, in turn.
    time_point due = never;                                                        ///< No batch is ready before this.
    bool cut_short = false;  ///< Its last request was full before all that could go had been seen.
    std::size_t held_bytes = 0;
    const partition_state* claimant = nullptr;  ///< A send for it waits for this broker's share of the buffer.
    std::size_t users = 0;                      ///< Partitions and requests that refer to it.
    time_point last_listed{};                   ///< When the cluster last had this broker.
    std::uint64_t no_linger_through = 0;        ///< Someone needs memory, so batches up to this number do not linger.
    bool slow = false;                          ///< Unreachable or not answering: keyless records avoid it.
    bool busy = false;  ///< Its connection can take no request, so a new batch is no reason to wake anyone.
    noted_error last_error{};

    traffic_stats traffic{};
    latency_histogram latency{};
    std::chrono::milliseconds throttle_time{};
    std::uint64_t connection_failures = 0;
    std::uint64_t login_failures = 0;
    connection_state state = connection_state::idle;
};

inline bool partition_state::has_leader() const noexcept { return leader != nullptr && !leader->leaderless; }

inline void partition_state::lead_by(broker_queue& to) noexcept {
    if (leader != nullptr) {
        drop_claim();
        in_broker_queue.unlink();
        BOOST_ASSERT(leader->held_bytes >= held_bytes && leader->users > 0);
        leader->held_bytes -= held_bytes;
        --leader->users;
    }
    leader = &to;
    to.held_bytes += held_bytes;
    ++to.users;
}

inline void partition_state::claim() const noexcept {
    if (leader->claimant == nullptr) leader->claimant = this;
}

inline void partition_state::drop_claim() const noexcept {
    if (leader != nullptr && leader->claimant == this) leader->claimant = nullptr;
}

}  // namespace kurier::detail
