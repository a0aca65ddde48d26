#pragma once

#include <string>
#include <string_view>

#include <kurier/detail/config/lookalikes.hpp>
#include <kurier/detail/config/secrets.hpp>
#include <kurier/detail/config/setting.hpp>
#include <kurier/detail/config/sign_in.hpp>

// The settings that `sasl_config::options` keeps as text. Most programs need none of them, so the code that reads each
// is in its authenticator.
namespace kurier::detail::settings {

/// Java's, whether or not librdkafka has them too, and kurier's own.
inline constexpr std::string_view java_sign_in_names =
    "sasl.client.callback.handler.class sasl.kerberos.kinit.cmd sasl.kerberos.service.name "
    "sasl.login.callback.handler.class "
    "sasl.login.connect.timeout.ms sasl.login.read.timeout.ms sasl.oauthbearer.assertion.algorithm "
    "sasl.oauthbearer.assertion.claim.aud sasl.oauthbearer.assertion.claim.exp.seconds "
    "sasl.oauthbearer.assertion.claim.iss sasl.oauthbearer.assertion.claim.jti.include "
    "sasl.oauthbearer.assertion.claim.nbf.seconds sasl.oauthbearer.assertion.claim.sub "
    "sasl.oauthbearer.assertion.file sasl.oauthbearer.assertion.private.key.file "
    "sasl.oauthbearer.assertion.private.key.passphrase sasl.oauthbearer.assertion.template.file "
    "sasl.oauthbearer.audience sasl.oauthbearer.client.credentials.client.id "
    "sasl.oauthbearer.client.credentials.client.secret sasl.oauthbearer.header.urlencode "
    "sasl.oauthbearer.jwt.retriever.class sasl.oauthbearer.scope sasl.oauthbearer.token.endpoint.url "
    "sasl.oauthbearer.token.source";

inline constexpr std::string_view librdkafka_sign_in_names =
    "https.ca.location https.ca.pem sasl.kerberos.keytab sasl.kerberos.principal "
    "sasl.oauthbearer.assertion.jwt.template.file sasl.oauthbearer.assertion.private.key.pem "
    "sasl.oauthbearer.client.id sasl.oauthbearer.client.secret sasl.oauthbearer.config sasl.oauthbearer.extensions "
    "sasl.oauthbearer.grant.type sasl.oauthbearer.metadata.authentication.type sasl.oauthbearer.method";

inline bool is_sign_in_name(std::string_view name) {
    const auto is_name = [name](std::string_view word) { return word == name; };
    return any_word(java_sign_in_names, is_name) || any_word(librdkafka_sign_in_names, is_name);
}

/// The values that choose an authenticator are checked here, since a wrong one would reach none.
inline void check_choice_of_sign_in(const setting& given) {
    if (given.name.ends_with(".class") && sign_in_of_class(given.value) == sign_in::none) {
        if (const std::string_view odd = lookalike_in(given.value); !odd.empty()) refuse({given.name, " has ", odd});
        if (contains(given.value, '"') || contains(given.value, '\''))
            refuse({given.name, " must be without quotation marks"});
        refuse({given.name,
                " cannot be honoured as it is set: kurier runs no Java classes, and knows only those of Kafka, "
                "Strimzi, AWS, Google and Spring Cloud Azure; set sasl.token_provider or sasl.custom_mechanism in "
                "code instead"});
    }
    const auto allow = [&](std::string_view name, std::string_view words) {
        const auto is_value = [&](std::string_view word) { return same_ignoring_case(word, given.value); };
        if (given.name == name && !any_word(words, is_value)) refuse({bad_value(given, join({"one of: ", words}))});
    };
    allow("sasl.oauthbearer.method", "default oidc");
    allow("sasl.oauthbearer.metadata.authentication.type", "none azure_imds");
    allow("sasl.oauthbearer.token.source", "aws azure google");
}

/// An empty value unsets it.
inline void keep_option(sasl_config::named_values& options, const setting& given) {
    if (!given.value.empty()) check_choice_of_sign_in(given);
    if (!is_secret(given.name) && runs_into_secret(given.value)) {
        refuse({given.name, " runs into the setting of a secret: give each setting a line of its own"});
    }
    auto kept = options.begin();
    while (kept != options.end() && kept->first != given.name) ++kept;
    if (kept != options.end()) options.erase(kept);
    if (!given.value.empty()) options.emplace_back(given.name, given.value);
}

}  // namespace kurier::detail::settings
