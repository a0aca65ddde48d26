#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include <kurier/config_fields.hpp>
#include <kurier/detail/config/text.hpp>

// Which of the opt-in ways to sign in the settings ask for.
namespace kurier::detail::settings {

enum class sign_in : std::uint8_t { none, oidc, aws, google, azure, kerberos };

/// Empty if `name` is not there.
inline std::string_view value_in(const sasl_config::named_values& all, std::string_view name) noexcept {
    for (const auto& [key, value] : all) {
        if (key == name) return value;
    }
    return {};
}

/// Goes by the end of a Java class's name, since libraries are often shaded.
inline sign_in sign_in_of_class(std::string_view name) {
    const auto is_kind = [name](std::string_view ending) { return name.ends_with(ending); };
    if (any_word(".IAMClientCallbackHandler .IAMOAuthBearerLoginCallbackHandler", is_kind)) return sign_in::aws;
    if (is_kind(".GcpLoginCallbackHandler")) return sign_in::google;
    if (any_word(".KafkaOAuth2AuthenticateCallbackHandler .UamiJwtRetriever", is_kind)) return sign_in::azure;
    constexpr std::string_view for_oidc =
        ".oauthbearer.OAuthBearerLoginCallbackHandler .oauthbearer.secured.OAuthBearerLoginCallbackHandler "
        ".JaasClientOauthLoginCallbackHandler .DefaultJwtRetriever .ClientCredentialsJwtRetriever "
        ".JwtBearerJwtRetriever .FileJwtRetriever";
    return any_word(for_oidc, is_kind) ? sign_in::oidc : sign_in::none;
}

/// librdkafka's words for the managed identity of an Azure machine, or those of Confluent's Java client.
inline bool asks_azure_instance(const sasl_config& sasl) {
    return same_ignoring_case(value_in(sasl.options, "sasl.oauthbearer.metadata.authentication.type"), "azure_imds") ||
           value_in(sasl.options, "sasl.oauthbearer.jwt.retriever.class").ends_with(".UamiJwtRetriever");
}

/// Who gives the tokens for OAUTHBEARER. A cloud is asked only if a setting names it.
inline sign_in token_issuer(const sasl_config& sasl) {
    const auto option = [&](std::string_view name) { return value_in(sasl.options, name); };
    const std::string source = lower_case(option("sasl.oauthbearer.token.source"));
    if (source == "aws") return sign_in::aws;
    if (source == "google") return sign_in::google;
    if (source == "azure" || asks_azure_instance(sasl)) return sign_in::azure;
    for (const char* handler : {"sasl.login.callback.handler.class", "sasl.client.callback.handler.class"}) {
        if (const sign_in named = sign_in_of_class(option(handler)); named != sign_in::none) return named;
    }
    const bool by_oidc = !option("sasl.oauthbearer.token.endpoint.url").empty() ||
                         same_ignoring_case(option("sasl.oauthbearer.method"), "oidc");
    return by_oidc ? sign_in::oidc : sign_in::none;
}

/// What is set in code comes first.
inline sign_in chosen_sign_in(const config& given) {
    const sasl_config& sasl = given.sasl;
    if (!uses_sasl(given.security_protocol) || sasl.custom_mechanism) return sign_in::none;
    if (sasl.mechanism == "GSSAPI") return sign_in::kerberos;
    if (sasl.mechanism == "AWS_MSK_IAM") return sign_in::aws;
    if (sasl.token_provider) return sign_in::none;
    if (sasl.mechanism == "OAUTHBEARER") return token_issuer(sasl);
    // GSSAPI is the default in Java and librdkafka. With other credentials, the mechanism has been forgotten.
    const bool has_others = !sasl.username.empty() || !sasl.password.empty() || token_issuer(sasl) != sign_in::none;
    return sasl.mechanism.empty() && !has_others ? sign_in::kerberos : sign_in::none;
}

}  // namespace kurier::detail::settings
