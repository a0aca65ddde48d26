// Sends orders as Protobuf, in the form that Confluent's deserializers read. Its types come from order.proto:
//
//     protoc --cpp_out=. order.proto
//     g++ -std=c++20 -Ikurier/include protobuf_orders.cpp order.pb.cc -pthread -lcurl -lprotobuf -o protobuf_orders
//     ./protobuf_orders localhost:9092 http://localhost:8081

#include <ctime>
#include <iostream>
#include <string>

#include <kurier/producer.hpp>
#include <kurier/registry/protobuf.hpp>

#include "order.pb.h"

namespace {

struct order_policies : kurier::default_policies {
    using value_serializer = kurier::protobuf_serializer<shop::Order>;
};
using order_producer = kurier::basic_producer<order_policies>;

shop::Order make_order(int id, const std::string& name, int count) {
    shop::Order order;
    order.set_id(id);
    order.mutable_placed()->set_seconds(std::time(nullptr));

    shop::Order::Item& item = *order.add_items();
    item.set_name(name);
    item.set_count(count);
    return order;
}

}  // namespace

int main(int argc, char** argv) try {
    kurier::config config;
    config.set("bootstrap.servers", argc > 1 ? argv[1] : "localhost:9092");
    config.set("schema.registry.url", argc > 2 ? argv[2] : "http://localhost:8081");
    order_producer producer{config};

    // Optional: a service whose schema is refused stops here, and not at its first order.
    if (const kurier::error_code error = producer.resolve_schemas("orders")) {
        std::cerr << error.message() << ": " << producer.last_cause() << '\n';
        return 1;
    }

    kurier::error_code error = producer.send({.topic = "orders", .key = "ada", .value = make_order(1, "tea", 2)});
    if (!error) error = producer.send({.topic = "orders", .key = "ada", .value = make_order(2, "cake", 1)});
    if (!error) error = producer.close(std::chrono::seconds{30});
    if (error) throw boost::system::system_error{error, producer.last_cause()};
    std::cout << "2 orders delivered\n";
    return 0;
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
