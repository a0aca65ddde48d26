#include <cstdio>
#include <exception>

#include <kurier/testing/mock_cluster.hpp>

#include "event_log.hpp"

int main() try {
    kurier::testing::mock_cluster cluster;
    cluster.create_topic("events");
    event_log events{cluster.bootstrap_servers()};
    events.write("key", "kurier");
    events.flush();
    for (const auto& record : cluster.records("events")) std::puts(record.value.value().c_str());
} catch (const std::exception& error) {
    std::puts(error.what());
    return 1;
}
