#pragma once

// Hints that bring memory into the cache. They never fault, so the place may lie outside the object at `base`.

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

}  // namespace kurier::detail
