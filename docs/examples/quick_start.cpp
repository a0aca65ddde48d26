// Sends one record, and prints where it landed.
//
//     quick_start [HOST:PORT]

#include <iostream>

#include <kurier/producer.hpp>

int main(int argc, char** argv) try {
    kurier::config config;  // Or kurier::config::from_file("client.properties").
    config.set("bootstrap.servers", argc > 1 ? argv[1] : "localhost:9092");
    kurier::producer producer{config};

    const auto print = [](kurier::error_code failure, const kurier::delivery& sent) {
        if (!failure) std::cout << "partition " << sent.partition() << ", offset " << sent.offset() << '\n';
    };
    kurier::error_code error = producer.send({.topic = "greetings", .key = "world", .value = "hello"}, print);
    if (!error) error = producer.close(std::chrono::seconds{10});
    if (error) std::cerr << error.message() << ": " << producer.last_cause() << '\n';
    return error ? 1 : 0;
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
