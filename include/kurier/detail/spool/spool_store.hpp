#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <utility>

#include <kurier/detail/spool/log_writer.hpp>
#include <kurier/detail/spool/recovery.hpp>
#include <kurier/detail/spool/state_files.hpp>
#include <kurier/spool_options.hpp>
#include <kurier/spool_stats.hpp>

namespace kurier::detail {

/// An open spool's files, and what its threads share. Making one recovers what an earlier run has left.
class spool_store {
public:
    /// What the start has found, for the I/O side to report.
    struct findings {
        bool power_cut = false;
        std::uint64_t records_without_state = 0;
    };

    /// Throws `spool_error`. A newer format is refused before anything is written.
    spool_store(disk& on, const config& settings, const spool_options& options, std::chrono::microseconds linger)
        : files(checked(on)),
          plan(settings, options.max_bytes, on.capacity_bytes()),
          states(on),
          logs_at_start_(list_segments(on)),
          log(on, main_log, bases_of_main_log()),
          ring(recover()),
          space(on, log, plan, ring.head_position()),
          writer(ring, log, space, signals, {linger, options.sync_interval},
                 options.when_full == when_full::drop_oldest) {
        std::uint64_t parked_bytes = 0;
        const spool_state state = states.last().value();
        for (const auto& [key, queue] : state.queues) {
            if (queue.parked.id != main_log)
                parked_bytes +=
                    segment_files{on, queue.parked.id, logs_at_start_[queue.parked.id]}.bytes_up_to(queue.parked.end);
        }
        logs_at_start_.clear();
        space.update(0, parked_bytes);
        publish(state, {});
    }

    /// Of this run's first record.
    std::uint64_t first_number() const noexcept { return first_number_; }

    /// For the I/O side.
    void publish(const spool_state& state, const spool_stats& counted) noexcept {
        std::uint64_t queued = 0;
        std::uint64_t kept = 0;
        for (const auto& [key, queue] : state.queues) (key.refused() ? kept : queued) += queue.count();
        const std::lock_guard lock{mutex_};
        published_ = counted;
        published_.waiting_records = queued;
        published_.kept_records = kept;
        read_number_ = state.read.number;
    }

    /// All but the producer's, and the refused appends.
    spool_stats stats() const {
        const std::lock_guard lock{mutex_};
        spool_stats all = published_;
        const std::uint64_t next = ring.next_number();
        all.waiting_records += next - std::min(next, read_number_);
        all.appended_records = next - first_number_;
        all.disk_bytes = space.used_bytes();
        all.max_bytes = plan.max_bytes;
        return all;
    }

    disk& files;
    const space_plan plan;
    findings found;
    state_files states;  ///< The I/O side's.

private:
    segment_bases logs_at_start_;
    std::unique_ptr<disk_file> ring_file_;

public:
    segment_files log;
    append_ring ring;
    log_space space;
    spool_signals signals;
    log_writer writer;
    wait_list flush_waits;

private:
    static disk& checked(disk& on) {
        for (const std::string& name : state_files::names()) refuse_newer(on, name);
        refuse_newer(on, ring_file_name);
        return on;
    }

    std::vector<std::uint64_t> bases_of_main_log() const {
        const auto bases = logs_at_start_.find(main_log);
        return bases != logs_at_start_.end() ? bases->second : std::vector<std::uint64_t>{};
    }

    // A crash between any two of these steps leaves what the next run recovers in the same way.
    append_ring recover() {
        const std::optional<spool_state> saved = states.last();
        spool_state state = saved ? *saved : state_from_logs(files, logs_at_start_);
        const std::string boot_id = files.boot_id();
        const bool new_boot = saved && (boot_id.empty() || boot_id != saved->boot_id);
        found.power_cut = new_boot && !saved->closed && !boot_id.empty();
        if (saved || logs_at_start_.contains(main_log)) state.synced = tail_recovery{files, log, state, new_boot}.run();
        if (!saved) {
            found.records_without_state = state.synced.number - std::min(state.synced.number, state.read.number);
            for (const auto& [key, queue] : state.queues)
                found.records_without_state += key.refused() ? 0 : queue.count();
        }

        states.prepare(plan.state_bytes);
        ring_file_ = reset_ring(files, plan.ring_bytes, state.synced.position);
        const std::span<std::byte> mapped = ring_file_->map();
        state.boot_id = boot_id;
        state.closed = false;
        state.ring_bytes = mapped.size() - append_ring::data_offset;
        states.save(state);
        return {mapped, state.synced};
    }

    const std::uint64_t first_number_ = ring.next_number();

    mutable std::mutex mutex_;
    spool_stats published_;
    std::uint64_t read_number_ = 0;
};

}  // namespace kurier::detail
