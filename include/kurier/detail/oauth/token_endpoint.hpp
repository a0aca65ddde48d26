#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include <kurier/detail/http/url.hpp>
#include <kurier/detail/oauth/https_files.hpp>

namespace kurier::detail {

/// The URL that a setting gives. One with no scheme is https, unless it is on loopback. Throws `config_error`.
inline std::string checked_url(std::string_view setting, const std::string& given) {
    const bool has_scheme = given.find("://") != std::string::npos;
    const std::optional<url> parsed = url::parse(has_scheme ? given : "https://" + given);
    if (!parsed) settings::refuse({settings::bad_value({setting, given}, "an http or https URL")});
    if (parsed->has_user)
        settings::refuse({setting, " has a user or a password in it: give them as the client's id and secret"});
    if (has_scheme) return given;
    return (parsed->is_loopback() ? "http://" : "https://") + given;
}

/// Where a token service is, whom to trust there, and how long to wait for it. Functions throw `config_error`.
class token_endpoint {
public:
    /// Those that Java's client and Strimzi's take for TLS. The rest of Java's would change nothing here.
    static constexpr std::string_view jaas_options =
        "ssl.truststore.* ssl.keystore.* ssl.key.password ssl.protocol ssl.endpoint.identification.algorithm "
        "oauth.ssl.truststore.* oauth.ssl.endpoint.identification.algorithm oauth.connect.timeout.seconds "
        "oauth.read.timeout.seconds";

    token_endpoint(http_request blank, https_files files) : request_(std::move(blank)), files_(std::move(files)) {}

    token_endpoint(std::string address, const sign_in_options& options, store_reader reader)
        : request_{.url = std::move(address)}, files_(sources_in(options), reader) {
        const auto limit = [&](std::string_view in_ms, std::string_view in_seconds, std::int64_t usual_seconds) {
            const std::int64_t seconds = options.number(in_seconds, usual_seconds, 1, 300);
            return std::chrono::milliseconds{options.number(in_ms, 1000 * seconds, 1, 300'000)};
        };
        request_.connect_timeout = limit("sasl.login.connect.timeout.ms", "oauth.connect.timeout.seconds", 5);
        request_.timeout =
            request_.connect_timeout + limit("sasl.login.read.timeout.ms", "oauth.read.timeout.seconds", 10);
    }

    const std::string& address() const noexcept { return request_.url; }

    bool has_certificate() const noexcept { return files_.has_certificate(); }

    /// A GET of it, with what its files hold now.
    http_request request(fetch_io& io) const {
        http_request made = request_;
        made.tls = files_.read(io);
        return made;
    }

private:
    static https_files::sources sources_in(const sign_in_options& options) {
        return {
            key_material::from(options, "https.ca.location ssl.truststore.location oauth.ssl.truststore.location",
                               "https.ca.pem ssl.truststore.certificates oauth.ssl.truststore.certificates"),
            key_material::from(options, "ssl.keystore.location", "ssl.keystore.certificate.chain"),
            key_material::from(options, "ssl.keystore.location", "ssl.keystore.key"),
            password_of(options.find("ssl.truststore.password oauth.ssl.truststore.password")),
            password_of(options.find("ssl.keystore.password")),
            password_of(options.find("ssl.key.password")),
        };
    }

    http_request request_;
    https_files files_;
};

}  // namespace kurier::detail
