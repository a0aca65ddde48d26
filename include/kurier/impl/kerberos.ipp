#pragma once

#include <memory>

#include <kurier/detail/config/sign_in.hpp>
#include <kurier/detail/kerberos/login.hpp>
#include <kurier/detail/kerberos/mechanism.hpp>
#include <kurier/detail/kerberos/mit_library.hpp>
#include <kurier/sasl/kerberos.hpp>

namespace kurier::KURIER_MODE {

KURIER_INLINE bool kerberos_authenticator::handles(const config& settings) {
    return detail::settings::chosen_sign_in(settings) == detail::settings::sign_in::kerberos;
}

KURIER_INLINE std::unique_ptr<sasl_mechanism> kerberos_authenticator::mechanism(const config& settings) {
    if (!handles(settings)) return default_authenticator::mechanism(settings);

    namespace kerberos = detail::kerberos;
    return std::make_unique<kerberos::mechanism>(std::make_shared<kerberos::mit_library>(),
                                                 kerberos::login_reader{settings}.read(), settings.log);
}

}  // namespace kurier::KURIER_MODE
