#pragma once

#include <chrono>
#include <deque>
#include <exception>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <kurier/config.hpp>
#include <kurier/detail/sign_in/fetch_io.hpp>

#include "support/catch.hpp"

namespace sign_in_tests {

using namespace std::chrono_literals;
using kurier::detail::http_reply;
using kurier::detail::http_request;

/// Files, a clock, and a service that gives the `replies` in turn. It touches nothing real.
struct fake_io final : kurier::detail::fetch_io {
    kurier::timestamp clock{1'767'323'045s};  // 2026-01-02T03:04:05Z
    std::map<std::string, std::string> files;
    std::deque<http_reply> replies;
    std::vector<http_request> requests;

    http_reply send(const http_request& request) override {
        requests.push_back(request);
        if (replies.empty()) throw kurier::detail::service_error{"nobody answers", true};
        http_reply reply = std::move(replies.front());
        replies.pop_front();
        return reply;
    }

    kurier::timestamp now() override { return clock; }

    bool has_file(const std::string& path) override { return files.contains(path); }

    std::optional<std::string> bytes_of(const std::string& /*name*/, const std::string& path) override {
        const auto found = files.find(path);
        return found != files.end() ? std::optional{found->second} : std::nullopt;
    }
};

using named_settings = std::vector<std::pair<std::string, std::string>>;

/// SASL_SSL, and these.
inline kurier::config config_with(const named_settings& settings) {
    kurier::config config;
    config.set("security.protocol", "SASL_SSL");
    for (const auto& [name, value] : settings) config.set(name, value);
    return config;
}

inline std::string header_of(const http_request& request, const std::string& name) {
    for (const auto& [key, value] : request.headers) {
        if (key == name) return value;
    }
    return {};
}

/// The text of what `work` throws, after "temporary: " if it is worth another try.
template <class Work>
std::string failure_of(Work work) try {
    work();
    return "no failure";
} catch (const kurier::detail::service_error& error) {
    return (error.temporary() ? "temporary: " : "") + std::string{error.what()};
} catch (const std::exception& error) {
    return error.what();
}

}  // namespace sign_in_tests
