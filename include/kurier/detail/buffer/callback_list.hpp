#pragma once

#include <algorithm>
#include <boost/assert.hpp>
#include <cstddef>
#include <cstdint>
#include <utility>

#include <kurier/buffer_pool.hpp>
#include <kurier/detail/buffer/callback.hpp>

namespace kurier::detail {

using buffer = buffer_pool::buffer;

/// Records in a row that share a callback type and a timestamp. Their callbacks follow it in memory, so a record
/// whose callback has no state usually adds one to `count` and nothing more.
struct callback_run {
    const callback_type* type;
    std::int64_t timestamp;
    std::uint32_t count;
    std::int32_t partition;  ///< In a staged batch, the partition that the records named, or -1.

    std::byte* slot(std::uint32_t index) noexcept {
        return reinterpret_cast<std::byte*>(this + 1) + index * type->slot_bytes;
    }
};

/// The head of a block of runs.
struct callback_chunk {
    buffer storage;
    callback_chunk* next = nullptr;
    callback_run* last = nullptr;

    callback_run* first() noexcept { return reinterpret_cast<callback_run*>(this + 1); }
};

/// A place in a `callback_list`.
class callback_cursor {
public:
    callback_cursor() noexcept = default;
    explicit callback_cursor(callback_chunk* chunk) noexcept : chunk_(chunk), run_(chunk->first()) {}

    /// The run of the record here. There must be one.
    callback_run& run() noexcept {
        while (chunk_->last == nullptr || index_ == run_->count) {
            if (chunk_->last == nullptr || run_ == chunk_->last) {
                BOOST_ASSERT(chunk_->next != nullptr);
                *this = callback_cursor{chunk_->next};
            } else {
                run_ = reinterpret_cast<callback_run*>(run_->slot(std::exchange(index_, 0)));
            }
        }
        return *run_;
    }

    std::byte* slot() noexcept {
        callback_run& here = run();
        return here.slot(index_);
    }

    /// Moves past `count` records, calling `visit(run, first slot, how many)` for each run on the way.
    template <class Visit>
    void advance(std::uint32_t count, Visit visit) noexcept {
        while (count > 0) {
            callback_run& here = run();
            const std::uint32_t taken = std::min(count, here.count - index_);
            visit(here, here.slot(index_), taken);
            index_ += taken;
            count -= taken;
        }
    }

    void advance(std::uint32_t count) noexcept {
        advance(count, [](callback_run&, std::byte*, std::uint32_t) {});
    }

private:
    callback_chunk* chunk_ = nullptr;
    callback_run* run_ = nullptr;
    std::uint32_t index_ = 0;
};

/// The callback and timestamp of each record of a batch, in order. Callbacks never move, and are destroyed by
/// whoever runs them. The pieces of a split batch share one list.
class callback_list {
public:
    static constexpr std::size_t least_bytes = 256;

    /// The list lives in `storage`, in front of its first runs, which stop short of `end`.
    static callback_list* create(buffer storage, std::byte* end) noexcept {
        std::byte* const at = storage.data();
        return new (at) callback_list{std::move(storage), end};
    }

    callback_list* share() noexcept {
        ++owners_;
        return this;
    }

    void release() noexcept {
        if (--owners_ > 0) return;
        for (callback_chunk* chunk = &head_; chunk != nullptr;) {
            const buffer storage = std::move(chunk->storage);
            chunk = chunk->next;
        }
    }

    /// What a list takes that has room for one callback of that size.
    static std::size_t bytes_to_start(std::size_t slot_bytes) noexcept {
        return std::max(least_bytes, sizeof(callback_list) + sizeof(callback_run) + slot_bytes);
    }

    /// The size of the block that must be added before such a record fits, or 0.
    std::size_t bytes_to_grow(const callback_type& type) const noexcept {
        constexpr std::size_t largest_step = 8192;
        const std::size_t wanted = sizeof(callback_run) + type.slot_bytes;
        if (wanted <= static_cast<std::size_t>(end_ - free_)) return 0;
        return buffer_pool::block_size(std::max(std::min(bytes_, largest_step), sizeof(callback_chunk) + wanted));
    }

    void grow(buffer storage) noexcept {
        std::byte* const at = storage.data();
        tail_->next = new (at) callback_chunk{std::move(storage)};
        use(*tail_->next);
    }

    /// Adds a record if there is room. If taking its callback throws, nothing was added.
    template <class Source>
    [[gnu::always_inline]] bool try_add(const Source& callback, std::int64_t timestamp, std::int32_t partition) {
        const auto room = static_cast<std::size_t>(end_ - free_);
        const std::size_t slot_bytes = callback.slot_bytes();
        if (type_ == &callback.type() && timestamp_ == timestamp && partition_ == partition) [[likely]] {
            if (slot_bytes > room) return false;
            callback.construct(free_);
            ++run_->count;
        } else {
            if (sizeof(callback_run) + slot_bytes > room) return false;
            callback.construct(free_ + sizeof(callback_run));
            begin_run(callback.type(), timestamp, partition);
        }
        free_ += slot_bytes;
        return true;
    }

    callback_cursor begin() noexcept { return callback_cursor{&head_}; }
    std::size_t bytes() const noexcept { return bytes_; }

private:
    callback_list(buffer storage, std::byte* end) noexcept : head_{std::move(storage)} {
        use(head_);
        end_ = end;
    }

    [[gnu::always_inline]] void begin_run(const callback_type& type, std::int64_t timestamp,
                                          std::int32_t partition) noexcept {
        type_ = &type;
        timestamp_ = timestamp;
        partition_ = partition;
        run_ = new (free_) callback_run{&type, timestamp, 1, partition};
        tail_->last = run_;
        free_ += sizeof(callback_run);
    }

    void use(callback_chunk& chunk) noexcept {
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
    callback_run* run_ = nullptr;
    std::byte* free_ = nullptr;
    std::byte* end_ = nullptr;
    callback_chunk* tail_ = nullptr;
    std::size_t bytes_ = 0;
    callback_chunk head_;  // Last, since its runs follow it.
};

}  // namespace kurier::detail
