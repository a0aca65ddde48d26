// Runs the service, and prints its compile mode and what the cluster then holds.
#include <exception>
#include <iostream>

#include <kurier/testing/mock_cluster.hpp>

#include "service.hpp"

int main() try {
#ifdef KURIER_SEPARATE_COMPILATION
    std::cout << "separate\n";
#else
    std::cout << "header-only\n";
#endif
    kurier::testing::mock_cluster cluster;
    cluster.add_codec(verbatim_compressor{});
    cluster.create_topic("payments", {.partitions = 50});
    run_service(cluster.bootstrap_servers());
    for (const char* topic : {"greetings", "orders", "payments"}) {
        for (const auto& record : cluster.records(topic)) {
            std::cout << topic << '[' << record.partition << "] " << to_string(record.compression) << ": "
                      << record.value.value();
            for (const auto& [name, value] : record.headers) std::cout << ", " << name << '=' << value.value();
            std::cout << '\n';
        }
    }
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
