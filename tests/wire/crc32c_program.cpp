// Checks CRC-32C on whatever processor runs this, and prints which implementation that was. See emulate_crc32c.

#include <cstdio>

#include "crc32c_check.hpp"

int main() {
    const std::string difference = wire_tests::first_crc_difference(kurier::detail::crc32c);
    if (!difference.empty()) {
        std::printf("wrong at %s\n", difference.c_str());
        return 1;
    }
    std::puts(kurier::detail::crc32c_cpu::supported() ? "instructions" : "tables");
}
