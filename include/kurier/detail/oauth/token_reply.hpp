#pragma once

#include <algorithm>
#include <chrono>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include <kurier/detail/http/json.hpp>
#include <kurier/detail/http/url.hpp>
#include <kurier/detail/oauth/jwt_claims.hpp>
#include <kurier/detail/sign_in/fetch_io.hpp>
#include <kurier/sasl/oauth_token.hpp>

// What token services answer (RFC 6749 section 5).
namespace kurier::detail {

using secret_list = std::initializer_list<std::string_view>;

/// How long a token lives, by the least of what is said about it.
class token_life {
public:
    /// For a token that says nothing. It is replaced before then.
    static constexpr std::chrono::seconds assumed{300};

    /// `issuers_now` is the time by the clock that dated the token.
    explicit token_life(timestamp issuers_now) noexcept
        : issuers_now_(std::chrono::duration<double>(issuers_now.time_since_epoch()).count()) {}

    void lasts(std::optional<double> seconds) noexcept {
        if (seconds) seconds_ = std::min(*seconds, seconds_.value_or(*seconds));
    }

    void ends(std::optional<double> epoch_seconds) noexcept {
        if (epoch_seconds) lasts(*epoch_seconds - issuers_now_);
    }

    /// Throws if the token has ended.
    oauth_token token(std::string value, timestamp now, const std::string& origin) {
        if (const std::optional<json> claims = claims_of(value)) ends(number_in(*claims, "exp"));
        constexpr double year = 365 * 86'400;
        const std::chrono::duration<double> life{std::clamp(seconds_.value_or(assumed.count()), -100 * year, year)};
        if (life.count() <= 0) {
            throw service_error{"the token from " + origin + " expired " +
                                std::to_string(-std::chrono::ceil<std::chrono::seconds>(life).count()) +
                                " s ago, unless a clock is wrong"};
        }
        return {std::move(value), now + std::chrono::floor<timestamp::duration>(life)};
    }

private:
    double issuers_now_;
    std::optional<double> seconds_;
};

/// The service's own words in an error's JSON, or nothing.
inline std::string error_words(const json& body) {
    std::string words;
    const auto add = [&](const json& from) {
        for (const char* name : {"error", "errorCode", "error_description", "errorSummary", "message"}) {
            if (const std::string text = text_in(from, name); !text.empty())
                words += (words.empty() ? "" : ": ") + text;
        }
    };
    add(body);
    if (const auto inner = body.find("error"); inner != body.end()) add(*inner);
    return words;
}

/// Throws unless the reply is a success. The `secrets` were in the request.
inline void require_success(const std::string& address, const http_reply& reply, timestamp now, secret_list secrets) {
    if (reply.ok()) return;
    std::string reason = shown_url(address) + " answered with HTTP " + std::to_string(reply.status);
    if (reply.status >= 300 && reply.status < 400) throw service_error{reason + ", but no redirect is followed"};

    const std::optional<json> body = parse_json_object(reply.body);
    const std::string words = body ? error_words(*body) : std::string{settings::trim(reply.body)};
    if (!words.empty()) reason += ": " + without_secrets(words, secrets);
    throw service_error{reason + skew_hint(reply, now), reply.temporary(), reply.status};
}

struct granted_token {
    oauth_token token{};
    std::string id_token{};
};

/// `asked_at` is when the request was sent, so that a slow answer does not lengthen the token's life.
inline granted_token read_token_reply(const std::string& address, const http_reply& reply, timestamp asked_at,
                                      timestamp now, secret_list secrets) {
    require_success(address, reply, now, secrets);
    const std::optional<json> body = parse_json_object(reply.body);
    if (!body) throw service_error{shown_url(address) + " did not answer with a JSON object"};

    std::string id_token = text_in(*body, "id_token");
    std::string value = text_in(*body, "access_token");
    if (value.empty()) value = id_token;
    if (value.empty()) {
        const std::string words = without_secrets(error_words(*body), secrets);
        throw service_error{shown_url(address) + " answered with no access_token" + (words.empty() ? "" : ": ") +
                            words};
    }

    // The Date header has whole seconds, so this machine's clock is the better one while the two agree.
    const bool skewed = reply.date && std::chrono::abs(now - *reply.date) > std::chrono::seconds{2};
    token_life life{skewed ? *reply.date : asked_at};
    life.lasts(number_in(*body, "expires_in"));
    life.ends(number_in(*body, "expires_on"));
    return {life.token(std::move(value), asked_at, shown_url(address)), std::move(id_token)};
}

/// Sends a request for a token, and reads the reply.
inline granted_token request_token(fetch_io& io, http_request request, secret_list secrets) {
    request.headers.emplace_back("Accept", "application/json");
    if (request.method == "POST") request.headers.emplace_back("Content-Type", "application/x-www-form-urlencoded");
    const timestamp asked_at = io.now();
    const http_reply reply = io.send(request);
    return read_token_reply(request.url, reply, asked_at, io.now(), secrets);
}

}  // namespace kurier::detail
