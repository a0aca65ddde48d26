#pragma once

// The values of sasl.mechanism that kurier's own authenticators have.

#include <string>
#include <string_view>

#include <kurier/config_fields.hpp>
#include <kurier/detail/config/sign_in.hpp>
#include <kurier/detail/config/text.hpp>

namespace kurier::detail {

constexpr bool is_scram(std::string_view name) noexcept { return name == "SCRAM-SHA-256" || name == "SCRAM-SHA-512"; }

/// A mechanism's name for a message. Text that is more than one word may have run into a secret.
inline std::string shown_mechanism(const std::string& name) {
    return settings::could_name_mechanism(name) ? name : "more than one word";
}

/// Throws if the settings ask for SASL with a mechanism that none of kurier's own authenticators has.
inline void require_built_in_mechanism(const config& given) {
    const std::string& name = given.sasl.mechanism;
    if (!uses_sasl(given.security_protocol) || given.sasl.custom_mechanism) return;
    if (name == "PLAIN" || name == "OAUTHBEARER" || is_scram(name)) return;

    constexpr std::string_view choices = "PLAIN, SCRAM-SHA-256, SCRAM-SHA-512 or OAUTHBEARER";
    if (name.empty()) {
        settings::refuse({"security.protocol asks for SASL, but sasl.mechanism is not set: set it to ", choices,
                          ". Java and librdkafka would use Kerberos (GSSAPI), which is not built in yet"});
    }
    if (name == "GSSAPI" || name == "AWS_MSK_IAM") {
        settings::refuse({"sasl.mechanism is ", name, ", which is not built in: ", settings::missing_sign_in(name)});
    }
    settings::refuse({"security.protocol asks for SASL, but sasl.mechanism is ", shown_mechanism(name),
                      ", which is not built in: use ", choices, ", or set sasl.custom_mechanism"});
}

}  // namespace kurier::detail
