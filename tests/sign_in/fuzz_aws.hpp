#pragma once

#include <cstdlib>
#include <optional>
#include <string>
#include <string_view>

#include <kurier/detail/aws/key_chain.hpp>
#include <kurier/detail/aws/msk_messages.hpp>

namespace sign_in_tests::aws_fuzzing {

using namespace kurier::detail;

inline void require(bool holds) {
    if (!holds) std::abort();
}

/// Every file and every reply is the input.
struct echo_io final : fetch_io {
    std::string input;
    int status = 200;

    http_reply send(const http_request& request) override {
        const std::string host = url::parse(request.url).value().host;
        require(host == "169.254.169.254" || host == "169.254.170.2" || host.starts_with("sts."));
        return {status, input};
    }

    kurier::timestamp now() override { return {}; }

    bool has_file(const std::string& /*path*/) override { return true; }

    std::optional<std::string> bytes_of(const std::string& /*name*/, const std::string& /*path*/) override {
        return input;
    }
};

/// It gives keys that can sign, or an error that is fit to print.
template <class Fetch>
void try_fetch(Fetch fetch) {
    const auto check_error = [](std::string_view text) {
        for (const char letter : text) require(letter >= ' ' && letter <= '~');
    };
    try {
        const aws::access_keys keys = fetch();
        require(parse_json_object(aws::iam_message(keys, "eu-west-1", "broker", {})).has_value());
    } catch (const service_error& error) {
        check_error(error.what());
    } catch (const kurier::config_error& error) {
        check_error(error.what());
    }
}

inline void try_all(std::string_view input) {
    const std::string region = aws::likely_region_of_host(input);
    require(region.empty() || settings::is_word(region, "-"));
    aws::is_iam_welcome(input);
    aws::parse_time(std::string{input});

    echo_io io;
    io.input = input;
    try_fetch([&] { return aws::key_chain{{}, {}}.fetch(io); });
    try_fetch([&] { return aws::instance_metadata{io, {}}.keys(); });
    for (const int status : {200, 400}) {
        io.status = status;
        try_fetch([&] { return aws::sts_client{io, region, false, ""}.assume({"role"}, {"id", "secret"}); });
        try_fetch([&] {
            return aws::container_keys(io, {{{"AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", "/id"}}}).value();
        });
    }
    io.input.insert(0, "[default]\n");
    try_fetch([&] { return aws::key_chain{{}, {}}.fetch(io); });
}

}  // namespace sign_in_tests::aws_fuzzing

/// Profile files, the replies of STS, containers, instances and brokers, times, and brokers' names.
inline void fuzz_aws(std::string_view input) { sign_in_tests::aws_fuzzing::try_all(input); }
