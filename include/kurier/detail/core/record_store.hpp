#pragma once

#include <boost/container/flat_map.hpp>
#include <functional>
#include <map>
#include <unordered_map>

#include <kurier/config.hpp>
#include <kurier/detail/core/backoff.hpp>
#include <kurier/detail/core/topic_state.hpp>
#include <kurier/detail/core/transaction_state.hpp>
#include <kurier/detail/short_lock.hpp>

namespace kurier::detail {

/// Records in a row with one outcome, whose callbacks are still to run. It owns a share of `source`.
struct completion {
    batch* source;
    report_cursor first;
    std::uint32_t count;
    std::int32_t partition;
    outcome result;
};

/// A line for the log, or news for the error handler. Both are passed on outside the lock.
struct notice {
    log_level level;
    std::string subject;  ///< Lines on one subject are not repeated for a while.
    std::string text;
    error_code error{};
    delivery about{};
};

/// The state that sending threads and the I/O side share, and the steps in a batch's life that all parts take.
/// Everything here is guarded by one lock, held only briefly and never while a callback runs.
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
          batch_limit(
              std::max(std::min({given.batch_size_bytes, given.max_request_bytes, given.buffer_memory_bytes / 16}),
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

private:
    topic_state* last_topic_ = nullptr;

public:
    const config settings;
    buffer_pool pool;
    const std::size_t batch_limit;    ///< Of records in a batch, in bytes.
    const std::size_t reserve_bytes;  ///< Kept from senders, so that a full buffer can still compress and split.
    random_source random;
    std::function<void()> wake;

    std::unordered_map<std::string_view, std::unique_ptr<topic_state>> topics;
    std::vector<shared_text> new_topics;
    std::map<std::int32_t, lane> lanes;
    lane leaderless;
    std::size_t broker_count = 0;
    std::size_t staged_bytes = 0;
    std::uint64_t batches_opened = 0;
    batch_queue to_compress;
    std::size_t to_compress_bytes = 0;
    std::vector<completion> completions;
    std::vector<notice> notices;

    transaction_state transaction;
    failure fatal;
    bool closing = false;
    bool wants_metadata = false;
    bool someone_waits = false;  ///< For memory, so whoever frees some must cause a turn.
    std::uint32_t flushes = 0;   ///< While there are any, nothing lingers.
    time_point next_sweep = never;
    trouble cluster_trouble;  ///< With whichever broker was asked for metadata or a producer id.
    trouble newest_trouble;
    traffic_stats traffic;

    void unlock_and_wake() noexcept {
        const bool must_wake = std::exchange(must_wake_, false);
        if (shared_) lock.unlock();
        if (must_wake && wake) contain(wake);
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

    error_code refusal() const noexcept {
        if (closing) return errc::closed;
        if (fatal) return fatal.error;
        return transaction.enabled() ? transaction.refusal() : error_code{};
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

    void note(trouble& where, shared_text text) noexcept {
        newest_trouble = where = {std::move(text), newest_trouble.order + 1};
    }

    [[gnu::always_inline]] topic_state* find_topic(std::string_view name) noexcept {
        if (last_topic_ != nullptr && same_text(last_topic_->name, name)) [[likely]]
            return last_topic_;
        return look_up(name);
    }

    topic_state& add_topic(std::string_view name, time_point now) {
        auto topic = std::make_unique<topic_state>();
        topic->shared_name = share(std::string{name});
        topic->name = *topic->shared_name;
        topic->staging.topic = topic.get();
        topic->batch_limit = batch_limit;
        topic->last_used = now;
        new_topics.push_back(topic->shared_name);
        nudge();
        const std::string_view key = topic->name;
        return *topics.emplace(key, std::move(topic)).first->second;
    }

    template <class Predicate>
    void forget_topics(Predicate unwanted) {
        last_topic_ = nullptr;
        std::erase_if(topics, [&](const auto& entry) { return unwanted(*entry.second); });
    }

    template <class Visit>
    void each_queue(Visit visit) {
        for (const auto& entry : topics) entry.second->each_queue(visit);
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

    /// Sets how much of the buffer counts as this batch's, and so as its broker's.
    void charge(batch& holder, std::size_t bytes) noexcept {
        partition_state& partition = *holder.partition;
        const std::size_t change = bytes - std::exchange(holder.charged_bytes, bytes);
        partition.held_bytes += change;
        (partition.leader != nullptr ? partition.leader->held_bytes : staged_bytes) += change;
    }

    /// When a batch has lingered long enough.
    time_point ready_at(const batch& next) const noexcept {
        const lane* route = next.partition->leader;
        const bool urgent = next.state != batch::stage::open || flushes > 0 || next.generation < first_to_linger_ ||
                            (route != nullptr && next.number <= route->rushed_through);
        return urgent ? at_once : next.created + settings.linger;
    }

    /// A record has the deadline of its batch, so a batch that could not be sent for a while takes no more.
    time_point stale_at(const batch& open) const noexcept {
        return std::min(after(open.created, settings.linger + settings.delivery_timeout / 16), deadline_of(open));
    }

    time_point deadline_of(const batch& any) const noexcept { return after(any.created, settings.delivery_timeout); }

    void recharge(batch& holder) noexcept {
        charge(holder, holder.self.size() + holder.data.size() + holder.reports->bytes());
    }

    /// Tells a partition's lane that it may have a batch to send by then.
    void schedule(partition_state& partition, time_point when = at_once) noexcept {
        if (partition.leader == nullptr || partition.queue.size() == partition.in_flight) return;
        lane& route = *partition.leader;
        if (!partition.in_lane.is_linked()) route.waiting.push_back(partition);
        route.due = std::min(route.due, when);
        if (!route.busy) nudge(&route == &leaderless ? at_once : when);
    }

    void schedule_all() noexcept {
        for (auto& entry : lanes) {
            if (!entry.second.waiting.empty()) entry.second.due = at_once;
        }
        nudge();
    }

    /// Ends the linger of every record that there is now, also of those that are staged or have no leader.
    void end_linger() noexcept {
        first_to_linger_ = end_generation() + 1;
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
    void seal(partition_state& partition) {
        batch* const full = partition.open();
        if (full == nullptr) return;
        pack(*full);
        partition.open() = nullptr;
        partition.size_hint = full->raw_bytes + full->raw_bytes / 4;
    }

    /// Sends a batch that is complete on towards the wire.
    void pack(batch& full) {
        full.raw_bytes = full.bytes().size();
        if (compresses_ && full.partition->index >= 0) {
            to_compress.push_back(&full);
            to_compress_bytes += full.raw_bytes;
            ++full.owners;
            full.state = batch::stage::sealed;
            nudge();
        } else {
            full.state = batch::stage::packed;
        }
    }

    // A flush waits until nothing of its generation, or of an older one, is left.
    std::uint64_t generation() const noexcept { return generation_; }
    std::uint64_t end_generation() noexcept { return generation_++; }
    void hold(std::uint64_t generation) { ++unreported_[generation]; }
    void drop(std::uint64_t generation) noexcept {
        if (const auto entry = unreported_.find(generation); --entry->second == 0) unreported_.erase(entry);
    }
    bool reported_through(std::uint64_t generation) const noexcept {
        return idle() || unreported_.begin()->first > generation;
    }
    bool idle() const noexcept { return unreported_.empty(); }

    /// Queues the callbacks of the next `count` records of a batch.
    void complete(batch& source, std::uint32_t count, const outcome& result) {
        if (count == 0) return;
        completions.push_back({&source, source.first_report, count, source.partition->index, result});
        source.first_report.advance(count);
        ++source.owners;
        hold(source.generation);
        if (result.failed) {
            tally(*source.partition, [&](traffic_stats& sum) { sum.failed_records += count; });
            doom_transaction(result.failed);
        }
        nudge();
    }

    /// Takes a partition's first batch out of its queue.
    void pop(partition_state& partition) noexcept {
        batch& first = *partition.queue.front();
        partition.queue.pop_front();
        if (partition.open() == &first) partition.open() = nullptr;
        if (partition.index < 0) {
            partition.topic->unstaged_bytes = 0;
            partition.topic->unstaged_to = -1;
        }
        if (partition.queue.empty()) partition.in_lane.unlink();
        drop(first.generation);
        release(first);
    }

    template <class Add>
    void tally(partition_state& partition, Add add) noexcept {
        add(traffic);
        add(partition.topic->traffic);
        if (partition.leader != nullptr) add(partition.leader->traffic);
    }

private:
    [[gnu::noinline]] topic_state* look_up(std::string_view name) noexcept {
        const auto found = topics.find(name);
        return found == topics.end() ? nullptr : last_topic_ = found->second.get();
    }

    const bool compresses_;
    const bool shared_;
    bool must_wake_ = false;
    time_point next_turn_ = at_once;
    time_point earliest_ = never;
    std::uint64_t generation_ = 0;
    std::uint64_t first_to_linger_ = 0;
    boost::container::flat_map<std::uint64_t, std::size_t> unreported_;
};

}  // namespace kurier::detail
