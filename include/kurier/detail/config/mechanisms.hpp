#pragma once

// The values of sasl.mechanism that kurier's own authenticators have.

#include <string>
#include <string_view>

#include <kurier/config_fields.hpp>
#include <kurier/detail/config/secrets.hpp>
#include <kurier/detail/config/sign_in.hpp>
#include <kurier/detail/config/text.hpp>

namespace kurier::detail {

constexpr bool is_scram(std::string_view name) noexcept { return name == "SCRAM-SHA-256" || name == "SCRAM-SHA-512"; }

/// A mechanism's name for a message. Text that is more than one word may have run into a secret.
inline std::string shown_mechanism(const std::string& name) {
    return settings::could_name_mechanism(name) ? name : "more than one word";
}

/// Names the header for a way to sign in that the policy lacks.
[[noreturn]] inline void refuse_sign_in(settings::sign_in wanted, const sasl_config& sasl) {
    constexpr std::string_view titles[] = {"", "OIDC", "AWS MSK IAM", "Google Cloud", "Azure", "Kerberos (GSSAPI)"};
    constexpr std::string_view parts[] = {"", "oidc", "aws", "google", "azure", "kerberos"};
    const auto at = static_cast<std::size_t>(wanted);
    settings::refuse({sasl.mechanism.empty() ? "sasl.mechanism is not set, so " : "",
                      "the settings ask to sign in with ", titles[at], ", which the authenticator policy lacks: use ",
                      parts[at], "_authenticator from <kurier/sasl/", parts[at],
                      ".hpp>, or full_policies from <kurier/full.hpp>"});
}

/// Throws if the settings ask for SASL in a way that neither `default_authenticator` nor `scram_authenticator` has.
inline void require_built_in_mechanism(const config& given) {
    const settings::sign_in wanted = settings::chosen_sign_in(given);
    if (wanted != settings::sign_in::none) refuse_sign_in(wanted, given.sasl);

    const std::string& name = given.sasl.mechanism;
    if (!uses_sasl(given.security_protocol) || given.sasl.custom_mechanism) return;
    if (name == "PLAIN" || name == "OAUTHBEARER" || is_scram(name)) return;

    constexpr std::string_view choices = "PLAIN, SCRAM-SHA-256, SCRAM-SHA-512, OAUTHBEARER, AWS_MSK_IAM or GSSAPI";
    if (name.empty()) {
        settings::refuse({"security.protocol asks for SASL, but sasl.mechanism is not set: set it to ", choices,
                          ". Java and librdkafka would use Kerberos, and leave these credentials unused"});
    }
    settings::refuse({"security.protocol asks for SASL, but sasl.mechanism is ", shown_mechanism(name),
                      ", which is not built in: use ", choices, ", or set sasl.custom_mechanism"});
}

}  // namespace kurier::detail
