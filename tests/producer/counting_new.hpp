#pragma once

#include <cstddef>

namespace producer_tests {

std::size_t allocations_of_this_thread() noexcept;

/// Among the threads that are exposed, lets so many allocations pass and then has so many fail.
void fail_allocations(long passing, long failing) noexcept;
void expose_this_thread(bool exposed) noexcept;
/// Ends the failures. False if none has struck.
bool stop_failing_allocations() noexcept;

}  // namespace producer_tests
