#pragma once

#include <cstdint>
#include <mutex>

#include <kurier/detail/spool/disk.hpp>
#include <kurier/detail/spool/space_plan.hpp>

namespace kurier::detail {

/// Room on the disk that appends cannot have. Parking a stalled queue frees more than it takes, but it takes first.
/// Any thread may call this.
class spare_file {
public:
    spare_file(disk& files, std::uint64_t size_bytes) noexcept : disk_(files), size_bytes_(size_bytes) {}

    /// Sets the room aside, if there is any.
    void keep() {
        const std::lock_guard lock{mutex_};
        if (kept_) return;
        try {
            reserve_most(*disk_.open_or_create(name), size_bytes_, space_plan::least_file_bytes);
            kept_ = true;
        } catch (const spool_error& error) {
            if (error.why.error != errc::disk_full) throw;
        }
    }

    /// False if there was no room to give up.
    bool release() {
        const std::lock_guard lock{mutex_};
        disk_.remove(name);
        return std::exchange(kept_, false);
    }

private:
    static constexpr const char* name = "spare";

    disk& disk_;
    const std::uint64_t size_bytes_;
    std::mutex mutex_;
    bool kept_ = false;
};

}  // namespace kurier::detail
