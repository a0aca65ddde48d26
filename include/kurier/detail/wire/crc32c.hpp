#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include <kurier/detail/util/prefetch.hpp>
#include <kurier/detail/wire/crc32c_instructions.hpp>
#include <kurier/detail/wire/crc32c_portable.hpp>
#include <kurier/detail/wire/crc32c_wide.hpp>
#include <kurier/detail/wire/primitives.hpp>

namespace kurier::detail {

#ifdef KURIER_DETAIL_CRC_TARGET

// Each step of a CRC waits for the one before, which leaves most of a processor idle. So a long input is cut into
// rounds of four adjacent lanes, whose CRCs are taken side by side and then joined: a lane of blocks, then three of
// words. Their proportions keep both the multiplier and the CRC unit of an x86-64 busy.
namespace crc32c_cpu {

inline constexpr std::size_t words_per_stride = 3;
inline constexpr std::size_t stride_bytes = block_lane::block_bytes + 3 * words_per_stride * 8;
inline constexpr std::size_t max_strides = crc32c_max_shift_words / (3 * words_per_stride);

constexpr std::size_t round_bytes(std::size_t strides) noexcept {
    return block_lane::block_bytes + strides * stride_bytes;
}

KURIER_DETAIL_CRC_TARGET inline state_type feed_round(state_type state, const std::byte* at,
                                                      std::size_t strides) noexcept {
    const std::size_t lane_words = strides * words_per_stride;
    const std::byte* word = at + (strides + 1) * block_lane::block_bytes;
    block_lane blocks{state, at};
    state_type first = 0;
    state_type second = 0;
    state_type third = 0;
    for (std::size_t stride = 1; stride <= strides; ++stride) {
        // The processor does not foresee such short lanes, so the next round is asked for, in order.
        prefetch_to_read(at, round_bytes(strides) + stride * stride_bytes);
        prefetch_to_read(at, round_bytes(strides) + stride * stride_bytes + stride_bytes / 2);
        blocks.feed(at + stride * block_lane::block_bytes);
#pragma GCC unroll 3
        for (std::size_t n = 0; n < words_per_stride; ++n, word += 8) {
            first = step(first, load<std::uint64_t>(word));
            second = step(second, load<std::uint64_t>(word + 8 * lane_words));
            third = step(third, load<std::uint64_t>(word + 16 * lane_words));
        }
    }
    return third ^
           step(0, multiply(blocks.state(), crc32c_shift(3 * lane_words)) ^
                       multiply(first, crc32c_shift(2 * lane_words)) ^ multiply(second, crc32c_shift(lane_words)));
}

/// Feeds `bytes` to the CRC register `start`. Call it only if `supported()`.
KURIER_DETAIL_CRC_TARGET inline std::uint32_t feed(std::uint32_t start, byte_span bytes) noexcept {
    state_type state = start;
    while (bytes.size() >= round_bytes(1)) {
        const std::size_t strides = std::min((bytes.size() - round_bytes(0)) / stride_bytes, max_strides);
        state = feed_round(state, bytes.data(), strides);
        bytes = bytes.subspan(round_bytes(strides));
    }
    for (; bytes.size() >= 8; bytes = bytes.subspan(8)) state = step(state, load<std::uint64_t>(bytes.data()));
    for (; bytes.size() >= 4; bytes = bytes.subspan(4)) state = step(state, load<std::uint32_t>(bytes.data()));
    for (const std::byte byte : bytes) state = step(state, std::to_integer<std::uint8_t>(byte));
    return static_cast<std::uint32_t>(state);
}

}  // namespace crc32c_cpu

#endif

/// The CRC-32C of `bytes`, continuing from `before`, the CRC of what came before them.
inline std::uint32_t crc32c(byte_span bytes, std::uint32_t before = 0) noexcept {
#ifdef KURIER_DETAIL_WIDE_CRC_TARGET
    if (bytes.size() >= crc32c_wide::stride_bytes && crc32c_wide::supported())
        before = ~crc32c_wide::feed_blocks(~before, bytes);
#endif
#ifdef KURIER_DETAIL_CRC_TARGET
    if (crc32c_cpu::supported()) return ~crc32c_cpu::feed(~before, bytes);
#endif
    return ~crc32c_portable(~before, bytes);
}

}  // namespace kurier::detail
