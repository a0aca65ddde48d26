#pragma once

#include <openssl/pem.h>

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

#include <kurier/detail/http/url.hpp>
#include <kurier/detail/oauth/key_material.hpp>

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

    token_endpoint(std::string address, const sign_in_options& options)
        : request_{.url = std::move(address)},
          authorities_(
              key_material::from(options, "https.ca.location ssl.truststore.location oauth.ssl.truststore.location",
                                 "https.ca.pem ssl.truststore.certificates oauth.ssl.truststore.certificates")),
          chain_(key_material::from(options, "ssl.keystore.location", "ssl.keystore.certificate.chain")),
          key_(key_material::from(options, "ssl.keystore.location", "ssl.keystore.key")),
          truststore_password_(password_in(options, "ssl.truststore.password oauth.ssl.truststore.password")),
          keystore_password_(password_in(options, "ssl.keystore.password")),
          key_password_(password_in(options, "ssl.key.password")) {
        if (key_password_.value.empty() && !keystore_password_.value.empty()) key_password_ = keystore_password_;
        if (authorities_.path == "probe") authorities_.path.clear();  // librdkafka's word for the system's roots.
        std::error_code not_there;
        if (std::filesystem::is_directory(authorities_.path, not_there)) {
            request_.tls.ca_directory = std::exchange(authorities_.path, {});
        }

        const auto limit = [&](std::string_view in_ms, std::string_view in_seconds, std::int64_t usual_seconds) {
            const std::int64_t seconds = options.number(in_seconds, usual_seconds, 1, 300);
            return std::chrono::milliseconds{options.number(in_ms, 1000 * seconds, 1, 300'000)};
        };
        request_.connect_timeout = limit("sasl.login.connect.timeout.ms", "oauth.connect.timeout.seconds", 5);
        request_.timeout =
            request_.connect_timeout + limit("sasl.login.read.timeout.ms", "oauth.read.timeout.seconds", 10);
    }

    const std::string& address() const noexcept { return request_.url; }

    bool has_certificate() const noexcept { return !chain_.empty(); }

    /// A GET of it, with what its files hold now.
    http_request request(fetch_io& io) const {
        http_request made = request_;
        if (!authorities_.empty())
            made.tls.ca_pem = certificates_in(authorities_.read(io), truststore_password_, truststore_password_,
                                              tls_wanted::certificates);
        if (!chain_.empty())
            made.tls.identity_pem =
                certificates_in(chain_.read(io), keystore_password_, key_password_,
                                key_.path.empty() ? tls_wanted::certificates : tls_wanted::certificates_and_key) +
                key_in(key_.read(io));
        return made;
    }

private:
    template <class Write>
    static std::string as_pem(const tls_source& source, Write write) {
        const openssl_ptr<BIO, BIO_free> out{BIO_new(BIO_s_mem())};
        if (!out || write(out.get()) != 1) source.refuse("cannot be used: " + take_openssl_error());
        std::string text(BIO_ctrl_pending(out.get()), '\0');
        BIO_read(out.get(), text.data(), static_cast<int>(text.size()));
        return text;
    }

    /// libcurl reads neither JKS nor a trust store in PKCS#12.
    static std::string certificates_in(const tls_source& source, const tls_password& for_store,
                                       const tls_password& for_key, tls_wanted wanted) {
        const tls_store store = read_store(source, for_store, for_key, wanted);
        if (store.certificates.empty()) source.refuse("holds no certificate");
        std::string all;
        for (const certificate_ptr& each : store.certificates) {
            all += as_pem(source, [&](BIO* out) { return PEM_write_bio_X509(out, each.get()); });
        }
        return all;
    }

    std::string key_in(const tls_source& source) const {
        if (key_.empty()) settings::refuse({chain_.setting, " needs a key: set ssl.keystore.key"});
        const tls_store store = read_store(source, keystore_password_, key_password_, tls_wanted::certificates_and_key);
        if (!store.key) source.refuse("holds no private key");
        return as_pem(source, [&](BIO* out) {
            return PEM_write_bio_PrivateKey(out, store.key.get(), nullptr, nullptr, 0, nullptr, nullptr);
        });
    }

    http_request request_;
    key_material authorities_;
    key_material chain_;
    key_material key_;
    tls_password truststore_password_;
    tls_password keystore_password_;
    tls_password key_password_;
};

}  // namespace kurier::detail
