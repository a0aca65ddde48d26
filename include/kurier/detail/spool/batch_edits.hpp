#pragma once

#include <cstdint>
#include <list>
#include <optional>
#include <string>
#include <utility>

#include <kurier/detail/spool/backlog.hpp>

namespace kurier::detail {

/// It takes no room on the disk, so it cannot fail for lack of that.
inline void move_to_refused(backlog& records, log_id from, const entry& record, const refusal_note& note) {
    records.refused().second.add(from, record, records.store().plan.batch_bytes, note.encode());
    records.set_changed();
    records.reports().on_refused(record, note);
}

/// Changes a queue's first batch. It loses its intent then, since a broker knows a repeat only by its exact range.
class batch_edits {
public:
    batch_edits(backlog& records, named_queue& queue) noexcept
        : backlog_(records), key_(queue.first), queue_(queue.second) {}

    /// `why` follows "sent again, since".
    void renumber(std::string_view why) {
        stored_batch& batch = queue_.front.front();
        backlog_.reports().on_renumbered(key_, batch, why);
        batch.maybe_written = batch.maybe_written || batch.attempt;
        batch.intent.reset();
        batch.attempt.reset();
        batch.in_doubt = batch.reported_as_doubled = false;
        backlog_.set_changed();
    }

    /// Into parts within both limits. Records that are damaged are left out.
    void split(std::size_t most_bytes, std::uint32_t most_records, std::string_view why) {
        const auto none = [](std::uint32_t /*index*/) { return failure{}; };
        rebuild(most_bytes, most_records, why, none);
    }

    /// Moves the records for which `reason(index)` gives a failure to the refused ones.
    template <class Reason>
    void refuse(Reason reason) {
        rebuild(SIZE_MAX, UINT32_MAX, "the broker has refused others in their batch", reason);
    }

    void refuse_all(const failure& why) {
        stored_batch& batch = queue_.front.front();
        batch.reported_as_doubled = true;  // None is sent again.
        refuse([&why](std::uint32_t /*index*/) { return why; });
    }

private:
    template <class Reason>
    void rebuild(std::size_t most_bytes, std::uint32_t most_records, std::string_view why, Reason reason) {
        renumber(why);
        const stored_batch blank = queue_.front.front().part();
        std::list<stored_batch> parts;
        std::uint32_t index = 0;
        backlog_.consume_first(queue_, [&](const entry& record) {
            if (const failure refusal = reason(index++)) {
                move_to_refused(backlog_, blank.log, record,
                                {refusal, blank.maybe_written, std::max(key_.partition, record.partition)});
                return;
            }
            if (parts.empty() || parts.back().count >= most_records ||
                !parts.back().takes(blank.log, record, most_bytes))
                parts.push_back(blank);
            parts.back().add(record);
        });
        queue_.front.splice(queue_.front.begin(), parts);
    }

    backlog& backlog_;
    const queue_key& key_;
    record_queue& queue_;
};

}  // namespace kurier::detail
