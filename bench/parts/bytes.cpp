// The parts that only compute: hashes, CRC, encoding and codecs.

#include <cstdint>
#include <string>
#include <vector>

#include <kurier/batch_builder.hpp>
#include <kurier/batch_reader.hpp>
#include <kurier/compression/gzip.hpp>
#include <kurier/compression/runtime.hpp>
#include <kurier/partitioner.hpp>

#include "events.hpp"
#include "support/catch.hpp"

namespace micro {

std::int32_t partition_all(auto partitioner) {
    std::int32_t sum = 0;
    const std::int32_t count = 10 + static_cast<std::int32_t>(events().size() / 1000);  // Hidden from the compiler.
    for (const event& each : events()) sum += partitioner.partition({.key = each.key, .partition_count = count});
    return sum;
}

TEST_CASE("hash") {
    BENCHMARK("murmur2, 2,000 keys") { return partition_all(kurier::murmur2_partitioner{}); };
    BENCHMARK("crc32, 2,000 keys") { return partition_all(kurier::crc32_partitioner{}); };
    BENCHMARK("fnv1a, 2,000 keys") { return partition_all(kurier::fnv1a_partitioner{}); };
}

TEST_CASE("crc") {
    for (const std::size_t size : {40U, 1U << 10, 256U << 10}) {
        const std::vector<std::byte> bytes(size);
        const std::string suffix = ", " + std::to_string(size) + " bytes";
        BENCHMARK("CRC-32C" + suffix, run) { return kurier::detail::crc32c(bytes, static_cast<std::uint32_t>(run)); };
        BENCHMARK("from tables" + suffix, run) {
            return kurier::detail::crc32c_portable(static_cast<std::uint32_t>(run), bytes);
        };
    }
}

kurier::batch_builder& fill(kurier::batch_builder& builder) {
    builder.clear();
    for (const event& each : events()) {
        if (!builder.append(kurier::timestamp{}, each.key, each.value)) break;
    }
    return builder;
}

TEST_CASE("encode") {
    kurier::batch_builder builder{1 << 20};
    BENCHMARK("encode 2,000 records") { return fill(builder).size_bytes(); };

    kurier::batch_reader reader;
    REQUIRE_FALSE(reader.read(fill(builder).seal()));
    REQUIRE(reader.records().size() == events().size());
    BENCHMARK("check 2,000 records") { return reader.read(builder.bytes()); };
}

void measure_codec(const std::string& name, auto codec) {
    kurier::batch_builder builder{1 << 20};
    const auto plain = fill(builder).seal();
    std::vector<std::byte> packed(codec.bound(plain.size()));
    const auto compressed = std::span{packed}.first(codec.compress(plain, packed));
    kurier::detail::bounded_buffer unpacked{plain.size()};
    REQUIRE_FALSE(codec.decompress(compressed, unpacked));

    const std::string percent = std::to_string(100 * compressed.size() / plain.size());
    BENCHMARK(name + ", 2,000 records to " + percent + "%") { return codec.compress(plain, packed); };
    BENCHMARK(name + ", and back") {
        unpacked.clear();
        return codec.decompress(compressed, unpacked);
    };
}

TEST_CASE("codec") {
    measure_codec("zlib", kurier::gzip_compressor{});
    measure_codec("libdeflate", kurier::libdeflate_compressor{});
    measure_codec("snappy", kurier::snappy_compressor{});
    measure_codec("lz4", kurier::lz4_compressor{});
    measure_codec("zstd", kurier::zstd_compressor{});
}

}  // namespace micro
