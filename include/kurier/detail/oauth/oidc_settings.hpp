#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include <kurier/detail/oauth/extensions.hpp>
#include <kurier/detail/oauth/token_grant.hpp>

// The settings for OIDC in Java's words, librdkafka's and Strimzi's. Functions throw `config_error`.
namespace kurier::detail {

inline constexpr std::string_view endpoint_names = "sasl.oauthbearer.token.endpoint.url oauth.token.endpoint.uri";
inline constexpr std::string_view client_id_names =
    "sasl.oauthbearer.client.credentials.client.id sasl.oauthbearer.client.id clientId oauth.client.id "
    "azure.credential.client-id";
inline constexpr std::string_view client_secret_names =
    "sasl.oauthbearer.client.credentials.client.secret sasl.oauthbearer.client.secret clientSecret oauth.client.secret "
    "azure.credential.client-secret";
inline constexpr std::string_view scope_names = "sasl.oauthbearer.scope scope oauth.scope";

/// A token that another program keeps in a file, which Java names with a "file:" URL, and Strimzi with an option.
struct token_file {
    std::string path{};

    static std::optional<token_file> named_by(const sign_in_options& options) {
        if (std::string named = options.text("oauth.access.token.location"); !named.empty())
            return token_file{std::move(named)};
        std::string_view address = options.find(endpoint_names).value;
        if (!address.starts_with("file:")) return std::nullopt;
        address.remove_prefix(address.starts_with("file://") ? 7 : 5);
        return token_file{std::string{address}};
    }

    oauth_token fetch(fetch_io& io) const {
        const timestamp now = io.now();
        return token_life{now}.token(io.required_text_of("the token's file", path), now, printable(path));
    }
};

inline void check_oidc_options(const sign_in_options& options) {
    constexpr std::string_view own =
        "clientId clientSecret scope oauth.token.endpoint.uri oauth.client.id oauth.client.secret oauth.scope "
        "oauth.audience oauth.client.assertion.location oauth.access.token.location";
    constexpr std::string_view without_effect =
        "oauth.access.token.is.jwt oauth.enable.metrics oauth.fallback.username.* oauth.http.* "
        "oauth.include.accept.header oauth.max.token.expiry.seconds oauth.username.*";
    options.allow_jaas_options(
        settings::join({own, " ", without_effect, " ", token_endpoint::jaas_options, " ", extension_options}), "OIDC");
}

/// The other clients send it as it is, so a scope that was written for them may be encoded, or have a field after it.
inline std::string read_scope(const sign_in_options& options) {
    std::string scope = options.text(scope_names);
    if (scope.find_first_of("%&") == std::string::npos) return scope;
    settings::refuse({options.find(scope_names).name,
                      " has a '%' or a '&': write scopes unencoded, with spaces between, and give an audience as "
                      "sasl.oauthbearer.audience"});
}

inline bool asks_for_jwt_grant(const sign_in_options& options) {
    const settings::setting type = options.find("sasl.oauthbearer.grant.type");
    if (!type.value.empty() && type.value != "client_credentials" && type.value != jwt_bearer_grant) {
        settings::refuse({settings::bad_value(type, settings::join({"client_credentials or ", jwt_bearer_grant}))});
    }
    return type.value == jwt_bearer_grant ||
           options.text("sasl.oauthbearer.jwt.retriever.class").ends_with(".JwtBearerJwtRetriever");
}

inline token_grant::proof choose_proof(const token_grant& grant, const sign_in_options& options) {
    if (asks_for_jwt_grant(options)) return token_grant::proof::jwt_grant;
    if (grant.assertions.overrides_secret()) return token_grant::proof::client_assertion;
    if (!grant.secret.empty()) return token_grant::proof::secret_in_header;
    if (grant.assertions.can_make()) return token_grant::proof::client_assertion;
    if (grant.endpoint.has_certificate()) return token_grant::proof::secret_in_form;
    settings::refuse(
        {"OIDC needs a client secret or an assertion: set sasl.oauthbearer.client.credentials.client.secret, "
         "sasl.oauthbearer.assertion.private.key.file or sasl.oauthbearer.assertion.file"});
}

inline token_grant read_oidc_grant(const sign_in_options& options) {
    const std::string address = options.required(endpoint_names, "OIDC");
    const bool is_strimzis = options.find(client_secret_names).name == "oauth.client.secret";
    token_grant grant{.endpoint = {checked_url(options.find(endpoint_names).name, address), options},
                      .client_id = options.text(client_id_names),
                      .secret = options.text(client_secret_names),
                      .encodes_header = options.flag("sasl.oauthbearer.header.urlencode", is_strimzis),
                      .assertions = assertion_source{options},
                      .scope = read_scope(options),
                      .audience = options.text("sasl.oauthbearer.audience oauth.audience")};
    grant.by = choose_proof(grant, options);

    const bool asserts = grant.by == token_grant::proof::client_assertion || grant.by == token_grant::proof::jwt_grant;
    if (!asserts) {
        options.required(client_id_names, "OIDC");
    } else if (!grant.assertions.can_make()) {
        settings::refuse(
            {"the assertion needs a key or a file: set sasl.oauthbearer.assertion.private.key.file or "
             "sasl.oauthbearer.assertion.file"});
    }
    if (grant.by == token_grant::proof::client_assertion) grant.suggest_claims();
    return grant;
}

}  // namespace kurier::detail
