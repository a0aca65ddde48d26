#pragma once

// Record batch format v2: the records behind a batch's header.

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <span>

#include <kurier/detail/wire/primitives.hpp>
#include <kurier/record.hpp>

namespace kurier::detail {

inline constexpr std::size_t batch_header_bytes = 61;

/// A value that its serializer has only measured so far, and will write straight to where it belongs.
struct unwritten_value {
    std::size_t size_bytes = 0;
    const void* source = nullptr;
    void (*write)(const void* source, std::span<char> out) noexcept = nullptr;  ///< Null for a null value.

    explicit operator bool() const noexcept { return write != nullptr; }
    std::size_t size() const noexcept { return size_bytes; }
};

constexpr std::uint64_t length_code(const auto& field) noexcept { return field ? std::uint64_t{field.size()} << 1 : 1; }

[[gnu::always_inline]] constexpr std::size_t field_size(const auto& field) noexcept {
    return varint_size(length_code(field)) + field.size();
}

// Short runs are copied with two moves that overlap, since a call to memcpy costs more than they do.
[[gnu::always_inline]] inline void copy_bytes(std::byte* out, const char* in, std::size_t size) noexcept {
    if (size >= 8 && size <= 16) {
        std::memcpy(out, in, 8);
        std::memcpy(out + size - 8, in + size - 8, 8);
    } else if (size > 0) {
        std::memcpy(out, in, size);
    }
}

[[gnu::always_inline]] inline std::byte* store_field(std::byte* out, bytes_view field) noexcept {
    out = store_varint(out, length_code(field));
    copy_bytes(out, field.data(), field.size());
    return out + field.size();
}

[[gnu::always_inline]] inline std::byte* store_field(std::byte* out, const unwritten_value& field) noexcept {
    out = store_varint(out, length_code(field));
    if (field) field.write(field.source, {reinterpret_cast<char*>(out), field.size()});
    return out + field.size();
}

/// The part of a record that does not depend on its place in a batch.
template <class Value>
struct basic_payload {
    bytes_view key;
    Value value;
    std::span<const header> headers;

    [[gnu::always_inline]] std::size_t size() const noexcept {
        std::size_t total = field_size(key) + field_size(value) + varint_size(headers.size() << 1);
        for (const header& each : headers) total += field_size(bytes_view{each.key}) + field_size(each.value);
        return total;
    }

    [[gnu::always_inline]] std::byte* store(std::byte* out) const noexcept {
        return store_headers(store_field(store_field(out, key), value));
    }

    [[gnu::always_inline]] std::byte* store_headers(std::byte* out) const noexcept {
        out = store_varint(out, headers.size() << 1);
        for (const header& each : headers) out = store_field(store_field(out, each.key), each.value);
        return out;
    }
};

using record_payload = basic_payload<bytes_view>;

/// What stands before a record's payload.
class record_prefix {
public:
    [[gnu::always_inline]] record_prefix(std::int64_t timestamp_delta, std::uint32_t offset_delta,
                                         std::size_t payload_bytes) noexcept
        : timestamp_(zigzag(timestamp_delta)),
          offset_(std::uint64_t{offset_delta} << 1),
          length_(1 + varint_size(timestamp_) + varint_size(offset_) + payload_bytes) {}

    /// Of the prefix and the payload together.
    [[gnu::always_inline]] std::size_t record_bytes() const noexcept { return varint_size(length_ << 1) + length_; }

    [[gnu::always_inline]] std::byte* store(std::byte* out) const noexcept {
        out = store_varint(out, length_ << 1);
        *out++ = std::byte{0};
        return store_varint(store_varint(out, timestamp_), offset_);
    }

private:
    std::uint64_t timestamp_;
    std::uint64_t offset_;
    std::size_t length_;
};

/// A record as it stands in a batch, its payload still encoded.
struct stored_record {
    std::uint8_t attributes = 0;  ///< Kafka uses none.
    std::int64_t timestamp_delta = 0;
    std::int64_t offset_delta = 0;
    byte_span payload{};
};

inline stored_record read_record(byte_reader& in) noexcept {
    byte_reader body{in.take(static_cast<std::uint64_t>(in.signed_varint()))};
    stored_record record;
    if (const byte_span flags = body.take(1); !flags.empty())
        record.attributes = std::to_integer<std::uint8_t>(flags[0]);
    record.timestamp_delta = body.signed_varint();
    record.offset_delta = body.signed_varint();
    record.payload = body.rest();
    if (!body.ok()) in.fail();
    return record;
}

inline void set_attributes(std::byte* record, std::uint8_t attributes) noexcept {
    while ((*record & std::byte{0x80}) != std::byte{0}) ++record;  // Its length.
    record[1] = std::byte{attributes};
}

inline bytes_view read_field(byte_reader& in) noexcept {
    const std::int64_t size = in.signed_varint();
    return size == -1 ? bytes_view{std::nullopt} : bytes_view{in.take(static_cast<std::uint64_t>(size))};
}

struct header_decoder {
    using value_type = header;

    header operator()(byte_reader& in) const noexcept {
        const bytes_view key = read_field(in);
        if (!key) in.fail();
        return {*key, read_field(in)};
    }
};

}  // namespace kurier::detail
