// A shared library, which is handed the program's producer.
#include "orders.hpp"

kurier::error_code send_order(kurier::producer& producer) {
    return producer.send({.topic = "orders", .value = "one book"});
}
