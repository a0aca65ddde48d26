#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>
#include <optional>
#include <vector>

#include <kurier/buffer_pool.hpp>
#include <kurier/detail/spool/entry_format.hpp>
#include <kurier/detail/spool/segment_files.hpp>

namespace kurier::detail {

/// Reads entries from logs, and finds the next intact one behind damage. An entry is valid until the next call.
///
/// `end` is how far a call may read, and bytes before it must never change.
class entry_reader {
public:
    entry_reader() = default;

    /// It keeps about `window_bytes` of what it is told to.
    entry_reader(buffer_pool& pool, std::size_t window_bytes) : pool_(&pool), window_bytes_(window_bytes) {}

    /// Whether a block that cannot be read counts as damaged, and is no error.
    void skip_bad_blocks(bool skips) noexcept { skips_bad_blocks_ = skips; }

    std::optional<entry> at(segment_files& log, std::uint64_t position, std::uint64_t end, bool keep = false) {
        if (end <= position || end - position <= entry_header_bytes) return std::nullopt;
        const std::size_t size = entry_size(view(log, position, entry_header_bytes, end, keep).data(), position);
        if (size == 0 || size > end - position) return std::nullopt;
        return read_entry(view(log, position, size, end, keep).first(size), position);
    }

    /// The first intact entry from that position on. `keep` is for records of the main log that will soon be read
    /// again.
    std::optional<entry> next(segment_files& log, std::uint64_t position, std::uint64_t end, bool keep = false) {
        if (std::optional<entry> found = at(log, position, end, keep)) return found;
        if (end <= position || end - position <= entry_header_bytes) return std::nullopt;
        // If only its body is damaged, no value in that is taken for an entry.
        const std::size_t size = entry_size(view(log, position, entry_header_bytes, end, false).data(), position);
        return search(log, position + std::max<std::size_t>(size, 1), end);
    }

    /// Gives back the memory of what lies before that position in the main log.
    void forget_before(std::uint64_t position) noexcept {
        while (!kept_.empty() && kept_.front().position + kept_.front().bytes.size() <= position) forget_first();
    }

private:
    static constexpr std::size_t read_ahead_bytes = std::size_t{256} << 10;

    struct chunk {
        std::uint64_t position = 0;
        byte_span bytes{};

        bool has(std::uint64_t from, std::size_t size) const noexcept {
            return from >= position && from - position + size <= bytes.size();
        }
    };

    struct kept_chunk : chunk {
        buffer_pool::buffer room;
    };

    std::optional<entry> search(segment_files& log, std::uint64_t position, std::uint64_t end) {
        while (true) {
            position = log.first_stored(position).value_or(end);
            if (end <= position || end - position <= entry_header_bytes) return std::nullopt;
            const byte_span bytes = view(log, position, entry_header_bytes, end, false);
            const std::size_t places = bytes.size() - entry_header_bytes + 1;
            std::size_t place = 0;
            while (place < places && entry_size(&bytes[place], position + place) == 0) ++place;
            position += place;
            if (place == places) continue;
            if (std::optional<entry> found = at(log, position, end)) return found;
            ++position;
        }
    }

    // At least `size` bytes.
    byte_span view(segment_files& log, std::uint64_t position, std::size_t size, std::uint64_t end, bool keep) {
        if (last_log_ != log.id() || !last_.has(position, size)) {
            last_ = {};
            const auto ahead = static_cast<std::size_t>(std::min<std::uint64_t>(end - position, read_ahead_bytes));
            last_ = find(log, position, size, std::max(size, ahead), keep);
            last_log_ = log.id();
        }
        return last_.bytes.subspan(position - last_.position);
    }

    chunk find(segment_files& log, std::uint64_t position, std::size_t size, std::size_t wanted, bool keep) {
        const auto behind = std::ranges::upper_bound(kept_, position, {}, &chunk::position);
        if (log.id() == main_log && behind != kept_.begin() && std::prev(behind)->has(position, size))
            return *std::prev(behind);

        if (keep && behind == kept_.end()) {
            while (!kept_.empty() && kept_bytes_ + wanted > window_bytes_ + window_bytes_ / 8) forget_first();
            if (buffer_pool::buffer room = pool_->try_acquire(wanted)) {
                const chunk made = read(log, position, {room.data(), wanted});
                kept_bytes_ += kept_.emplace_back(kept_chunk{made, std::move(room)}).room.size();
                return made;
            }
        }
        if (scratch_.size() < wanted) scratch_.resize(wanted);
        return read(log, position, std::span{scratch_}.first(wanted));
    }

    chunk read(segment_files& log, std::uint64_t position, std::span<std::byte> out) const {
        read_or_skip(log, position, out);
        if (log.id() != main_log) log.end_reading();  // There may be very many.
        return {position, out};
    }

    void read_or_skip(segment_files& log, std::uint64_t position, std::span<std::byte> out) const {
        constexpr std::size_t block_bytes = 512;
        try {
            log.read(position, out);
            return;
        } catch (const spool_error& error) {
            if (!skips_bad_blocks_ || !error.bad_block) throw;
        }
        if (out.size() <= block_bytes) {
            std::ranges::fill(out, std::byte{});
            return;
        }
        read_or_skip(log, position, out.first(out.size() / 2));
        read_or_skip(log, position + out.size() / 2, out.subspan(out.size() / 2));
    }

    void forget_first() noexcept {
        last_ = {};
        kept_bytes_ -= kept_.front().room.size();
        kept_.pop_front();
    }

    buffer_pool* pool_ = nullptr;
    std::size_t window_bytes_ = 0;
    bool skips_bad_blocks_ = false;

    std::deque<kept_chunk> kept_;
    std::size_t kept_bytes_ = 0;
    std::vector<std::byte> scratch_;
    chunk last_;
    log_id last_log_ = main_log;
};

}  // namespace kurier::detail
