#pragma once

// The few instructions that CRC-32C needs, on each processor that has them. Builtins under a target attribute need no
// -march flag, and spare every user the long parse of <immintrin.h>.
//
// Where there are such instructions, this defines KURIER_DETAIL_CRC_TARGET, the attribute for functions that use them,
// and in `crc32c_cpu`:
// - `supported()`: whether the running processor has them;
// - `step(state, word)`: feeds the CRC register 8, 4 or 1 bytes;
// - `multiply(a, b)`: the product of two polynomials over GF(2);
// - `block_lane`: takes the CRC of whole blocks, if it can with other parts of the processor than `step` uses.

#include <cstddef>
#include <cstdint>
#include <cstring>

#include <kurier/detail/wire/crc32c_portable.hpp>

namespace kurier::detail::crc32c_cpu {

template <class Word>
Word load(const std::byte* at) noexcept {
    Word word{};
    std::memcpy(&word, at, sizeof word);
    return word;
}

}  // namespace kurier::detail::crc32c_cpu

#if defined(__x86_64__) && defined(__GNUC__)

#define KURIER_DETAIL_CRC_TARGET __attribute__((target("sse4.2,pclmul")))

namespace kurier::detail::crc32c_cpu {

inline bool supported() noexcept { return __builtin_cpu_supports("sse4.2") && __builtin_cpu_supports("pclmul"); }

// The state is 64 bits wide here because narrowing it between steps would lengthen the chain of dependencies.
using state_type = std::uint64_t;

KURIER_DETAIL_CRC_TARGET inline state_type step(state_type state, std::uint64_t word) noexcept {
    return __builtin_ia32_crc32di(state, word);
}

KURIER_DETAIL_CRC_TARGET inline state_type step(state_type state, std::uint32_t word) noexcept {
    return __builtin_ia32_crc32si(static_cast<std::uint32_t>(state), word);
}

KURIER_DETAIL_CRC_TARGET inline state_type step(state_type state, std::uint8_t word) noexcept {
    return __builtin_ia32_crc32qi(static_cast<std::uint32_t>(state), word);
}

using word_pair [[gnu::vector_size(16)]] = long long;

KURIER_DETAIL_CRC_TARGET inline std::uint64_t multiply(state_type a, std::uint32_t b) noexcept {
    const word_pair product = __builtin_ia32_pclmulqdq128(word_pair{static_cast<long long>(a), 0}, word_pair{b, 0}, 0);
    return static_cast<std::uint64_t>(product[0]);
}

/// Folds all that it is fed, by carry-less multiplication, into one block that has the same CRC.
class block_lane {
public:
    static constexpr std::size_t block_bytes = 64;

    block_lane(state_type state, const std::byte* at) noexcept
        : a_(load<word_pair>(at) ^ word_pair{static_cast<long long>(state), 0}),
          b_(load<word_pair>(at + 16)),
          c_(load<word_pair>(at + 32)),
          d_(load<word_pair>(at + 48)) {}

    KURIER_DETAIL_CRC_TARGET void feed(const std::byte* at) noexcept {
        a_ = fold(a_) ^ load<word_pair>(at);
        b_ = fold(b_) ^ load<word_pair>(at + 16);
        c_ = fold(c_) ^ load<word_pair>(at + 32);
        d_ = fold(d_) ^ load<word_pair>(at + 48);
    }

    KURIER_DETAIL_CRC_TARGET state_type state() const noexcept { return drain(drain(drain(drain(0, a_), b_), c_), d_); }

private:
    KURIER_DETAIL_CRC_TARGET static word_pair fold(word_pair words) noexcept {
        constexpr word_pair factors{crc32c_shift(9), crc32c_shift(8)};
        return __builtin_ia32_pclmulqdq128(words, factors, 0x00) ^ __builtin_ia32_pclmulqdq128(words, factors, 0x11);
    }

    KURIER_DETAIL_CRC_TARGET static state_type drain(state_type state, word_pair words) noexcept {
        return step(step(state, static_cast<std::uint64_t>(words[0])), static_cast<std::uint64_t>(words[1]));
    }

    word_pair a_;
    word_pair b_;
    word_pair c_;
    word_pair d_;
};

}  // namespace kurier::detail::crc32c_cpu

#elif defined(__AARCH64EL__) && defined(__GNUC__) && (defined(__ARM_FEATURE_CRC32) || defined(__linux__))

#ifndef __ARM_FEATURE_CRC32
#include <sys/auxv.h>
#endif

#ifdef __clang__
#define KURIER_DETAIL_CRC_TARGET __attribute__((target("crc")))
#else
#define KURIER_DETAIL_CRC_TARGET __attribute__((target("+crc")))
#endif

namespace kurier::detail::crc32c_cpu {

inline bool supported() noexcept {
#ifdef __ARM_FEATURE_CRC32
    return true;
#else
    return (getauxval(AT_HWCAP) & HWCAP_CRC32) != 0;
#endif
}

using state_type = std::uint32_t;

// The two compilers name these builtins differently, but agree on assembly.
KURIER_DETAIL_CRC_TARGET inline state_type step(state_type state, std::uint64_t word) noexcept {
    asm("crc32cx %w0, %w0, %x1" : "+r"(state) : "r"(word));
    return state;
}

KURIER_DETAIL_CRC_TARGET inline state_type step(state_type state, std::uint32_t word) noexcept {
    asm("crc32cw %w0, %w0, %w1" : "+r"(state) : "r"(word));
    return state;
}

KURIER_DETAIL_CRC_TARGET inline state_type step(state_type state, std::uint8_t word) noexcept {
    asm("crc32cb %w0, %w0, %w1" : "+r"(state) : "r"(word));
    return state;
}

// PMULL is missing from some processors that have the CRC instructions. Integer products serve instead: when only
// every fourth bit of the factors is kept, carries die in the gaps.
inline std::uint64_t multiply(state_type a, std::uint32_t b) noexcept {
    constexpr std::uint64_t every_fourth = 0x1111'1111'1111'1111;
    std::uint64_t product = 0;
#pragma GCC unroll 16
    for (int term = 0; term < 16; ++term) {
        const int i = term / 4;
        const int j = term % 4;
        product ^= ((a & (every_fourth << i)) * (b & (every_fourth << j))) & (every_fourth << ((i + j) % 4));
    }
    return product;
}

/// Here, one more lane of the CRC instruction.
class block_lane {
public:
    static constexpr std::size_t block_bytes = 16;

    KURIER_DETAIL_CRC_TARGET block_lane(state_type state, const std::byte* at) noexcept : state_(state) { feed(at); }

    KURIER_DETAIL_CRC_TARGET void feed(const std::byte* at) noexcept {
        state_ = step(step(state_, load<std::uint64_t>(at)), load<std::uint64_t>(at + 8));
    }

    state_type state() const noexcept { return state_; }

private:
    state_type state_;
};

}  // namespace kurier::detail::crc32c_cpu

#endif
