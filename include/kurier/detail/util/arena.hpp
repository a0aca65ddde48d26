#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <new>
#include <optional>
#include <vector>

#include <kurier/detail/util/bit_row.hpp>
#include <kurier/detail/util/block_source.hpp>
#include <kurier/detail/util/invoke_noexcept.hpp>

namespace kurier::detail {

/// A block of this size from an `arena` is aligned to it.
inline constexpr std::size_t slab_bytes = std::size_t{8} << 10;

/// A stretch of the heap. Its pages cost nothing until they are used, and are *resident* from then on.
class arena_region {
public:
    /// Sizes are multiples of this.
    static constexpr std::size_t unit = 256;

    explicit arena_region(std::size_t size_bytes)
        : page_bytes_(static_cast<std::size_t>(::sysconf(_SC_PAGESIZE))),
          bytes_(new std::byte[size_bytes + alignment]),
          start_(bytes_.get() + -reinterpret_cast<std::uintptr_t>(bytes_.get()) % alignment),
          free_(size_bytes / unit, true),
          ready_(size_bytes / unit, false) {}

    bool has(const std::byte* data) const noexcept {
        return std::less_equal{}(start_, data) && std::less{}(data, start_ + free_.size() * unit);
    }

    std::size_t resident_bytes() const noexcept { return resident_ * unit; }

    /// From resident pages, or null. The search goes on from the last block, so blocks that are taken together lie
    /// together, and leave one large hole.
    std::byte* take_resident(std::size_t size) noexcept {
        std::byte* const found = take(ready_, size, next_, extent_);
        return found != nullptr ? found : take(ready_, size, 0, std::min(next_ + size / unit, extent_));
    }

    std::byte* take_any(std::size_t size) noexcept { return take(free_, size, 0, free_.size()); }

    void give_back(const std::byte* data, std::size_t size) noexcept {
        const auto first = static_cast<std::size_t>(data - start_) / unit;
        free_.assign(first, size / unit, true);
        ready_.assign(first, size / unit, true);
    }

    /// Returns the pages of holes to the system, in ever smaller pieces, until about `wanted_bytes` have gone.
    void release_pages(std::size_t wanted_bytes) noexcept {
        const std::size_t page = page_bytes_ / unit;
        const std::size_t goal = resident_ - std::min(resident_, wanted_bytes / unit);
        for (std::size_t count = 16 * page; count >= page; count /= 4) {
            for (std::size_t from = 0; resident_ > goal; from += count) {
                const std::optional<std::size_t> first = ready_.find_run(count, page, from, extent_);
                if (!first) break;
                from = *first;
                ::madvise(start_ + from * unit, count * unit, MADV_DONTNEED);
                resident_ -= ready_.assign(from, count, false);
            }
        }
    }

private:
    static constexpr std::size_t alignment = std::size_t{64} << 10;  // For slabs, and for pages of any size.

    std::byte* take(const bit_row& among, std::size_t size, std::size_t from, std::size_t end) noexcept {
        const std::size_t count = size / unit;
        const std::optional<std::size_t> first = among.find_run(count, size == slab_bytes ? count : 1, from, end);
        if (!first) return nullptr;
        free_.assign(*first, count, false);
        resident_ += count - ready_.assign(*first, count, false);
        next_ = *first + count;
        extent_ = std::max(extent_, next_);
        return start_ + *first * unit;
    }

    std::size_t page_bytes_;
    std::unique_ptr<std::byte[]> bytes_;  // NOLINT(*-avoid-c-arrays): a vector would touch each page.
    std::byte* start_;

    // These count in units.
    bit_row free_;
    bit_row ready_;  // Free and resident.
    std::size_t resident_ = 0;
    std::size_t next_ = 0;
    std::size_t extent_ = 0;  // Nothing behind it was ever used.
};

/// Blocks from a few large regions, where a hole serves any size and any thread, and holes that serve nobody go back to
/// the system. Left to the heap, changing sizes come to take twice what is in use.
class arena final : public block_source {
public:
    explicit arena(std::size_t budget_bytes) noexcept
        : region_bytes_(2 * std::bit_ceil(std::clamp(budget_bytes, std::size_t{128} << 10, std::size_t{32} << 20))),
          most_resident_bytes_(std::max(budget_bytes, budget_bytes + slack)) {}

    std::byte* allocate(std::size_t size) noexcept override {
        if (has_own_pages(size)) return allocate_own_pages(size);
        for (std::size_t left = regions_.size(); left > 0; --left, current_ = (current_ + 1) % regions_.size()) {
            if (std::byte* const found = regions_[current_].take_resident(size)) return found;
        }
        std::byte* const found = take_any(size);
        trim();
        return found;
    }

    void deallocate(std::byte* data, std::size_t size) noexcept override {
        if (has_own_pages(size)) {
            own_page_bytes_ -= size;
            ::operator delete(data);
            return;
        }
        for (arena_region& each : regions_) {
            if (each.has(data)) each.give_back(data, size);
        }
    }

private:
    static constexpr std::size_t slack = std::size_t{3} << 20;  // With less, a mix of sizes often needs new pages.

    bool has_own_pages(std::size_t size) const noexcept { return size > region_bytes_ / 2; }

    std::byte* allocate_own_pages(std::size_t size) noexcept {
        auto* const data = static_cast<std::byte*>(::operator new(size, std::nothrow));
        if (data != nullptr) own_page_bytes_ += size;
        trim();
        return data;
    }

    std::byte* take_any(std::size_t size) noexcept {
        for (arena_region& each : regions_) {
            if (std::byte* const found = each.take_any(size)) return found;
        }
        if (!invoke_noexcept([this] { regions_.emplace_back(region_bytes_); })) return nullptr;
        return regions_.back().take_any(size);
    }

    void trim() noexcept {
        std::size_t resident = own_page_bytes_;
        for (const arena_region& each : regions_) resident += each.resident_bytes();
        for (auto each = regions_.rbegin(); each != regions_.rend() && resident > most_resident_bytes_; ++each) {
            const std::size_t before = each->resident_bytes();
            each->release_pages(resident - most_resident_bytes_);
            resident -= before - each->resident_bytes();
        }
    }

    const std::size_t region_bytes_;
    const std::size_t most_resident_bytes_;
    std::vector<arena_region> regions_;
    std::size_t current_ = 0;
    std::size_t own_page_bytes_ = 0;
};

}  // namespace kurier::detail
