// Feeds one input to each reader of what token services, and the files of credentials, hold.

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <string>
#include <string_view>

#include <kurier/detail/oauth/extensions.hpp>
#include <kurier/detail/oauth/token_endpoint.hpp>
#include <kurier/detail/oauth/token_reply.hpp>

#include "sign_in/fuzz_aws.hpp"

namespace {

using namespace kurier::detail;

void expect(bool holds) {
    if (!holds) std::abort();
}

void try_token_reply(int status, const std::string& body) {
    constexpr kurier::timestamp now{std::chrono::seconds{1'767'323'045}};
    try {
        const granted_token granted = read_token_reply("https://login.test", {status, body}, now, now, {"hunter2"});
        expect(status == 200 && !granted.token.value.empty() && granted.token.expires_at >= now);
    } catch (const service_error& error) {
        const std::string_view words = error.what();
        expect(words.size() < 500 && words.find("hunter2") == std::string_view::npos &&
               words.find('\n') == std::string_view::npos);
    }
}

void try_settings(const std::string& text) {
    try {
        for (const auto& pair : read_pairs({"setting", text})) expect(pair.first.find('=') == std::string::npos);
        const url address = url::parse(checked_url("setting", text)).value();
        expect(!address.has_user &&
               (address.scheme == "https" || address.is_loopback() || text.find("://") != std::string::npos));
    } catch (const kurier::config_error& error) {
        expect(std::string_view{error.what()}.starts_with("setting "));
    }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    const std::string input{reinterpret_cast<const char*>(data), size};
    try_token_reply(200, input);
    try_token_reply(400, input);
    try_token_reply(200, R"({"access_token":"e30.)" + to_base64url(input) + R"(.c"})");
    try_settings(input);
    fuzz_aws(input);
    return 0;
}
