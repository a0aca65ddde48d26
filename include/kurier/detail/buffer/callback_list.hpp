#pragma once

#include <algorithm>
#include <cstdint>
#include <new>

#include <kurier/buffer_pool.hpp>
#include <kurier/detail/buffer/callback.hpp>

namespace kurier::detail {

using buffer = buffer_pool::buffer;

/// Records in a row that share a callback type and a timestamp. Their callbacks follow it in memory, so a record
/// whose callback has no state usually adds one to `count` and nothing more.
struct report_run {
    const callback_type* type;
    std::int64_t timestamp;
    std::uint32_t count;
    std::int32_t partition;  ///< In a staged batch, the partition that the records named, or -1.

    std::byte* slot(std::uint32_t index) noexcept {
        return reinterpret_cast<std::byte*>(this + 1) + index * type->slot_bytes;
    }
};

/// The head of a block of runs.
struct report_chunk {
    buffer storage;
    report_chunk* next = nullptr;
    report_run* last = nullptr;

    report_run* first() noexcept { return reinterpret_cast<report_run*>(this + 1); }
};

/// A place in a `report_list`.
class report_cursor {
public:
    report_cursor() noexcept = default;
    explicit report_cursor(report_chunk* chunk) noexcept : chunk_(chunk), run_(chunk->first()) {}

    /// The run of the record here. There must be one.
    report_run& run() noexcept {
        while (chunk_->last == nullptr || index_ == run_->count) {
            if (chunk_->last == nullptr || run_ == chunk_->last) {
                *this = report_cursor{chunk_->next};
            } else {
                run_ = reinterpret_cast<report_run*>(run_->slot(std::exchange(index_, 0)));
            }
        }
        return *run_;
    }

    std::byte* slot() noexcept {
        report_run& here = run();
        return here.slot(index_);
    }

    /// Moves past `count` records, calling `visit(run, first slot, how many)` for each run on the way.
    template <class Visit>
    void advance(std::uint32_t count, Visit visit) noexcept {
        while (count > 0) {
            report_run& here = run();
            const std::uint32_t taken = std::min(count, here.count - index_);
            visit(here, here.slot(index_), taken);
            index_ += taken;
            count -= taken;
        }
    }

    void advance(std::uint32_t count) noexcept {
        advance(count, [](report_run&, std::byte*, std::uint32_t) {});
    }

private:
    report_chunk* chunk_ = nullptr;
    report_run* run_ = nullptr;
    std::uint32_t index_ = 0;
};

/// The callback and timestamp of each record of a batch, in order. Callbacks never move, and are destroyed by
/// whoever runs them. The pieces of a split batch share one list.
class report_list {
public:
    static constexpr std::size_t first_block_bytes = 256;

    /// The list lives in `storage`, in front of its first runs.
    static report_list* create(buffer storage) noexcept {
        std::byte* const at = storage.data();
        return new (at) report_list{std::move(storage)};
    }

    report_list* share() noexcept {
        ++owners_;
        return this;
    }

    void release() noexcept {
        if (--owners_ > 0) return;
        for (report_chunk* chunk = &head_; chunk != nullptr;) {
            const buffer storage = std::move(chunk->storage);
            chunk = chunk->next;
        }
    }

    /// The size of a first block with room for one such callback.
    static std::size_t bytes_to_start(const callback_type& type) noexcept {
        return buffer_pool::block_size(
            std::max(first_block_bytes, sizeof(report_list) + sizeof(report_run) + type.slot_bytes));
    }

    /// The size of the block that must be added before such a record fits, or 0.
    std::size_t bytes_to_grow(const callback_type& type) const noexcept {
        constexpr std::size_t largest_step = 8192;
        const std::size_t wanted = sizeof(report_run) + type.slot_bytes;
        if (wanted <= static_cast<std::size_t>(end_ - free_)) return 0;
        return buffer_pool::block_size(std::max(std::min(bytes_, largest_step), sizeof(report_chunk) + wanted));
    }

    void grow(buffer storage) noexcept {
        std::byte* const at = storage.data();
        tail_->next = new (at) report_chunk{std::move(storage)};
        use(*tail_->next);
    }

    /// Adds a record if there is room; `construct(slot)` makes its callback, and if that throws nothing was added.
    template <class Construct>
    [[gnu::always_inline]] bool try_add(const callback_type& type, std::size_t slot_bytes, std::int64_t timestamp,
                                        std::int32_t partition, Construct construct) {
        const auto room = static_cast<std::size_t>(end_ - free_);
        if (type_ == &type && timestamp_ == timestamp && partition_ == partition) [[likely]] {
            if (slot_bytes > room) return false;
            construct(free_);
            ++run_->count;
        } else {
            if (sizeof(report_run) + slot_bytes > room) return false;
            construct(free_ + sizeof(report_run));
            tail_->last = run_ =
                new (free_) report_run{type_ = &type, timestamp_ = timestamp, 1, partition_ = partition};
            free_ += sizeof(report_run);
        }
        free_ += slot_bytes;
        return true;
    }

    report_cursor begin() noexcept { return report_cursor{&head_}; }
    std::size_t bytes() const noexcept { return bytes_; }

private:
    explicit report_list(buffer storage) noexcept : head_{std::move(storage)} { use(head_); }

    void use(report_chunk& chunk) noexcept {
        tail_ = &chunk;
        type_ = nullptr;
        free_ = reinterpret_cast<std::byte*>(chunk.first());
        end_ = chunk.storage.data() + chunk.storage.size();
        bytes_ += chunk.storage.size();
    }

    const callback_type* type_ = nullptr;
    std::int64_t timestamp_ = 0;
    std::int32_t partition_ = -1;
    std::uint32_t owners_ = 1;
    report_run* run_ = nullptr;
    std::byte* free_ = nullptr;
    std::byte* end_ = nullptr;
    report_chunk* tail_ = nullptr;
    std::size_t bytes_ = 0;
    report_chunk head_;  // Last, since its runs follow it.
};

}  // namespace kurier::detail
