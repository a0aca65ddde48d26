#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <span>
#include <utility>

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

    /// The next bytes, valid until the next call; empty at the end.
    byte_span next() noexcept {
        if (!refill()) return {};
        if (later_.empty()) return std::exchange(current_, {});
        if (current_.size() >= record_bytes) return take(current_.size() / record_bytes * record_bytes);

        std::size_t size = 0;
        while (size < record_bytes && refill()) {
            const byte_span part = take(std::min(current_.size(), record_bytes - size));
            std::copy(part.begin(), part.end(), joined_.data() + size);
            size += part.size();
        }
        return {joined_.data(), size};
    }

private:
    bool refill() noexcept {
        for (; current_.empty() && !later_.empty(); later_ = later_.subspan(1)) current_ = later_.front();
        return !current_.empty();
    }

    byte_span take(std::size_t size) noexcept { return std::exchange(current_, current_.subspan(size)).first(size); }

    byte_span current_;
    std::span<const byte_span> later_;
    std::array<std::byte, record_bytes> joined_{};
};

}  // namespace kurier::detail
