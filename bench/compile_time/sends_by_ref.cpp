// A file that only sends, through a handle to a producer that another file makes.
#include <kurier/producer_ref.hpp>

kurier::error_code greet(kurier::producer_ref producer, int& delivered) {
    const auto count = [&delivered](kurier::error_code error, const kurier::delivery& /*where*/) {
        if (!error) ++delivered;
    };
    return producer.send({.topic = "greetings", .value = "hello"}, count);
}
