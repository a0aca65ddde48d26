#pragma once

#include <boost/assert.hpp>
#include <cstdint>
#include <list>
#include <string_view>
#include <utility>

#include <kurier/detail/buffer/batch_store.hpp>
#include <kurier/detail/buffer/producer_status.hpp>
#include <kurier/detail/buffer/purge.hpp>
#include <kurier/detail/buffer/waiting_send.hpp>

namespace kurier::detail {

/// Places the record of a send that has waited.
class record_placer {
public:
    virtual placement place_waiting(waiting_send& first) noexcept = 0;

protected:
    ~record_placer() = default;
};

class waiting_room;

/// The sends that wait for one partition, or for a topic's staged records.
struct waiting_line final : buffer_pool::waiter {
    waiting_line(waiting_room& in, partition_state& at) noexcept : room(&in), partition(&at) {}
    turn take_turn() override;

    waiting_room* room;
    partition_state* partition;
    unlinking_list<waiting_send, &waiting_send::in_line> waiters;
};

inline bool has_waiters(const partition_state& partition) noexcept {
    return partition.line != nullptr && !partition.line->waiters.empty();
}

/// Keeps the sends that wait for room, and gives each its turn.
///
/// Lines are served first come, first served. The first that lacks memory stops all behind it, and the first that
/// lacks its broker's share stops all behind it for that broker, so small records cannot starve a large one.
class waiting_room {
public:
    waiting_room(const config& settings, buffer_pool& pool, memory_budget& memory, topic_table& topics,
                 batch_store& batches, flush_tracker& flushes, producer_status& status,
                 const current_transaction& transaction, poll_schedule& polls) noexcept
        : settings_(settings),
          pool_(pool),
          memory_(memory),
          topics_(topics),
          batches_(batches),
          flushes_(flushes),
          status_(status),
          transaction_(transaction),
          polls_(polls) {}

    /// If this throws, the send does not wait.
    void enter(wait_strategy& strategy, std::string_view topic, const incoming_record& record, const placement& blocked,
               time_point now) {
        waiting_line& line = line_for(*blocked.at);
        const std::uint64_t generation = flushes_.generation();
        flushes_.hold(generation);
        waiting_send* waiter = nullptr;
        try {
            waiter = strategy.make_waiting_send(topic, record);
        } catch (...) {
            flushes_.drop(generation);
            throw;
        }
        BOOST_ASSERT(waiter != nullptr);
        waiter->generation = generation;
        waiter->deadline = after(now, settings_.max_block);
        by_age_.push_back(*waiter);
        join(line, *waiter, blocked.blocked_by);
        polls_.request_poll(waiter->deadline);
    }

    /// The same for one that is `accepted`, and whose generation is held already.
    void enter_accepted(waiting_send& waiter, const placement& blocked) {
        waiting_line& line = line_for(*blocked.at);
        flushes_.hold_again(waiter.generation);
        join(line, waiter, blocked.blocked_by);
    }

    /// Takes a send back as if it had never been made. False if it is too late, and `finish` will be called.
    bool withdraw(waiting_send& waiter) noexcept {
        if (waiter.waits_for == nullptr) return false;
        leave(waiter);
        flushes_.drop(waiter.generation);
        return true;
    }

    /// The same for a send whose time is up, which has its `result` then.
    bool time_out(waiting_send& waiter) noexcept {
        if (waiter.waits_for == nullptr) return false;
        waiter.result = fail_transaction(timeout_of(waiter));
        leave(waiter);
        account_for(waiter);
        return true;
    }

    /// Ends the waits whose time is up, and uses whatever room there is for the others.
    void serve(time_point now, record_placer& placer) noexcept {
        while (next_deadline() <= now) conclude(by_age_.front(), fail_transaction(timeout_of(by_age_.front())));
        for (const waiting_line& line : lines_) line.partition->drop_claim();
        placer_ = &placer;
        pool_.serve_waiters();
        placer_ = nullptr;
        for (auto line = lines_.begin(); line != lines_.end();) {
            if (line->waiters.empty()) {
                close(*line->partition);
                line = lines_.erase(line);
            } else {
                ++line;
            }
        }
    }

    void turn_away(const failure& why) noexcept {
        while (!by_age_.empty()) conclude(by_age_.front(), why);
    }

    /// Turns away the sends for those topics, and returns how many.
    std::size_t purge(const topic_filter& which, const failure& why) noexcept {
        std::size_t count = 0;
        for (auto next = by_age_.begin(); next != by_age_.end();) {
            waiting_send& waiter = *next++;
            if (!which.matches(waiter.waits_for->topic->name)) continue;
            status_.fail_transaction(why);
            conclude(waiter, why);
            ++count;
        }
        return count;
    }

    bool empty() const noexcept { return lines_.empty(); }
    time_point next_deadline() const noexcept { return by_age_.empty() ? never : by_age_.front().deadline; }

    /// Hands over the waiters that have a result, to be told outside the lock.
    void take_finished(waiting_sends& into) noexcept {
        for (const waiting_send& waiter : finished_) account_for(waiter);
        into.splice(into.end(), finished_);
    }

    /// Where the last send that found no room wanted some. It has no partition if there was none.
    const placement& last_blocked() const noexcept { return last_blocked_; }
    void set_last_blocked(const placement& blocked) noexcept { last_blocked_ = blocked; }

    /// The partition's state is about to be destroyed.
    void forget(const partition_state& partition) noexcept {
        BOOST_ASSERT(partition.line == nullptr);
        if (last_blocked_.at == &partition) last_blocked_ = {};
    }

private:
    friend struct waiting_line;
    using turn = buffer_pool::waiter::turn;

    waiting_line& line_for(partition_state& partition) {
        if (partition.line == nullptr) {
            partition.line = &lines_.emplace_back(*this, partition);
            ++partition.topic->users;
            topics_.review(*partition.topic);
            memory_.set_wanted(true);
        }
        return *partition.line;
    }

    void close(partition_state& partition) noexcept {
        partition.line = nullptr;
        partition.drop_claim();
        --partition.topic->users;
        partition.topic->update_direct();
        topics_.review(*partition.topic);
    }

    void join(waiting_line& line, waiting_send& waiter, obstacle blocked_by) noexcept {
        batches_.seal_and_schedule(*line.partition);  // So that the fast path cannot overtake.
        line.waiters.push_back(waiter);
        waiter.waits_for = line.partition;
        line.partition->topic->update_direct();
        if (blocked_by == obstacle::broker_share) line.partition->claim();
        pool_.enlist(line, blocked_by == obstacle::memory);
    }

    turn serve(waiting_line& line) noexcept {
        partition_state& here = *line.partition;
        bool served = false;
        while (!line.waiters.empty()) {
            waiting_send& first = line.waiters.front();
            const placement result = placer_->place_waiting(first);
            if (!result.blocked()) {
                if (result.failed) status_.fail_transaction(result.failed);
                conclude(first, result.failed);
            } else if (result.blocked_by == obstacle::topic_count && here.topic->error) {
                conclude(first, fail_transaction({errc::too_many_topics, here.topic->last_error.text}));
            } else if (result.at != &here) {
                change_line(first, *result.at);
            } else {
                batches_.seal_and_schedule(here);
                if (served) return turn::again;
                if (result.blocked_by == obstacle::broker_share) here.claim();
                return result.blocked_by == obstacle::memory ? turn::starved : turn::pass;
            }
            served = true;
        }
        return turn::done;
    }

    // Its topic has become known.
    void change_line(waiting_send& waiter, partition_state& to) noexcept {
        if (!invoke_noexcept([&] { line_for(to); })) {
            conclude(waiter, fail_transaction({errc::out_of_memory}));
            return;
        }
        waiter.in_line.unlink();
        join(*to.line, waiter, obstacle::others);
        polls_.request_poll();
    }

    failure timeout_of(const waiting_send& waiter) const noexcept {
        return because(errc::buffer_full, [&] {
            const shared_text cause = status_.last_error_of(*waiter.waits_for);
            return "a record for " + waiter.waits_for->name() + " found no room in the buffer within max.block.ms" +
                   (cause ? "; " + *cause : "");
        });
    }

    // A caller who would wait for room means the record to be sent, so a transaction must not commit without it.
    failure fail_transaction(const failure& why) noexcept {
        if (!transaction_.active()) return why;
        failure failed{errc::transaction_failed, why.cause};
        status_.fail_transaction(failed);
        return failed;
    }

    void leave(waiting_send& waiter) noexcept {
        BOOST_ASSERT(waiter.waits_for != nullptr);
        waiter.waits_for = nullptr;
        waiter.in_line.unlink();
        waiter.in_order.unlink();
        polls_.request_poll();
    }

    void conclude(waiting_send& waiter, failure result) noexcept {
        waiter.result = std::move(result);
        leave(waiter);
        if (waiter.accepted) {
            flushes_.drop(waiter.generation);
            waiter.finish();
        } else {
            finished_.push_back(waiter);
        }
    }

    void account_for(const waiting_send& waiter) noexcept {
        flushes_.drop(waiter.generation);
        if (!waiter.result) return;
        status_.on_send_refused(waiter.result);
        flushes_.on_send_refused(waiter.result, waiter.generation);
        if (waiter.fails_as_record) flushes_.on_record_failed(waiter.result);
    }

    const config& settings_;
    buffer_pool& pool_;
    memory_budget& memory_;
    topic_table& topics_;
    batch_store& batches_;
    flush_tracker& flushes_;
    producer_status& status_;
    const current_transaction& transaction_;
    poll_schedule& polls_;
    record_placer* placer_ = nullptr;  // During `serve`.
    placement last_blocked_;
    std::list<waiting_line> lines_;
    waiting_sends by_age_;  // All wait equally long, so this is the order of their deadlines.
    waiting_sends finished_;
};

inline buffer_pool::waiter::turn waiting_line::take_turn() { return room->serve(*this); }

}  // namespace kurier::detail
