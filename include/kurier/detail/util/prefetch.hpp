#pragma once

// Hints that bring memory into the cache. They never fault, so the place may lie outside the object at `base`.
//
// Batches pass between a sending thread and the I/O thread. Where their cores share no cache, each line takes some
// hundred nanoseconds to follow, and these let the waits overlap.

#include <cstddef>
#include <cstdint>

namespace kurier::detail {

inline constexpr std::size_t cache_line_bytes = 64;

[[gnu::always_inline]] inline const void* place_at(const void* base, std::size_t offset) noexcept {
    return reinterpret_cast<const void*>(reinterpret_cast<std::uintptr_t>(base) + offset);  // NOLINT(*-no-int-to-ptr)
}

[[gnu::always_inline]] inline void prefetch_to_read(const void* base, std::size_t offset = 0) noexcept {
    __builtin_prefetch(place_at(base, offset));
}

[[gnu::always_inline]] inline void prefetch_to_write(const void* base, std::size_t offset = 0) noexcept {
#ifdef __x86_64__
    // The builtin uses this instruction only with -march, though no x86-64 in use refuses it.
    asm volatile("prefetchw (%0)" : : "r"(place_at(base, offset)));
#else
    __builtin_prefetch(place_at(base, offset), 1);
#endif
}

/// Each line of so many bytes.
[[gnu::always_inline]] inline void prefetch_all_to_write(const void* base, std::size_t size_bytes) noexcept {
    for (std::size_t offset = 0; offset < size_bytes; offset += cache_line_bytes) prefetch_to_write(base, offset);
    prefetch_to_write(base, size_bytes - 1);
}

}  // namespace kurier::detail
