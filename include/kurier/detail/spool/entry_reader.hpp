#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include <kurier/detail/spool/entry_format.hpp>
#include <kurier/detail/spool/segment_files.hpp>

namespace kurier::detail {

/// Reads entries from logs, and finds the next intact one behind damage. An entry is valid until the next call,
/// and null means that there is none.
///
/// `end` is how far a call may read, and bytes before it must never change.
class entry_reader {
public:
    /// Whether a block that cannot be read counts as damaged, and is no error.
    void skip_bad_blocks(bool skips) noexcept { skips_bad_blocks_ = skips; }

    const entry* at(segment_files& log, std::uint64_t position, std::uint64_t end) {
        if (end <= position || end - position <= entry_header_bytes) return nullptr;
        const std::size_t size = entry_size(view(log, position, entry_header_bytes, end).data(), position);
        if (size == 0 || size > end - position) return nullptr;
        return read_entry(view(log, position, size, end).first(size), position, found_) ? &found_ : nullptr;
    }

    /// The first intact entry from that position on.
    const entry* next(segment_files& log, std::uint64_t position, std::uint64_t end) {
        if (const entry* const found = at(log, position, end)) return found;
        if (end <= position || end - position <= entry_header_bytes) return nullptr;
        // If only its body is damaged, no value in that is taken for an entry.
        const std::size_t size = entry_size(view(log, position, entry_header_bytes, end).data(), position);
        return search(log, position + std::max<std::size_t>(size, 1), end);
    }

private:
    static constexpr std::size_t read_ahead_bytes = std::size_t{256} << 10;

    const entry* search(segment_files& log, std::uint64_t position, std::uint64_t end) {
        while (true) {
            position = log.first_stored(position).value_or(end);
            if (end <= position || end - position <= entry_header_bytes) return nullptr;
            const byte_span bytes = view(log, position, entry_header_bytes, end);
            const std::size_t places = bytes.size() - entry_header_bytes + 1;
            std::size_t place = 0;
            while (place < places && entry_size(&bytes[place], position + place) == 0) ++place;
            position += place;
            if (place == places) continue;
            if (const entry* const found = at(log, position, end)) return found;
            ++position;
        }
    }

    // At least `size` bytes.
    byte_span view(segment_files& log, std::uint64_t position, std::size_t size, std::uint64_t end) {
        if (held_log_ != log.id() || position < held_from_ || position - held_from_ + size > held_.size()) [[unlikely]]
            read(log, position, std::max<std::size_t>(size, std::min<std::uint64_t>(end - position, read_ahead_bytes)));
        return held_.subspan(position - held_from_);
    }

    [[gnu::noinline]] void read(segment_files& log, std::uint64_t position, std::size_t size) {
        held_ = {};
        if (room_.size() < size) room_.resize(size);
        log.read(position, std::span{room_}.first(size), skips_bad_blocks_);
        if (log.id() != main_log) log.end_reading();  // There may be very many.
        held_ = std::span{room_}.first(size);
        held_log_ = log.id();
        held_from_ = position;
    }

    bool skips_bad_blocks_ = false;
    entry found_;
    std::vector<std::byte> room_;
    byte_span held_;  // What was read last.
    log_id held_log_ = main_log;
    std::uint64_t held_from_ = 0;
};

}  // namespace kurier::detail
