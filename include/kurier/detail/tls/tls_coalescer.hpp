#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <span>

#include <kurier/detail/wire/primitives.hpp>

namespace kurier::detail {

/// Regroups the pieces of a write so that every TLS record but the last is full. Small pieces are copied together;
/// the bulk of a large one is encrypted from where it lies.
class tls_coalescer {
public:
    static constexpr std::size_t record_bytes = 16'384;

    void reset(std::span<const byte_span> pieces) noexcept {
        current_ = {};
        later_ = pieces;
    }

    /// The next record's bytes, valid until the next call; empty at the end.
    byte_span next() noexcept {
        if (!refill()) return {};
        if (current_.size() >= record_bytes || later_.empty()) return take(record_bytes);

        std::size_t size = 0;
        while (size < record_bytes && refill()) {
            const byte_span part = take(record_bytes - size);
            std::copy(part.begin(), part.end(), joined_.data() + size);
            size += part.size();
        }
        return {joined_.data(), size};
    }

    /// What `next` has not given out yet.
    std::size_t left_bytes() const noexcept {
        std::size_t left = current_.size();
        for (const byte_span piece : later_) left += piece.size();
        return left;
    }

private:
    bool refill() noexcept {
        for (; current_.empty() && !later_.empty(); later_ = later_.subspan(1)) current_ = later_.front();
        return !current_.empty();
    }

    byte_span take(std::size_t at_most) noexcept {
        const byte_span part = current_.first(std::min(at_most, current_.size()));
        current_ = current_.subspan(part.size());
        return part;
    }

    byte_span current_;
    std::span<const byte_span> later_;
    std::array<std::byte, record_bytes> joined_{};
};

}  // namespace kurier::detail
