#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <system_error>
#include <thread>
#include <utility>

#include "bookmark.hpp"
#include "options.hpp"
#include "rotation.hpp"
#include "tally.hpp"
#include "terminal.hpp"

namespace console {

/// Cuts a file into lines from where an earlier run stopped, and goes on in the next file of that name after a
/// rotation.
class growing_file {
public:
    /// Throws `std::invalid_argument` if the checkpoint is that of another file or topic.
    growing_file(const options& chosen, const std::optional<std::string>& checkpoint, tally& outcomes)
        : options_(chosen), outcomes_(outcomes), path_(chosen.files.front()), delimiter_(chosen.delimiter_for(path_)) {
        const std::uint32_t path_hash = hash_of(std::filesystem::absolute(path_).lexically_normal().string());
        if (checkpoint) resume(*checkpoint, path_hash);
        mark_.topic_hash = hash_of(chosen.topic);
        mark_.path_hash = path_hash;
    }

    /// The next line, valid until the next call. Nothing at the end, or after an interrupt.
    std::optional<std::string_view> next() {
        while (interrupts == 0) {
            if (!file_ && !open_first()) continue;
            if (const std::optional<std::string_view> line = cut_line()) return line;
            const clock::time_point read_at = clock::now();
            if (read_more()) continue;

            std::unique_ptr<log_file> successor = find_successor();
            if (successor && file_->deleted() && successor->holds(mark_)) {  // As rsync makes a file grow.
                find_again();
                continue;
            }
            leave_at_ = successor ? std::min(leave_at_, read_at + settling_time) : clock::time_point::max();
            const bool ends_here = successor ? read_at >= leave_at_ : options_.finished;
            if (ends_here && !unread().empty() && !skipping_) return take(unread().size(), 0);
            if (ends_here && successor) {
                move_on_to(std::move(successor));
            } else if (successor || options_.follows) {
                std::this_thread::sleep_for(poll_interval);
            } else {
                tell_of_half_line();
                break;
            }
        }
        return std::nullopt;
    }

    /// Just past the last line.
    const bookmark& mark() const { return mark_; }

    bool gave_first_line() const { return line_offset_ == 0; }

    /// Of the last line.
    std::string place() const { return file_->name() + ", byte " + std::to_string(line_offset_); }

private:
    using clock = std::chrono::steady_clock;

    static constexpr std::size_t chunk_bytes = 65536;
    static constexpr std::chrono::milliseconds poll_interval{50};

    // A program with several processes may write to both files for a moment.
    static constexpr std::chrono::seconds settling_time{1};

    void resume(std::string_view checkpoint, std::uint32_t path_hash) {
        const auto refuse = [this](const std::string& whose) {
            throw std::invalid_argument{"the spool " + options_.spool.directory + " belongs to " + whose +
                                        "; give -s another directory"};
        };
        const std::optional<bookmark> saved = bookmark::from(checkpoint);
        if (!saved) refuse("another program");
        if (saved->topic_hash != hash_of(options_.topic)) refuse("another topic than " + options_.topic);
        mark_ = *saved;
        if (saved->path_hash != path_hash) {
            const std::unique_ptr<log_file> moved = log_file::open(path_);
            if (!moved || moved->inode() != mark_.inode || !moved->holds(mark_)) refuse("another file than " + path_);
        }
        find_again();
    }

    void find_again() {
        std::unique_ptr<log_file> found = find_marked(path_, mark_);
        if (!found) {
            say(path_ +
                " was replaced, truncated or deleted. The old file is not in its folder, so whatever that had " +
                "after byte " + std::to_string(mark_.offset) + " is not sent. The new one is sent from its start");
            begin(log_file::open(path_));
            return;
        }
        if (found->name() != path_) note(path_ + " was rotated; finishing " + found->name() + " first");
        file_ = std::move(found);
        mark_.inode = file_->inode();
        head_ = file_->read(0, mark_.head_size());
        buffer_ = file_->read(mark_.offset - mark_.tail_size(), mark_.tail_size());
        start_ = buffer_.size();
        leave_at_ = clock::time_point::max();
    }

    bool open_first() {
        begin(log_file::open(path_));
        if (file_) return true;
        if (!options_.follows) throw std::runtime_error{path_ + ": No such file or directory"};
        if (!std::exchange(told_of_absence_, true)) note("Waiting for " + path_ + " to appear");
        std::this_thread::sleep_for(poll_interval);
        return false;
    }

    void begin(std::unique_ptr<log_file> file) {
        least_hole_bytes_ = mark_.head_size();
        file_ = std::move(file);
        mark_ = {.topic_hash = mark_.topic_hash, .path_hash = mark_.path_hash, .inode = file_ ? file_->inode() : 0};
        head_.clear();
        buffer_.clear();
        start_ = 0;
        skipping_ = false;
        leave_at_ = clock::time_point::max();
    }

    // Until the new file has bytes, its writer may not know of it, and it may not have its permissions yet.
    std::unique_ptr<log_file> find_successor() const {
        std::error_code missing;
        if (std::filesystem::file_size(path_, missing) == 0 || missing) return nullptr;
        std::unique_ptr<log_file> named = log_file::open(path_);
        return named && named->inode() != mark_.inode ? std::move(named) : nullptr;
    }

    void move_on_to(std::unique_ptr<log_file> successor) {
        for (const std::string& name : rotated_after(*file_, path_)) {
            say(name + " is not sent: it seems that " + path_ + " was rotated again before its old lines were read");
            outcomes_.note_trouble();
        }
        note("Going on with the new " + path_);
        begin(std::move(successor));
    }

    std::string_view unread() const { return std::string_view{buffer_}.substr(start_); }

    std::optional<std::string_view> cut_line() {
        if (least_hole_bytes_ > 0 && !unread().empty()) skip_hole();
        std::size_t end = unread().find(delimiter_);
        if (skipping_ && end != std::string_view::npos) {
            take(end, delimiter_.size());
            skipping_ = false;
            end = unread().find(delimiter_);
        }
        if (end != std::string_view::npos) return take(end, delimiter_.size());
        if (skipping_ || unread().size() > options_.config.buffer_memory_bytes) skip_part_of_line();
        return std::nullopt;
    }

    // A writer without O_APPEND goes on at its old offset after a truncation, which leaves zeros before it.
    void skip_hole() {
        const std::size_t zeros = std::min(unread().find_first_not_of('\0'), unread().size());
        if (mark_.offset + zeros >= least_hole_bytes_) take(zeros, 0);
        if (!unread().empty()) least_hole_bytes_ = 0;
    }

    // To stop here would be to stop here in every run.
    void skip_part_of_line() {
        take(unread().size() - std::min(unread().size(), delimiter_.size() - 1), 0);
        if (std::exchange(skipping_, true)) return;
        say(place() + ": a line is longer than buffer.memory, and is not sent");
        outcomes_.count_read();
        outcomes_.count_failure(kurier::errc::record_too_large, {});
    }

    std::string_view take(std::size_t size, std::size_t delimiter_size) {
        const std::string_view taken = unread().substr(0, size + delimiter_size);
        line_offset_ = mark_.offset;
        mark_.offset += taken.size();
        start_ += taken.size();
        if (head_.size() < bookmark::head_bytes) {
            head_ += taken.substr(0, bookmark::head_bytes - head_.size());
            mark_.head_hash = hash_of(head_);
        }
        const std::size_t tail_size = std::min(start_, bookmark::tail_bytes);
        mark_.tail_hash = hash_of(std::string_view{buffer_}.substr(start_ - tail_size, tail_size));
        return taken.substr(0, size);
    }

    // The file may be truncated and written again at any time. So half a line is read anew, never joined to later
    // bytes, and the mark is checked after the read. False if nothing has changed.
    bool read_more() {
        const std::string bytes = file_->read(mark_.offset, std::max(chunk_bytes, 2 * unread().size()));
        if (!file_->holds(mark_)) {
            find_again();
            return true;
        }
        if (bytes == unread()) return false;
        file_->sync_up_to(mark_.offset + bytes.size());
        const std::size_t tail_size = std::min(start_, bookmark::tail_bytes);
        buffer_ = buffer_.substr(start_ - tail_size, tail_size) + bytes;
        start_ = tail_size;
        leave_at_ = clock::time_point::max();
        return true;
    }

    void tell_of_half_line() const {
        if (unread().empty() || skipping_) return;
        note("The last " + std::to_string(unread().size()) + " bytes of " + file_->name() +
             " have no delimiter yet, and are left for the next run. If the file is finished, give -w");
    }

    void note(const std::string& line) const {
        if (!options_.quiet) say(line);
    }

    const options& options_;
    tally& outcomes_;
    const std::string path_;
    const std::string delimiter_;

    std::unique_ptr<log_file> file_;
    bookmark mark_;
    std::string head_;
    std::string buffer_;     // The mark's tail, and what follows it.
    std::size_t start_ = 0;  // Where the mark is in the buffer.
    std::uint64_t line_offset_ = 0;
    clock::time_point leave_at_ = clock::time_point::max();
    bool skipping_ = false;
    std::size_t least_hole_bytes_ = 0;  // 0 where there can be no hole.
    bool told_of_absence_ = false;
};

}  // namespace console
