#pragma once

#include <exception>
#include <optional>
#include <stdexcept>
#include <string>

#include <kurier/config_fields.hpp>
#include <kurier/detail/config/address.hpp>
#include <kurier/detail/util/failure.hpp>

namespace kurier::detail {

/// What `config::rewrite_address` gives in place of a broker's address. If that is none, or the hook throws, this
/// throws the cause.
inline std::optional<address> rewritten_address(const config& settings, const node& broker) {
    if (!settings.rewrite_address) return std::nullopt;
    std::optional<std::string> text;
    if (const std::exception_ptr thrown = thrown_by([&] { text = settings.rewrite_address(broker); }))
        throw std::runtime_error{std::string{view_of(text_of("rewrite_address", thrown))}};
    if (!text) return std::nullopt;

    std::optional<address> parsed = parse_address(*text, 0);
    if (parsed && parsed->port != 0) return parsed;
    const bool may_hold_password = settings::contains(*text, '@');
    const std::string shown = may_hold_password ? "text with an '@'" : '\'' + printable(*text) + '\'';
    throw std::runtime_error{"rewrite_address gave " + shown + ", which is not host:port"};
}

}  // namespace kurier::detail
