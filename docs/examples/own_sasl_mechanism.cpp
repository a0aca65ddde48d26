// A SASL mechanism of your own: PLAIN, with a password that is read afresh for each authentication, so that it can
// be rotated under a running producer. This program links no OpenSSL.
//
//     own_sasl_mechanism HOST:PORT TOPIC USER PASSWORD_FILE

#include <cstddef>
#include <exception>
#include <fstream>
#include <iostream>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include <kurier/producer.hpp>
#include <kurier/sasl.hpp>

namespace {

struct login {
    std::string user;
    std::string password_file;
};

class file_exchange final : public kurier::sasl_exchange {
public:
    explicit file_exchange(login who) : who_(std::move(who)) {}

    kurier::sasl_step step(std::string_view /*answer*/, kurier::instant /*now*/) override {
        if (std::exchange(sent_, true)) return kurier::sasl_step::done();
        std::ifstream file{who_.password_file};
        std::string password;
        if (!std::getline(file, password)) {
            return kurier::sasl_step::fail(kurier::errc::sasl_no_credentials, "cannot read " + who_.password_file);
        }
        return kurier::sasl_step::send('\0' + who_.user + '\0' + password);
    }

private:
    login who_;
    bool sent_ = false;
};

class file_mechanism final : public kurier::sasl_mechanism {
public:
    explicit file_mechanism(login who) : who_(std::move(who)) {}

    std::string_view name() const override { return "PLAIN"; }

    std::unique_ptr<kurier::sasl_exchange> start(const kurier::sasl_peer& /*broker*/) override {
        return std::make_unique<file_exchange>(who_);
    }

private:
    login who_;
};

}  // namespace

int main(int argc, char** argv) try {
    const std::span args{argv, static_cast<std::size_t>(argc)};
    if (args.size() != 5) {
        std::cerr << "usage: own_sasl_mechanism HOST:PORT TOPIC USER PASSWORD_FILE\n";
        return 2;
    }
    const login who{args[3], args[4]};

    kurier::config config;
    config.set("bootstrap.servers", args[1]);
    config.set("security.protocol", "SASL_PLAINTEXT");
    config.sasl.custom_mechanism = [who] { return std::make_unique<file_mechanism>(who); };

    kurier::producer producer{config};
    const kurier::delivery sent = producer.send_and_wait({.topic = args[2], .value = "hello"});
    std::cout << "written at offset " << sent.offset() << '\n';
    return 0;
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
