#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <thread>
#include <utility>
#include <vector>

#include <kurier/config.hpp>
#include <kurier/detail/buffer/flush_tracker.hpp>
#include <kurier/detail/buffer/topic_table.hpp>
#include <kurier/detail/txn/transaction_state.hpp>
#include <kurier/detail/util/backoff.hpp>
#include <kurier/detail/util/short_lock.hpp>
#include <kurier/detail/util/wake_signal.hpp>

namespace kurier::detail {

/// A line for the log, or news for the error handler. Both are passed on outside the lock.
struct notice {
    log_level level;
    std::string subject;  ///< Lines on one subject are not repeated for a while.
    std::string text;
    error_code error{};
    delivery about{};
};

/// How full a request gets. Event Hubs hangs up on one just short of 1 MiB, which is the default limit.
constexpr std::size_t request_fill_bytes(std::size_t max_request_bytes) noexcept {
    return max_request_bytes > (std::size_t{1} << 20) ? max_request_bytes
                                                      : std::min<std::size_t>(max_request_bytes, 1'000'000);
}

/// The state that sending threads and the I/O side share, and the steps in a batch's life that all parts take.
/// Everything here is guarded by one lock, held only briefly and never while a callback runs. From the moment that a
/// record is accepted, no step on its way to an outcome can fail for lack of memory.
class record_store {
public:
    /// Holds the lock, and afterwards wakes the I/O side if that became necessary.
    class guard {
    public:
        explicit guard(record_store& store) noexcept : store_(store) {
            if (store_.shared_) store_.lock.lock();
        }
        guard(const guard&) = delete;
        guard& operator=(const guard&) = delete;
        ~guard() { store_.unlock_and_wake(); }

    private:
        record_store& store_;
    };

    template <class Allocator>
    record_store(const config& given, const Allocator& allocator, bool compresses, bool shared, std::uint64_t seed)
        : settings(given),
          pool(given.buffer_memory_bytes, allocator),
          batch_limit(std::max(std::min({given.batch_size_bytes, request_fill_bytes(given.max_request_bytes),
                                         given.buffer_memory_bytes / 16}),
                               batch_header_bytes) -
                      batch_header_bytes),
          reserve_bytes(std::min(given.buffer_memory_bytes / 4, (compresses ? 4 : 2) * batch_limit + 4096)),
          random(seed),
          compresses_(compresses),
          shared_(shared) {
        if (!settings.transactional_id.empty()) transaction.at = transaction_state::phase::uninitialized;
        update_gate();
    }

    alignas(64) short_lock lock;
    bool accepting = true;  ///< False if there is a `refusal()`.
    topic_table topics;

    const config settings;
    buffer_pool pool;
    const std::size_t batch_limit;    ///< Of records in a batch, in bytes.
    const std::size_t reserve_bytes;  ///< Kept from senders, so that a full buffer can still compress and split.
    random_source random;
    const std::shared_ptr<doorbell> bell = std::make_shared<doorbell>();
    bool has_sender = false;  ///< Someone fetches the metadata that is wanted.

    std::map<std::int32_t, lane> lanes;
    lane leaderless;
    std::size_t broker_count = 0;
    std::size_t staged_bytes = 0;
    std::size_t staging_topics = 0;
    std::size_t failing_bytes = 0;  ///< Held by the partitions that are `failing`.
    std::uint64_t batches_opened = 0;
    std::uint64_t topic_updates = 0;
    std::uint64_t metadata_queries = 0;
    /// Counts the connections that could not prove to be with the same cluster as those before them.
    std::uint64_t cluster_doubts = 0;

    fifo<batch, &batch::in_compression> to_compress;
    std::size_t to_compress_bytes = 0;
    fifo<batch, &batch::in_outbox> to_report;
    std::vector<notice> notices;
    bool unnoted_loss = false;  ///< There was no memory for the notice of `errc::records_lost`.
    timetable timeouts;         ///< Of partitions.
    flush_tracker flushes;
    transaction_state transaction;

    failure fatal;
    bool closing = false;
    bool wants_metadata = false;
    bool someone_waits = false;  ///< For memory, so whoever frees some must cause a turn.
    cause_tracker causes;
    trouble cluster_trouble;  ///< With whichever broker was asked for metadata or a producer id.
    traffic_stats traffic;
    std::chrono::milliseconds throttle_time{};

    void unlock_and_wake() noexcept {
        const bool must_wake = std::exchange(must_wake_, false);
        if (shared_) lock.unlock();
        if (must_wake) bell->ring();
    }

    /// Makes sure that the I/O side takes a turn by then.
    void nudge(time_point when = at_once) noexcept {
        earliest_ = std::min(earliest_, when);
        if (when >= next_turn_) return;
        next_turn_ = at_once;
        must_wake_ = true;
    }

    void begin_turn() noexcept {
        next_turn_ = at_once;
        earliest_ = never;
    }

    time_point end_turn(time_point planned) noexcept { return next_turn_ = std::min(planned, earliest_); }

    failure refusal() const noexcept {
        if (closing) return {errc::closed};
        if (fatal) return fatal;
        const error_code error = transaction.enabled() ? transaction.refusal() : error_code{};
        return {error, error == errc::transaction_failed ? transaction.failed.cause : nullptr};
    }

    /// `cause_tracker::tell`, for a thread that does not hold the lock.
    void tell(const failure& result, std::thread::id thread = std::this_thread::get_id()) noexcept {
        const guard held{*this};
        causes.tell(result, thread);
    }

    void update_gate() noexcept { accepting = !refusal(); }

    void stop(failure why) noexcept {
        if (!fatal) fatal = std::move(why);
        update_gate();
        nudge();
    }

    void doom_transaction(const failure& why) noexcept {
        if (!transaction.active() || transaction.doomed() || transaction.end_sent) return;
        transaction.failed = why;
        update_gate();
        nudge();
    }

    /// Queues a line for the log, unless it would be dropped or there is no memory for it.
    template <std::invocable Subject>
    void log(log_level level, Subject subject, const shared_text& text) noexcept {
        constexpr std::size_t most_in_a_turn = 1000;
        if (!text || level < settings.log.level || notices.size() >= most_in_a_turn) return;
        invoke_noexcept([&] { notices.push_back({level, subject(), *text}); });
        nudge();
    }

    void log(log_level level, const char* subject, const shared_text& text) noexcept {
        log(
            level, [subject] { return subject; }, text);
    }

    topic_state& add_topic(std::string_view name, time_point now) {
        topic_state& topic = topics.add(name);
        topic.batch_limit = batch_limit;
        topic.last_used = now;
        nudge();
        return topic;
    }

    void ask_about(topic_state& topic) noexcept {
        if (topics.want(topic)) nudge();
    }

    template <class Visit>
    void each_queue(Visit visit) {
        topics.each([&](topic_state& topic) { topic.each_queue(visit); });
    }

    /// An empty batch that is in no queue yet. It takes over one share of `reports`.
    batch* make_batch(buffer self, buffer data, report_list* reports, partition_state& partition) noexcept {
        auto* made = new (self.data()) batch{};
        made->self = std::move(self);
        made->data = std::move(data);
        made->end = made->limit = made->data.data();
        made->reports = reports;
        made->partition = &partition;
        return made;
    }

    void release(batch& done) noexcept {
        if (--done.owners > 0) return;
        charge(done, 0);
        done.reports->release();
        const buffer self = std::move(done.self);
        std::destroy_at(&done);
    }

    /// Sets how much of the buffer counts as this batch's, and so as its topic's and its broker's.
    void charge(batch& holder, std::size_t bytes) noexcept {
        partition_state& partition = *holder.partition;
        const std::size_t change = bytes - std::exchange(holder.charged_bytes, bytes);
        const bool was_empty = partition.held_bytes == 0;
        partition.held_bytes += change;
        partition.topic->held_bytes += change;
        if (partition.failing) failing_bytes += change;
        if (partition.leader != nullptr) {
            partition.leader->held_bytes += change;
            return;
        }
        staged_bytes += change;
        if (was_empty == (partition.held_bytes == 0)) return;
        staging_topics = was_empty ? staging_topics + 1 : staging_topics - 1;
        topics.review(*partition.topic);
    }

    void recharge(batch& holder) noexcept {
        charge(holder, holder.self.size() + holder.data.size() + holder.reports->bytes());
    }

    void set_failing(partition_state& partition, bool failing) noexcept {
        if (std::exchange(partition.failing, failing) == failing) return;
        failing_bytes = failing ? failing_bytes + partition.held_bytes : failing_bytes - partition.held_bytes;
    }

    /// When a batch has lingered long enough.
    time_point ready_at(const batch& next) const noexcept {
        const lane* route = next.partition->leader;
        const bool urgent = next.state != batch::stage::open || flushes.flushing() ||
                            next.generation < first_to_linger_ ||
                            (route != nullptr && next.number <= route->rushed_through);
        return urgent ? at_once : next.created + settings.linger;
    }

    /// A record has the deadline of its batch, so a batch that could not be sent for a while takes no more.
    time_point stale_at(const batch& open) const noexcept {
        return std::min(after(open.created, settings.linger + settings.delivery_timeout / 16), deadline_of(open));
    }

    time_point deadline_of(const batch& any) const noexcept { return after(any.created, settings.delivery_timeout); }

    void watch(partition_state& partition, time_point when) noexcept {
        timeouts.add(partition, when);
        nudge(when);
    }

    /// Tells a partition's lane that it may have a batch to send by then.
    void schedule(partition_state& partition, time_point when = at_once) noexcept {
        if (partition.leader == nullptr || partition.queue.size() == partition.in_flight) return;
        lane& route = *partition.leader;
        if (&route == &leaderless) return ask_about(*partition.topic);
        if (!partition.in_lane.is_linked()) route.waiting.push_back(partition);
        route.due = std::min(route.due, when);
        if (!route.busy) nudge(when);
    }

    void schedule_all() noexcept {
        for (auto& entry : lanes) {
            if (!entry.second.waiting.empty()) entry.second.due = at_once;
        }
        nudge();
    }

    /// Ends the linger of every record that there is now, also of those that are staged or have no leader.
    void end_linger() noexcept {
        first_to_linger_ = flushes.end_generation() + 1;
        schedule_all();
    }

    /// Ends the linger of the batches that can be sent now, to get their memory back.
    void rush() noexcept {
        for (auto& entry : lanes) rush(entry.second);
    }

    void rush(lane& route) noexcept {
        if (route.waiting.empty() || std::exchange(route.rushed_through, batches_opened) == batches_opened) return;
        route.due = at_once;
        if (!route.busy) nudge();
    }

    /// Takes no more records into the partition's open batch, if it has one.
    void seal(partition_state& partition) noexcept {
        batch* const full = std::exchange(partition.open(), nullptr);
        if (full == nullptr) return;
        pack(*full);
        partition.size_hint = full->raw_bytes + full->raw_bytes / 4;
    }

    /// Sends a batch that is complete on towards the wire.
    void pack(batch& full) noexcept {
        full.raw_bytes = full.bytes().size();
        if (compresses_ && full.partition->index >= 0) {
            to_compress.push_back(full);
            to_compress_bytes += full.raw_bytes;
            ++full.owners;
            full.state = batch::stage::sealed;
            nudge();
        } else {
            full.state = batch::stage::packed;
        }
    }

    /// Takes a partition's first batch out of its queue. The caller takes over the queue's share and generation.
    batch& pop(partition_state& partition) noexcept {
        batch& first = *partition.queue.front();
        partition.queue.pop_front();
        if (partition.open() == &first) partition.open() = nullptr;
        if (partition.index < 0) {
            partition.topic->unstaged_bytes = 0;
            partition.topic->unstaged_to = -1;
        }
        if (partition.queue.empty()) partition.in_lane.unlink();
        return first;
    }

    /// Ends a batch that is in no queue, and whose records have been reported or have moved on.
    void discard(batch& spent) noexcept {
        spent.state = batch::stage::done;
        flushes.drop(spent.generation);
        release(spent);
    }

    /// Queues the callbacks of a batch that has its outcome and is in no queue. The reporter discards it.
    void complete(batch& done) noexcept {
        const std::size_t failed = done.removed.size() + (done.result.failed ? done.count : 0);
        if (failed > 0) {
            tally(*done.partition, [&](traffic_stats& sum) { sum.failed_records += failed; });
            doom_transaction(done.result.failed ? done.result.failed : done.removed.front().why);
        }
        to_report.push_back(done);
        nudge();
    }

    template <class Add>
    void tally(partition_state& partition, Add add) noexcept {
        add(traffic);
        add(partition.topic->traffic);
        if (partition.leader != nullptr) add(partition.leader->traffic);
    }

    /// The last thing that went wrong on a partition's way, if anything has. Brokers other than its leader count with
    /// `needs_cluster`, or if it has none.
    shared_text trouble_of(const partition_state& partition, bool needs_cluster) const noexcept {
        const trouble* newest = &partition.last_trouble;
        const auto consider = [&](const trouble& other) {
            if (other.order > newest->order) newest = &other;
        };
        consider(partition.topic->last_trouble);
        if (led(partition)) consider(partition.leader->last_trouble);
        if (needs_cluster || !led(partition)) consider(cluster_trouble);
        return newest->text;
    }

    bool led(const partition_state& partition) const noexcept {
        return partition.leader != nullptr && partition.leader != &leaderless;
    }

private:
    const bool compresses_;
    const bool shared_;
    bool must_wake_ = false;
    time_point next_turn_ = at_once;
    time_point earliest_ = never;
    std::uint64_t first_to_linger_ = 0;
};

}  // namespace kurier::detail
