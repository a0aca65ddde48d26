// Always compiled without KURIER_SEPARATE_COMPILATION, whichever mode the producer's file uses.
#include "greetings.hpp"

kurier::error_code send_greeting(kurier::producer_ref producer, int& delivered) {
    const auto count = [&delivered](kurier::error_code error, const kurier::delivery& /*where*/) {
        if (!error) ++delivered;
    };
    if (const kurier::error_code error = producer.send({.topic = "greetings", .value = "hello"}, count)) return error;
    return producer.flush();
}
