// An order service as it would run in production: it makes its topics, sends each order that fails to a topic for dead
// letters, and tells of outages. docs/operating.md walks through it.
//
//     dead_letters HOST:PORT

#include <atomic>
#include <chrono>
#include <cstdint>
#include <exception>
#include <iostream>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

#include <kurier/producer.hpp>

namespace {

using namespace std::chrono_literals;

struct order {
    std::int64_t id = 0;
    std::string note{};
};

struct order_serializer {
    using value_type = order;

    static kurier::bytes_view serialize(const order& value, kurier::send_context& context) {
        return context.copy(std::to_string(value.id) + ';' + value.note);
    }
};

struct order_policies : kurier::default_policies {
    using value_serializer = order_serializer;
};

using order_producer = kurier::basic_producer<order_policies>;

// The callback of each order.
struct keep_if_failed {
    void operator()(kurier::error_code error, const kurier::delivery& outcome) const {
        if (!error) return;
        const auto last_resort = [lost = lost](kurier::error_code failure, const kurier::delivery& /*of*/) {
            if (failure) ++*lost;
        };
        std::optional<kurier::owned_record> dead = outcome.failed_record();
        if (!dead) {
            ++*lost;
            return;
        }
        dead->topic += ".dead";
        dead->headers.push_back({"error", error.message()});
        dead->headers.push_back({"persistence", std::string{to_string(outcome.persistence())}});
        if (producer->try_send_serialized(*dead, last_resort)) ++*lost;
    }

    order_producer* producer;
    std::atomic<int>* lost;
};

void make_topic(order_producer& producer, const kurier::new_topic& topic) {
    const kurier::error_code error = producer.create_topic(topic, 10s);
    if (error && error != kurier::broker_errc::topic_already_exists)
        throw std::runtime_error{error.message() + ": " + producer.last_cause()};
}

kurier::config settings_for(std::string_view servers) {
    kurier::config config;
    config.set("bootstrap.servers", servers);
    config.set("topic.metadata.propagation.max.ms", "30000");
    config.set_for_topic("orders.dead", "linger.ms", "0");

    config.on_reachability = [](bool reachable, std::string_view cause) {
        std::cerr << (reachable ? "Kafka is back" : "Kafka is away: ") << cause << '\n';
    };
    return config;
}

}  // namespace

int main(int argc, char** argv) try {
    std::atomic<int> lost = 0;  // It outlives the producer, whose callbacks use it.
    order_producer producer{settings_for(argc > 1 ? argv[1] : "localhost:9092")};
    make_topic(producer, {.name = "orders", .partitions = 3, .settings = {{"max.message.bytes", "1000"}}});
    make_topic(producer, {.name = "orders.dead"});

    for (const order& each : {order{1, "tea"}, order{2, std::string(2000, '!')}, order{3, "cake"}}) {
        if (producer.send({.topic = "orders", .key = "shop", .value = each}, keep_if_failed{&producer, &lost})) ++lost;
    }

    const kurier::error_code error = producer.close(20s);
    if (error) std::cout << "the first failure: " << error.message() << '\n';
    std::cout << producer.stats().traffic.failed_records << " failed, " << lost << " lost\n";
    return lost == 0 ? 0 : 1;
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
