#pragma once

#include <cstddef>

namespace producer_tests {

/// How often the calling thread has used `operator new`.
std::size_t allocations_of_this_thread() noexcept;

}  // namespace producer_tests
