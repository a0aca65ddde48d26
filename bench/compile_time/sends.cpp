// A file that only sends, through a producer that another file makes.
#include <kurier/producer.hpp>

kurier::error_code greet(kurier::producer& producer, int& delivered) {
    const auto count = [&delivered](kurier::error_code error, const kurier::delivery& /*where*/) {
        if (!error) ++delivered;
    };
    return producer.send({.topic = "greetings", .value = "hello"}, count);
}
