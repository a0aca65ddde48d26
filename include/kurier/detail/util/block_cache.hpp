#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <memory>
#include <utility>

#include <kurier/detail/util/block_source.hpp>
#include <kurier/detail/util/prefetch.hpp>

namespace kurier::detail {

/// Blocks come in four sizes to each doubling, and this numbers them.
constexpr std::size_t size_class_of(std::size_t size) noexcept {
    const auto width = static_cast<std::size_t>(std::bit_width(size));
    return (width - 1) * 4 + ((size >> (width - 3)) & 3);
}

/// Keeps the blocks that come back for reuse, until one of another size needs their room.
class block_cache {
public:
    /// With the spare blocks, it holds no more than `limit_bytes` of the source's, unless more are in use.
    block_cache(std::unique_ptr<block_source> source, std::size_t limit_bytes) noexcept
        : source_(std::move(source)), limit_bytes_(limit_bytes) {}

    block_cache(const block_cache&) = delete;
    block_cache& operator=(const block_cache&) = delete;
    ~block_cache() { evict_down_to(0); }

    /// Null if the source has none.
    std::byte* take(std::size_t size) noexcept {
        if (spare*& first = spares_[size_class_of(size)]; first != nullptr) {
            if (first->next != nullptr) prefetch_all_to_write(first->next, std::min<std::size_t>(size, 512));
            --spare_count_;
            return reinterpret_cast<std::byte*>(std::exchange(first, first->next));
        }
        if (spare_count_ > 0) evict_down_to(limit_bytes_ - std::min(limit_bytes_, size));
        std::byte* const data = source_->allocate(size);
        if (data != nullptr) held_bytes_ += size;
        return data;
    }

    void give_back(std::byte* data, std::size_t size) noexcept {
        spare*& first = spares_[size_class_of(size)];
        first = new (data) spare{first, size};
        ++spare_count_;
    }

private:
    struct spare {
        spare* next;
        std::size_t size;
    };

    void evict_down_to(std::size_t limit) noexcept {
        for (auto list = spares_.rbegin(); list != spares_.rend() && held_bytes_ > limit; ++list) {
            while (*list != nullptr && held_bytes_ > limit) {
                spare* const first = std::exchange(*list, (*list)->next);
                --spare_count_;
                held_bytes_ -= first->size;
                source_->deallocate(reinterpret_cast<std::byte*>(first), first->size);
            }
        }
    }

    const std::unique_ptr<block_source> source_;
    const std::size_t limit_bytes_;
    std::size_t held_bytes_ = 0;
    std::size_t spare_count_ = 0;
    std::array<spare*, 256> spares_{};
};

}  // namespace kurier::detail
