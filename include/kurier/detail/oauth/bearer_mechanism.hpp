#pragma once

#include <memory>
#include <string>
#include <utility>

#include <kurier/detail/oauth/extensions.hpp>
#include <kurier/detail/sasl/oauthbearer.hpp>
#include <kurier/detail/sign_in/background_fetch.hpp>

namespace kurier::detail {

/// OAUTHBEARER with the tokens that `source.fetch` gives, and the extensions that the settings name. If the source has
/// `check`, that runs now, so that a bad key store is a `config_error`.
template <class Source>
std::unique_ptr<sasl_mechanism> bearer_mechanism(Source source, const std::string& who, const config& given) {
    struct extended {
        Source tokens;
        sasl_config::named_values extensions;

        oauth_token fetch(fetch_io& io) {
            oauth_token token = tokens.fetch(io);
            token.extensions = extensions;
            return token;
        }
    };
    if constexpr (requires(fetch_io& io) { source.check(io); }) {
        system_io files;
        source.check(files);
    }
    extended whole{std::move(source), read_extensions(sign_in_options{given.sasl})};
    return std::make_unique<oauthbearer_mechanism>(
        fetched_in_background<token_source>(std::move(whole), who, given.log));
}

}  // namespace kurier::detail
