#pragma once

#include <memory>

#include <kurier/authenticator.hpp>
#include <kurier/detail/config/mechanisms.hpp>
#include <kurier/detail/sasl/mechanism_settings.hpp>
#include <kurier/detail/sasl/oauthbearer.hpp>
#include <kurier/detail/sasl/plain.hpp>
#include <kurier/detail/util/warn.hpp>

namespace kurier::KURIER_MODE {

KURIER_INLINE std::unique_ptr<sasl_mechanism> default_authenticator::mechanism(const config& settings) {
    const sasl_config& sasl = settings.sasl;
    if (!uses_sasl(settings.security_protocol)) {
        if (!sasl.username.empty() || !sasl.password.empty() || sasl.token_provider || sasl.custom_mechanism ||
            !sasl.jaas_options.empty() || detail::settings::token_issuer(sasl) != detail::settings::sign_in::none) {
            detail::warn(settings.log, "SASL credentials are set but unused: security.protocol has no SASL");
        }
        return nullptr;
    }
    if (sasl.custom_mechanism) return detail::make_custom_mechanism(sasl);
    if (sasl.mechanism == detail::plain_mechanism::mechanism_name) {
        detail::require_password(sasl);
        return std::make_unique<detail::plain_mechanism>(sasl.username, sasl.password);
    }
    detail::require_built_in_mechanism(settings);
    if (sasl.mechanism == "OAUTHBEARER") {
        if (!sasl.token_provider) {
            throw config_error{
                "sasl.mechanism is OAUTHBEARER, which needs tokens: set sasl.oauthbearer.token.endpoint.url or "
                "sasl.oauthbearer.token.source, or sasl.token_provider in code"};
        }
        if (!sasl.jaas_options.empty() || detail::settings::token_issuer(sasl) != detail::settings::sign_in::none) {
            detail::warn(settings.log, "the settings for getting tokens are unused: sasl.token_provider gives them");
        }
        return std::make_unique<detail::oauthbearer_mechanism>(
            detail::tokens_from_provider(sasl.token_provider, settings.log));
    }
    throw config_error{"sasl.mechanism is " + sasl.mechanism +
                       ", but the authenticator policy lacks it, as default_authenticator does: use "
                       "scram_authenticator from <kurier/sasl/scram.hpp>, or runtime_policies"};
}

}  // namespace kurier::KURIER_MODE
