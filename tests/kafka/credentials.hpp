#pragma once

// What a properties file cannot say: a provider of tokens, and an ssl::context of the caller's own.

#include <boost/asio/post.hpp>
#include <boost/asio/ssl/context.hpp>
#include <boost/asio/thread_pool.hpp>
#include <chrono>
#include <exception>
#include <memory>
#include <string>

#include <kurier/detail/sasl/base64.hpp>
#include <kurier/full.hpp>

namespace driver {

using producer_type = kurier::basic_producer<kurier::full_policies>;

/// An unsigned JWT, which is what a broker takes by default. The broker looks for the user in the claim "sub". The
/// claim "changing" stands for that one with a new user each time.
inline kurier::oauth_token fetch_token(const std::string& claim) {
    const auto encode = [](const std::string& json) { return kurier::detail::to_base64url(json) + '.'; };
    const auto expiry =
        std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now()) + std::chrono::seconds{10};
    const std::string end = std::to_string(expiry.time_since_epoch().count());
    const std::string user = claim == "changing" ? R"(sub":"tester-)" + end : claim + R"(":"tester)";
    const std::string claims = "{\"" + user + R"(","exp":)" + end + '}';
    return {.value = encode(R"({"alg":"none"})") + encode(claims), .expires_at = expiry, .extensions = {{"a", "b"}}};
}

inline void provide_tokens(kurier::config& config, boost::asio::thread_pool& pool, const std::string& claim) {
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

inline producer_type with_own_context(const kurier::config& config, const std::string& ca_file) {
    const auto context = std::make_shared<boost::asio::ssl::context>(boost::asio::ssl::context::tls_client);
    context->load_verify_file(ca_file);
    return producer_type{config, {.transport = kurier::runtime_transport{context}}};
}

}  // namespace driver
