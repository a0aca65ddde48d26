#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <kurier/detail/spool/append_ring.hpp>
#include <kurier/detail/spool/file_header.hpp>
#include <kurier/detail/spool/segment_files.hpp>

namespace kurier::detail {

inline constexpr const char* ring_file_name = "ring";

/// What an earlier run has left in the ring. It may have entries that no segment has.
class old_ring {
public:
    /// `known_bytes` is its size as the state has it, or 0. `synced` is a position that its head had reached.
    old_ring(disk& files, std::uint64_t known_bytes, std::uint64_t synced) {
        const std::unique_ptr<disk_file> file = files.open(ring_file_name);
        cut_short_ = !file || file->size() < append_ring::data_offset + known_bytes;
        if (!file || file->size() < append_ring::head_offset + 8) return;
        const std::uint64_t present = file->size() - std::min<std::uint64_t>(file->size(), append_ring::data_offset);
        const std::uint64_t size = known_bytes > 0 ? known_bytes : present;
        if (!std::has_single_bit(size) || size > largest_entry_bytes) return;

        std::array<std::byte, 8> word{};
        file->read(append_ring::head_offset, word);
        const std::uint64_t head = append_ring::decode_head(load_big<std::uint64_t>(word.data()));
        if (head >= synced && head - synced < std::uint64_t{1} << 48) head_ = head;

        size_ = size;
        bytes_.resize(std::min(size, present));
        file->read(append_ring::data_offset, bytes_);
        if (bytes_.size() < size) return;
        bytes_.resize(2 * size);
        std::copy_n(bytes_.data(), size, &bytes_[size]);
    }

    /// Where the last append ended, unless that is damaged. After a power cut it may be an earlier one.
    std::optional<std::uint64_t> head() const noexcept { return head_; }

    /// Whether it may have had entries of which there is no trace.
    bool lost_whole() const noexcept { return cut_short_ && !head_; }

    std::optional<entry> at(std::uint64_t position) const noexcept {
        const byte_span bytes = claimed_at(position);
        entry found;
        return !bytes.empty() && read_entry(bytes, position, found) ? std::optional{found} : std::nullopt;
    }

    /// The position of the first intact entry behind a damaged one, or else `end`. If only that one's body is damaged,
    /// no value in it is taken for an entry.
    std::uint64_t search(std::uint64_t damaged, std::uint64_t end) const noexcept {
        std::uint64_t begin = damaged + std::max<std::size_t>(claimed_at(damaged).size(), 1);
        if (head_ && *head_ > size_) begin = std::max(begin, *head_ - size_);
        for (std::uint64_t position = begin; position < end && position - begin < size_; ++position) {
            if (at(position)) return position;
            if (position % size_ >= bytes_.size()) position |= size_ - 1;
        }
        return end;
    }

private:
    // The bytes of an entry whose tag is right, or none.
    byte_span claimed_at(std::uint64_t position) const noexcept {
        // Behind the head are old bytes, where a value may have been made to look like an entry.
        if (position >= head_.value_or(UINT64_MAX) || position % size_ + entry_header_bytes > bytes_.size()) return {};
        const byte_span bytes = byte_span{bytes_}.subspan(position % size_);
        const std::size_t size = entry_size(bytes.data(), position);
        return size <= std::min(bytes.size(), size_) ? bytes.first(size) : byte_span{};
    }

    std::size_t size_ = 1;
    std::vector<std::byte> bytes_;  // Twice if it is whole, so that an entry that wraps round is in one piece.
    std::optional<std::uint64_t> head_;
    bool cut_short_ = false;
};

/// Makes the ring empty, with its head at that position. No old entry may stay, since it could pass for a new one
/// after a power cut. On a full disk a ring keeps the size that it has.
inline std::unique_ptr<disk_file> reset_ring(disk& files, std::size_t wanted_bytes, std::uint64_t head) {
    std::unique_ptr<disk_file> file = files.open_or_create(ring_file_name);
    const std::uint64_t had = file->size() - std::min<std::uint64_t>(file->size(), append_ring::data_offset);
    std::uint64_t size = wanted_bytes;
    try {
        file->reserve(append_ring::data_offset + size);
    } catch (const spool_error& error) {
        if (error.why.error != errc::disk_full || had < 4096) throw;
        size = std::min(size, std::bit_floor(had));
    }
    file->truncate(append_ring::data_offset + size);

    std::vector<std::byte> bytes(append_ring::data_offset + size);
    std::ranges::copy(file_header(), bytes.data());
    store_big(&bytes[append_ring::head_offset], append_ring::encode_head(head));
    file->write(0, bytes);
    file->sync();
    files.sync();
    return file;
}

}  // namespace kurier::detail
