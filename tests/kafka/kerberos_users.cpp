// What the driver cannot do with Kerberos. It links no library but GSSAPI.
//
//   kerberos_users send PROPERTIES...   producers side by side, each with a record for the topic named as its client.id
//   kerberos_users renew KEYTAB COUNT   prints by how many bytes the heap grows over that many renewals

#include <malloc.h>

#include <cstddef>
#include <cstdint>
#include <exception>
#include <iostream>
#include <list>
#include <span>
#include <string>
#include <string_view>

#include <kurier/detail/kerberos/mit_library.hpp>
#include <kurier/producer.hpp>
#include <kurier/sasl/kerberos.hpp>

namespace kerberos_users {
namespace {

struct kerberos_policies : kurier::default_policies {
    using authenticator = kurier::kerberos_authenticator;
};

// The producers are static, so they sign in and deliver as the program exits.
void send(std::span<char*> files) {
    static std::list<kurier::basic_producer<kerberos_policies>> producers;
    const auto report = [](kurier::error_code error, const kurier::delivery& delivery) {
        std::cout << (error ? error.message() + ": " + std::string{delivery.cause()} + '\n' : "delivered\n");
    };
    for (const char* file : files) {
        const kurier::config config = kurier::config::from_file(file);
        const auto refusal = producers.emplace_back(config).send({.topic = config.client_id, .value = "hello"}, report);
        if (refusal) std::cout << refusal.message() << '\n';
    }
}

void renew(const std::string& keytab, int count) {
    namespace kerberos = kurier::detail::kerberos;
    kerberos::mit_library library;
    const auto heap_after = [&](int renewals) {
        for (int done = 0; done < renewals; ++done) {
            const kerberos::tickets granting = library.log_in({kerberos::ticket_source::kind::keytab, keytab, {}});
            library.with_ticket_for(granting, {"kafka", "localhost"});
        }
        return static_cast<std::int64_t>(mallinfo2().uordblks);
    };
    const std::int64_t before = heap_after(count);
    std::cout << heap_after(count) - before << '\n';
}

}  // namespace
}  // namespace kerberos_users

int main(int argc, char** argv) try {
    const std::span args{argv, static_cast<std::size_t>(argc)};
    const std::string_view command = argc > 1 ? args[1] : "";
    if (command == "send") {
        kerberos_users::send(args.subspan(2));
    } else if (command == "renew" && argc == 4) {
        kerberos_users::renew(args[2], std::stoi(args[3]));
    } else {
        return 2;
    }
    return 0;
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
