// The mock shares its message definitions with the producer, so a client that shares nothing must get along with it.

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <kurier/compression/gzip.hpp>
#include <kurier/compression/snappy.hpp>
#include <kurier/compression/zstd.hpp>

#include "wire_client.hpp"

namespace mock_test {

// Sends the numbers from 1 to 1000 to partition 0 of topic "t".
bool kcat_sends_numbers(const mock_cluster& cluster, const std::string& flags) {
    std::string shell = "sh";
    std::string flag = "-c";
    std::string command = "seq 1000 | timeout 60 kcat -q -P -t t -p 0 -b " + cluster.bootstrap_servers() + " " + flags;
    const std::array<char*, 4> arguments{shell.data(), flag.data(), command.data(), nullptr};
    pid_t child = 0;
    int status = -1;
    REQUIRE(posix_spawnp(&child, shell.c_str(), nullptr, nullptr, arguments.data(), environ) == 0);
    REQUIRE(waitpid(child, &status, 0) == child);
    return status == 0;
}

texts numbers() {
    texts all;
    for (int i = 1; i <= 1000; ++i) all.push_back(std::to_string(i));
    return all;
}

TEST_CASE_METHOD(one_partition, "kcat's batches are read, compressed or not") {
    cluster.add_codec(gzip_compressor{});
    cluster.add_codec(snappy_compressor{});
    cluster.add_codec(zstd_compressor{});
    const auto type =
        GENERATE(compression_type::none, compression_type::gzip, compression_type::snappy, compression_type::zstd);
    const std::string padding(200, 'x');
    REQUIRE(kcat_sends_numbers(cluster, "-H pad=" + padding + " -X compression.codec=" + std::string{to_string(type)}));
    CHECK(stored() == numbers());
    CHECK(cluster.records("t").at(500).compression == type);
    CHECK(cluster.records("t").back().headers.at(0).second == padding);
}

TEST_CASE_METHOD(one_partition, "kcat's retries are recognised") {
    cluster.fail_reply({.api = api_key::produce, .skip = 2}, broker_errc::request_timed_out);
    REQUIRE(kcat_sends_numbers(cluster, "-X enable.idempotence=true -X batch.num.messages=100"));
    CHECK(cluster.requests({.api = api_key::produce}).size() > 10);
    CHECK(stored() == numbers());
}

TEST_CASE_METHOD(one_partition, "kcat commits a transaction") {
    REQUIRE(kcat_sends_numbers(cluster, "-X transactional.id=x"));
    CHECK(cluster.requests({.api = api_key::end_txn}).size() == 1);
    CHECK(stored(isolation::read_committed) == numbers());
}

}  // namespace mock_test
