#pragma once

// What the authenticators share: checks of `sasl_config`, which throw `config_error`.

#include <memory>
#include <string>

#include <kurier/config_fields.hpp>
#include <kurier/detail/config/mechanisms.hpp>
#include <kurier/sasl.hpp>

namespace kurier::detail {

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

}  // namespace kurier::detail
