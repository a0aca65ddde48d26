#pragma once

#include <cstdint>
#include <list>
#include <utility>
#include <vector>

#include <kurier/detail/spool/batch_edits.hpp>

namespace kurier::detail {

/// Copies a queue's records to a log of its own. All queues share the main log's files, so one that stalls would
/// otherwise keep those from being deleted, until the spool is full of what the others have delivered.
class parking {
public:
    parking(backlog& records, named_queue& queue) noexcept : backlog_(records), named_(queue), queue_(queue.second) {}

    /// Whether it holds on to a file of the main log that has been read to its end, or to another queue's log.
    bool holds_old_file() const {
        const std::uint64_t read = backlog_.state().read.position;
        const bool has_file = read < backlog_.store().space.get().end;
        return batches_to_free(has_file ? backlog_.store().log.segment_at(read).base : read) > 0;
    }

    /// The same for the main log's first file.
    bool holds_oldest_file() const { return batches_to_free(backlog_.store().log.first_segment().end) > 0; }

    /// Parks its oldest records, up to a quarter of a file at a time. False if the disk is full.
    bool run() {
        if (queue_.parked.id == main_log) queue_.parked = {.id = ++backlog_.state().last_log};
        const bool copied = try_to_copy() || (backlog_.store().space.spare().lend() && try_to_copy());
        if (copied) switch_to_copies();
        return copied;
    }

private:
    // How many borrowed batches must be parked, in their order, until none holds the main log before that position.
    std::size_t batches_to_free(std::uint64_t position) const {
        std::size_t borrowed = 0;
        std::size_t needed = 0;
        queue_.each_batch([&](const stored_batch& batch) {
            if (!queue_.borrows(batch)) return;
            ++borrowed;
            if (batch.log != main_log || batch.extents.first_position() < position) needed = borrowed;
        });
        return needed;
    }

    // On a full disk there may be room only for what frees the oldest file.
    bool try_to_copy() {
        segment_files& log = backlog_.log(queue_.parked.id);
        copies_.clear();
        end_ = queue_.parked.end;
        const std::size_t needed = batches_to_free(backlog_.store().log.first_segment().end);
        const std::size_t most_batches = needed > 0 ? needed : SIZE_MAX;
        const std::uint64_t enough = end_ + backlog_.store().plan.segment_bytes / 4;
        try {
            log.remove_from(end_);  // What an attempt that failed has left.
            queue_.each_batch([&](const stored_batch& batch) {
                if (queue_.borrows(batch) && copies_.size() < most_batches && end_ < enough) copy(batch, log);
            });
            log.sync(queue_.parked.end, end_);
            log.end_writing();
            return true;
        } catch (const spool_error& error) {
            if (error.why.error != errc::disk_full) throw;
        }
        log.cut_at(queue_.parked.end);
        log.end_writing();
        return false;
    }

    void copy(const stored_batch& batch, segment_files& log) {
        const queue_key& key = named_.first;
        stored_batch& made = copies_.emplace_back();
        std::vector<std::byte> bytes;
        backlog_.read(batch, [&](const entry& record) {
            entry_fields fields{record.topic, record.number, record.timestamp, record.partition};
            if (key.refused()) {
                fields.kind = entry::has_refusal;
                const std::string_view note = batch.refusal.empty() ? *record.note : batch.refusal;
                fields.note = made.count == 0 ? note : note.substr(0, refusal_note::fixed_bytes);
            } else if (key.partition != queue_key::unrouted) {
                fields.kind = entry::is_routed;
                fields.partition = key.partition;
            }
            const std::size_t start = bytes.size();
            bytes.resize(start + fields.size() + record.payload.size());
            store_entry(std::span{bytes}.subspan(start), end_ + start, fields, encoded_payload{record.payload});
            made.add(end_ + start, bytes.size() - start, record.number);
        });

        const segment_files::segment last = log.segment_at(end_);
        if (last.exists && end_ - last.base >= backlog_.store().plan.segment_bytes) log.add(end_);
        log.write(end_, bytes);
        end_ += bytes.size();
    }

    // The batches in front stay batches, as the first may be in flight. If they are borrowed, nothing is parked.
    void switch_to_copies() {
        parked_log& parked = queue_.parked;
        for (auto next = queue_.front.begin(); next != queue_.front.end() && !copies_.empty();) {
            const auto batch = next++;
            if (!queue_.borrows(*batch)) continue;
            stored_batch made = take_copy_of(*batch);
            if (made.count < batch->count && batch->intent)
                batch_edits{backlog_, named_}.renumber("others in their batch are damaged");
            parked.cursor += made.extents.total_bytes();
            batch->log = parked.id;
            batch->extents = std::move(made.extents);
            batch->count = made.count;
            batch->refusal.clear();
            batch->copy.reset();
            if (made.count == 0) queue_.front.erase(batch);
        }
        for (; !copies_.empty(); queue_.back.pop_front()) {
            const stored_batch made = take_copy_of(queue_.back.front());
            if (parked.records == 0) parked.next_number = made.first_number;
            parked.records += made.count;
        }
        parked.end = end_;
        backlog_.set_changed();
    }

    stored_batch take_copy_of(const stored_batch& batch) {
        stored_batch made = std::move(copies_.front());
        copies_.pop_front();
        backlog_.on_read(batch, made.count);
        return made;
    }

    backlog& backlog_;
    named_queue& named_;
    record_queue& queue_;
    std::list<stored_batch> copies_;
    std::uint64_t end_ = 0;
};

}  // namespace kurier::detail
