#include "counting_new.hpp"

#include <atomic>
#include <cstdlib>
#include <new>

namespace {

thread_local std::size_t allocations = 0;
thread_local bool is_exposed = false;
std::atomic<long> to_pass{0};
std::atomic<long> to_fail{0};

bool must_fail() noexcept { return is_exposed && to_fail > 0 && to_pass-- <= 0 && to_fail-- > 0; }

}  // namespace

std::size_t producer_tests::allocations_of_this_thread() noexcept { return allocations; }

void producer_tests::fail_allocations(long passing, long failing) noexcept {
    to_pass = passing;
    to_fail = failing;
}

void producer_tests::expose_this_thread(bool exposed) noexcept { is_exposed = exposed; }

bool producer_tests::stop_failing_allocations() noexcept {
    to_fail = 0;
    return to_pass < 0;
}

void* operator new(std::size_t size, const std::nothrow_t& /*tag*/) noexcept {
    ++allocations;
    return must_fail() ? nullptr : std::malloc(size);
}

void* operator new(std::size_t size) {
    void* const block = operator new(size, std::nothrow);
    if (block == nullptr) throw std::bad_alloc{};
    return block;
}

void operator delete(void* block) noexcept { std::free(block); }
void operator delete(void* block, std::size_t /*size*/) noexcept { std::free(block); }
