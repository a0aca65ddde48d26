// Threads race each other on one spool, and on its own three.

#include <atomic>
#include <boost/asio/use_future.hpp>
#include <cstdlib>
#include <filesystem>
#include <future>
#include <thread>

#include <kurier/spool.hpp>
#include <kurier/testing/mock_cluster.hpp>

#include "support/catch.hpp"

namespace spool_stress_tests {

using namespace kurier;

constexpr std::size_t appenders = 3;
constexpr std::size_t records_each = 3000;

void append_until_closed(spool& to_disk, std::size_t own, std::atomic<std::size_t>& accepted) {
    while (accepted < records_each) {
        const std::string value = std::to_string(accepted) + std::string(100, ' ');
        const record next{.topic = "t", .value = value, .partition = own};
        const error_code refusal = own == 0 ? to_disk.try_append(next, value) : to_disk.append(next);
        if (refusal == errc::closed) return;
        if (!refusal) ++accepted;
        if (refusal) static_cast<void>(refusal == errc::buffer_full ? to_disk.sync() : to_disk.flush());
    }
}

TEST_CASE("appends race with sync, flush, stats and close, and each accepted record arrives once") {
    testing::mock_cluster brokers;
    brokers.create_topic("t", {.partitions = appenders});
    config settings;
    settings.set("bootstrap.servers", brokers.bootstrap_servers());
    std::string directory = std::filesystem::temp_directory_path() / "kurier-spool-XXXXXX";
    REQUIRE(::mkdtemp(directory.data()) != nullptr);
    const spool_options options{.directory = directory, .max_bytes = 256 << 10};

    std::array<std::atomic<std::size_t>, appenders> accepted{};
    for (const std::size_t close_at : {records_each / 3, 2 * records_each / 3, records_each}) {
        spool to_disk{settings, options};
        std::vector<std::jthread> threads;
        for (std::size_t own = 0; own < appenders; ++own)
            threads.emplace_back([&, own] { append_until_closed(to_disk, own, accepted[own]); });
        while (accepted[0] < close_at) {
            REQUIRE_FALSE(to_disk.sync());
            REQUIRE(to_disk.stats().disk_bytes <= options.max_bytes);
            REQUIRE(to_disk.checkpoint().value_or("").size() < 110);
        }
        std::future<void> closed = to_disk.async_close(boost::asio::use_future);
        if (close_at < records_each) REQUIRE_FALSE(to_disk.close());
        closed.get();
    }

    CHECK_FALSE(spool{settings, options}.flush());
    for (std::size_t own = 0; own < appenders; ++own) {
        const std::vector<testing::stored_record> stored = brokers.records("t", static_cast<std::int32_t>(own));
        REQUIRE(stored.size() == accepted[own]);
        for (std::size_t i = 0; i < stored.size(); ++i) REQUIRE(std::stoul(stored[i].value.value()) == i);
    }
    std::filesystem::remove_all(directory);
}

}  // namespace spool_stress_tests
