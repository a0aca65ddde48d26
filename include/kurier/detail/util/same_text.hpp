#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace kurier::detail {

/// Whether two texts of one size agree in their first and their last `Word`.
template <class Word>
[[gnu::always_inline]] inline bool same_ends(std::string_view a, std::string_view b) noexcept {
    const std::size_t last = a.size() - sizeof(Word);
    return std::memcmp(a.data(), b.data(), sizeof(Word)) == 0 &&
           std::memcmp(a.data() + last, b.data() + last, sizeof(Word)) == 0;
}

/// `a == b`. Most topic names are compared in two steps that overlap, since a call to memcmp costs more than they do.
[[gnu::always_inline]] inline bool same_text(std::string_view a, std::string_view b) noexcept {
    const std::size_t size = a.size();
    if (size != b.size()) return false;
    if (size < 4 || size > 16) return a == b;
    return size < 8 ? same_ends<std::uint32_t>(a, b) : same_ends<std::uint64_t>(a, b);
}

}  // namespace kurier::detail
