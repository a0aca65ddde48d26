#pragma once

#include <memory>
#include <variant>

#include <kurier/detail/oauth/azure.hpp>
#include <kurier/detail/oauth/bearer_mechanism.hpp>
#include <kurier/sasl/azure.hpp>

namespace kurier::KURIER_MODE {

KURIER_INLINE bool azure_authenticator::handles(const config& settings) {
    return detail::settings::chosen_sign_in(settings) == detail::settings::sign_in::azure;
}

KURIER_INLINE std::unique_ptr<sasl_mechanism> azure_authenticator::mechanism(const config& settings) {
    if (!handles(settings)) return default_authenticator::mechanism(settings);

    const auto variables = detail::environment::of_process(detail::azure_settings::variables);
    const auto make = [&](const auto& source) { return detail::bearer_mechanism(source, "Azure", settings); };
    return std::visit(make, detail::azure_settings{settings, variables}.choose());
}

}  // namespace kurier::KURIER_MODE
