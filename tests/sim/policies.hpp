#pragma once

#include <cstddef>
#include <memory>
#include <new>
#include <span>

#include <kurier/compression/lz4.hpp>
#include <kurier/policies.hpp>

#include "failing_new.hpp"
#include "registry.hpp"
#include "scenario.hpp"

namespace sim {

/// Holds a producer to its budget, and fails now and then.
struct memory_account {
    world* in;
    const scenario* plan;
    std::size_t held_bytes = 0;

    void take(std::size_t size_bytes) {
        if (!in->calm && in->dice.percent(plan->rates.failed_allocation)) {
            in->note("allocation failed");
            throw std::bad_alloc{};
        }
        held_bytes += size_bytes;
        if (held_bytes > plan->settings.buffer_memory_bytes) in->violate("more memory than buffer.memory");
    }
};

template <class T>
struct accounted_allocator {
    using value_type = T;

    explicit accounted_allocator(memory_account* to = nullptr) : account(to) {}

    template <class U>
    accounted_allocator(const accounted_allocator<U>& other) : account(other.account) {}

    T* allocate(std::size_t count) {
        const own_code outside;
        account->take(count * sizeof(T));
        return std::allocator<T>{}.allocate(count);
    }

    void deallocate(T* block, std::size_t count) {
        account->held_bytes -= count * sizeof(T);
        std::allocator<T>{}.deallocate(block, count);
    }

    memory_account* account;
};

/// LZ4 or nothing, so that one instantiation serves all runs.
struct optional_lz4 : kurier::lz4_compressor {
    kurier::compression_type type() const {
        return on ? kurier::compression_type::lz4 : kurier::compression_type::none;
    }

    bool on = false;
};

struct policies : kurier::default_policies {
    using compressor = optional_lz4;
    using key_serializer = optional_schema;
    using allocator = accounted_allocator<std::byte>;
    using threading = kurier::single_threaded;
};

}  // namespace sim
