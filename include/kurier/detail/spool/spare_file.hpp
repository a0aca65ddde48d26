#pragma once

#include <cstdint>
#include <mutex>
#include <utility>

#include <kurier/detail/spool/disk.hpp>
#include <kurier/detail/spool/space_plan.hpp>

namespace kurier::detail {

/// Room on the disk that appends cannot have. Parking a stalled queue frees a file, but takes room first. Any thread
/// may call this.
class spare_file {
public:
    explicit spare_file(disk& files) noexcept : disk_(files) {}

    /// Sets that much aside, or what there is. Throws `errc::disk_full` while the room is lent.
    void keep(std::uint64_t wanted_bytes) {
        const std::lock_guard lock{mutex_};
        if (lent_)
            throw spool_error{because(errc::disk_full, "the disk of " + printable(disk_.path_of("")) + " is full")};
        if (wanted_bytes < space_plan::least_file_bytes || (kept_bytes_ > 0 && wanted_bytes <= asked_bytes_)) return;
        asked_bytes_ = wanted_bytes;
        kept_bytes_ = 0;
        try {
            kept_bytes_ = reserve_most(*disk_.open_or_create(name), wanted_bytes, space_plan::least_file_bytes);
        } catch (const spool_error& error) {
            if (error.why.error != errc::disk_full) throw;
        }
    }

    std::uint64_t kept_bytes() const noexcept {
        const std::lock_guard lock{mutex_};
        return kept_bytes_;
    }

    void remove() {
        const std::lock_guard lock{mutex_};
        disk_.remove(name);
        kept_bytes_ = 0;
    }

    /// Frees the room for the caller, until `end_loan`. False if it has been lent already.
    bool lend() {
        const std::lock_guard lock{mutex_};
        disk_.remove(name);
        kept_bytes_ = 0;
        return !std::exchange(lent_, true);
    }

    /// Returns whether there was one.
    bool end_loan() noexcept {
        const std::lock_guard lock{mutex_};
        return std::exchange(lent_, false);
    }

private:
    static constexpr const char* name = "spare";

    disk& disk_;
    mutable std::mutex mutex_;
    std::uint64_t asked_bytes_ = 0;
    std::uint64_t kept_bytes_ = 0;
    bool lent_ = false;
};

}  // namespace kurier::detail
