// A send that never waits, a large value without a copy, and a serializer that writes into the batch.
// docs/sending.md and docs/policies.md walk through it.
//
//     sending_faster HOST:PORT

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <iostream>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include <kurier/producer.hpp>

namespace {

void check(kurier::error_code error) {
    if (error) throw boost::system::system_error{error};
}

int send_ticks(kurier::producer& producer, int count) {
    int dropped = 0;
    kurier::writer writer = producer.make_writer();
    for (int tick = 0; tick < count; ++tick) {
        const kurier::error_code error = writer.try_send({.topic = "ticks", .key = "ACME", .value = "101.25"});
        if (error == kurier::errc::buffer_full) {
            ++dropped;
        } else {
            check(error);
        }
    }
    return dropped;
}

void send_image(kurier::producer& producer) {
    const auto image = std::make_shared<const std::string>(500'000, 'x');
    check(producer.send_shared({.topic = "images", .value = *image}, image));
}

struct greeting_serializer {
    using value_type = std::string_view;
    static constexpr std::string_view start = "Hello, ";

    static std::size_t size(std::string_view name, kurier::send_context& /*context*/) {
        return start.size() + name.size();
    }

    static void write(std::string_view name, std::span<char> out) noexcept {
        std::ranges::copy(name, std::ranges::copy(start, out.begin()).out);
    }
};
static_assert(kurier::in_place_serializer<greeting_serializer>);

struct greeting_policies : kurier::default_policies {
    using value_serializer = greeting_serializer;
};

}  // namespace

int main(int argc, char** argv) try {
    if (argc != 2) {
        std::cerr << "usage: sending_faster HOST:PORT\n";
        return 2;
    }
    constexpr std::chrono::seconds patience{30};
    kurier::config config;
    config.set("bootstrap.servers", argv[1]);

    kurier::producer producer{config};
    const int dropped = send_ticks(producer, 1000);
    send_image(producer);
    check(producer.close(patience));
    std::cout << dropped << " ticks dropped\n";

    kurier::basic_producer<greeting_policies> greeter{config};
    check(greeter.send({.topic = "greetings", .value = "world"}));
    check(greeter.close(patience));
    return 0;
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
