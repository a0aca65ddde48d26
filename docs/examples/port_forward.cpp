// Sends the lines of its input to brokers that can be reached only at other addresses than they advertise, as behind
// `ssh -L` or `kubectl port-forward`. TLS, if the properties file asks for it, still checks the advertised names.
//
//     port_forward PROPERTIES TOPIC [ADVERTISED_HOST:PORT LOCAL_HOST:PORT]...

#include <cstddef>
#include <exception>
#include <iostream>
#include <map>
#include <optional>
#include <span>
#include <string>

#include <kurier/runtime.hpp>

int main(int argc, char** argv) try {
    const std::span args{argv, static_cast<std::size_t>(argc)};
    if (args.size() < 3 || args.size() % 2 == 0) {
        std::cerr << "usage: port_forward PROPERTIES TOPIC [ADVERTISED_HOST:PORT LOCAL_HOST:PORT]...\n";
        return 2;
    }
    std::map<std::string, std::string> forwards;
    for (std::size_t at = 3; at < args.size(); at += 2) forwards[args[at]] = args[at + 1];

    kurier::config config = kurier::config::from_file(args[1]);
    config.rewrite_address = [forwards](const kurier::node& broker) -> std::optional<std::string> {
        const auto found = forwards.find(broker.host + ':' + std::to_string(broker.port));
        if (found == forwards.end()) return std::nullopt;
        return found->second;
    };
    kurier::basic_producer<kurier::runtime_policies> producer{config};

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
