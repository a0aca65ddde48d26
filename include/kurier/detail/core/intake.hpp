#pragma once

#include <map>

#include <kurier/detail/core/batch_filler.hpp>

namespace kurier::detail {

inline bool valid_topic_name(std::string_view name) noexcept {
    constexpr std::size_t longest = 249;
    const auto legal = [](char c) {
        return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '.' || c == '_' ||
               c == '-';
    };
    return !name.empty() && name.size() <= longest && name != "." && name != ".." && std::ranges::all_of(name, legal);
}

[[gnu::always_inline]] inline partition_context context_for(topic_state& topic, const record_payload& record,
                                                            bool ignore_keys) noexcept {
    return {topic.name,      ignore_keys ? std::nullopt : record.key,
            record.value,    topic.partition_count,
            topic.available, topic.records_partitioned++};
}

/// A send that waits for room. The I/O side appends the record on its behalf, so waiting sends keep their order.
class send_waiter {
public:
    /// Called once, outside the lock, unless `intake::withdraw` succeeded. It may destroy the waiter.
    virtual void finish() noexcept = 0;

    pending_record record;
    time_point deadline = never;
    error_code result;
    unlinking_hook in_line;

protected:
    ~send_waiter() = default;
};

/// Everything that happens to a record before it is in a partition's batch, apart from the fast path: checks, the
/// choice for a keyless record, staging while a topic is unknown, and waiting for room. Under the lock.
class intake {
public:
    using partition_function = std::function<std::int32_t(const partition_context&)>;

    intake(record_store& store, compression_queue& compression, partition_function partition)
        : store_(store), filler_(store, compression), partition_(std::move(partition)) {}

    /// With `buffer_full`, the result can be passed to `enqueue`.
    placement accept(std::string_view topic_name, pending_record& record, time_point now) {
        if (!store_.accepting) return {store_.refusal()};
        placement result = check_and_place(topic_name, record, now);
        if (result.blocked_by != placement::obstacle::none) {
            last_refused_ = result;
        } else if (result.error) {
            refuse(result.error);
        }
        return result;
    }

    /// A record that is refused for good spoils its transaction, as one that fails later does.
    void refuse(error_code error) noexcept { store_.doom_transaction({error}); }

    void enqueue(send_waiter& waiter, const placement& blocked) {
        line& queue = lines_.try_emplace(blocked.at, *this, *blocked.at).first->second;
        filler_.close_open_batch(*blocked.at);  // So that the fast path cannot overtake.
        queue.waiters.push_back(waiter);
        store_.pool.enlist(queue, blocked.blocked_by == placement::obstacle::memory);
        store_.someone_waits = true;
        store_.nudge(waiter.deadline);
    }

    /// False if it is too late, and `finish` will be called.
    bool withdraw(send_waiter& waiter) noexcept {
        if (!waiter.in_line.is_linked()) return false;
        waiter.in_line.unlink();
        store_.nudge();
        return true;
    }

    /// The topic's partitions have become known, or changed.
    void on_metadata(topic_state& topic) {
        if (!topic.staging.queue.empty() && topic.partition_count > 0 &&
            std::ranges::find(unstaging_, &topic) == unstaging_.end()) {
            unstaging_.push_back(&topic);
        }
        update_direct(topic);
    }

    /// Uses whatever room there is, for staged records and then for waiting sends.
    void advance(time_point now) {
        now_ = now;
        std::erase_if(unstaging_, [&](topic_state* topic) { return unstage(*topic); });
        for (auto& entry : lines_) {
            line& queue = entry.second;
            while (!queue.waiters.empty() && queue.waiters.front().deadline <= now) conclude(queue, errc::buffer_full);
        }
        store_.pool.serve_waiters();
        for (auto entry = lines_.begin(); entry != lines_.end();) {
            topic_state& topic = *entry->first->topic;
            if (!entry->second.waiters.empty()) store_.nudge(entry->second.waiters.front().deadline);
            entry = entry->second.waiters.empty() ? lines_.erase(entry) : std::next(entry);
            update_direct(topic);
        }
        store_.someone_waits = !lines_.empty() || !unstaging_.empty();
    }

    /// Refuses all sends that wait.
    void turn_away(error_code error) {
        for (auto& entry : lines_) {
            while (!entry.second.waiters.empty()) conclude(entry.second, error);
        }
    }

    bool has_waiters() const noexcept { return !lines_.empty(); }

    /// Whether a record like the one last refused would be accepted now.
    bool has_capacity() const noexcept {
        const partition_state* partition = last_refused_.at;
        if (partition == nullptr) return true;
        const bool staged_no_more = partition->index < 0 && partition->topic->direct_count > 0;
        if (staged_no_more) return true;
        if (waited_for(*partition) || (partition->index < 0 && partition->topic->partition_count > 0)) return false;
        const std::size_t wanted = last_refused_.wanted_bytes + batch_filler::backlog_block(*partition);
        return filler_.obstacle_to(*partition, wanted) == placement::obstacle::none;
    }

    /// Lets go of a topic, unless something here still needs it.
    bool release(const topic_state& topic) noexcept {
        if (std::ranges::any_of(lines_, [&](const auto& entry) { return entry.first->topic == &topic; })) return false;
        if (last_refused_.at != nullptr && last_refused_.at->topic == &topic) last_refused_ = {};
        std::erase(unstaging_, &topic);
        return true;
    }

    std::vector<send_waiter*> finished;  ///< To be told, outside the lock.

private:
    /// The sends that wait for one partition, or for a topic's staged records.
    struct line final : buffer_pool::waiter {
        line(intake& of, partition_state& at) noexcept : owner(&of), partition(&at) {}
        turn take_turn() override { return owner->serve(*this); }

        intake* owner;
        partition_state* partition;
        unlinking_list<send_waiter, &send_waiter::in_line> waiters;
    };

    struct by_name {
        bool operator()(const partition_state* a, const partition_state* b) const noexcept {
            return in_name_order(*a, *b);
        }
    };

    bool waited_for(const partition_state& partition) const noexcept {
        const auto found = lines_.find(&partition);
        return found != lines_.end() && !found->second.waiters.empty();
    }

    void update_direct(topic_state& topic) const noexcept {
        const bool clear = topic.staging.queue.empty() && !waited_for(topic.staging);
        topic.direct_count = clear ? static_cast<std::uint32_t>(topic.partition_count) : 0;
    }

    placement check_and_place(std::string_view topic_name, pending_record& record, time_point now) {
        topic_state* topic = store_.find_topic(topic_name);
        if (topic == nullptr && !valid_topic_name(topic_name)) return {errc::invalid_topic};
        if (filler_.too_large(record)) return {errc::record_too_large};
        if (topic == nullptr) topic = &store_.add_topic(topic_name, now);
        return place(*topic, record, {now, store_.generation()}, nullptr);
    }

    // `from_line` is where the record has been waiting, at the front.
    placement place(topic_state& topic, pending_record& record, const origin& from, const partition_state* from_line) {
        const auto behind_others = [](partition_state& at) {
            return placement{errc::buffer_full, placement::obstacle::ration, &at};
        };
        partition_state* target = &topic.staging;
        if (from_line == nullptr && waited_for(*target)) return behind_others(*target);
        if (topic.partition_count > 0) {
            if (!unstage(topic)) return behind_others(*target);
            if (const error_code error = route(topic, record, target)) return {error};
            if (target != from_line && waited_for(*target)) return behind_others(*target);
        }
        placement result = add(*target, record, from);
        if (result.blocked_by == placement::obstacle::memory) store_.rush();
        if (result.blocked_by == placement::obstacle::ration && target->leader != nullptr) store_.rush(*target->leader);
        return result;
    }

    placement add(partition_state& target, const pending_record& record, const origin& from) noexcept {
        placement result;
        return contain([&] { result = filler_.add(target, record, from); }) ? result : placement{errc::out_of_memory};
    }

    error_code route(topic_state& topic, pending_record& record, partition_state*& target) {
        if (!std::exchange(record.routed, true)) {
            const auto context = context_for(topic, record.fields, store_.settings.partitioner_ignores_keys);
            if (!contain([&] { record.partition = partition_(context); })) return errc::policy_failed;
        }
        if (record.partition == any_partition) {
            record.partition = stick(topic, record);
            topic.sticky_bytes += record.payload_bytes;
        }
        if (record.partition < 0 || record.partition >= topic.partition_count) {
            if (!std::exchange(store_.wants_metadata, true)) store_.nudge();  // It may have been added just now.
            return errc::unknown_partition;
        }
        target = &topic.partition(record.partition);
        return {};
    }

    // Keyless records stay with a partition until its batch is full, or has left with a fair amount (KIP-794).
    std::int32_t stick(topic_state& topic, const pending_record& record) {
        if (topic.sticky >= 0 && topic.sticky < topic.partition_count) {
            partition_state& current = topic.partition(topic.sticky);
            const bool fits = filler_.fits_open_batch(current, record);
            const bool had_too_little =
                current.open() == nullptr && topic.sticky_bytes < std::min(topic.batch_limit, std::size_t{16} << 10);
            if ((fits || had_too_little) && welcoming(current)) return topic.sticky;
            if (!fits) filler_.close_open_batch(current);
        }
        topic.sticky_bytes = 0;
        return topic.sticky = next_sticky(topic);
    }

    bool welcoming(const partition_state& partition) const noexcept {
        if (partition.leader == &store_.leaderless) return false;
        if (!store_.settings.adaptive_partitioning) return true;
        return !partition.leader->slow && !waited_for(partition) &&
               filler_.obstacle_to(partition, partition.topic->batch_limit + 1024) != placement::obstacle::ration;
    }

    // The next in turn, which spreads evenly, unless it has a longer queue than one picked by chance.
    std::int32_t next_sticky(topic_state& topic) {
        const auto count = static_cast<std::size_t>(topic.partition_count);
        const std::size_t start =
            topic.sticky < 0 ? store_.random.below(count) : static_cast<std::size_t>(topic.sticky) + 1;
        const auto burden = [&](const partition_state& each) {
            return std::tuple{each.leader == &store_.leaderless, each.leader->slow, each.leader->held_bytes};
        };
        const partition_state* least_bad = topic.partitions[start % count].get();
        for (std::size_t step = 0; step < count; ++step) {
            const partition_state& next = *topic.partitions[(start + step) % count];
            if (!welcoming(next)) {
                if (burden(next) < burden(*least_bad)) least_bad = &next;
                continue;
            }
            const partition_state& rival = *topic.partitions[store_.random.below(count)];
            const bool outdone =
                store_.settings.adaptive_partitioning && rival.queue.size() + 1 < next.queue.size() && welcoming(rival);
            return outdone ? rival.index : next.index;
        }
        return least_bad->index;
    }

    // Moves staged records to their partitions while there is room. True when none are left.
    bool unstage(topic_state& topic) {
        partition_state& staging = topic.staging;
        store_.seal(staging);
        while (!staging.queue.empty()) {
            if (staging.first_is_done() || !unstage_first(topic, *staging.queue.front())) {
                store_.rush();
                return false;
            }
        }
        update_direct(topic);
        return true;
    }

    bool unstage_first(topic_state& topic, batch& staged) {
        byte_reader in{staged.bytes().subspan(topic.unstaged_bytes)};
        report_run& run = staged.first_report.run();
        std::byte* const slot = staged.first_report.slot();
        pending_record record;
        record.use_encoded(read_record(in).payload);
        record.timestamp = run.timestamp;
        record.routed = topic.unstaged_to >= 0 || run.partition >= 0;
        record.partition = std::max(topic.unstaged_to, run.partition);
        record.callback = {run.type, slot, run.type->move_from_slot};

        partition_state* target = nullptr;
        error_code error = route(topic, record, target);
        topic.unstaged_to = -1;
        if (!error) {
            const bool oversize = record.lone_bytes() > store_.batch_limit;
            error =
                oversize ? errc::buffer_full : add(*target, record, {staged.created, staged.generation, true}).error;
        }
        // To fail the record for lack of memory would report it ahead of older ones.
        if (error == errc::buffer_full || error == errc::out_of_memory) {
            const bool alone = topic.unstaged_bytes == 0 && staged.count == 1;
            alone ? filler_.adopt(*target, staged) : void(topic.unstaged_to = target->index);
            return alone;
        }
        if (error) {
            store_.complete(staged, 1, {because(error, unplaced(topic, record, error))});
        } else {
            run.type->destroy(slot);
            staged.first_report.advance(1);
        }
        topic.unstaged_bytes = staged.bytes().size() - in.rest().size();
        if (--staged.count == 0) store_.pop(topic.staging);
        return true;
    }

    static std::string unplaced(const topic_state& topic, const pending_record& record, error_code error) {
        if (error != errc::unknown_partition) return error.message();
        return "topic " + std::string{topic.name} + " has " + std::to_string(topic.partition_count) +
               " partitions, and none numbered " + std::to_string(record.partition);
    }

    buffer_pool::waiter::turn serve(line& queue) {
        using turn = buffer_pool::waiter::turn;
        partition_state& here = *queue.partition;
        for (bool served = false; !queue.waiters.empty(); served = true) {
            send_waiter& first = queue.waiters.front();
            const placement result = place(*here.topic, first.record, {now_, store_.generation()}, &here);
            if (result.blocked_by == placement::obstacle::none) {
                if (result.error) refuse(result.error);
                conclude(queue, result.error);
            } else if (result.at != &here) {
                queue.waiters.pop_front();
                enqueue(first, {result.error, placement::obstacle::ration, result.at});
            } else {
                filler_.close_open_batch(here);
                if (result.blocked_by == placement::obstacle::ration) return turn::pass;
                return served ? turn::again : turn::starved;
            }
        }
        return turn::done;
    }

    void conclude(line& queue, error_code result) {
        finished.push_back(&queue.waiters.front());
        queue.waiters.front().result = result;
        queue.waiters.pop_front();
        store_.nudge();
    }

    record_store& store_;
    batch_filler filler_;
    partition_function partition_;
    std::map<const partition_state*, line, by_name> lines_;
    std::vector<topic_state*> unstaging_;
    placement last_refused_;
    time_point now_{};
};

}  // namespace kurier::detail
