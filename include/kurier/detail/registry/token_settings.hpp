#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include <kurier/detail/oauth/extensions.hpp>
#include <kurier/detail/oauth/oidc_names.hpp>
#include <kurier/detail/oauth/secret_grant.hpp>
#include <kurier/detail/registry/bearer_tokens.hpp>
#include <kurier/detail/registry/registry_tls.hpp>

// Where the registry's tokens come from. Functions throw `config_error`.
namespace kurier::detail {

/// Reads the files of the token service now, to check them.
inline bearer_tokens::source tokens_of(secret_grant grant, fetch_io& files) {
    grant.endpoint.request(files);
    return [grant = std::move(grant)](fetch_io& io) { return grant.fetch(io); };
}

/// OAUTHBEARER. `blank` has the time limits.
inline bearer_tokens::source own_token_source(const registry_options& options, http_request blank, store_reader reader,
                                              fetch_io& io) {
    const auto required = [&](std::string_view name) { return options.required(name, "OAUTHBEARER"); };
    const settings::setting address = required("bearer.auth.issuer.endpoint.url");
    blank.url = checked_url(address.name, std::string{address.value});
    return tokens_of({.endpoint = {std::move(blank), https_files{java_tls_sources(options), reader}},
                      .client_id = std::string{required("bearer.auth.client.id").value},
                      .secret = std::string{required("bearer.auth.client.secret").value},
                      .scope = checked_scope(options.find("bearer.auth.scope"))},
                     io);
}

/// Names the way in which the brokers' tokens are had, if it is one that needs no secret.
[[noreturn]] inline void refuse_to_inherit(const sasl_config& sasl) {
    const sign_in_options inherited{sasl};
    std::string_view way = sasl.token_provider ? "sasl.token_provider" : "";
    for (const std::string_view name :
         settings::split("sasl.oauthbearer.token.source sasl.oauthbearer.metadata.authentication.type "
                         "sasl.oauthbearer.assertion.file sasl.oauthbearer.assertion.private.key.file "
                         "sasl.oauthbearer.assertion.private.key.pem oauth.client.assertion.location")) {
        if (!inherited.text(name).empty()) way = name;
    }
    settings::refuse({"SASL_OAUTHBEARER_INHERIT works only with OIDC's client secret",
                      way.empty() ? "" : ", and not with ", way,
                      ": set sasl.oauthbearer.client.credentials.client.secret or bearer.auth.client.secret"});
}

/// SASL_OAUTHBEARER_INHERIT. As in Java, each of the registry's own settings wins.
inline bearer_tokens::source inherited_token_source(const registry_options& options, store_reader reader,
                                                    fetch_io& io) {
    const sign_in_options inherited{options.all().sasl};
    if (!options.has("bearer.auth.issuer.endpoint.url")) {
        if (const std::optional<token_file> file = token_file::named_by(inherited)) {
            return [file](fetch_io& files) { return file->fetch(files); };
        }
    }
    const auto either = [&](std::string_view own, std::string_view others) {
        return options.has(own) ? options.find(own) : inherited.find(others);
    };
    const settings::setting secret = either("bearer.auth.client.secret", client_secret_names);
    if (secret.value.empty()) refuse_to_inherit(options.all().sasl);
    const settings::setting address = either("bearer.auth.issuer.endpoint.url", endpoint_names);
    const settings::setting id = either("bearer.auth.client.id", client_id_names);
    for (const settings::setting& needed : {address, id}) {
        if (needed.value.empty()) settings::refuse({needed.name, " is not set, but SASL_OAUTHBEARER_INHERIT needs it"});
    }
    return tokens_of({.endpoint = {checked_url(address.name, std::string{address.value}), inherited, reader},
                      .client_id = std::string{settings::trim(id.value)},
                      .secret = std::string{settings::trim(secret.value)},
                      .encodes_header = encodes_secret(inherited),
                      .scope = checked_scope(either("bearer.auth.scope", scope_names)),
                      .audience = inherited.text(audience_names)},
                     io);
}

inline std::string inherited_identity_pool(const sasl_config& sasl) {
    return std::string{settings::value_in(read_extensions(sign_in_options{sasl}), "identityPoolId")};
}

}  // namespace kurier::detail
