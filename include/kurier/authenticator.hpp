#pragma once

#include <concepts>
#include <memory>
#include <string>
#include <string_view>

#include <kurier/config.hpp>
#include <kurier/detail/config/formats.hpp>
#include <kurier/detail/config/sign_in.hpp>
#include <kurier/detail/sasl/oauthbearer.hpp>
#include <kurier/detail/sasl/plain.hpp>
#include <kurier/detail/util/warn.hpp>
#include <kurier/sasl.hpp>

namespace kurier {

/// The `authenticator` policy. `mechanism` is called once, at construction. It returns null if `security.protocol`
/// has no SASL, and throws `config_error` if the settings ask for what the policy lacks, or lack credentials.
template <class T>
concept authenticator = std::move_constructible<T> && requires(T policy, const config& settings) {
    { policy.mechanism(settings) } -> std::convertible_to<std::unique_ptr<sasl_mechanism>>;
};

namespace detail {

constexpr bool is_scram(std::string_view name) noexcept { return name == "SCRAM-SHA-256" || name == "SCRAM-SHA-512"; }

/// A mechanism's name for a message. Text that is more than one word may have run into a secret.
inline std::string shown_mechanism(const std::string& name) {
    return settings::mechanism_format::allows(name) ? name : "more than one word";
}

inline void require_password(const sasl_config& sasl) {
    const auto require = [&](const std::string& value, const std::string& setting) {
        if (value.empty()) {
            throw config_error{"sasl.mechanism is " + sasl.mechanism +
                               ", which needs a user name and a password: set " + setting + " or sasl.jaas.config"};
        }
        if (value.find('\0') != std::string::npos) throw config_error{setting + " must not hold a NUL byte"};
    };
    require(sasl.username, "sasl.username");
    require(sasl.password, "sasl.password");
}

inline std::unique_ptr<sasl_mechanism> make_custom_mechanism(const sasl_config& sasl) {
    std::unique_ptr<sasl_mechanism> made = sasl.custom_mechanism();
    if (!made) throw config_error{"sasl.custom_mechanism returned null"};
    if (!sasl.mechanism.empty() && sasl.mechanism != made->name()) {
        throw config_error{"sasl.mechanism is " + shown_mechanism(sasl.mechanism) +
                           ", but sasl.custom_mechanism makes " + std::string{made->name()} +
                           ": change one, or leave sasl.mechanism unset"};
    }
    return made;
}

/// Throws if the settings ask for SASL with a mechanism that none of kurier's own authenticators has.
inline void require_built_in_mechanism(const config& given) {
    const std::string& name = given.sasl.mechanism;
    if (!uses_sasl(given.security_protocol) || given.sasl.custom_mechanism) return;
    if (name == plain_mechanism::mechanism_name || name == oauthbearer_mechanism::mechanism_name) return;
    if (is_scram(name)) return;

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

}  // namespace detail

/// PLAIN, OAUTHBEARER and `sasl_config::custom_mechanism`: all that needs no OpenSSL.
struct default_authenticator {
    static std::unique_ptr<sasl_mechanism> mechanism(const config& settings) {
        const sasl_config& sasl = settings.sasl;
        if (!uses_sasl(settings.security_protocol)) {
            if (!sasl.username.empty() || !sasl.password.empty() || sasl.token_provider || sasl.custom_mechanism) {
                detail::warn(settings.log, "SASL credentials are set but unused: security.protocol has no SASL");
            }
            return nullptr;
        }
        if (sasl.custom_mechanism) return detail::make_custom_mechanism(sasl);
        if (sasl.mechanism == detail::plain_mechanism::mechanism_name) {
            detail::require_password(sasl);
            return std::make_unique<detail::plain_mechanism>(sasl.username, sasl.password);
        }
        if (sasl.mechanism == detail::oauthbearer_mechanism::mechanism_name) {
            if (!sasl.token_provider) {
                throw config_error{"sasl.mechanism is OAUTHBEARER, which needs tokens: set sasl.token_provider"};
            }
            return std::make_unique<detail::oauthbearer_mechanism>(
                detail::token_source{sasl.token_provider, settings.log});
        }
        detail::require_built_in_mechanism(settings);
        throw config_error{"sasl.mechanism is " + sasl.mechanism +
                           ", but the authenticator policy is default_authenticator: "
                           "use scram_authenticator from <kurier/sasl/scram.hpp>, or runtime_policies"};
    }
};

}  // namespace kurier
