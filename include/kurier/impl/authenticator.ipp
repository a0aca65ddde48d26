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
        return std::make_unique<detail::oauthbearer_mechanism>(detail::token_source{sasl.token_provider, settings.log});
    }
    detail::require_built_in_mechanism(settings);
    throw config_error{"sasl.mechanism is " + sasl.mechanism +
                       ", but the authenticator policy is default_authenticator: "
                       "use scram_authenticator from <kurier/sasl/scram.hpp>, or runtime_policies"};
}

}  // namespace kurier::KURIER_MODE
