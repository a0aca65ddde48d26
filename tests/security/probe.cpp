// The producer that kafka_test.py drives: probe PROPERTIES [--token-claim NAME | --own-context CA_FILE]
//
// Each line of input is a command, and is answered by one line, "ok ..." or "error ...":
//     connect, async_connect
//     send TOPIC COUNT MILLISECONDS      numbered records: at least COUNT, and for at least that long

#include <algorithm>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/thread_pool.hpp>
#include <chrono>
#include <cstddef>
#include <exception>
#include <iostream>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include <kurier/runtime.hpp>

namespace {

using namespace std::chrono_literals;
using std::chrono::system_clock;
using producer_type = kurier::basic_producer<kurier::runtime_policies>;
using policies_type = kurier::policy_set<kurier::runtime_policies>;

constexpr auto patience = 60s;

/// An unsigned JWT, which is what a broker takes by default. The broker looks for the user in the claim "sub".
kurier::oauth_token fetch_token(const std::string& claim) {
    const auto encode = [](const std::string& json) {
        std::string text = kurier::detail::to_base64(json);
        std::erase(text, '=');
        std::replace(text.begin(), text.end(), '+', '-');
        std::replace(text.begin(), text.end(), '/', '_');
        return text + '.';
    };
    const auto expiry = std::chrono::floor<std::chrono::seconds>(system_clock::now()) + 6s;
    const std::string claims =
        "{\"" + claim + R"(":"tester","exp":)" + std::to_string(expiry.time_since_epoch().count()) + '}';
    return {.value = encode(R"({"alg":"none"})") + encode(claims), .expires_at = expiry, .extensions = {{"a", "b"}}};
}

void provide_tokens(kurier::config& config, boost::asio::thread_pool& pool, const std::string& claim) {
    config.sasl.token_provider = [&pool, claim](const kurier::token_request& request) {
        boost::asio::post(pool, [request, claim] {
            try {
                request.complete(fetch_token(claim));
            } catch (const std::exception& error) {
                request.fail(error.what());
            }
        });
    };
}

producer_type make_producer(const kurier::config& config, const std::string& ca_file) {
    if (ca_file.empty()) return producer_type{config};
    const auto context = std::make_shared<boost::asio::ssl::context>(boost::asio::ssl::context::tls_client);
    context->load_verify_file(ca_file);
    return producer_type{config, {.transport = kurier::runtime_transport{context}}};
}

std::string outcome(kurier::error_code error, std::string_view details = {}) {
    return (error ? "error " + error.message() + ": " : "ok ").append(details);
}

std::string async_connect(const kurier::config& config) {
    boost::asio::io_context loop;
    kurier::basic_async_producer<kurier::runtime_policies> producer{loop.get_executor(), config};
    std::string answer = "error no completion";
    producer.async_connect([&](kurier::error_code error) {
        answer = outcome(error);
        loop.stop();
    });
    loop.run_for(patience);
    return answer;
}

std::string send(producer_type& producer, const std::string& topic, int count, std::chrono::milliseconds time) {
    const auto last_failure = std::make_shared<std::string>();
    const auto report = [last_failure](kurier::error_code error, const kurier::delivery& record) {
        if (error)
            *last_failure =
                outcome(error, std::string{record.cause()} + " [" + std::string{to_string(record.persistence())} + ']');
    };
    const auto end = std::chrono::steady_clock::now() + time;
    int sent = 0;
    for (; sent < count || std::chrono::steady_clock::now() < end; ++sent) {
        std::string value = std::to_string(sent);
        value.resize(sent % 500 == 1 ? 40'000 : 10, ' ');  // Some span several TLS records.
        if (const auto error = producer.send({.topic = topic, .value = value}, report)) return outcome(error);
        if (sent % 1'000 == 999 && producer.flush(patience)) break;
    }
    const kurier::error_code error = producer.flush(patience);
    if (error == kurier::errc::timed_out) return outcome(error);
    return last_failure->empty() ? outcome(error, std::to_string(sent)) : *last_failure;
}

}  // namespace

int main(int argc, char** argv) try {
    const std::span args{argv, static_cast<std::size_t>(argc)};
    const auto option = [&](std::string_view name) -> std::string {
        return argc == 4 && args[2] == name ? args[3] : "";
    };
    if (argc < 2) return 2;

    boost::asio::thread_pool pool{1};
    kurier::config config = kurier::config::from_file(args[1]);
    config.log.level = kurier::log_level::debug;
    if (const std::string claim = option("--token-claim"); !claim.empty()) provide_tokens(config, pool, claim);
    std::cerr << config;
    producer_type producer = make_producer(config, option("--own-context"));

    for (std::string command; std::cin >> command;) {
        if (command == "send") {
            std::string topic;
            int count = 0;
            int milliseconds = 0;
            std::cin >> topic >> count >> milliseconds;
            std::cout << send(producer, topic, count, std::chrono::milliseconds{milliseconds}) << std::endl;
        } else {
            std::cout << (command == "connect" ? outcome(producer.connect(patience)) : async_connect(config))
                      << std::endl;
        }
    }
    return 0;
} catch (const kurier::config_error& error) {
    std::cout << "refused " << error.what() << std::endl;
    return 0;
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
