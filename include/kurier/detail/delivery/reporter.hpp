#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <kurier/detail/buffer/lone_delivery.hpp>
#include <kurier/detail/delivery/batch_source.hpp>
#include <kurier/detail/delivery/pending_records.hpp>
#include <kurier/detail/delivery/throttled_log.hpp>

namespace kurier::detail {

/// Reads the time while a poll is under way. Only the time that users' code takes is measured with it.
using clock_function = std::function<time_point()>;

/// Passes on what has happened: runs callbacks, releases waiting sends and writes the log, all outside the lock. One
/// thread at a time uses it.
class reporter {
public:
    reporter(shared_state& shared, outcome_handler interceptors)
        : shared_(shared),
          log_(shared.settings().log),
          interceptors_(std::move(interceptors)),
          on_error_([this](error_code error, const delivery& of) { call_on_error(error, of); }) {}

    /// With a clock, callbacks get a slice of time, so that slow ones do not keep replies unread and batches unsent.
    /// Returns the time at which it ended.
    time_point run(time_point now, const clock_function& clock = {}) noexcept {
        now_ = now;
        waiting_sends finished;
        shared_values unneeded;
        bool undescribed_loss = false;
        intake_queue* failing = nullptr;
        {
            locked state = shared_.lock();
            state.outbox().take_batches(due_);
            state.outbox().take_entries(entries_);
            undescribed_loss = state.outbox().take_undescribed_loss();
            state.waiting().take_finished(finished);
            state.batches().take_unneeded_values(unneeded);
            failing = state.intakes().first_with_failures();
        }
        release(finished);
        if (undescribed_loss) call_on_error(errc::records_lost, {});
        pass_on_entries();
        const time_point until = after(now_, slice);
        while (!due_.empty() && now_ < until) report_batches(clock, until, unneeded);
        if (failing != nullptr && due_.empty()) report_failures(*failing, clock);
        return now_;
    }

    /// Tells the interceptors of a record that was not accepted. Any thread may call it.
    void on_refused(const failure& why, std::string_view topic, const incoming_record& record) const noexcept {
        if (!interceptors_) return;
        // An interceptor that sends each failed record on would never end if that is refused too.
        static thread_local bool nested = false;
        const bool outermost = !std::exchange(nested, true);
        refused_source source{record};
        delivery outcome = lone_delivery(why, topic, record);
        std::optional<record_loan> loan;
        if (outermost) loan.emplace(source, outcome);
        invoke_noexcept([&] { interceptors_(why.error, outcome); });
        nested = !outermost;
    }

    void log(log_level level, std::string_view subject, std::string_view text) noexcept {
        log_.write(level, subject, text, now_);
    }

private:
    static constexpr std::chrono::milliseconds slice{5};

    struct callback_row {
        const callback_type& type;
        std::byte* slots;
        std::uint32_t count;
    };

    void report_batches(const clock_function& clock, time_point until, shared_values& unneeded) noexcept {
        completed_batches reported;
        waiting_sends finished;
        const failure first = call_back(reported, clock, until);
        {
            locked state = shared_.lock();
            pending_records{state}.on_reported(reported, first, now_);
            if (!due_.empty() && now_ >= until) state.request_poll();
            state.waiting().take_finished(finished);
            state.batches().take_unneeded_values(unneeded);
        }
        release(finished);
    }

    // These are newer than the records in batches, so they come after those.
    void report_failures(intake_queue& first, const clock_function& clock) noexcept {
        callback_arguments arguments{{}, {}, interceptors_ ? &interceptors_ : nullptr, &on_error_};
        constexpr std::uint64_t before_any_close = 0;  // Or the record would not be in an intake queue.
        const failure_report::scope reporting{shared_.failure_report(), before_any_close};
        const time_point until = after(now_, slice);
        intake_queue* next = &first;
        while (next != nullptr && now_ < until) {
            next->report_failures(shared_, arguments);
            if (clock) now_ = clock();
            next = shared_.lock().intakes().first_with_failures();
        }
        log_thrown(arguments);
    }

    void log_thrown(const callback_arguments& arguments) noexcept {
        if (arguments.thrown) log(log_level::error, "threw", view_of(text_of("a delivery callback", arguments.thrown)));
    }

    void pass_on_entries() noexcept {
        for (const log_entry& each : entries_) {
            if (each.error) {
                call_on_error(each.error, each.about);
            } else {
                log(each.level, each.subject, each.text);
            }
        }
        entries_.clear();
    }

    static void release(waiting_sends& waiters) noexcept {
        waiters.clear_and_dispose([](waiting_send* waiter) { waiter->finish(); });
    }

    // Returns the first failure that it reported. It stops behind a batch that has one, whose memory the next dead
    // letters may need. The clock is read after one callback, and then ever more rarely.
    failure call_back(completed_batches& reported, const clock_function& clock, time_point until) noexcept {
        constexpr std::uint32_t longest_step = 128;
        failure first;
        std::uint32_t step = clock ? 1 : UINT32_MAX;
        for (std::uint32_t left = step; !due_.empty();) {
            batch& done = due_.front();
            left -= report_next(done, left, first);
            const bool whole = reported_ == done.count + done.removed.size();
            if (whole) {
                reported_ = reported_removed_ = 0;
                source_.reset();
                due_.pop_front();
                reported.push_back(done);
            }
            const bool enough = due_.empty() || (whole && first);
            if (left > 0 && !enough) continue;
            if (clock) now_ = clock();
            if (enough || now_ >= until) break;
            left = step = std::min(4 * step, longest_step);
        }
        return first;
    }

    // Reports up to `most` records that share an outcome, and returns how many.
    std::uint32_t report_next(batch& done, std::uint32_t most, failure& first) noexcept {
        const rejection* const bad =
            reported_removed_ < done.removed.size() ? &done.removed[reported_removed_] : nullptr;
        const bool rejected = bad != nullptr && bad->position == reported_;
        const std::uint32_t end = bad != nullptr ? bad->position : done.count + reported_removed_;
        const std::uint32_t count = rejected ? 1 : std::min(most, end - reported_);
        outcome result = rejected ? outcome{bad->why} : done.result;
        if (result.base_offset >= 0) result.base_offset += reported_ - reported_removed_;
        if (!first) first = result.failed;
        run_callbacks(done, count, result);
        reported_ += count;
        reported_removed_ += rejected ? 1 : 0;
        return count;
    }

    void run_callbacks(batch& done, std::uint32_t records, const outcome& result) noexcept {
        const partition_state& partition = *done.partition;
        callback_arguments arguments{result.failed.error, {}, interceptors_ ? &interceptors_ : nullptr, &on_error_};
        arguments.outcome =
            delivery_access::make(partition.topic->shared_name, partition.index, result.state, result.failed.cause);
        delivery_access::offset(arguments.outcome) = result.base_offset;
        std::uint32_t position = reported_;
        done.first_callback.advance(records, [&](callback_run& run, std::byte* slots, std::uint32_t count) {
            if (partition.staging()) delivery_access::partition(arguments.outcome) = run.partition;
            delivery_access::time(arguments.outcome) =
                timestamp{std::chrono::milliseconds{result.append_time >= 0 ? result.append_time : run.timestamp}};
            if (result.failed) {
                run_for_failures(done, position, {*run.type, slots, count}, arguments);
            } else {
                run.type->run_and_destroy(slots, count, arguments);
            }
            position += count;
        });
        log_thrown(arguments);
    }

    // One by one, since each may ask for its own record. The first is at `position` among the batch's.
    [[gnu::cold]] void run_for_failures(const batch& done, std::uint32_t position, const callback_row& row,
                                        callback_arguments& arguments) noexcept {
        if (!source_) source_.emplace(shared_, done);
        const failure_report::scope reporting{shared_.failure_report(), done.generation};
        for (std::uint32_t i = 0; i < row.count; ++i) {
            source_->select(position + i);
            const record_loan loan{*source_, arguments.outcome};
            row.type.run_and_destroy(row.slots + i * row.type.slot_bytes, 1, arguments);
        }
    }

    void call_on_error(error_code error, const delivery& of) noexcept {
        invoke_noexcept([&] {
            if (shared_.settings().on_error) {
                shared_.settings().on_error(error, of);
                return;
            }
            const std::string what = error == errc::records_lost ? ""
                                                                 : "a record for topic " + std::string{of.topic()} +
                                                                       " failed: " + error.message() + "; ";
            log(log_level::error, error.message(), what + std::string{of.cause()});
        });
    }

    shared_state& shared_;
    throttled_log log_;
    const outcome_handler interceptors_;
    const outcome_handler on_error_;
    completed_batches due_;
    std::uint32_t reported_ = 0;          // Records of the first batch that is due,
    std::uint32_t reported_removed_ = 0;  // and how many of them were among its `removed`.
    std::optional<batch_source> source_;  // Of its failed records.
    std::vector<log_entry> entries_;
    time_point now_{};
};

}  // namespace kurier::detail
