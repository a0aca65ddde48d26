#pragma once

// One record as the spool stores it. docs/spool-format.md has the layout, which is permanent.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include <kurier/detail/wire/crc32c.hpp>
#include <kurier/detail/wire/record_decoder.hpp>
#include <kurier/detail/wire/record_format.hpp>
#include <kurier/detail/wire/topic_name.hpp>

namespace kurier::detail {

inline constexpr std::size_t entry_header_bytes = 30;
inline constexpr std::size_t largest_entry_bytes = std::size_t{1} << 30;
inline constexpr std::size_t largest_checkpoint_bytes = 1024;

/// A place between two entries of the main log.
struct log_mark {
    std::uint64_t position = 0;
    std::uint64_t number = 0;                 ///< Of the next record.
    std::uint64_t last_entry = 0;             ///< The position of the one before.
    std::optional<std::string> checkpoint{};  ///< The last so far.
};

/// All of an entry but the record's key, value and headers.
struct entry_fields {
    enum flag : std::uint8_t { has_partition = 1, has_checkpoint = 2, has_refusal = 4, is_routed = 8 };

    std::string_view topic{};
    std::uint64_t number = 0;  ///< Counts the spool's records from 0.
    std::int64_t timestamp = -1;
    std::int32_t partition = -1;     ///< -1 leaves it to the partitioner.
    bytes_view note = std::nullopt;  ///< A checkpoint, or in the log of refused records the reason.
    std::uint8_t kind = 0;           ///< In a parked log, `has_refusal` or `is_routed` says whose that is.

    [[gnu::always_inline]] std::size_t size() const noexcept {
        return entry_header_bytes + topic.size() + (partition >= 0 ? 4 : 0) + (note ? 2 + note.size() : 0);
    }

    [[gnu::always_inline]] std::uint8_t flags() const noexcept {
        return static_cast<std::uint8_t>(kind | (partition >= 0 ? has_partition : 0) |
                                         (note && kind != has_refusal ? has_checkpoint : 0));
    }
};

/// One that has been read. It borrows its bytes.
struct entry : entry_fields {
    std::uint64_t position = 0;
    byte_span bytes{};    ///< All of them.
    byte_span payload{};  ///< Key, value and headers, as in a record of Kafka's.

    std::uint64_t end() const noexcept { return position + bytes.size(); }
};

/// Ties an entry to its place, so that neither old bytes nor a value that holds entries pass for one. It also vouches
/// for the size, before that many bytes are read.
constexpr std::uint32_t entry_tag(std::uint64_t position, std::uint32_t size) noexcept {
    constexpr std::uint64_t odd = 0x9E3779B97F4A7C15;
    return static_cast<std::uint32_t>(((position * odd) ^ size) * odd >> 32);
}

/// A payload that is encoded already.
struct encoded_payload {
    byte_span bytes;

    std::byte* store(std::byte* out) const noexcept { return std::copy(bytes.begin(), bytes.end(), out); }
};

/// `out` has exactly the size of the fields and the payload.
template <class Payload>
[[gnu::always_inline]] inline void store_entry(std::span<std::byte> out, std::uint64_t position,
                                               const entry_fields& fields, const Payload& payload) noexcept {
    const auto size = static_cast<std::uint32_t>(out.size());
    std::byte* at = store_big(out.data() + 4, size);
    at = store_big(at, entry_tag(position, size));
    at = store_big(at, fields.number);
    at = store_big(at, fields.timestamp);
    at = store_big(at, fields.flags());
    at = store_big(at, static_cast<std::uint8_t>(fields.topic.size()));
    copy_bytes(at, fields.topic.data(), fields.topic.size());
    at += fields.topic.size();
    if (fields.partition >= 0) at = store_big(at, fields.partition);
    if (fields.note) {
        at = store_big(at, static_cast<std::uint16_t>(fields.note.size()));
        copy_bytes(at, fields.note.data(), fields.note.size());
        at += fields.note.size();
    }
    payload.store(at);
    store_big(out.data(), crc32c(out.subspan(4)));
}

/// The size of the entry that begins with this header, or 0 if none can at that position.
inline std::size_t entry_size(const std::byte* header, std::uint64_t position) noexcept {
    const auto size = load_big<std::uint32_t>(header + 4);
    const bool plausible = size > entry_header_bytes && size <= largest_entry_bytes;
    return plausible && load_big<std::uint32_t>(header + 8) == entry_tag(position, size) ? size : 0;
}

/// `bytes` are as many as `entry_size` says. False if they are damaged. It fills `found` in place, since copying one
/// costs more than reading it.
[[gnu::flatten]] inline bool read_entry(byte_span bytes, std::uint64_t position, entry& found) noexcept {
    if (load_big<std::uint32_t>(bytes.data()) != crc32c(bytes.subspan(4))) return false;
    byte_reader in{bytes.subspan(12)};
    found.position = position;
    found.bytes = bytes;
    found.number = in.big<std::uint64_t>();
    found.timestamp = in.big<std::int64_t>();
    const auto flags = in.big<std::uint8_t>();
    found.kind = flags & (entry::has_refusal | entry::is_routed);
    found.topic = as_text(in.take(in.big<std::uint8_t>()));
    found.partition = (flags & entry::has_partition) != 0 ? in.big<std::int32_t>() : -1;
    found.note = std::nullopt;
    if ((flags & (entry::has_checkpoint | entry::has_refusal)) != 0) found.note = in.take(in.big<std::uint16_t>());
    found.payload = in.rest();

    const bool in_range = found.timestamp >= 0 && found.partition >= -1 && found.partition < most_partitions;
    return in_range && valid_topic_name(found.topic) && is_valid_payload(found.payload);
}

}  // namespace kurier::detail
