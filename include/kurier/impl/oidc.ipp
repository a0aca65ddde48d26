#pragma once

#include <memory>

#include <kurier/detail/oauth/bearer_mechanism.hpp>
#include <kurier/detail/oauth/oidc_settings.hpp>
#include <kurier/sasl/oidc.hpp>

namespace kurier::KURIER_MODE {

KURIER_INLINE bool oidc_authenticator::handles(const config& settings) {
    return detail::settings::chosen_sign_in(settings) == detail::settings::sign_in::oidc;
}

KURIER_INLINE std::unique_ptr<sasl_mechanism> oidc_authenticator::mechanism(const config& settings) {
    if (!handles(settings)) return default_authenticator::mechanism(settings);

    const detail::sign_in_options options{settings.sasl};
    detail::check_oidc_options(options);
    if (const auto file = detail::token_file::named_by(options))
        return detail::bearer_mechanism(*file, "a token file", settings);
    return detail::bearer_mechanism(detail::read_oidc_grant(options), "OIDC", settings);
}

}  // namespace kurier::KURIER_MODE
