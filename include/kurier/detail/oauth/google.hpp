#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>

#include <kurier/detail/oauth/token_grant.hpp>
#include <kurier/detail/sign_in/environment.hpp>

namespace kurier::detail {

/// Tokens for Google Cloud Managed Service for Apache Kafka, from the Application Default Credentials.
class google_tokens {
public:
    static constexpr const char* variables = "GOOGLE_ GCE_METADATA_HOST= CLOUDSDK_CONFIG= HOME=";

    explicit google_tokens(const environment& given)
        : principal_(given.get("GOOGLE_MANAGED_KAFKA_AUTH_PRINCIPAL")),
          path_(given.get("GOOGLE_APPLICATION_CREDENTIALS")),
          needs_file_(!path_.empty()),
          metadata_(given.get("GCE_METADATA_HOST", "169.254.169.254")) {
        if (!settings::is_word(metadata_, ".-_:[]"))
            settings::refuse({"GCE_METADATA_HOST must be a host, with or without a port"});
        if (needs_file_) return;
        const std::string home = given.get("HOME");
        const std::string folder = given.get("CLOUDSDK_CONFIG", home.empty() ? "" : home + "/.config/gcloud");
        if (!folder.empty()) path_ = folder + "/application_default_credentials.json";
        name_ = "gcloud's credentials";
    }

    /// The source that gives the first token gives all, so that the producer stays who it is.
    oauth_token fetch(fetch_io& io) {
        const bool has_file = needs_file_ || (!path_.empty() && io.has_file(path_));
        access got = has_file ? from_file(io) : from_metadata_server(io);
        needs_file_ = has_file;
        if (!has_file) path_.clear();

        const std::string& subject = principal_.empty() ? got.account : principal_;
        if (subject.empty())
            throw service_error{"the credentials name no account: set GOOGLE_MANAGED_KAFKA_AUTH_PRINCIPAL"};
        got.token.value = wrapped(got.token, subject, io.now());
        return std::move(got.token);
    }

private:
    static constexpr const char* scope = "https://www.googleapis.com/auth/cloud-platform";
    static constexpr const char* token_service = "https://oauth2.googleapis.com/token";

    struct access {
        oauth_token token;
        std::string account;
    };

    /// The broker takes what looks like a JWT, with the access token where the signature would be.
    static std::string wrapped(const oauth_token& token, const std::string& subject, timestamp now) {
        const json claims{{"exp", epoch_seconds(std::chrono::floor<timestamp::duration>(token.expires_at))},
                          {"iat", epoch_seconds(now)},
                          {"scope", "kafka"},
                          {"sub", subject}};
        return to_base64url(R"({"typ":"JWT","alg":"GOOG_OAUTH2_TOKEN"})") + '.' + to_base64url(json_text(claims)) +
               '.' + to_base64url(token.value);
    }

    [[noreturn]] void refuse(const std::string& problem) const {
        settings::refuse({name_, " (", printable(path_), ") ", problem});
    }

    std::string required(const json& file, const char* member) const {
        std::string text = text_in(file, member);
        if (text.empty()) refuse(std::string{"has no "} + member);
        return text;
    }

    static granted_token post(fetch_io& io, const json& file, const http_fields& form, secret_list secrets) {
        const std::string named = text_in(file, "token_uri");
        return request_token(io,
                             {.method = "POST",
                              .url = named.empty() ? token_service : checked_url("token_uri", named),
                              .body = form_encode(form)},
                             secrets);
    }

    access from_file(fetch_io& io) const {
        const std::optional<json> file = parse_json_object(io.required_text_of(name_, path_));
        if (!file) refuse("is not a JSON object");
        const std::string type = required(*file, "type");
        if (type == "service_account") return for_service_account(io, *file);
        if (type == "authorized_user") return for_user(io, *file);
        refuse("is of the type " + printable(type) +
               ", but kurier reads only service_account and authorized_user; Google's local token server reads all, "
               "and works with OIDC");
    }

    access for_service_account(fetch_io& io, const json& file) const {
        const std::string account = required(file, "client_email");
        const jwt_signer signer{{name_, path_, required(file, "private_key")}, {"its passphrase", ""}, ""};
        json header = json::object();
        if (const std::string id = text_in(file, "private_key_id"); !id.empty()) header["kid"] = id;
        const std::int64_t now = epoch_seconds(io.now());
        const std::string assertion = signer.token(
            std::move(header),
            {{"iss", account}, {"scope", scope}, {"aud", token_service}, {"iat", now}, {"exp", now + 3600}});
        return {post(io, file, {{"grant_type", jwt_bearer_grant}, {"assertion", assertion}}, {assertion}).token,
                account};
    }

    /// The file does not say who the user is, but the ID token that comes with the access token does.
    access for_user(fetch_io& io, const json& file) const {
        const std::string secret = required(file, "client_secret");
        const std::string refresh = required(file, "refresh_token");
        const http_fields form{{"grant_type", "refresh_token"},
                               {"client_id", required(file, "client_id")},
                               {"client_secret", secret},
                               {"refresh_token", refresh}};
        granted_token granted =
            post(io, file, form, {percent_encode(refresh), refresh, percent_encode(secret), secret});
        return {std::move(granted.token), text_in(claims_of(granted.id_token).value_or(json::object()), "email")};
    }

    access from_metadata_server(fetch_io& io) const try {
        const auto get = [this](const std::string& what) {
            return http_request{
                .url = "http://" + metadata_ + "/computeMetadata/v1/instance/service-accounts/default/" + what,
                .headers = {{"Metadata-Flavor", "Google"}}};
        };
        oauth_token token = request_token(io, get("token?" + form_encode({{"scopes", scope}})), {}).token;
        if (!principal_.empty()) return {std::move(token), {}};
        const http_request request = get("email");
        const http_reply email = io.send(request);
        require_success(request.url, email, io.now(), {});
        return {std::move(token), std::string{settings::trim(email.body)}};
    } catch (const service_error& error) {
        throw service_error{std::string{"GOOGLE_APPLICATION_CREDENTIALS is not set, and "} + error.what(),
                            error.temporary()};
    }

    std::string principal_;
    std::string name_ = "GOOGLE_APPLICATION_CREDENTIALS";
    std::string path_;
    bool needs_file_;
    std::string metadata_;
};

}  // namespace kurier::detail
