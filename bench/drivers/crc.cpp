// kurier's CRC-32C beside ISA-L's. Prints a line of JSON for each size, in GB/s: the best of many short turns.

#include <isa-l/crc.h>

#include <numeric>

#include <kurier/detail/wire/crc32c.hpp>

#include "measure.hpp"

namespace {

std::uint32_t by_kurier(std::span<unsigned char> bytes) { return kurier::detail::crc32c(std::as_bytes(bytes)); }

std::uint32_t by_isal(std::span<unsigned char> bytes) {
    return ~crc32_iscsi(bytes.data(), static_cast<int>(bytes.size()), ~0U);
}

double gigabytes_per_second(auto* function, std::span<unsigned char> bytes) {
    auto* const volatile crc = function;  // Keeps the compiler from seeing that each call does the same.
    const std::size_t calls = 4'000'000 / bytes.size();
    const bench::clock::time_point start = bench::clock::now();
    for (std::size_t call = 0; call < calls; ++call) crc(bytes);
    const std::chrono::duration<double, std::nano> time = bench::clock::now() - start;
    return static_cast<double>(calls * bytes.size()) / time.count();
}

void compare(const bench::arguments& /*args*/) {
    for (const std::size_t size : {40U, 256U, 1U << 10, 4U << 10, 16U << 10, 256U << 10}) {
        std::vector<unsigned char> bytes(size);
        std::iota(bytes.begin(), bytes.end(), static_cast<unsigned char>(1));
        if (by_kurier(bytes) != by_isal(bytes)) throw std::logic_error{"the two CRCs differ"};
        double ours = 0;
        double theirs = 0;
        for (int turn = 0; turn < 100; ++turn) {
            ours = std::max(ours, gigabytes_per_second(by_kurier, bytes));
            theirs = std::max(theirs, gigabytes_per_second(by_isal, bytes));
        }
        std::cout << R"({"bytes":)" << size << R"(,"kurier":)" << ours << R"(,"isa_l":)" << theirs << "}\n";
    }
}

}  // namespace

int main(int count, char** words) { return bench::guarded_main(count, words, compare); }
