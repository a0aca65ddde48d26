#pragma once

#include <concepts>
#include <cstddef>

namespace kurier {

/// The `allocator` policy: any standard Allocator. The buffer comes from it: all memory for the records that were
/// accepted, their batches and their callbacks. It is called under the producer's lock, so it needs none of its own.
template <class T>
concept allocator = std::copy_constructible<T> && requires(T policy, std::size_t count) {
    typename T::value_type;
    policy.deallocate(policy.allocate(count), count);
};

}  // namespace kurier
