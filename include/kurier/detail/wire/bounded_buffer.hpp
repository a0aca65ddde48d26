#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <span>
#include <utility>

#include <kurier/compressor.hpp>
#include <kurier/detail/wire/primitives.hpp>

namespace kurier::detail {

/// Bytes that grow on demand, never beyond a limit. `clear` keeps the memory.
class bounded_buffer final : public decompression_buffer {
public:
    explicit bounded_buffer(std::size_t limit_bytes) noexcept : limit_(limit_bytes) {}

    bounded_buffer(bounded_buffer&& other) noexcept : limit_(other.limit_) { *this = std::move(other); }

    bounded_buffer& operator=(bounded_buffer&& other) noexcept {
        data_ = std::move(other.data_);
        size_ = std::exchange(other.size_, 0);
        capacity_ = std::exchange(other.capacity_, 0);
        limit_ = other.limit_;
        return *this;
    }

    ~bounded_buffer() = default;

    std::span<std::byte> prepare(std::size_t size_bytes) override {
        const std::size_t needed = size_ + std::min(size_bytes, remaining_bytes());
        if (needed > capacity_) grow(std::clamp(2 * capacity_, needed, limit_));
        return {data_.get() + size_, capacity_ - size_};
    }

    void commit(std::size_t size_bytes) override { size_ += size_bytes; }
    std::size_t remaining_bytes() const override { return limit_ - size_; }

    void clear() noexcept { size_ = 0; }
    std::span<std::byte> bytes() noexcept { return {data_.get(), size_}; }
    byte_span bytes() const noexcept { return {data_.get(), size_}; }
    std::size_t capacity_bytes() const noexcept { return capacity_; }

private:
    using storage = std::byte[];  // NOLINT(*-avoid-c-arrays): a vector would zero what is about to be overwritten.

    void grow(std::size_t capacity) {
        auto larger = std::make_unique_for_overwrite<storage>(capacity);
        std::copy_n(data_.get(), size_, larger.get());
        data_ = std::move(larger);
        capacity_ = capacity;
    }

    std::unique_ptr<storage> data_;
    std::size_t size_ = 0;
    std::size_t capacity_ = 0;
    std::size_t limit_;
};

}  // namespace kurier::detail
