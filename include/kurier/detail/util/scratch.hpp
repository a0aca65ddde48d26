#pragma once

#include <cstddef>
#include <cstring>
#include <limits>
#include <new>
#include <span>
#include <type_traits>

namespace kurier::detail {

/// Uninitialised room for objects of `T`, which stay where they are until it goes. The first `Count` lie within it.
/// Every file that sends compiles this, and containers that could do its job cost several times as much to compile.
template <class T, std::size_t Count>
class scratch {
    static_assert(std::is_trivially_copyable_v<T> && alignof(T) <= alignof(void*));

public:
    // NOLINTNEXTLINE(*-member-init,*-use-equals-default): the room is not to be zeroed.
    scratch() noexcept {}
    scratch(const scratch&) = delete;
    scratch& operator=(const scratch&) = delete;

    ~scratch() {
        while (blocks_ != nullptr) {
            block* const freed = blocks_;
            blocks_ = freed->next;
            ::operator delete(freed);
        }
    }

    T* allocate(std::size_t count) {
        if (count > Count - used_) return allocate_block(count);
        used_ += count;
        return near() + (used_ - count);
    }

    /// A list of `list` and then `added`. It grows in place if `list` is what this last returned, and else replaces
    /// that. Not for use beside `allocate`.
    std::span<const T> extend(std::span<const T> list, const T& added) {
        T* room = blocks_ != nullptr ? items_of(blocks_) : near();
        if (list.size() >= (blocks_ != nullptr ? blocks_->count : Count)) room = allocate_block(2 * list.size());
        if (!list.empty() && list.data() != room) std::memmove(room, list.data(), list.size_bytes());
        ::new (room + list.size()) T(added);
        return {room, list.size() + 1};
    }

private:
    /// Its items follow it.
    struct block {
        block* next;
        std::size_t count;
    };

    T* near() noexcept { return reinterpret_cast<T*>(near_); }
    static T* items_of(block* owner) noexcept { return reinterpret_cast<T*>(owner + 1); }

    T* allocate_block(std::size_t count) {
        constexpr std::size_t most = (std::numeric_limits<std::ptrdiff_t>::max() - sizeof(block)) / sizeof(T);
        if (count > most) throw std::bad_alloc{};
        blocks_ = ::new (::operator new(sizeof(block) + count * sizeof(T))) block{blocks_, count};
        return items_of(blocks_);
    }

    alignas(T) std::byte near_[Count * sizeof(T)];
    std::size_t used_ = 0;
    block* blocks_ = nullptr;
};

}  // namespace kurier::detail
