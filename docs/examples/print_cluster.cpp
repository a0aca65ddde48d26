// Prints a cluster's brokers, and each partition's leader and replicas.
//
//     print_cluster HOST:PORT

#include <chrono>
#include <cstdint>
#include <iostream>
#include <stdexcept>
#include <string>
#include <vector>

#include <kurier/producer.hpp>

namespace {

std::string joined(const std::vector<std::int32_t>& ids) {
    std::string text;
    for (const std::int32_t id : ids) text += (text.empty() ? "" : ",") + std::to_string(id);
    return text.empty() ? "none" : text;
}

void print(const kurier::cluster& cluster) {
    std::cout << "cluster " << cluster.id().value_or("without an id") << '\n';
    for (const kurier::node& broker : cluster.nodes())
        std::cout << "  " << to_string(broker) << (broker.rack ? ", rack " + *broker.rack : "") << '\n';
    for (const std::string& topic : cluster.topics()) {
        std::cout << "topic " << topic << '\n';
        for (const kurier::partition_info& each : cluster.partitions(topic)) {
            std::cout << "  partition " << each.partition << ": leader "
                      << (each.leader ? std::to_string(*each.leader) : "none") << ", replicas " << joined(each.replicas)
                      << ", in sync " << joined(each.in_sync_replicas) << '\n';
        }
    }
}

}  // namespace

int main(int argc, char** argv) try {
    if (argc != 2) {
        std::cerr << "usage: print_cluster HOST:PORT\n";
        return 2;
    }
    constexpr std::chrono::seconds patience{10};
    kurier::config config;
    config.set("bootstrap.servers", argv[1]);
    kurier::producer producer{config};
    if (producer.connect(patience)) throw std::runtime_error{"cannot connect: " + producer.last_cause()};

    // By itself, a producer asks only about the topics that it sends to.
    kurier::metadata& metadata = producer.metadata();
    metadata.follow_all_topics(true);
    if (!metadata.wait_for_update(metadata.request_update(), patience))
        throw std::runtime_error{"cannot list the topics: " + producer.last_cause()};
    print(producer.cluster());
    return 0;
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
