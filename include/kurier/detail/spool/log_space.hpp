#pragma once

#include <algorithm>
#include <cstdint>
#include <mutex>
#include <string>

#include <kurier/detail/spool/append_ring.hpp>
#include <kurier/detail/spool/segment_files.hpp>
#include <kurier/detail/spool/space_plan.hpp>
#include <kurier/detail/spool/spare_file.hpp>

namespace kurier::detail {

/// Sets room aside on the disk ahead of the appends, within `max_bytes`, so that nothing that was accepted can fail
/// to fit. Any thread may ask; one at a time extends.
class log_space {
public:
    log_space(disk& files, segment_files& log, const space_plan& plan, std::uint64_t end)
        : disk_(files), log_(log), plan_(plan), spare_(files), end_(end) {}

    spare_file& spare() noexcept { return spare_; }

    struct status {
        std::uint64_t end = 0;  ///< Of the room.
        failure full{};         ///< Why there is no more, unless some has come back since.
        bool has_nothing_to_drop = false;

        /// Whether deleting records would help.
        bool could_drop() const noexcept {
            return (full.error == errc::spool_full || full.error == errc::disk_full) && !has_nothing_to_drop;
        }
    };

    status get() const noexcept {
        const std::lock_guard lock{mutex_};
        return {end_, full_, has_nothing_to_drop_};
    }

    std::uint64_t used_bytes() const noexcept {
        const std::lock_guard lock{mutex_};
        return plan_.fixed_bytes() + parked_bytes_ + log_.bytes_up_to(end_);
    }

    /// Adds files until the room reaches that position, or notes why it cannot.
    void extend_to(std::uint64_t position) noexcept {
        std::unique_lock lock{mutex_};
        while (end_ < position) {
            const std::uint64_t base = end_;
            const std::uint64_t frees = frees_;
            const std::uint64_t waiting_bytes = end_ - std::min(end_, needed_from_);
            lock.unlock();
            std::uint64_t added = 0;
            failure why;
            try {
                added = add_file(base, waiting_bytes);
            } catch (...) {
                why = current_failure();
            }
            lock.lock();
            end_ += added;
            if (why && frees != frees_) continue;
            full_ = why;
            if (why) return;
        }
    }

    /// Once nothing more is appended.
    void give_back_from(std::uint64_t position) {
        {
            const std::lock_guard lock{mutex_};
            end_ = position;
        }
        log_.cut_at(position);
        spare_.remove();
    }

    // For the backlog.

    /// Returns whether files were deleted, or the parked logs take less.
    bool update(std::uint64_t needed_from, std::uint64_t parked_bytes) {
        const bool removed = log_.remove_before(needed_from, get().end);
        const std::lock_guard lock{mutex_};
        needed_from_ = needed_from;
        const bool freed = std::exchange(parked_bytes_, parked_bytes) > parked_bytes || removed;
        if (!freed) return false;
        ++frees_;
        full_ = {};
        has_nothing_to_drop_ = false;
        return true;
    }

    void note_nothing_to_drop() noexcept {
        const std::lock_guard lock{mutex_};
        has_nothing_to_drop_ = true;
    }

private:
    std::uint64_t add_file(std::uint64_t base, std::uint64_t waiting_bytes) {
        constexpr std::uint64_t least = space_plan::least_file_bytes;
        const std::uint64_t left = plan_.max_bytes - std::min(plan_.max_bytes, used_bytes());
        if (left < least) {
            throw spool_error{because(
                errc::spool_full,
                printable(disk_.path_of("")) + " has reached max_bytes, which is " + std::to_string(plan_.max_bytes))};
        }
        const std::uint64_t size = std::min<std::uint64_t>(plan_.segment_bytes, left / least * least);
        // Parking never needs more than the log holds.
        const std::uint64_t spare = std::min<std::uint64_t>(plan_.segment_bytes, waiting_bytes);
        spare_.keep(spare);
        try {
            return log_.add_reserved(base, size, least);
        } catch (const spool_error& error) {
            if (error.why.error != errc::disk_full || spare_.kept_bytes() <= 2 * spare) throw;
        }
        spare_.remove();
        spare_.keep(spare);
        return log_.add_reserved(base, size, least);
    }

    disk& disk_;
    segment_files& log_;
    const space_plan& plan_;
    spare_file spare_;

    mutable std::mutex mutex_;
    std::uint64_t end_;
    std::uint64_t parked_bytes_ = 0;
    std::uint64_t needed_from_ = 0;
    std::uint64_t frees_ = 0;
    failure full_;
    bool has_nothing_to_drop_ = false;
};

}  // namespace kurier::detail
