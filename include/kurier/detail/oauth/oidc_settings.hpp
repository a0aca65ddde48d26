#pragma once

#include <string>
#include <string_view>

#include <kurier/detail/oauth/extensions.hpp>
#include <kurier/detail/oauth/oidc_names.hpp>
#include <kurier/detail/oauth/token_grant.hpp>

// The settings for OIDC in Java's words, librdkafka's and Strimzi's. Functions throw `config_error`.
namespace kurier::detail {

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
    token_grant grant{.endpoint = {checked_url(options.find(endpoint_names).name, address), options, store_as_pem},
                      .client_id = options.text(client_id_names),
                      .secret = options.text(client_secret_names),
                      .encodes_header = encodes_secret(options),
                      .assertions = assertion_source{options},
                      .scope = read_scope(options),
                      .audience = options.text(audience_names)};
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
