// Calls into the library behind each opt-in part.
#include <array>
#include <cstddef>
#include <cstdio>
#include <vector>

#include <kurier/compression/gzip.hpp>
#include <kurier/compression/libdeflate.hpp>
#include <kurier/compression/lz4.hpp>
#include <kurier/compression/snappy.hpp>
#include <kurier/compression/zstd.hpp>
#include <kurier/sasl/scram.hpp>

namespace {

bool shrinks_zeros(auto codec) {
    const std::array<std::byte, 1000> zeros{};
    std::vector<std::byte> out(codec.bound(zeros.size()));
    const std::size_t size = codec.compress(zeros, out);
    return size > 0 && size < zeros.size();
}

}  // namespace

int main() {
    const kurier::config config{.security_protocol = kurier::security_protocol::sasl_plaintext,
                                .sasl = {.mechanism = "SCRAM-SHA-256", .username = "user", .password = "password"}};
    if (shrinks_zeros(kurier::gzip_compressor{}) && shrinks_zeros(kurier::libdeflate_compressor{}) &&
        shrinks_zeros(kurier::lz4_compressor{}) && shrinks_zeros(kurier::snappy_compressor{}) &&
        shrinks_zeros(kurier::zstd_compressor{}) && kurier::scram_authenticator::mechanism(config)) {
        std::puts("kurier");
    }
}
