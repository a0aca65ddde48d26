#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <kurier/detail/spool/entry_reader.hpp>
#include <kurier/detail/spool/ring_file.hpp>
#include <kurier/detail/spool/spool_state.hpp>

namespace kurier::detail {

/// Finds where the main log ends, moves what only the ring has into it, and syncs it. It reads only what was appended
/// since the state was saved, unless the log's end is damaged.
///
/// Damage is left in place, for the backlog to report as it gets there. But a power cut may have kept a later write
/// and lost an earlier one, and a checkpoint must not claim that. So then the log ends at the first gap.
class tail_recovery {
public:
    tail_recovery(disk& files, segment_files& log, const spool_state& state, bool power_cut)
        : log_(log),
          synced_(state.synced),
          ring_(files, state.ring_bytes, state.synced.position),
          power_cut_(power_cut),
          was_open_(!state.closed && state.ring_bytes > 0) {
        const bool all_read = synced_.position <= state.read.position;
        const entry* const last = all_read ? nullptr : reader_.at(log_, synced_.last_entry, synced_.position);
        end_ = all_read || (last != nullptr && last->end() == synced_.position) ? synced_ : state.read;
    }

    log_mark run() && {
        take_up_to(synced_.position);
        end_.position = std::max(end_.position, synced_.position);
        end_.number = std::max(end_.number, synced_.number);

        take_up_to(power_cut_ ? end_.position : ring_.head().value_or(segment_name::largest_position));
        if (!power_cut_ && (ring_.head() > end_.position || (was_open_ && ring_.lost_whole()))) {
            end_.position = std::max(ring_.head().value_or(0), end_.position + 1);
            ++end_.number;  // A gap for the backlog to report. How many records it had is not known.
        }

        write_taken();
        log_.sync(std::min(first_written_, synced_.position), end_.position);
        log_.cut_at(end_.position);
        return std::move(end_);
    }

private:
    // Takes each entry that follows the one before, and behind a gap those that begin before `limit`.
    void take_up_to(std::uint64_t limit) {
        std::uint64_t position = end_.position;
        std::uint64_t next_in_log = 0;
        while (true) {
            if (take_at(position)) {
                position = end_.position;
                continue;
            }
            if (position >= limit) return;
            if (next_in_log <= position) {
                const entry* const found = reader_.next(log_, position, limit);
                next_in_log = found != nullptr ? found->position : limit;
            }
            position = std::max(ring_.search(position, next_in_log), position + 1);
            if (position >= limit) return;
        }
    }

    bool take_at(std::uint64_t position) {
        const entry* const in_log = reader_.at(log_, position, segment_name::largest_position);
        const std::optional<entry> found = in_log != nullptr ? *in_log : ring_.at(position);
        if (!found) return false;

        // The log's own are written again too: after a sync that failed, the system takes them for written.
        if (in_log == nullptr || position >= synced_.position) {
            if (position != taken_from_ + taken_.size() || taken_.size() >= std::size_t{1} << 20) write_taken();
            if (taken_.empty()) taken_from_ = position;
            taken_.insert(taken_.end(), found->bytes.begin(), found->bytes.end());
        }
        end_.position = found->end();
        end_.number = std::min(found->number, segment_name::largest_position - 1) + 1;
        end_.last_entry = position;
        if (found->note) end_.checkpoint = *found->note;
        return true;
    }

    void write_taken() {
        if (taken_.empty()) return;
        first_written_ = std::min(first_written_, taken_from_);
        log_.write(taken_from_, taken_);
        taken_.clear();
    }

    segment_files& log_;
    const log_mark synced_;
    const old_ring ring_;
    const bool power_cut_;
    const bool was_open_;
    entry_reader reader_;
    log_mark end_;

    std::vector<std::byte> taken_;
    std::uint64_t taken_from_ = 0;
    std::uint64_t first_written_ = UINT64_MAX;
};

/// For logs whose state files are all gone. Every record in them is to be sent, whether or not it was before.
inline spool_state state_from_logs(disk& files, const segment_bases& logs) {
    spool_state state;
    entry_reader reader;
    for (const auto& [id, bases] : logs) {
        segment_files log{files, id, bases};
        const entry* found = reader.next(log, log.first_segment().base, segment_name::largest_position);
        if (id == main_log) {
            state.read = found != nullptr
                             ? log_mark{found->position, std::min(found->number, segment_name::largest_position)}
                             : log_mark{log.first_segment().base};
            state.synced = state.read;
        }
        if (id == main_log || id >= segment_name::largest_position || found == nullptr) continue;

        queue_key key;
        if (found->kind != entry::has_refusal)
            key = {std::string{found->topic}, found->kind == entry::is_routed ? found->partition : queue_key::unrouted};
        // An earlier log of the same queue was done with before this one began.
        parked_log& parked = state.queues[key].parked = {.id = id, .cursor = found->position};
        for (; found != nullptr; found = reader.next(log, parked.end, segment_name::largest_position)) {
            parked.end = found->end();
            ++parked.records;
        }
        state.last_log = id;
    }
    return state;
}

}  // namespace kurier::detail
