// Ships 10,000 numbered readings through a spool. Kill it at any moment and start it again: Kafka gets each once.
// docs/spool.md walks through it.
//
//     spooling HOST:PORT DIRECTORY

#include <chrono>
#include <exception>
#include <iostream>
#include <stdexcept>
#include <string>

#include <kurier/spool.hpp>

namespace {

// The spool forgets the record once this has returned.
void print_refused(kurier::error_code error, const kurier::delivery& outcome) {
    const kurier::owned_record record = outcome.failed_record().value();
    std::cerr << "refused \"" << record.value.value_or("") << "\": " << error.message() << '\n';
}

}  // namespace

int main(int argc, char** argv) try {
    kurier::config config;
    config.set("bootstrap.servers", argc > 1 ? argv[1] : "localhost:9092");
    const std::string directory = argc > 2 ? argv[2] : "readings.spool";

    kurier::spool spool{config, {.directory = directory, .max_bytes = 64 << 20, .on_refused = print_refused}};

    const int done = std::stoi(spool.checkpoint().value_or("0"));
    for (int number = done + 1; number <= 10'000; ++number) {
        const std::string checkpoint = std::to_string(number);
        const std::string value = "reading " + checkpoint;
        const kurier::error_code error = spool.append({.topic = "readings", .key = "a", .value = value}, checkpoint);
        if (error) throw std::runtime_error{error.message() + ": " + spool.last_cause()};
    }

    const kurier::error_code error = spool.flush(std::chrono::seconds{10});
    if (error) std::cerr << error.message() << ": " << spool.last_cause() << '\n';
    std::cout << "resumed after " << done << ", " << spool.stats().waiting_records << " left for the next run\n";
    return error ? 1 : 0;
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
