#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <boost/endian/conversion.hpp>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <kurier/detail/spool/entry_format.hpp>
#include <kurier/detail/util/prefetch.hpp>
#include <kurier/detail/util/short_lock.hpp>

namespace kurier::detail {

/// The end of the main log, in a mapped file: an entry is safe from a kill once it is copied there, with no system
/// call. The ring's pages are used over and over, so an append meets no page fault either.
///
/// The byte at a position of the log is at that position modulo the ring's size.
class append_ring {
public:
    static constexpr std::size_t head_offset = 16;  ///< In the file.
    static constexpr std::size_t data_offset = 64;

    enum class status : std::uint8_t { added, added_must_wake, no_room };

    /// The head as the file has it, in one word that a store sets whole. Any damage takes it far from the log's end.
    static constexpr std::uint64_t encode_head(std::uint64_t position) noexcept {
        return ~position * 0x9E3779B97F4A7C15;
    }
    static constexpr std::uint64_t decode_head(std::uint64_t word) noexcept { return ~(word * 0xF1DE83E19937733D); }

    /// `file` is the whole mapped file. It takes nothing until it is given room.
    append_ring(std::span<std::byte> file, const log_mark& end)
        : data_(file.subspan(data_offset)),
          stored_head_(*reinterpret_cast<std::uint64_t*>(&file[head_offset])),
          head_(end.position),
          number_(end.number),
          last_entry_(end.last_entry) {
        if (end.checkpoint) set_checkpoint(std::string_view{*end.checkpoint}.substr(0, checkpoint_.size()));
    }

    std::size_t size_bytes() const noexcept { return data_.size(); }

    /// `fields` lack their number, and may lack their timestamp. `clock` is read under the lock.
    /// An entry that wraps round takes memory, and so has no room unless it `MayWrap`.
    template <bool MayWrap, class Payload, class Clock>
    [[gnu::always_inline]] status try_add(entry_fields& fields, const Payload& payload, std::size_t size,
                                          Clock& clock) {
        lock_.lock_politely();
        const std::lock_guard unlock{lock_, std::adopt_lock};
        const std::size_t offset = offset_of(head_);
        const bool wraps = offset + size > data_.size();
        if (head_ + size > room_until_ || (wraps && !MayWrap)) [[unlikely]]
            return status::no_room;

        fields.number = number_;
        if (fields.timestamp < 0) fields.timestamp = clock.wall_ms();
        if (MayWrap && wraps) {
            store_in_two_parts(fields, payload, size);
        } else {
            store_entry({data_.data() + offset, size}, head_, fields, payload);
        }
        for (std::size_t line = 4; line < 7; ++line)
            prefetch_to_write(data_.data(), offset + size + line * cache_line_bytes);
        if (fields.note) set_checkpoint(*fields.note);

        last_entry_ = std::exchange(head_, head_ + size);
        ++number_;
        __atomic_store_n(&stored_head_, boost::endian::native_to_big(encode_head(head_)), __ATOMIC_RELEASE);
        if (head_ <= wake_past_) [[likely]]
            return status::added;
        wake_past_ = UINT64_MAX;
        return status::added_must_wake;
    }

    log_mark head() const {
        std::string checkpoint;
        checkpoint.reserve(checkpoint_.size());
        const std::lock_guard lock{lock_};
        if (!checkpoint_bytes_) return {head_, number_, last_entry_};
        checkpoint.assign(checkpoint_.data(), *checkpoint_bytes_);
        return {head_, number_, last_entry_, std::move(checkpoint)};
    }

    std::uint64_t head_position() const noexcept { return read(head_); }
    std::uint64_t next_number() const noexcept { return read(number_); }

    /// Entries may end up to that position.
    void set_room(std::uint64_t until) noexcept {
        const std::lock_guard lock{lock_};
        room_until_ = until;
    }

    /// The append that takes the head past that position must wake the disk's threads. False if one has already.
    bool wake_past(std::uint64_t position) noexcept {
        const std::lock_guard lock{lock_};
        if (head_ > position) return false;
        wake_past_ = std::min(wake_past_, position);
        return true;
    }

    /// The first piece of the bytes between two positions, for which the head must have no room yet.
    byte_span piece(std::uint64_t begin, std::uint64_t end) const noexcept {
        const byte_span rest = data_.subspan(offset_of(begin));
        return rest.first(std::min<std::uint64_t>(rest.size(), end - begin));
    }

private:
    std::size_t offset_of(std::uint64_t position) const noexcept {
        return static_cast<std::size_t>(position & (data_.size() - 1));
    }

    std::uint64_t read(const std::uint64_t& field) const noexcept {
        const std::lock_guard lock{lock_};
        return field;
    }

    template <class Payload>
    void store_in_two_parts(const entry_fields& fields, const Payload& payload, std::size_t size) {
        std::vector<std::byte> whole(size);
        store_entry(whole, head_, fields, payload);
        const std::size_t first = data_.size() - offset_of(head_);
        std::copy_n(whole.data(), first, &data_[offset_of(head_)]);
        std::copy_n(&whole[first], size - first, data_.data());
    }

    [[gnu::always_inline]] void set_checkpoint(std::string_view given) noexcept {
        copy_bytes(reinterpret_cast<std::byte*>(checkpoint_.data()), given.data(), given.size());
        checkpoint_bytes_ = given.size();
    }

    alignas(64) mutable short_lock lock_;
    const std::span<std::byte> data_;
    std::uint64_t& stored_head_;
    std::uint64_t head_;
    std::uint64_t room_until_ = 0;
    std::uint64_t wake_past_ = UINT64_MAX;
    std::uint64_t number_;
    std::uint64_t last_entry_;
    std::optional<std::size_t> checkpoint_bytes_;
    std::array<char, largest_checkpoint_bytes> checkpoint_{};
};

static_assert(append_ring::decode_head(append_ring::encode_head(4711)) == 4711);

}  // namespace kurier::detail
