// Sends the lines of its input through a SOCKS5 proxy, with or without TLS and SASL, as the properties file says. The
// proxy's login, if it needs one, is in $SOCKS5_USER and $SOCKS5_PASSWORD.
//
//     socks5_proxy PROPERTIES TOPIC PROXY_HOST PROXY_PORT

#include <charconv>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <exception>
#include <iostream>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>

#include <kurier/connector.hpp>
#include <kurier/runtime.hpp>

#include "socks5_connector.hpp"

namespace {

std::string from_environment(const char* name) {
    const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe)
    return value != nullptr ? value : "";
}

std::uint16_t port_in(std::string_view text) {
    std::uint16_t port = 0;
    const char* end = text.data() + text.size();
    if (std::from_chars(text.data(), end, port).ptr != end || port == 0)
        throw std::invalid_argument{"PROXY_PORT is a number from 1 to 65535"};
    return port;
}

}  // namespace

int main(int argc, char** argv) try {
    const std::span args{argv, static_cast<std::size_t>(argc)};
    if (args.size() != 5) {
        std::cerr << "usage: socks5_proxy PROPERTIES TOPIC PROXY_HOST PROXY_PORT\n";
        return 2;
    }
    const kurier::config config = kurier::config::from_file(args[1]);
    const socks5::proxy proxy{args[3], port_in(args[4]), from_environment("SOCKS5_USER"),
                              from_environment("SOCKS5_PASSWORD")};

    using policies = kurier::with_connector<kurier::runtime_policies, socks5::connector>;
    kurier::basic_producer<policies> producer{config, {.transport = socks5::connector{proxy}}};

    kurier::error_code error = producer.connect();
    for (std::string line; !error && std::getline(std::cin, line);)
        error = producer.send({.topic = args[2], .value = line});
    if (!error) error = producer.flush();
    if (error) std::cerr << error.message() << ": " << producer.last_cause() << '\n';
    return error ? 1 : 0;
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
