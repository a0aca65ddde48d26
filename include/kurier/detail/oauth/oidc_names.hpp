#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include <kurier/detail/oauth/token_reply.hpp>
#include <kurier/detail/sign_in/options.hpp>

// The settings for OIDC that need no OpenSSL. Functions throw `config_error`.
namespace kurier::detail {

inline constexpr std::string_view endpoint_names = "sasl.oauthbearer.token.endpoint.url oauth.token.endpoint.uri";
inline constexpr std::string_view client_id_names =
    "sasl.oauthbearer.client.credentials.client.id sasl.oauthbearer.client.id clientId oauth.client.id "
    "azure.credential.client-id";
inline constexpr std::string_view client_secret_names =
    "sasl.oauthbearer.client.credentials.client.secret sasl.oauthbearer.client.secret clientSecret oauth.client.secret "
    "azure.credential.client-secret";
inline constexpr std::string_view scope_names = "sasl.oauthbearer.scope scope oauth.scope";
inline constexpr std::string_view audience_names = "sasl.oauthbearer.audience oauth.audience";

/// A token that another program keeps in a file, which Java names with a "file:" URL, and Strimzi with an option.
struct token_file {
    std::string path{};

    static std::optional<token_file> named_by(const sign_in_options& options) {
        if (std::string named = options.text("oauth.access.token.location"); !named.empty())
            return token_file{std::move(named)};
        std::string_view address = options.find(endpoint_names).value;
        if (!address.starts_with("file:")) return std::nullopt;
        address.remove_prefix(address.starts_with("file://") ? 7 : 5);
        return token_file{std::string{address}};
    }

    oauth_token fetch(fetch_io& io) const {
        const timestamp now = io.now();
        return token_life{now}.token(io.required_text_of("the token's file", path), now, printable(path));
    }
};

/// The other clients send it as it is, so a scope that was written for them may be encoded, or have a field after it.
inline std::string checked_scope(const settings::setting& given) {
    if (given.value.find_first_of("%&") == settings::nowhere) return std::string{settings::trim(given.value)};
    settings::refuse({given.name,
                      " has a '%' or a '&': write scopes unencoded, with spaces between, and give an audience as "
                      "sasl.oauthbearer.audience"});
}

inline std::string read_scope(const sign_in_options& options) { return checked_scope(options.find(scope_names)); }

inline bool encodes_secret(const sign_in_options& options) {
    const bool is_strimzis = options.find(client_secret_names).name == "oauth.client.secret";
    return options.flag("sasl.oauthbearer.header.urlencode", is_strimzis);
}

}  // namespace kurier::detail
