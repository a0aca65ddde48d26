#pragma once

#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <openssl/sha.h>
#include <boost/algorithm/hex.hpp>

#include <chrono>
#include <ctime>
#include <string>
#include <string_view>
#include <utility>

#include <kurier/detail/aws/keys.hpp>
#include <kurier/detail/http/url.hpp>
#include <kurier/detail/sasl/scram_keys.hpp>

namespace kurier::detail::aws {

/// Signature Version 4, for one service at one time. Functions throw if OpenSSL fails.
class signer {
public:
    /// It borrows `keys`.
    signer(const access_keys& keys, std::string region, std::string service, timestamp now)
        : keys_(&keys), region_(std::move(region)), service_(std::move(service)), date_(basic_format(now)) {}

    /// The query that allows `action` on `host` for `life`, with the signature last. Values are not encoded.
    http_fields presign(std::string_view host, const std::string& action, std::chrono::seconds life) const {
        http_fields query{{"Action", action},
                          {"X-Amz-Algorithm", algorithm},
                          {"X-Amz-Credential", credential()},
                          {"X-Amz-Date", date_},
                          {"X-Amz-Expires", std::to_string(life.count())}};
        if (!keys_->session_token.empty()) query.emplace_back("X-Amz-Security-Token", keys_->session_token);
        query.emplace_back("X-Amz-SignedHeaders", "host");

        const std::string canonical =
            settings::join({"GET\n/\n", form_encode(query), "\nhost:", host, "\n\nhost\n", hex(sha256(""))});
        query.emplace_back("X-Amz-Signature", signature(canonical));
        return query;
    }

    /// Adds the headers that sign `request`, which goes to `target` and has no query. Its own headers must be in lower
    /// case, and sort before "host".
    void sign(http_request& request, const url& target) const {
        request.headers.emplace_back("host", target.authority());
        request.headers.emplace_back("x-amz-date", date_);
        if (!keys_->session_token.empty()) request.headers.emplace_back("x-amz-security-token", keys_->session_token);

        std::string lines;
        std::string names;
        for (const auto& [name, value] : request.headers) {
            lines += settings::join({name, ":", value, "\n"});
            names += settings::join({names.empty() ? "" : ";", name});
        }
        const std::string canonical = settings::join({request.method, "\n", canonical_path(target.path), "\n\n", lines,
                                                      "\n", names, "\n", hex(sha256(request.body))});
        request.headers.emplace_back("authorization",
                                     settings::join({algorithm, " Credential=", credential(), ", SignedHeaders=", names,
                                                     ", Signature=", signature(canonical)}));
    }

private:
    static constexpr const char* algorithm = "AWS4-HMAC-SHA256";

    static std::string basic_format(timestamp time) {
        const std::time_t seconds = std::chrono::floor<std::chrono::seconds>(time).time_since_epoch().count();
        std::tm parts{};
        gmtime_r(&seconds, &parts);
        char text[32];
        return {text, std::strftime(text, sizeof text, "%Y%m%dT%H%M%SZ", &parts)};
    }

    static std::string canonical_path(std::string_view path) {
        std::string encoded;
        for (const std::string_view segment : settings::split(path, "/")) encoded += '/' + percent_encode(segment);
        return path.ends_with('/') ? encoded + '/' : encoded;
    }

    static std::string hex(const std::string& bytes) { return boost::algorithm::hex_lower(bytes); }

    static std::string sha256(std::string_view data) {
        std::string out(SHA256_DIGEST_LENGTH, '\0');
        require_openssl(EVP_Digest(data.data(), data.size(), writable_data(out), nullptr, EVP_sha256(), nullptr) == 1);
        return out;
    }

    static std::string hmac(std::string_view key, std::string_view data) {
        std::string out(SHA256_DIGEST_LENGTH, '\0');
        require_openssl(HMAC(EVP_sha256(), key.data(), static_cast<int>(key.size()), unsigned_data(data), data.size(),
                             writable_data(out), nullptr) != nullptr);
        return out;
    }

    std::string scope() const {
        return settings::join({date_.substr(0, 8), "/", region_, "/", service_, "/aws4_request"});
    }

    std::string credential() const { return keys_->id + '/' + scope(); }

    std::string signature(std::string_view canonical_request) const {
        const std::string whole_scope = scope();
        std::string key = "AWS4" + keys_->secret;
        for (const std::string_view part : settings::split(whole_scope, "/")) key = hmac(key, part);
        const std::string digest = hex(sha256(canonical_request));
        return hex(hmac(key, settings::join({algorithm, "\n", date_, "\n", whole_scope, "\n", digest})));
    }

    const access_keys* keys_;
    std::string region_;
    std::string service_;
    std::string date_;
};

}  // namespace kurier::detail::aws
