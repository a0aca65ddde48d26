#include <vector>

#include <kurier/buffer_pool.hpp>

#include "counting_allocator.hpp"
#include "support/catch.hpp"

namespace core_tests::pool {

using kurier::buffer_pool;

class customer final : public buffer_pool::waiter {
public:
    customer(buffer_pool& pool, std::size_t size_bytes) : pool_(pool), size_bytes_(size_bytes) { pool.enlist(*this); }

    turn take_turn() override {
        got = pool_.acquire_out_of_turn(size_bytes_);
        return got ? turn::done : turn::starved;
    }

    buffer_pool::buffer got;

private:
    buffer_pool& pool_;
    std::size_t size_bytes_;
};

TEST_CASE("a block is less than a quarter larger than what was asked for") {
    for (std::size_t size = 65; size < 10'000'000; size += size / 7 + 1) {
        CAPTURE(size);
        REQUIRE(buffer_pool::block_size(size) >= size);
        REQUIRE(buffer_pool::block_size(size) <= size + size / 4);
    }
}

TEST_CASE("the pool hands out its budget and no more") {
    buffer_pool pool{4096};
    CHECK_FALSE(pool.try_acquire(SIZE_MAX));
    buffer_pool::buffer most = pool.try_acquire(3072);
    CHECK(pool.used_bytes() == 3072);
    CHECK_FALSE(pool.try_acquire(1025));
    CHECK(pool.try_acquire(1024));
    most = {};
    CHECK(pool.free_bytes() == 4096);
}

TEST_CASE("blocks are reused, and spare ones count against the budget") {
    counted_memory memory;
    {
        buffer_pool pool{1 << 16, counting_allocator{&memory}};
        for (int round = 0; round < 100; ++round) REQUIRE(pool.try_acquire(1000));
        CHECK(memory.allocations == 1);
        for (std::size_t size = 64; size <= pool.budget_bytes(); size += 700) REQUIRE(pool.try_acquire(size));
        CHECK(memory.peak_bytes <= pool.budget_bytes());
    }
    CHECK(memory.held_bytes == 0);
}

TEST_CASE("an allocator that throws gives an empty block and costs no budget") {
    counted_memory memory;
    memory.refuse = true;
    buffer_pool pool{4096, counting_allocator{&memory}};
    CHECK_FALSE(pool.try_acquire(100));
    CHECK(pool.used_bytes() == 0);
}

TEST_CASE("waiters are served in order, and before newcomers") {
    buffer_pool pool{4096};
    buffer_pool::buffer half = pool.try_acquire(2048);
    customer large{pool, 3072};
    customer small{pool, 64};
    pool.serve_waiters();
    CHECK_FALSE(small.got);
    CHECK_FALSE(pool.try_acquire(64));

    half = {};
    pool.serve_waiters();
    CHECK(large.got);
    CHECK(small.got);
    CHECK(pool.try_acquire(64));
}

TEST_CASE("a waiter that is destroyed leaves the line") {
    buffer_pool pool{4096};
    { const customer impatient{pool, 1 << 20}; }
    CHECK(pool.try_acquire(64));
}

}  // namespace core_tests::pool
