#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <kurier/detail/http/url.hpp>
#include <kurier/detail/registry/registry_options.hpp>

namespace kurier::detail {

/// One of schema.registry.url.
struct registry_address {
    std::string base{};  ///< With no user, and no slash at its end.
    std::optional<basic_credentials> user{};

    bool is_https() const { return settings::lower_case(base).starts_with("https:"); }
};

inline basic_credentials read_url_user(std::string_view setting, std::string_view text) {
    if (text.find_first_of("/?#") != settings::nowhere) {
        settings::refuse(
            {setting,
             " has a '/', a '?' or a '#' before its '@': write them as %2F, %3F and %23, and an '@' in a path as %40"});
    }
    const std::size_t colon = text.find(':');
    basic_credentials user{percent_decode(text.substr(0, colon)),
                           colon == settings::nowhere ? "" : percent_decode(text.substr(colon + 1))};
    if (settings::contains(user.user + user.password, '\0')) settings::refuse({setting, " must not hold a NUL byte"});
    return user;
}

/// A message quotes only the `whole` list, since a comma may have cut a password in two.
inline registry_address read_registry_address(const settings::setting& whole, std::string_view text) {
    const auto refuse = [&] {
        settings::refuse({settings::bad_value(whole, "URLs such as https://host:8081/path, with commas between")});
    };
    const std::size_t mark = text.find("://");
    if (mark == settings::nowhere || text.find("://", mark + 1) != settings::nowhere) refuse();

    registry_address address{.base = std::string{text}};
    const std::size_t start = mark + 3;
    if (const std::size_t at = text.rfind('@'); at != settings::nowhere && at >= start) {
        address.user = read_url_user(whole.name, text.substr(start, at - start));
        address.base.erase(start, at + 1 - start);
    }
    if (address.base.find_first_of("?#") != settings::nowhere)
        settings::refuse({whole.name, " must have no '?' and no '#'"});
    address.base.erase(address.base.find_last_not_of('/') + 1);
    const bool is_plain = settings::is_word(address.base, "-._~:/[]%!$&()*+=");
    if (!is_plain || address.base.size() <= start || !url::parse(address.base)) refuse();
    return address;
}

/// Throws `config_error`.
inline std::vector<registry_address> read_registry_addresses(const registry_options& options) {
    const settings::setting given = options.required("schema.registry.url", "a serializer for a schema registry");
    std::vector<registry_address> all;
    for (const std::string_view text : settings::split(given.value)) all.push_back(read_registry_address(given, text));
    if (all.empty()) settings::refuse({given.name, " has no URL"});
    return all;
}

}  // namespace kurier::detail
