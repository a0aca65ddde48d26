// The least that a kurier program does.
#include <exception>

#include <kurier/producer.hpp>

int main() try {
    kurier::config config;
    config.set("bootstrap.servers", "localhost:9092");
    kurier::producer producer{config};
    if (producer.send({.topic = "greetings", .value = "hello"})) return 1;
    return producer.flush() ? 1 : 0;
} catch (const std::exception&) {
    return 1;
}
