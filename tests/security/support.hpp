#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <kurier/config.hpp>

#include "support/catch.hpp"

namespace security {

using Catch::Matchers::ContainsSubstring;

/// Every password and token in these tests has this in it.
inline constexpr const char* secret = "hunter2";

/// The message of the `config_error` that `action` must throw, which must give away no secret.
template <class Action>
std::string refusal(Action action) {
    std::string message;
    try {
        action();
    } catch (const kurier::config_error& error) {
        message = error.what();
    }
    REQUIRE_FALSE(message.empty());
    CHECK_THAT(message, !ContainsSubstring(secret) && !ContainsSubstring("PRIVATE KEY"));
    return message;
}

inline kurier::logger log_into(std::vector<std::string>& lines) {
    return {.write = [&lines](kurier::log_level, std::string_view line) { lines.emplace_back(line); }};
}

}  // namespace security
