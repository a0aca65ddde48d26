// Tests a piece of application code against brokers that fail on demand. Exits with 0 if it holds up.

#include <iostream>
#include <string>

#include <kurier/producer.hpp>
#include <kurier/testing/mock_cluster.hpp>

namespace {

// The code under test.
kurier::error_code publish_order(kurier::producer& producer, const std::string& order) {
    const kurier::error_code refused = producer.send({.topic = "orders", .key = "shop-1", .value = order});
    return refused ? refused : producer.flush();
}

bool survives_a_lost_reply() {
    kurier::testing::mock_cluster cluster;
    cluster.create_topic("orders", {.partitions = 6});

    kurier::config config;
    config.set("bootstrap.servers", cluster.bootstrap_servers());
    kurier::producer producer{config};

    // The broker stores the first batch, and hangs up before it answers.
    cluster.drop_reply({.api = kurier::testing::api_key::produce});
    const kurier::error_code error = publish_order(producer, "two teas");

    const auto stored = cluster.records("orders");
    return !error && stored.size() == 1 && stored[0].value == "two teas";
}

bool reports_a_refusal() {
    kurier::testing::mock_cluster cluster;
    cluster.create_topic("orders");

    kurier::config config;
    config.set("bootstrap.servers", cluster.bootstrap_servers());
    kurier::producer producer{config};

    cluster.fail_request(
        {.api = kurier::testing::api_key::produce, .topic = "orders", .count = kurier::testing::always},
        kurier::broker_errc::topic_authorization_failed);
    return publish_order(producer, "one coffee") && cluster.records("orders").empty();
}

}  // namespace

int main() try {
    const bool passed = survives_a_lost_reply() && reports_a_refusal();
    std::cout << (passed ? "passed\n" : "failed\n");
    return passed ? 0 : 1;
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
