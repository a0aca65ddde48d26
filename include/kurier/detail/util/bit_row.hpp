#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

namespace kurier::detail {

/// Bits that are set, cleared and searched in runs.
class bit_row {
public:
    /// `count` is a multiple of 64.
    bit_row(std::size_t count, bool set) : words_(count / 64, set ? ~std::uint64_t{0} : 0) {}

    std::size_t size() const noexcept { return words_.size() * 64; }

    /// Returns how many have changed.
    std::size_t assign(std::size_t first, std::size_t count, bool set) noexcept {
        std::size_t changed = 0;
        while (count > 0) {
            const std::size_t in_word = std::min(count, 64 - first % 64);
            const std::uint64_t run = ~std::uint64_t{0} >> (64 - in_word) << (first % 64);
            const std::uint64_t flipped = run & word_with(!set, first);
            words_[first / 64] ^= flipped;
            changed += flipped == run ? in_word : static_cast<std::size_t>(std::popcount(flipped));
            first += in_word;
            count -= in_word;
        }
        return changed;
    }

    /// The first from `from` on that is set, or else clear; `end` if there is none before that.
    std::size_t find(bool set, std::size_t from, std::size_t end) const noexcept {
        for (; from < end; from = (from / 64 + 1) * 64) {
            const std::uint64_t rest = word_with(set, from) >> (from % 64);
            if (rest != 0) return std::min(from + static_cast<std::size_t>(std::countr_zero(rest)), end);
        }
        return end;
    }

    /// Where `count` in a row are set, from a multiple of `alignment` on, which is a power of two.
    std::optional<std::size_t> find_run(std::size_t count, std::size_t alignment, std::size_t from,
                                        std::size_t end) const noexcept {
        while (true) {
            const std::size_t first = (find(true, from, end) + alignment - 1) & ~(alignment - 1);
            if (first + count > end) return std::nullopt;
            from = behind_last_clear(first, first + count);
            if (from == first) return first;
        }
    }

private:
    // The word that has that place, with ones for the bits that are so.
    std::uint64_t word_with(bool set, std::size_t place) const noexcept {
        return set ? words_[place / 64] : ~words_[place / 64];
    }

    // `first` if there is none. From the back, so that a long search passes over many short runs at once.
    std::size_t behind_last_clear(std::size_t first, std::size_t end) const noexcept {
        for (; end > first; end = (end - 1) / 64 * 64) {
            const std::uint64_t rest = word_with(false, end - 1) << (63 - (end - 1) % 64);
            if (rest != 0) return std::max(end - static_cast<std::size_t>(std::countl_zero(rest)), first);
        }
        return first;
    }

    std::vector<std::uint64_t> words_;
};

}  // namespace kurier::detail
