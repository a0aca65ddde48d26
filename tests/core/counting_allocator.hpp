#pragma once

#include <algorithm>
#include <cstddef>
#include <memory_resource>

namespace core_tests {

/// Memory that is counted, and refused on demand.
class counted_memory final : public std::pmr::memory_resource {
public:
    std::size_t allocations = 0;
    std::size_t held_bytes = 0;
    std::size_t peak_bytes = 0;
    bool refuse = false;

private:
    void* do_allocate(std::size_t size, std::size_t alignment) override {
        if (refuse) throw std::bad_alloc{};
        ++allocations;
        peak_bytes = std::max(peak_bytes, held_bytes += size);
        return std::pmr::new_delete_resource()->allocate(size, alignment);
    }

    void do_deallocate(void* block, std::size_t size, std::size_t alignment) override {
        held_bytes -= size;
        std::pmr::new_delete_resource()->deallocate(block, size, alignment);
    }

    bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }
};

using counting_allocator = std::pmr::polymorphic_allocator<std::byte>;

}  // namespace core_tests
