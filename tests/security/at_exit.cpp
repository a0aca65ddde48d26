// A static producer that is left to deliver its one record at exit. The environment says what to do, since some of it
// happens before main: PROPERTIES names the settings, HELD_IN how the producer is held, and OPENSSL_USED when the
// program uses OpenSSL for itself.

#include <openssl/rand.h>
#include <openssl/ssl.h>

#include <cstdlib>
#include <exception>
#include <iostream>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>

#include <kurier/producer.hpp>
#include <kurier/sasl/scram.hpp>
#include <kurier/tls.hpp>

namespace at_exit {
namespace {

struct secure_policies : kurier::default_policies {
    using transport = kurier::runtime_transport;
    using authenticator = kurier::scram_authenticator;
};
using producer = kurier::basic_producer<secure_policies>;

std::string told(const char* name) {
    const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): nothing changes the environment.
    return value != nullptr ? value : "";
}

kurier::config settings() { return kurier::config::from_file(told("PROPERTIES")); }

bool use_openssl_if(const std::string& moment) {
    if (told("OPENSSL_USED") != moment) return false;
    SSL_CTX_free(SSL_CTX_new(TLS_client_method()));
    unsigned char byte = 0;
    return RAND_bytes(&byte, 1) == 1;
}

/// Sends as it is destroyed, so its producer makes the connection at exit.
class last_words {
public:
    last_words() = default;
    last_words(const last_words&) = delete;
    last_words& operator=(const last_words&) = delete;

    ~last_words() {
        const auto report = [](kurier::error_code error, const kurier::delivery& delivery) {
            std::cout << (error ? error.message() + ": " + std::string{delivery.cause()} : "delivered") << std::endl;
        };
        if (const kurier::error_code refusal = producer_.send({.topic = topic_, .value = "farewell"}, report)) {
            std::cout << refusal.message() << std::endl;
        }
    }

private:
    std::string topic_ = told("TOPIC");
    producer producer_{settings()};
};

// As in another source file, which knows nothing of kurier and whose statics come first.
struct early_statics {
    std::shared_ptr<void> erased;
};
struct early_use {
    bool used = use_openssl_if("before main");
};
[[gnu::init_priority(1000)]] early_statics other_file;
[[gnu::init_priority(1001)]] const early_use other_library;

std::optional<last_words> optional;
std::unique_ptr<last_words> pointer;
const std::optional<last_words> object =
    told("HELD_IN") == "object" ? std::optional<last_words>{std::in_place} : std::nullopt;

void hold(const std::string& where) {
    if (where == "optional") {
        optional.emplace();
    } else if (where == "pointer") {
        pointer = std::make_unique<last_words>();
    } else if (where == "other file") {
        other_file.erased = std::make_shared<last_words>();
    } else if (where == "function") {
        static const last_words local;
    } else if (!object) {
        throw std::invalid_argument{"no such way to hold a producer: " + where};
    }
}

}  // namespace
}  // namespace at_exit

int main() try {
    at_exit::use_openssl_if("before the producer");
    at_exit::hold(at_exit::told("HELD_IN"));
    at_exit::use_openssl_if("after the producer");
    return 0;
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
