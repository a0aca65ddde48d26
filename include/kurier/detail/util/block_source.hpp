#pragma once

#include <array>
#include <cstddef>
#include <memory>

namespace kurier::detail {

/// Where a pool's memory comes from. Sizes are multiples of 16.
class block_source {
public:
    virtual ~block_source() = default;

    /// Null if there is none.
    virtual std::byte* allocate(std::size_t size) noexcept = 0;
    virtual void deallocate(std::byte* data, std::size_t size) noexcept = 0;
};

template <class Allocator>
class allocator_source final : public block_source {
public:
    explicit allocator_source(const Allocator& allocator) : allocator_(allocator) {}

    std::byte* allocate(std::size_t size) noexcept override {
        try {
            return reinterpret_cast<std::byte*>(std::to_address(traits::allocate(allocator_, size / sizeof(unit))));
        } catch (...) {
            return nullptr;
        }
    }

    void deallocate(std::byte* data, std::size_t size) noexcept override {
        const auto units = std::pointer_traits<typename traits::pointer>::pointer_to(*reinterpret_cast<unit*>(data));
        traits::deallocate(allocator_, units, size / sizeof(unit));
    }

private:
    struct alignas(16) unit {
        std::array<std::byte, 16> bytes;
    };
    using traits = typename std::allocator_traits<Allocator>::template rebind_traits<unit>;

    typename traits::allocator_type allocator_;
};

}  // namespace kurier::detail
