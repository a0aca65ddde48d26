// Measures a partitioner of your own beside the built-in ones, and each codec on data of your own.
//
// Name a file in the environment variable RECORDS. Each of its lines is a record, whose first word is its key.
// Without one, this uses made-up records.

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <fstream>
#include <string>
#include <vector>

#include <kurier/batch_builder.hpp>
#include <kurier/compression/libdeflate.hpp>
#include <kurier/compression/lz4.hpp>
#include <kurier/compression/zstd.hpp>
#include <kurier/partitioner.hpp>

#include "support/catch.hpp"

namespace {

/// Keeps each tenant's records together, given keys such as "tenant/user".
struct tenant_partitioner {
    static std::int32_t partition(kurier::partition_context record) {
        const std::string_view key = *record.key;
        record.key = key.substr(0, key.find('/'));
        return kurier::murmur2_partitioner::partition(record);
    }
};
static_assert(kurier::partitioner<tenant_partitioner>);

std::vector<std::string> load_lines() {
    std::vector<std::string> lines;
    if (const char* path = std::getenv("RECORDS")) {  // NOLINT(concurrency-mt-unsafe): there is one thread.
        std::ifstream file{path};
        for (std::string line; std::getline(file, line);) lines.push_back(line);
        if (lines.empty()) FAIL("RECORDS names no file with lines in it: " << path);
    } else {
        for (int n = 0; n < 5'000; ++n) {
            lines.push_back("tenant" + std::to_string(n % 40) + "/user" + std::to_string(n * 7 % 1000) + " logged in");
        }
    }
    return lines;
}

std::string_view key_of(std::string_view line) { return line.substr(0, line.find(' ')); }

void measure_partitioner(const std::string& name, auto partitioner, const std::vector<std::string>& lines) {
    constexpr std::int32_t partitions = 12;
    const auto busiest = [&] {
        std::vector<std::size_t> load(partitions);
        for (const std::string& line : lines) {
            const std::int32_t chosen = partitioner.partition({.key = key_of(line), .partition_count = partitions});
            if (chosen != kurier::any_partition) ++load.at(static_cast<std::size_t>(chosen));
        }
        return std::ranges::max(load);
    };
    BENCHMARK(name + ": busiest has " + std::to_string(100 * busiest() / lines.size()) + "%") { return busiest(); };
}

void measure_compressor(const std::string& name, auto compressor, const std::vector<std::string>& lines) {
    kurier::batch_builder builder{kurier::config{}.batch_size_bytes};
    const auto build_batch = [&] {
        builder.clear();
        for (const std::string& line : lines) {
            if (!builder.append(kurier::timestamp{}, key_of(line), line)) break;
        }
        return builder.seal(compressor).size();
    };
    BENCHMARK(name + ": " + std::to_string(build_batch()) + " bytes") { return build_batch(); };
}

}  // namespace

TEST_CASE("partitioning all the records") {
    const std::vector<std::string> lines = load_lines();
    measure_partitioner("by tenant", tenant_partitioner{}, lines);
    measure_partitioner("murmur2", kurier::murmur2_partitioner{}, lines);
    measure_partitioner("fnv1a", kurier::fnv1a_partitioner{}, lines);
}

TEST_CASE("building one batch") {
    const std::vector<std::string> lines = load_lines();
    measure_compressor("none", kurier::no_compressor{}, lines);
    measure_compressor("lz4", kurier::lz4_compressor{}, lines);
    measure_compressor("zstd 1", kurier::zstd_compressor{1}, lines);
    measure_compressor("zstd 3", kurier::zstd_compressor{3}, lines);
    measure_compressor("gzip", kurier::libdeflate_compressor{}, lines);
}

TEST_CASE("a tenant's keys share a partition") {
    CHECK(tenant_partitioner::partition({.key = "acme/ann", .partition_count = 1000}) ==
          tenant_partitioner::partition({.key = "acme/bob", .partition_count = 1000}));
}
