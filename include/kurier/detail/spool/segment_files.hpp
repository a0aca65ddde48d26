#pragma once

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include <kurier/detail/spool/disk.hpp>

namespace kurier::detail {

/// Names a log. All but the main one are parked logs, and none of their ids is used twice.
using log_id = std::uint64_t;
inline constexpr log_id main_log = 0;

/// A log's file is "log-ID-POSITION", each with 16 hexadecimal digits.
struct segment_name {
    log_id log = main_log;
    std::uint64_t base = 0;

    static std::optional<segment_name> parse(std::string_view name) {
        if (name.size() != 37) return std::nullopt;
        segment_name found;
        std::from_chars(&name[4], &name[20], found.log, 16);
        std::from_chars(&name[21], name.data() + name.size(), found.base, 16);
        return found.text() == name && found.base < largest_position ? std::optional{found} : std::nullopt;
    }

    std::string text() const { return "log-" + digits(log) + '-' + digits(base); }

    static constexpr std::uint64_t largest_position = std::uint64_t{1} << 62;

private:
    static std::string digits(std::uint64_t number) {
        std::array<char, 16> room{};
        const std::string found{room.data(), std::to_chars(room.data(), room.data() + room.size(), number, 16).ptr};
        return std::string(room.size() - found.size(), '0') + found;
    }
};

/// The first position of each file, by log.
using segment_bases = std::map<log_id, std::vector<std::uint64_t>>;

inline segment_bases list_segments(disk& files) {
    segment_bases found;
    for (const std::string& name : files.list()) {
        if (const auto segment = segment_name::parse(name)) found[segment->log].push_back(segment->base);
    }
    return found;
}

/// A log as one run of bytes. Each file holds them from its base up to the next file's, and what no file has reads as
/// zeros. One thread each may write, sync, and read and delete, all at once.
class segment_files {
public:
    segment_files(disk& files, log_id id, const std::vector<std::uint64_t>& bases)
        : disk_(files), id_(id), bases_(bases.begin(), bases.end()) {}

    log_id id() const noexcept { return id_; }

    /// For messages.
    std::string path_at(std::uint64_t position) const { return disk_.path_of(name_of(segment_at(position).base)); }

    /// From the start of the first file to `end`.
    std::uint64_t bytes_up_to(std::uint64_t end) const {
        const std::lock_guard lock{mutex_};
        return bases_.empty() ? 0 : end - std::min(end, *bases_.begin());
    }

    struct segment {
        bool exists = false;
        std::uint64_t base = 0;
        std::uint64_t end = UINT64_MAX;  ///< The next file's base.
    };

    segment segment_at(std::uint64_t position) const {
        const std::lock_guard lock{mutex_};
        const auto next = bases_.upper_bound(position);
        const std::uint64_t end = next != bases_.end() ? *next : UINT64_MAX;
        return next == bases_.begin() ? segment{false, position, end} : segment{true, *std::prev(next), end};
    }

    /// The first position from this one on that some file holds.
    std::optional<std::uint64_t> first_stored(std::uint64_t position) {
        while (position != UINT64_MAX) {
            const segment found = segment_at(position);
            disk_file* const file = for_reading(found);
            if (file != nullptr && position - found.base < file->size()) return position;
            position = found.end;
        }
        return std::nullopt;
    }

    void read(std::uint64_t position, std::span<std::byte> out, bool skips_bad_blocks) {
        each_part(position, out, [&](const segment& found, std::uint64_t offset, std::span<std::byte> part) {
            read_part(for_reading(found), offset, part, skips_bad_blocks);
        });
    }

    /// The same for the thread that syncs, of what is not synced yet.
    void read_back(std::uint64_t position, std::span<std::byte> out, bool skips_bad_blocks) {
        each_part(position, out, [&](const segment& found, std::uint64_t offset, std::span<std::byte> part) {
            read_part(for_writing(found.base).get(), offset, part, skips_bad_blocks);
        });
    }

    /// Lets go of the file that was read last.
    void end_reading() noexcept { reading_.reset(); }

    /// Begins a file with the room that `reserve_most` gives, and returns that.
    std::uint64_t add_reserved(std::uint64_t base, std::uint64_t wanted_bytes, std::uint64_t least_bytes) {
        return reserve_most(*for_writing(base), wanted_bytes, least_bytes);
    }

    void add(std::uint64_t base) { for_writing(base); }

    void write(std::uint64_t position, byte_span bytes) {
        each_part(position, bytes, [this](const segment& found, std::uint64_t offset, byte_span part) {
            for_writing(found.base)->write(offset, part);
        });
    }

    /// Syncs the bytes between two positions, and the names of their files.
    void sync(std::uint64_t begin, std::uint64_t end) {
        for (std::uint64_t position = begin; position < end;) {
            const segment found = segment_at(position);
            if (found.exists) for_writing(found.base)->sync();
            if (found.exists && named_from_ != found.base) disk_.sync();
            named_from_ = found.base;
            position = found.end;
        }
        close_before(segment_at(end).base);
    }

    /// Lets go of the files that were written.
    void end_writing() noexcept { close_before(UINT64_MAX); }

    /// Deletes the files that hold nothing from `position` on. The log, or the room for it, ends at `end`.
    bool remove_before(std::uint64_t position, std::uint64_t end) {
        bool any = false;
        for (segment first = first_segment(); first.exists && first.base < end && std::min(first.end, end) <= position;
             first = first_segment()) {
            remove(first.base);
            any = true;
        }
        return any;
    }

    /// Deletes the files that begin at `position` or later.
    void remove_from(std::uint64_t position) {
        for (segment last = segment_at(UINT64_MAX); last.exists && last.base >= position; last = segment_at(UINT64_MAX))
            remove(last.base);
    }

    /// Leaves no byte from `position` on.
    void cut_at(std::uint64_t position) {
        remove_from(position);
        const segment last = segment_at(position);
        if (!last.exists) return;
        const std::shared_ptr<disk_file> file = for_writing(last.base);
        if (file->size() > position - last.base) file->truncate(position - last.base);
        file->sync();
    }

    segment first_segment() const {
        const segment at_zero = segment_at(0);
        return at_zero.exists || at_zero.end == UINT64_MAX ? at_zero : segment_at(at_zero.end);
    }

private:
    std::string name_of(std::uint64_t base) const { return segment_name{id_, base}.text(); }

    template <class Span, class Visit>
    void each_part(std::uint64_t position, Span bytes, Visit visit) {
        while (!bytes.empty()) {
            const segment found = segment_at(position);
            const Span part = bytes.first(std::min<std::uint64_t>(bytes.size(), found.end - position));
            visit(found, position - found.base, part);
            bytes = bytes.subspan(part.size());
            position += part.size();
        }
    }

    static void read_part(disk_file* file, std::uint64_t offset, std::span<std::byte> part, bool skips_bad_blocks) {
        if (file == nullptr) {
            std::ranges::fill(part, std::byte{});
        } else if (skips_bad_blocks) {
            read_around_bad_blocks(*file, offset, part);
        } else {
            file->read(offset, part);
        }
    }

    disk_file* for_reading(const segment& which) {
        if (!which.exists) return nullptr;
        if (!reading_ || reading_base_ != which.base) reading_ = disk_.open(name_of(which.base));
        reading_base_ = which.base;
        return reading_.get();
    }

    // It stays open until it is synced, since an error is sure to be told only to those who had the file open.
    std::shared_ptr<disk_file> for_writing(std::uint64_t base) {
        std::unique_lock lock{mutex_};
        if (const auto found = writing_.find(base); found != writing_.end()) return found->second;
        bases_.insert(base);  // Even if this fails, the file may be there.
        lock.unlock();
        const std::shared_ptr<disk_file> opened = disk_.open_or_create(name_of(base));
        lock.lock();
        return writing_.emplace(base, opened).first->second;
    }

    void close_before(std::uint64_t base) noexcept {
        const std::lock_guard lock{mutex_};
        writing_.erase(writing_.begin(), writing_.lower_bound(base));
    }

    // An open file would keep its room.
    void remove(std::uint64_t base) {
        end_reading();
        std::unique_lock lock{mutex_};
        writing_.erase(base);
        lock.unlock();
        disk_.remove(name_of(base));
        lock.lock();
        bases_.erase(base);
    }

    disk& disk_;
    const log_id id_;

    mutable std::mutex mutex_;
    std::set<std::uint64_t> bases_;
    std::map<std::uint64_t, std::shared_ptr<disk_file>> writing_;

    std::optional<std::uint64_t> named_from_;  // The base of the file whose name was synced last.
    std::unique_ptr<disk_file> reading_;
    std::uint64_t reading_base_ = 0;
};

}  // namespace kurier::detail
