#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <kurier/detail/registry/registry_address.hpp>
#include <kurier/detail/registry/token_settings.hpp>

namespace kurier::detail {

/// Who the producer is to the registry.
struct registry_login {
    bool from_url = false;
    std::optional<basic_credentials> basic{};
    std::string static_token{};
    std::unique_ptr<bearer_tokens> tokens{};
    http_fields headers{};
};

/// Chooses among the settings under "basic.auth." and "bearer.auth.". Functions throw `config_error`.
class login_reader {
public:
    login_reader(const registry_options& options, const std::vector<registry_address>& addresses)
        : options_(options),
          url_has_user_(
              std::any_of(addresses.begin(), addresses.end(), [](const auto& each) { return each.user.has_value(); })),
          source_(source()) {}

    /// `blank` has the time limits for a token service.
    registry_login read(const http_request& blank, store_reader reader, fetch_io& io) const {
        registry_login login{.from_url = source_ == "URL"};
        if (source_ == "USER_INFO") login.basic = user_info();
        if (source_ == "SASL_INHERIT") login.basic = sasl_user();
        if (source_ == "STATIC_TOKEN")
            login.static_token = header_word(options_.required("bearer.auth.token", source_));
        if (source_ == "OAUTHBEARER")
            login.tokens = std::make_unique<bearer_tokens>(own_token_source(options_, blank, reader, io));
        if (source_ == "SASL_OAUTHBEARER_INHERIT")
            login.tokens = std::make_unique<bearer_tokens>(inherited_token_source(options_, reader, io));
        if (is_bearer()) login.headers = bearer_headers();
        warn_of_unused();
        return login;
    }

private:
    static constexpr std::string_view basic_sources = "URL USER_INFO SASL_INHERIT";
    static constexpr std::string_view bearer_sources = "STATIC_TOKEN OAUTHBEARER SASL_OAUTHBEARER_INHERIT";
    static constexpr std::string_view oidc_names =
        "bearer.auth.issuer.endpoint.url bearer.auth.client.id bearer.auth.client.secret bearer.auth.scope";

    static std::string_view one_of(std::string_view words, const settings::setting& given) {
        for (const std::string_view word : settings::split(words)) {
            if (settings::same_ignoring_case(word, given.value)) return word;
        }
        settings::refuse({settings::bad_value(given, settings::join({"one of: ", words}))});
    }

    static std::string header_word(const settings::setting& given) {
        const auto fits = [](char c) { return c > ' ' && c <= '~' && c != '"'; };
        if (std::all_of(given.value.begin(), given.value.end(), fits)) return std::string{given.value};
        settings::refuse({settings::bad_value(given, "one word of ASCII")});
    }

    bool is_bearer() const { return settings::lists_name(bearer_sources, source_); }

    std::string_view source() const {
        const settings::setting basic = options_.find("basic.auth.credentials.source");
        const settings::setting bearer = options_.find("bearer.auth.credentials.source");
        if (!basic.value.empty() && !bearer.value.empty())
            settings::refuse({basic.name, " and ", bearer.name, " are both set: keep one"});
        if (!basic.value.empty()) return one_of(basic_sources, basic);
        return bearer.value.empty() ? implied_source() : one_of(bearer_sources, bearer);
    }

    /// Python's files name no source.
    std::string_view implied_source() const {
        std::vector<std::string_view> given;
        if (url_has_user_) given.emplace_back("URL");
        if (options_.has("basic.auth.user.info")) given.emplace_back("USER_INFO");
        if (options_.has("bearer.auth.token")) given.emplace_back("STATIC_TOKEN");
        if (options_.has("bearer.auth.client.secret")) given.emplace_back("OAUTHBEARER");
        if (given.size() > 1) {
            settings::refuse({"the schema registry has credentials for both ", given[0], " and ", given[1],
                              ": choose with basic.auth.credentials.source or bearer.auth.credentials.source"});
        }
        return given.empty() ? "URL" : given[0];
    }

    basic_credentials user_info() const {
        const settings::setting given = options_.required("basic.auth.user.info", source_);
        const std::size_t colon = given.value.find(':');
        if (colon == settings::nowhere) settings::refuse({settings::bad_value(given, "USER:PASSWORD")});
        const auto is_quoted = [&](char mark) { return given.value.starts_with(mark) && given.value.ends_with(mark); };
        if (is_quoted('"') || is_quoted('\'')) settings::refuse({given.name, " must be without quotation marks"});
        return {std::string{given.value.substr(0, colon)}, std::string{given.value.substr(colon + 1)}};
    }

    basic_credentials sasl_user() const {
        const sasl_config& sasl = options_.all().sasl;
        if (!sasl.username.empty() && !sasl.password.empty()) return {sasl.username, sasl.password};
        settings::refuse(
            {"SASL_INHERIT needs a user name and a password: set sasl.username and sasl.password, or "
             "sasl.jaas.config"});
    }

    http_fields bearer_headers() const {
        const std::string cluster = header_word(options_.find("bearer.auth.logical.cluster"));
        std::string pool = header_word(options_.find("bearer.auth.identity.pool.id"));
        if (pool.empty() && source_ == "SASL_OAUTHBEARER_INHERIT") pool = inherited_identity_pool(options_.all().sasl);
        http_fields headers;
        if (!cluster.empty()) headers.emplace_back("target-sr-cluster", cluster);
        if (!pool.empty()) headers.emplace_back("Confluent-Identity-Pool-Id", pool);
        return headers;
    }

    void warn_of_unused() const {
        const std::string reason = settings::join({"the source of the schema registry's credentials is ", source_});
        if (source_ != "URL" && url_has_user_)
            warn(options_.all().log, "the user in schema.registry.url is ignored: " + reason);
        if (source_ != "USER_INFO") options_.ignore("basic.auth.user.info", reason);
        if (source_ != "STATIC_TOKEN") options_.ignore("bearer.auth.token", reason);
        if (source_.find("OAUTHBEARER") == settings::nowhere) options_.ignore(oidc_names, reason);
        if (!is_bearer()) options_.ignore("bearer.auth.logical.cluster bearer.auth.identity.pool.id", reason);
    }

    const registry_options& options_;
    bool url_has_user_;
    std::string_view source_;
};

}  // namespace kurier::detail
