#pragma once

#include <boost/assert.hpp>
#include <concepts>
#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include <kurier/detail/buffer/batch.hpp>
#include <kurier/detail/buffer/poll_schedule.hpp>
#include <kurier/detail/buffer/topic_state.hpp>
#include <kurier/log.hpp>

namespace kurier::detail {

/// A line for the log, or with an `error`, news for the error handler.
struct log_entry {
    log_level level;
    std::string subject;  ///< Lines on one subject are not repeated for a while.
    std::string text;
    error_code error{};
    delivery about{};
};

using completed_batches = fifo<batch, &batch::in_outbox>;

/// What users' code is still to hear, which it never does under the lock.
class outbox {
public:
    outbox(const logger& log, poll_schedule& polls) noexcept : log_(log), polls_(polls) {}

    void add(batch& completed) noexcept {
        batches_.push_back(completed);
        polls_.request_poll();
    }

    /// Queues a line, unless it would be dropped or there is no memory for it.
    template <std::invocable Subject>
    void log(log_level level, Subject subject, const shared_text& text) noexcept {
        if (!text || level < log_.level || entries_.size() >= most_in_a_poll) return;
        invoke_noexcept([&] { entries_.push_back({level, subject(), *text}); });
        polls_.request_poll();
    }

    void log(log_level level, const char* subject, const shared_text& text) noexcept {
        const auto fixed = [subject] { return subject; };
        log(level, fixed, text);
    }

    /// A line on what becomes of a batch. These leave room for those that matter more.
    template <class Words>
    void debug(const batch& about, Words words) noexcept {
        if (!log_.debugs(debug_area::batches) || entries_.size() >= most_in_a_poll - 100) [[likely]]
            return;
        const auto line = [&] {
            return "a batch of " + std::to_string(about.count) + " for " + about.partition->name() + ' ' + words();
        };
        log(log_level::debug, "", text_of(line));
    }

    /// Queues `errc::records_lost`, which is told even if there is no memory for its details.
    void add_loss(const delivery& about) noexcept {
        if (!invoke_noexcept([&] { entries_.push_back({log_level::error, {}, {}, errc::records_lost, about}); }))
            undescribed_loss_ = true;
        polls_.request_poll();
    }

    void take_batches(completed_batches& into) noexcept {
        into.splice_after(into.empty() ? into.before_begin() : into.last(), batches_);
    }

    void take_entries(std::vector<log_entry>& into) noexcept {
        BOOST_ASSERT(into.empty());
        entries_.swap(into);
    }

    /// Whether there was a loss that has no entry.
    bool take_undescribed_loss() noexcept { return std::exchange(undescribed_loss_, false); }

private:
    static constexpr std::size_t most_in_a_poll = 1000;

    const logger& log_;
    poll_schedule& polls_;
    completed_batches batches_;
    std::vector<log_entry> entries_;
    bool undescribed_loss_ = false;
};

}  // namespace kurier::detail
