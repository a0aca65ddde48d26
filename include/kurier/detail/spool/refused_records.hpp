#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>

#include <kurier/detail/spool/backlog.hpp>

namespace kurier::detail {

/// Gives the refused records to the user's handler, and then forgets them.
class refused_records {
public:
    explicit refused_records(backlog& records) noexcept : backlog_(records), queue_(records.refused().second) {}

    /// Returns whether there is more to do at once.
    bool poll() {
        forget_handed_over();
        spool_reports& reports = backlog_.reports();
        if (awaited_ || !reports.has_handler() || queue_.empty()) return false;

        backlog_.first_batch(queue_, backlog_.store().plan.batch_bytes);
        if (!queue_.has_parked()) queue_.front.splice(queue_.front.end(), queue_.back);
        for (const stored_batch& batch : queue_.front) {
            const std::uint32_t intact =
                backlog_.read(batch, [&](const entry& record) { reports.hand_over(record, note_of(batch, record)); });
            if (!reports.has_handler()) return false;
            backlog_.on_read(batch, intact);
        }
        awaited_ = backlog_.store().ring.next_number();
        backlog_.store().writer.hurry(*awaited_);
        return true;
    }

    /// The handler may have appended them anew, so they stay until that is synced.
    void forget_handed_over() noexcept {
        if (!awaited_ || backlog_.state().synced.number < *awaited_) return;
        awaited_.reset();
        while (!queue_.front.empty()) backlog_.pop_first(queue_);
    }

    /// No record below this number waits for the handler. In their own log they are in no order.
    std::uint64_t first_to_hand_over() const noexcept {
        if (!backlog_.reports().has_handler() || queue_.empty()) return UINT64_MAX;
        std::uint64_t first = queue_.parked.id == main_log ? UINT64_MAX : 0;
        queue_.each_batch([&first](const stored_batch& batch) { first = std::min(first, batch.first_number); });
        return first;
    }

private:
    // In a parked log, only the first of a row with one reason has its words.
    refusal_note note_of(const stored_batch& batch, const entry& record) {
        const std::string_view own = batch.refusal.empty() ? *record.note : batch.refusal;
        if (own.size() != refusal_note::fixed_bytes || !last_note_.starts_with(own)) last_note_ = own;
        return refusal_note::decode(last_note_);
    }

    backlog& backlog_;
    record_queue& queue_;
    std::optional<std::uint64_t> awaited_;  // The number up to which the log must be synced.
    std::string last_note_;
};

}  // namespace kurier::detail
