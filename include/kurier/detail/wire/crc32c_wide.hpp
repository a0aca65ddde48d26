#pragma once

// CRC-32C on an x86-64 that multiplies 64 bytes at once, where that is over twice as fast as all else.

#include <kurier/detail/wire/crc32c_instructions.hpp>

#if defined(__x86_64__) && defined(__GNUC__)

#define KURIER_DETAIL_WIDE_CRC_TARGET __attribute__((target("sse4.2,pclmul,avx512f,vpclmulqdq")))

namespace kurier::detail::crc32c_wide {

inline bool supported() noexcept { return __builtin_cpu_supports("vpclmulqdq") && __builtin_cpu_supports("avx512f"); }

using block [[gnu::vector_size(64)]] = std::uint64_t;

inline constexpr std::size_t block_bytes = sizeof(block);
inline constexpr std::size_t stride_bytes = 4 * block_bytes;

KURIER_DETAIL_WIDE_CRC_TARGET inline block load(const std::byte* at) noexcept {
    block loaded{};
    std::memcpy(&loaded, at, block_bytes);
    return loaded;
}

/// A block with the CRC that `earlier` has when so many bytes of zeros follow it.
template <std::size_t Bytes>
KURIER_DETAIL_WIDE_CRC_TARGET block fold(block earlier) noexcept {
    constexpr std::uint64_t far = crc32c_shift(Bytes / 8 + 1);
    constexpr std::uint64_t near = crc32c_shift(Bytes / 8);
    constexpr block factors{far, near, far, near, far, near, far, near};
    block low{};
    block high{};
    // The two compilers name this builtin differently, but agree on assembly.
    asm("vpclmulqdq $0x00, %2, %1, %0" : "=v"(low) : "v"(earlier), "v"(factors));
    asm("vpclmulqdq $0x11, %2, %1, %0" : "=v"(high) : "v"(earlier), "v"(factors));
    return low ^ high;
}

/// Feeds the whole blocks of `bytes`, which are at least a stride, to the CRC register, and takes them off.
KURIER_DETAIL_WIDE_CRC_TARGET inline std::uint32_t feed_blocks(std::uint32_t start, byte_span& bytes) noexcept {
    const std::byte* at = bytes.data();
    const std::byte* const end = at + bytes.size() / block_bytes * block_bytes;
    bytes = bytes.last(bytes.size() % block_bytes);

    block a = load(at) ^ block { start };
    block b = load(at + block_bytes);
    block c = load(at + 2 * block_bytes);
    block d = load(at + 3 * block_bytes);
    for (at += stride_bytes; static_cast<std::size_t>(end - at) >= stride_bytes; at += stride_bytes) {
        a = fold<stride_bytes>(a) ^ load(at);
        b = fold<stride_bytes>(b) ^ load(at + block_bytes);
        c = fold<stride_bytes>(c) ^ load(at + 2 * block_bytes);
        d = fold<stride_bytes>(d) ^ load(at + 3 * block_bytes);
    }
    block all = fold<3 * block_bytes>(a) ^ fold<2 * block_bytes>(b) ^ fold<block_bytes>(c) ^ d;
    for (; at != end; at += block_bytes) all = fold<block_bytes>(all) ^ load(at);

    crc32c_cpu::state_type state = 0;
#pragma GCC unroll 8
    for (int word = 0; word < 8; ++word) state = crc32c_cpu::step(state, std::uint64_t{all[word]});
    return static_cast<std::uint32_t>(state);
}

}  // namespace kurier::detail::crc32c_wide

#endif
