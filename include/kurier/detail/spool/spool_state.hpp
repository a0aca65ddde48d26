#pragma once

#include <algorithm>
#include <cstdint>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include <kurier/detail/buffer/producer_identity.hpp>
#include <kurier/detail/spool/entry_format.hpp>
#include <kurier/detail/spool/extent_list.hpp>
#include <kurier/detail/wire/schema.hpp>

namespace kurier::detail {

/// The numbers under which a batch is sent. They are on disk before its first byte leaves, so that a later run can
/// repeat it as it was, and the broker can tell that.
struct intent {
    producer_identity identity{};  ///< Not valid without idempotence.
    std::int32_t sequence = -1;
    uuid topic_id{};
    std::uint32_t cluster = 0;     ///< The CRC-32C of its id.
    std::int64_t numbered_at = 0;  ///< In milliseconds since 1970.
};

class encoded_copy;
struct spool_attempt;

/// Some records, which stay in their log until they are sent.
struct stored_batch {
    log_id log = main_log;
    extent_list extents{};
    std::uint32_t count = 0;
    std::uint64_t first_number = 0;
    std::string refusal{};  ///< Encoded, if they were refused and their entries do not say why.
    std::optional<detail::intent> intent{};
    bool maybe_written = false;  ///< Some attempt had no clear answer.
    bool in_doubt = false;       ///< The same, under its present intent. Any that a later run finds is.
    bool reported_as_doubled = false;
    std::shared_ptr<encoded_copy> copy{};      ///< Of exactly its records, if there is one.
    std::shared_ptr<spool_attempt> attempt{};  ///< While it is in flight.

    void add(std::uint64_t position, std::size_t size, std::uint64_t number) {
        if (count == 0) first_number = number;
        extents.add(position, size);
        ++count;
    }

    void add(const entry& record) { add(record.position, record.bytes.size(), record.number); }

    /// Whether it may grow by a record of that log.
    bool takes(log_id from, const entry& record, std::size_t limit_bytes) const noexcept {
        return from == log && record.position >= extents.end_position() &&
               extents.total_bytes() + record.bytes.size() <= limit_bytes;
    }

    /// An empty batch for some of its records.
    stored_batch part() const { return {.log = log, .refusal = refusal, .maybe_written = maybe_written}; }

    /// What it adds to a state file.
    std::size_t list_bytes() const noexcept { return extents.list_bytes() + refusal.size(); }
};

/// A queue's own log, to which its records are moved while it stalls, so that they hold no file of the main log.
struct parked_log {
    log_id id = main_log;  ///< That means none.
    std::uint64_t cursor = 0;
    std::uint64_t end = 0;
    std::uint64_t records = 0;      ///< From the cursor on.
    std::uint64_t next_number = 0;  ///< None of those has a lower one.
};

/// The records for one partition, in order: those in `front`, those that are parked, and those in `back`. Only the
/// first batch is ever sent, so it alone has an intent.
struct record_queue {
    std::list<stored_batch> front{};
    parked_log parked{};
    std::list<stored_batch> back{};

    bool has_parked() const noexcept { return parked.cursor < parked.end; }
    bool empty() const noexcept { return front.empty() && !has_parked() && back.empty(); }

    /// Whether the batch holds on to a log that is not this queue's own.
    bool borrows(const stored_batch& batch) const noexcept { return batch.log == main_log || batch.log != parked.id; }

    /// Adds a record at the back, and returns about how many bytes that adds to a state file.
    std::size_t add(log_id from, const entry& record, std::size_t limit_bytes, std::string_view refusal = {}) {
        const bool extends =
            !back.empty() && back.back().takes(from, record, limit_bytes) && back.back().refusal == refusal;
        const std::size_t before = extends ? back.back().list_bytes() : 0;
        if (!extends) back.push_back({.log = from, .refusal = std::string{refusal}});
        back.back().add(record);
        return back.back().list_bytes() - before;
    }

    /// For one that is not empty.
    std::uint64_t first_number() const noexcept {
        if (!front.empty()) return front.front().first_number;
        return has_parked() ? parked.next_number : back.front().first_number;
    }

    std::uint64_t count() const noexcept {
        std::uint64_t sum = parked.records;
        each_batch([&sum](const stored_batch& each) { sum += each.count; });
        return sum;
    }

    template <class Visit>
    void each_batch(Visit visit) const {
        for (const stored_batch& each : front) visit(each);
        for (const stored_batch& each : back) visit(each);
    }
};

/// Whose a queue is.
struct queue_key {
    static constexpr std::int32_t unrouted = -1;  ///< The partition of records that wait for their topic's metadata.

    std::string topic{};  ///< Empty for the queue of refused records.
    std::int32_t partition = unrouted;

    bool refused() const noexcept { return topic.empty(); }
    std::string name() const { return partition == unrouted ? topic : topic + '-' + std::to_string(partition); }

    friend auto operator<=>(const queue_key&, const queue_key&) = default;
};

/// All that a spool knows beside its logs. A record before `read` is in a queue, or is done with.
struct spool_state {
    std::string boot_id{};
    bool closed = false;  ///< Nothing was appended after this was written.
    std::uint64_t ring_bytes = 0;
    log_mark read{};
    log_mark synced{};  ///< The main log is on the disk up to here, at least.
    log_id last_log = main_log;
    std::map<queue_key, record_queue> queues{};
};

}  // namespace kurier::detail
