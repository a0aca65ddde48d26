#pragma once

#include <memory>

#include <kurier/detail/oauth/bearer_mechanism.hpp>
#include <kurier/detail/oauth/google.hpp>
#include <kurier/sasl/google.hpp>

namespace kurier::KURIER_MODE {

KURIER_INLINE bool google_authenticator::handles(const config& settings) {
    return detail::settings::chosen_sign_in(settings) == detail::settings::sign_in::google;
}

KURIER_INLINE std::unique_ptr<sasl_mechanism> google_authenticator::mechanism(const config& settings) {
    if (!handles(settings)) return default_authenticator::mechanism(settings);

    detail::sign_in_options{settings.sasl}.allow_jaas_options(detail::extension_options, "Google Cloud");
    const auto variables = detail::environment::of_process(detail::google_tokens::variables);
    return detail::bearer_mechanism(detail::google_tokens{variables}, "Google Cloud", settings);
}

}  // namespace kurier::KURIER_MODE
