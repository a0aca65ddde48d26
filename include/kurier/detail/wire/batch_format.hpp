#pragma once

// Record batch format v2: the header of a batch.

#include <cstddef>
#include <cstdint>
#include <span>

#include <kurier/compressor.hpp>
#include <kurier/detail/wire/crc32c.hpp>
#include <kurier/detail/wire/primitives.hpp>
#include <kurier/detail/wire/record_format.hpp>

namespace kurier::detail {

inline constexpr std::size_t batch_crc_position = 17;
inline constexpr std::size_t batch_crc_from = 21;
inline constexpr std::int16_t codec_mask = 0x07;
inline constexpr std::int16_t append_time_flag = 0x08;
inline constexpr std::int16_t transactional_flag = 0x10;
inline constexpr std::int16_t control_flag = 0x20;

/// The fields of a header that a producer chooses.
struct batch_header {
    std::int16_t attributes = 0;
    std::int64_t first_timestamp = 0;
    std::int64_t max_timestamp = 0;
    std::int64_t producer_id = -1;
    std::int16_t producer_epoch = -1;
    std::int32_t base_sequence = -1;
    std::int32_t count = 0;
};

/// `each_piece(visit)` calls `visit(byte_span)` for the records as they are sent, which have `body_bytes` in all.
template <class EachPiece>
void write_batch_header(std::span<std::byte, batch_header_bytes> out, const batch_header& header,
                        std::size_t body_bytes, EachPiece each_piece) noexcept {
    std::byte* at = store_big(out.data(), std::int64_t{0});
    at = store_big(at, static_cast<std::int32_t>(batch_header_bytes - 12 + body_bytes));
    at = store_big(at, std::int32_t{-1});
    at = store_big(at, std::int8_t{2});
    at = store_big(at + 4, header.attributes);
    at = store_big(at, header.count - 1);
    at = store_big(at, header.first_timestamp);
    at = store_big(at, header.max_timestamp);
    at = store_big(at, header.producer_id);
    at = store_big(at, header.producer_epoch);
    at = store_big(at, header.base_sequence);
    store_big(at, header.count);
    std::uint32_t crc = crc32c(out.subspan(batch_crc_from));
    each_piece([&crc](byte_span piece) { crc = crc32c(piece, crc); });
    store_big(out.data() + batch_crc_position, crc);
}

/// `body` is the records as they are sent, compressed or not. It need not follow the header in memory.
inline void write_batch_header(std::span<std::byte, batch_header_bytes> out, const batch_header& header,
                               byte_span body) noexcept {
    write_batch_header(out, header, body.size(), [body](const auto& visit) { visit(body); });
}

}  // namespace kurier::detail
