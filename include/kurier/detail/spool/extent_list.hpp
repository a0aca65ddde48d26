#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include <kurier/detail/spool/segment_files.hpp>
#include <kurier/detail/wire/primitives.hpp>

namespace kurier::detail {

[[gnu::always_inline]] inline void append_varint(std::string& out, std::uint64_t value) {
    for (; value >= 0x80; value >>= 7) out += static_cast<char>(value | 0x80);
    out += static_cast<char>(value);
}

/// Which bytes of a log a batch has: runs of whole entries, in rising order. Each takes a few bytes, as the distance
/// from the run before and a length.
class extent_list {
public:
    /// Nothing if it is no such list.
    static std::optional<extent_list> decode(byte_span encoded) {
        extent_list made;
        for (byte_reader in{encoded}; !in.rest().empty();) {
            const std::uint64_t gap = in.varint();
            const std::uint64_t size = in.varint();
            if (size == 0 || std::max({gap, size, made.end_}) >= segment_name::largest_position) return std::nullopt;
            made.add(made.end_ + gap, size);
        }
        return made.empty() ? std::nullopt : std::optional{std::move(made)};
    }

    bool empty() const noexcept { return total_ == 0; }
    std::uint64_t first_position() const noexcept { return first_; }
    std::uint64_t end_position() const noexcept { return end_; }
    std::uint64_t total_bytes() const noexcept { return total_; }

    /// About as many as `encoded` gives.
    std::size_t list_bytes() const noexcept { return closed_.size() + 16; }

    void add(std::uint64_t position, std::uint64_t size) {
        if (empty()) {
            first_ = begin_ = position;
        } else if (position != end_) {
            append_last(closed_);
            closed_end_ = end_;
            begin_ = position;
        }
        end_ = position + size;
        total_ += size;
    }

    std::string encoded() const {
        std::string all = closed_;
        append_last(all);
        return all;
    }

    /// Calls `visit(begin, end)` for each run.
    template <class Visit>
    void each(Visit visit) const {
        std::uint64_t end = 0;
        for (byte_reader in{as_bytes(closed_)}; !in.rest().empty();) {
            const std::uint64_t begin = end + in.varint();
            end = begin + in.varint();
            visit(begin, end);
        }
        if (!empty()) visit(begin_, end_);
    }

private:
    void append_last(std::string& out) const {
        append_varint(out, begin_ - closed_end_);
        append_varint(out, end_ - begin_);
    }

    std::string closed_;  // All runs but the last, which may still grow.
    std::uint64_t closed_end_ = 0;
    std::uint64_t begin_ = 0;
    std::uint64_t end_ = 0;
    std::uint64_t first_ = 0;
    std::uint64_t total_ = 0;
};

}  // namespace kurier::detail
