#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <deque>
#include <random>
#include <set>
#include <vector>

#include <kurier/buffer_pool.hpp>

#include "support/catch.hpp"

namespace core_tests::arena {

using kurier::buffer_pool;

std::size_t resident_bytes(const std::set<std::byte*>& pages, std::size_t page_bytes) {
    const auto is_resident = [&](std::byte* page) {
        unsigned char state = 0;
        return ::mincore(page, page_bytes, &state) == 0 && (state & 1) != 0;
    };
    return page_bytes * static_cast<std::size_t>(std::ranges::count_if(pages, is_resident));
}

TEST_CASE("a row of bits finds the first run that a search bit by bit finds") {
    constexpr std::size_t size = 512;
    std::mt19937 random{Catch::rngSeed()};
    CAPTURE(Catch::rngSeed());
    kurier::detail::bit_row row{size, false};
    std::vector<bool> plain(size);
    for (int step = 0; step < 3000; ++step) {
        const std::size_t first = random() % size;
        const std::size_t count = std::min<std::size_t>(random() % 150, size - first);
        const bool set = random() % 2 == 0;
        std::size_t changed = 0;
        for (std::size_t i = first; i < first + count; ++i) {
            changed += plain[i] != set ? 1U : 0U;
            plain[i] = set;
        }
        REQUIRE(row.assign(first, count, set) == changed);

        const std::size_t wanted = 1 + random() % 140;
        const std::size_t alignment = std::size_t{1} << random() % 6;
        const std::size_t from = random() % size;
        const std::size_t end = from + random() % (size - from + 1);
        std::optional<std::size_t> expected;
        for (std::size_t i = from, run = 0; i < end && !expected; ++i) {
            run = plain[i] ? run + 1 : 0;
            if (run >= wanted && (i + 1 - wanted) % alignment == 0) expected = i + 1 - wanted;
        }
        REQUIRE(row.find_run(wanted, alignment, from, end) == expected);
    }
}

TEST_CASE("blocks from the heap do not overlap, and keep their bytes") {
    std::mt19937 random{Catch::rngSeed()};
    CAPTURE(Catch::rngSeed());
    buffer_pool pool{GENERATE(std::size_t{20'000}, std::size_t{8} << 20)};
    std::vector<std::pair<buffer_pool::buffer, std::byte>> held;
    for (int step = 0; step < 3000; ++step) {
        buffer_pool::buffer block = pool.try_acquire(1 + random() % (std::size_t{64} << random() % 15));
        const bool full = !block;
        if (block) {
            REQUIRE(reinterpret_cast<std::uintptr_t>(block.data()) % alignof(std::max_align_t) == 0);
            std::memset(block.data(), step, block.size());
            held.emplace_back(std::move(block), static_cast<std::byte>(step));
        }
        if (held.empty() || (!full && random() % 3 != 0)) continue;
        std::swap(held[random() % held.size()], held.back());
        const auto& [leaving, mark] = held.back();
        REQUIRE(leaving.data()[0] == mark);
        REQUIRE(std::memcmp(leaving.data(), leaving.data() + 1, leaving.size() - 1) == 0);
        held.pop_back();
    }
}

TEST_CASE("while sizes keep changing, the pool's pages stay within its budget and 4 MiB") {
    constexpr std::size_t budget = std::size_t{16} << 20;
    const auto page_bytes = static_cast<std::size_t>(::sysconf(_SC_PAGESIZE));
    std::mt19937 random{Catch::rngSeed()};
    CAPTURE(Catch::rngSeed());
    buffer_pool pool{budget};
    std::deque<buffer_pool::buffer> held;
    std::set<std::byte*> pages;
    for (const std::size_t largest : {8'000U, 900'000U, 30'000U, 500'000U}) {
        for (std::size_t taken = 0; taken < 2 * budget; taken += held.back().size()) {
            const std::size_t size = largest / 4 + random() % (largest - largest / 4);
            while (pool.free_bytes() < buffer_pool::block_size(size)) {
                std::swap(held[random() % held.size()], held.front());
                held.pop_front();
            }
            const buffer_pool::buffer& block = held.emplace_back(pool.try_acquire(size));
            std::memset(block.data(), 1, block.size());
            std::byte* page = block.data() - reinterpret_cast<std::uintptr_t>(block.data()) % page_bytes;
            for (; page < block.data() + block.size(); page += page_bytes) pages.insert(page);
        }
        CAPTURE(largest);
        CHECK(resident_bytes(pages, page_bytes) <= budget + (std::size_t{4} << 20));
    }
    CHECK(pages.size() * page_bytes > budget + (std::size_t{4} << 20));
}

}  // namespace core_tests::arena
