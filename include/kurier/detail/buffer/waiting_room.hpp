#pragma once

#include <cstdint>
#include <list>
#include <string>
#include <string_view>

#include <kurier/detail/buffer/batch_filler.hpp>

namespace kurier::detail {

/// A send that waits for room. The I/O side appends the record on its behalf, so waiting sends keep their order. It
/// holds its generation, so that a flush, close or commit waits for it as for any record.
class send_waiter {
public:
    /// Called once, outside the lock, unless the waiter left by itself. It may destroy the waiter.
    virtual void finish() noexcept = 0;

    pending_record record;
    /// Whether a refusal is the record's outcome, as it is for a caller who waits for nothing less.
    bool fails_as_record = false;
    time_point deadline = never;
    std::uint64_t generation = 0;
    failure result;

    partition_state* waits_for = nullptr;  ///< Null once it has its result.
    unlinking_hook in_line;
    unlinking_hook in_order;

protected:
    ~send_waiter() = default;
};

using waiter_list = unlinking_list<send_waiter, &send_waiter::in_order>;

/// What a send does about a full buffer.
class when_full {
public:
    enum class choice : std::uint8_t { refuse, wait, would_deadlock };

    explicit when_full(choice made) noexcept : chosen(made) {}

    /// Under the lock, if it has chosen to wait. If this throws, the record is refused.
    virtual send_waiter* enlist(std::string_view /*topic*/, const pending_record& /*record*/) { return nullptr; }
    /// Follows `enlist`, outside the lock, and gives the send's result.
    virtual failure wait() noexcept { return {}; }

    const choice chosen;
    bool helps_to_compress = false;

protected:
    ~when_full() = default;
};

/// Places the record of a send that has waited.
class waiter_placer {
public:
    virtual placement place_waiter(send_waiter& first) noexcept = 0;

protected:
    ~waiter_placer() = default;
};

class waiting_room;

/// The sends that wait for one partition, or for a topic's staged records.
struct waiting_line final : buffer_pool::waiter {
    waiting_line(waiting_room& in, partition_state& at) noexcept : room(&in), partition(&at) {}
    turn take_turn() override;

    waiting_room* room;
    partition_state* partition;
    unlinking_list<send_waiter, &send_waiter::in_line> waiters;
};

inline bool has_waiters(const partition_state& partition) noexcept {
    return partition.line != nullptr && !partition.line->waiters.empty();
}

/// Keeps the sends that wait for room, and gives each its turn. Under the lock.
///
/// Lines are served first come, first served. The first that lacks memory stops all behind it, and the first that
/// lacks its broker's share stops all behind it for that broker, so small records cannot starve a large one.
class waiting_room {
public:
    waiting_room(record_store& store, batch_filler& filler, waiter_placer& placer) noexcept
        : store_(store), filler_(filler), placer_(placer) {}

    void enter(when_full& send, std::string_view topic, const pending_record& record, const placement& blocked,
               time_point now) {
        waiting_line& line = line_for(*blocked.at);
        const std::uint64_t generation = store_.flushes.generation();
        store_.flushes.hold(generation);
        send_waiter* waiter = nullptr;
        try {
            waiter = send.enlist(topic, record);
        } catch (...) {
            store_.flushes.drop(generation);
            throw;
        }
        waiter->generation = generation;
        waiter->deadline = after(now, store_.settings.max_block);
        by_age_.push_back(*waiter);
        join(line, *waiter, blocked.blocked_by);
        store_.nudge(waiter->deadline);
    }

    /// Takes a send back as if it had never been made. False if it is too late, and `finish` will be called.
    bool withdraw(send_waiter& waiter) noexcept {
        if (waiter.waits_for == nullptr) return false;
        leave(waiter);
        store_.flushes.drop(waiter.generation);
        return true;
    }

    /// The same for a send whose time is up, which has its `result` then.
    bool give_up(send_waiter& waiter) noexcept {
        if (waiter.waits_for == nullptr) return false;
        waiter.result = spoil(timeout_of(waiter));
        leave(waiter);
        account_for(waiter);
        return true;
    }

    /// Ends the waits whose time is up, and uses whatever room there is for the others.
    void serve(time_point now) noexcept {
        while (next_deadline() <= now) conclude(by_age_.front(), spoil(timeout_of(by_age_.front())));
        for (const waiting_line& line : lines_) line.partition->drop_claim();
        store_.pool.serve_waiters();
        lines_.remove_if([this](const waiting_line& line) { return line.waiters.empty() && close(line); });
        store_.nudge(next_deadline());
    }

    void turn_away(const failure& why) noexcept {
        while (!by_age_.empty()) conclude(by_age_.front(), why);
    }

    bool empty() const noexcept { return lines_.empty(); }
    time_point next_deadline() const noexcept { return by_age_.empty() ? never : by_age_.front().deadline; }

    /// Hands over the waiters that have a result, to be told outside the lock.
    void take_finished(waiter_list& into) noexcept {
        for (const send_waiter& waiter : finished_) account_for(waiter);
        into.splice(into.end(), finished_);
    }

private:
    friend struct waiting_line;
    using turn = buffer_pool::waiter::turn;
    using obstacle = placement::obstacle;

    waiting_line& line_for(partition_state& partition) {
        if (partition.line == nullptr) {
            partition.line = &lines_.emplace_back(*this, partition);
            ++partition.topic->users;
            store_.topics.review(*partition.topic);
            store_.someone_waits = true;
        }
        return *partition.line;
    }

    bool close(const waiting_line& line) noexcept {
        partition_state& partition = *line.partition;
        partition.line = nullptr;
        partition.drop_claim();
        --partition.topic->users;
        partition.topic->update_direct();
        store_.topics.review(*partition.topic);
        return true;
    }

    void join(waiting_line& line, send_waiter& waiter, obstacle blocked_by) noexcept {
        filler_.close_open_batch(*line.partition);  // So that the fast path cannot overtake.
        line.waiters.push_back(waiter);
        waiter.waits_for = line.partition;
        line.partition->topic->update_direct();
        if (blocked_by == obstacle::broker_share) line.partition->claim();
        store_.pool.enlist(line, blocked_by == obstacle::memory);
    }

    turn serve(waiting_line& line) noexcept {
        partition_state& here = *line.partition;
        for (bool served = false; !line.waiters.empty(); served = true) {
            send_waiter& first = line.waiters.front();
            const placement result = placer_.place_waiter(first);
            if (result.blocked_by == obstacle::none) {
                if (result.failed) store_.doom_transaction(result.failed);
                conclude(first, result.failed);
            } else if (result.blocked_by == obstacle::topic_count && here.topic->error) {
                conclude(first, spoil({errc::too_many_topics, here.topic->last_trouble.text}));
            } else if (result.at != &here) {
                move_on(first, *result.at);
            } else {
                filler_.close_open_batch(here);
                if (served) return turn::again;
                if (result.blocked_by == obstacle::broker_share) here.claim();
                return result.blocked_by == obstacle::memory ? turn::starved : turn::pass;
            }
        }
        return turn::done;
    }

    // Its topic has become known.
    void move_on(send_waiter& waiter, partition_state& to) noexcept {
        if (!invoke_noexcept([&] { line_for(to); })) return conclude(waiter, spoil({errc::out_of_memory}));
        waiter.in_line.unlink();
        join(*to.line, waiter, obstacle::others);
        store_.nudge();
    }

    failure timeout_of(const send_waiter& waiter) const noexcept {
        return because(errc::buffer_full, [&] {
            const shared_text trouble = store_.trouble_of(*waiter.waits_for, false);
            return "a record for " + waiter.waits_for->name() + " found no room in the buffer within max.block.ms" +
                   (trouble ? "; " + *trouble : "");
        });
    }

    // A caller who would wait for room means the record to be sent, so a transaction must not commit without it.
    failure spoil(const failure& why) noexcept {
        if (!store_.transaction.active()) return why;
        failure spoiled{errc::transaction_failed, why.cause};
        store_.doom_transaction(spoiled);
        return spoiled;
    }

    void leave(send_waiter& waiter) noexcept {
        waiter.waits_for = nullptr;
        waiter.in_line.unlink();
        waiter.in_order.unlink();
        store_.nudge();
    }

    void conclude(send_waiter& waiter, failure result) noexcept {
        waiter.result = std::move(result);
        leave(waiter);
        finished_.push_back(waiter);
    }

    void account_for(const send_waiter& waiter) noexcept {
        store_.flushes.drop(waiter.generation);
        if (!waiter.result) return;
        store_.causes.on_call_failed(waiter.result.cause);
        store_.flushes.on_send_refused(waiter.result, waiter.generation);
        if (waiter.fails_as_record) store_.flushes.on_record_failed(waiter.result);
    }

    record_store& store_;
    batch_filler& filler_;
    waiter_placer& placer_;
    std::list<waiting_line> lines_;
    waiter_list by_age_;  // All wait equally long, so this is the order of their deadlines.
    waiter_list finished_;
};

inline buffer_pool::waiter::turn waiting_line::take_turn() { return room->serve(*this); }

}  // namespace kurier::detail
