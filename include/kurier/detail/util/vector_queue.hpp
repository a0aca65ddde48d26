#pragma once

#include <cstddef>
#include <utility>
#include <vector>

namespace kurier::detail {

/// A queue in a vector. Unlike a deque, it takes no memory while new, little while short, and little time to compile.
/// Any change may move its items.
template <class T>
class vector_queue {
public:
    bool empty() const noexcept { return items_.empty(); }
    std::size_t size() const noexcept { return items_.size() - first_; }

    T* begin() noexcept { return items_.data() + first_; }
    const T* begin() const noexcept { return items_.data() + first_; }
    T* end() noexcept { return items_.data() + items_.size(); }
    const T* end() const noexcept { return items_.data() + items_.size(); }

    T& operator[](std::size_t index) noexcept { return items_[first_ + index]; }
    T& front() noexcept { return items_[first_]; }
    const T& front() const noexcept { return items_[first_]; }
    T& back() noexcept { return items_.back(); }
    const T& back() const noexcept { return items_.back(); }

    /// Whether one more item would take no memory.
    bool has_room() const noexcept { return items_.size() < items_.capacity(); }

    void reserve_more(std::size_t count) {
        if (items_.size() + count > items_.capacity()) items_.reserve(2 * items_.size() + count);
    }

    void push_back(T added) { items_.push_back(std::move(added)); }
    void insert(const T* before, T added) {
        items_.insert(items_.begin() + (before - items_.data()), std::move(added));
    }

    void pop_front() noexcept {
        items_[first_++] = T{};
        close_gap();
    }

    void pop_back() noexcept {
        items_.pop_back();
        close_gap();
    }

private:
    // Only once it is as large as the queue, so that an item is moved about once in all.
    void close_gap() noexcept {
        if (first_ < size()) return;
        items_.erase(items_.begin(), items_.begin() + static_cast<std::ptrdiff_t>(std::exchange(first_, 0)));
    }

    std::vector<T> items_;
    std::size_t first_ = 0;
};

}  // namespace kurier::detail
