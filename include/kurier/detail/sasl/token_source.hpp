#pragma once

#include <algorithm>
#include <chrono>
#include <exception>
#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>

#include <kurier/detail/sasl/credential_cache.hpp>
#include <kurier/sasl/oauth_token.hpp>
#include <kurier/time.hpp>

namespace kurier::detail {

/// Why `token` cannot be sent (RFC 7628 section 3.1), without quoting any of it; empty if it can.
inline std::string_view token_defect(const oauth_token& token, timestamp now) {
    const auto made_of = [](std::string_view text, auto allowed) {
        return !text.empty() && std::all_of(text.begin(), text.end(), allowed);
    };
    const auto visible = [](char c) { return c >= '!' && c <= '~'; };
    const auto letter = [](char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); };
    const auto text = [&](char c) { return visible(c) || c == ' ' || c == '\t' || c == '\r' || c == '\n'; };

    if (!made_of(token.value, visible)) return "the token is empty, or holds white space or other than ASCII";
    if (std::chrono::floor<timestamp::duration>(token.expires_at) <= now) return "the token's expires_at has passed";
    for (const auto& [key, value] : token.extensions) {
        if (!made_of(key, letter) || key == "auth") return "an extension's key must be letters only, and not 'auth'";
        if (!made_of(value, text)) return "an extension's value must be printable ASCII, and not empty";
    }
    return {};
}

using token_source = credential_cache<oauth_token, token_defect>;

/// Tokens from `sasl_config::token_provider`.
inline token_source tokens_from_provider(std::function<void(token_request)> provider, logger log) {
    const auto fetch = [provider = std::move(provider)](const token_source::receiver& receive) {
        const token_request request{[receive](token_request::answer given) {
            if (auto* token = std::get_if<oauth_token>(&given)) {
                receive(std::move(*token));
            } else {
                receive(fetch_failure{std::get<std::string>(std::move(given))});
            }
        }};
        try {
            provider(request);
        } catch (const std::exception& error) {
            request.fail(std::string{"it threw: "} + error.what());
        } catch (...) {
            request.fail("it threw");
        }
    };
    return {fetch, "the token provider failed: ", std::chrono::seconds{30}, std::move(log)};
}

}  // namespace kurier::detail
