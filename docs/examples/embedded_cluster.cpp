// Runs a mock_cluster for other programs: three brokers on loopback, and six partitions in each topic. It prints its
// address, serves until its standard input ends, and then prints what landed where in the topics that were named.
//
//     embedded_cluster [--all] [TOPIC...]

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iostream>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <kurier/compression/runtime.hpp>
#include <kurier/testing/mock_cluster.hpp>

namespace {

constexpr std::int32_t brokers = 3;
constexpr std::int32_t partitions = 6;

struct limits {
    std::size_t records = 5;  // In each partition.
    std::size_t bytes = 80;   // Of each key and value.
};

// As a C string, so that no byte can upset a terminal.
std::string shown(const std::optional<std::string>& bytes, std::size_t most) {
    if (!bytes) return "null";
    constexpr std::string_view digits = "0123456789abcdef";
    std::string text = "\"";
    for (const char each : std::string_view{*bytes}.substr(0, most)) {
        const auto byte = static_cast<unsigned char>(each);
        if (each == '"' || each == '\\') text += '\\';
        text += byte >= ' ' && byte <= '~' ? std::string{each}
                                           : std::string{'\\', 'x', digits[byte / 16], digits[byte % 16]};
    }
    return text + (bytes->size() > most ? "\"..." : "\"");
}

void print(const kurier::testing::stored_record& record, limits most) {
    std::cout << "  offset " << record.offset << ": ";
    if (record.key) std::cout << "key " << shown(record.key, most.bytes) << ", ";
    std::cout << "value " << shown(record.value, most.bytes);
    for (const auto& [name, value] : record.headers)
        std::cout << ", header " << shown(name, most.bytes) << '=' << shown(value, most.bytes);
    if (record.compression != kurier::compression_type::none) std::cout << ", " << to_string(record.compression);
    std::cout << '\n';
}

void print(const kurier::testing::mock_cluster& cluster, const std::string& topic, limits most) {
    for (std::int32_t partition = 0; partition < partitions; ++partition) {
        const auto records = cluster.records(topic, partition, kurier::testing::isolation::read_committed);
        if (records.empty()) continue;
        std::cout << topic << ", partition " << partition << ", on broker " << partition % brokers << '\n';
        const std::size_t count = std::min(records.size(), most.records);
        for (std::size_t i = 0; i < count; ++i) print(records[i], most);
        if (count < records.size()) std::cout << "  and " << records.size() - count << " more\n";
    }
}

}  // namespace

int main(int argc, char** argv) try {
    constexpr std::size_t all = std::numeric_limits<std::size_t>::max();
    std::vector<std::string> topics(argv + 1, argv + argc);
    const limits most = std::erase(topics, "--all") > 0 ? limits{all, all} : limits{};

    kurier::testing::mock_cluster cluster{{.brokers = brokers, .topic_defaults = {.partitions = partitions}}};
    using enum kurier::compression_type;
    for (const auto codec : {gzip, snappy, lz4, zstd}) cluster.add_codec(kurier::runtime_compressor{codec});
    for (const std::string& topic : topics) cluster.create_topic(topic, {.partitions = partitions});

    std::cout << cluster.bootstrap_servers() << '\n' << std::flush;
    std::cin.ignore(std::numeric_limits<std::streamsize>::max());
    for (const std::string& topic : topics) print(cluster, topic, most);
    return 0;
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
