#pragma once

#include <string>

#include <kurier/detail/aws/key_chain.hpp>

#include "sign_in/support.hpp"

namespace sign_in_tests::aws {

using namespace kurier::detail::aws;
using Catch::Matchers::ContainsSubstring;
using variables = decltype(kurier::detail::environment::variables);

inline constexpr const char* secret = "made/up+secret";
inline constexpr const char* session_token = "to/ken+1=";
inline constexpr const char* broker = "b-1.demo.abc123.c2.kafka.eu-west-1.amazonaws.com";

inline kurier::config iam_config(const std::string& jaas_options = "", const std::string& bootstrap = "localhost") {
    return config_with(
        {{"bootstrap.servers", bootstrap},
         {"sasl.mechanism", "AWS_MSK_IAM"},
         {"sasl.jaas.config", "software.amazon.msk.auth.iam.IAMLoginModule required " + jaas_options + ';'}});
}

/// A chain, and the machine around it.
struct machine {
    explicit machine(variables given, const std::string& jaas_options = "", const std::string& bootstrap = "localhost")
        : chain(read_login_options(iam_config(jaas_options, bootstrap)), with_home(std::move(given))) {}

    static kurier::detail::environment with_home(variables given) {
        given.emplace("HOME", "/home");
        return {std::move(given)};
    }

    std::string& config_file() { return io.files["/home/.aws/config"]; }
    std::string& credentials_file() { return io.files["/home/.aws/credentials"]; }
    access_keys fetch() { return chain.fetch(io); }

    std::string failure() {
        return failure_of([this] { fetch(); });
    }

    fake_io io;
    key_chain chain;
};

inline variables with_keys(variables others = {}) {
    others.insert({{"AWS_ACCESS_KEY_ID", "AKIDEXAMPLE"}, {"AWS_SECRET_ACCESS_KEY", secret}});
    return others;
}

inline std::string key_lines(const std::string& id) {
    return "aws_access_key_id = " + id + "\naws_secret_access_key = " + secret + '\n';
}

/// Its keys end an hour after the clock of a `fake_io`.
inline http_reply sts_reply(const std::string& id, const std::string& action = "AssumeRole") {
    return {200, "<" + action + R"(Response xmlns="https://sts.amazonaws.com/doc/2011-06-15/"><)" + action +
                     "Result>\n  <Credentials><AccessKeyId>" + id +
                     "</AccessKeyId><SecretAccessKey>s</SecretAccessKey><SessionToken>\n  t\n</SessionToken>"
                     "<Expiration>2026-01-02T04:04:05.123Z</Expiration></Credentials></" +
                     action + "Result></" + action + "Response>"};
}

inline http_reply json_reply(const std::string& id) {
    return {200, R"({"Code":"Success","AccessKeyId":")" + id +
                     R"(","SecretAccessKey":"s","Token":"t","Expiration":"2026-01-02T04:04:05Z"})"};
}

inline std::deque<http_reply> instance_replies(const std::string& id) {
    return {{200, "imds-token"}, {200, "the-role\n"}, json_reply(id)};
}

}  // namespace sign_in_tests::aws
