#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>

#include <kurier/detail/config/address.hpp>
#include <kurier/detail/oauth/oidc_settings.hpp>
#include <kurier/detail/sign_in/environment.hpp>

// Tokens from Microsoft Entra ID.
namespace kurier::detail {

/// The identity of the machine or the app, from a service beside it.
struct managed_identity {
    token_endpoint endpoint;
    std::string identity_header{};  ///< App Service's secret. The instance metadata service has none.

    oauth_token fetch(fetch_io& io) const {
        http_request request = endpoint.request(io);
        if (identity_header.empty()) {
            request.headers = {{"Metadata", "true"}};
        } else {
            request.headers = {{"X-IDENTITY-HEADER", identity_header}};
        }
        const timestamp asked_at = io.now();
        const http_reply reply = io.send(request);
        try {
            return read_token_reply(request.url, reply, asked_at, io.now(), {identity_header}).token;
        } catch (const service_error& error) {
            // The service answers so while it is being updated.
            throw service_error{error.what(), error.temporary() || reply.status == 404 || reply.status == 410};
        }
    }
};

/// Chooses among the credentials in the order of Azure's SDKs. Functions throw `config_error`.
class azure_settings {
public:
    static constexpr const char* variables = "AZURE_ IDENTITY_ IMDS_ENDPOINT= MSI_ENDPOINT=";

    azure_settings(const config& given, const environment& variables_now)
        : given_(given), options_(given.sasl), environment_(variables_now) {
        constexpr std::string_view own =
            "clientId clientSecret scope azure.configured azure.credential.client-id azure.credential.client-secret "
            "azure.credential.managed-identity-enabled azure.profile.tenant-id azure.profile.subscription-id "
            "azure.profile.cloud-type";
        options_.allow_jaas_options(settings::join({own, " ", token_endpoint::jaas_options, " ", extension_options}),
                                    "Azure");
        const std::string cloud = options_.text("azure.profile.cloud-type");
        if (!cloud.empty() && !settings::same_ignoring_case(cloud, "azure") &&
            environment_.get("AZURE_AUTHORITY_HOST").empty()) {
            settings::refuse({"azure.profile.cloud-type names another cloud: give its login in AZURE_AUTHORITY_HOST"});
        }
    }

    std::variant<token_grant, managed_identity> choose() const {
        if (settings::asks_azure_instance(given_.sasl)) return instance_identity();
        if (const std::string secret = options_.text(client_secret_names); !secret.empty()) return by_secret(secret);
        if (assertion_source own{options_}; own.can_make()) return by_assertion(std::move(own));

        const std::string only = only_kind();
        const bool is_same_client = client_id() == environment_.get("AZURE_CLIENT_ID");
        if (is_same_client && (only.empty() || only == "environmentcredential")) {
            if (const std::string secret = environment_.get("AZURE_CLIENT_SECRET"); !secret.empty())
                return by_secret(secret);
            refuse_variable("AZURE_CLIENT_CERTIFICATE_PATH",
                            "a certificate from there; use the settings for a client assertion");
        }
        if (only == "environmentcredential")
            settings::refuse(
                {"AZURE_TOKEN_CREDENTIALS asks for AZURE_CLIENT_SECRET, which is not set for this client"});
        const std::string file = environment_.get("AZURE_FEDERATED_TOKEN_FILE");
        if (!file.empty()) return by_assertion({"AZURE_FEDERATED_TOKEN_FILE", file});
        if (only == "workloadidentitycredential")
            settings::refuse({"AZURE_TOKEN_CREDENTIALS asks for AZURE_FEDERATED_TOKEN_FILE, which is not set"});
        return managed();
    }

private:
    /// The one kind of credential that may be used, in lower case, or nothing. A managed identity may be a workload's.
    std::string only_kind() const {
        if (options_.flag("azure.credential.managed-identity-enabled", false)) return "managedidentitycredential";
        std::string kind = settings::lower_case(environment_.get("AZURE_TOKEN_CREDENTIALS", "prod"));
        if (kind == "prod") return {};
        const auto is_kind = [&](std::string_view word) { return word == kind; };
        if (!settings::any_word("environmentcredential workloadidentitycredential managedidentitycredential",
                                is_kind)) {
            refuse_variable("AZURE_TOKEN_CREDENTIALS", "a developer's tools");
        }
        return kind;
    }

    managed_identity managed() const {
        if (!options_.text(endpoint_names).empty()) {
            settings::refuse(
                {"sasl.oauthbearer.token.endpoint.url is set, but neither a client secret nor "
                 "AZURE_FEDERATED_TOKEN_FILE is"});
        }
        refuse_variable("IDENTITY_SERVER_THUMBPRINT", "the identity of Service Fabric");
        if (!environment_.get("IDENTITY_HEADER").empty()) return app_identity();
        refuse_variable("IMDS_ENDPOINT", "the identity of Azure Arc");
        refuse_variable("MSI_ENDPOINT", "the identity of Cloud Shell or Machine Learning");
        return instance_identity();
    }

    /// To pass over it would be to sign in as someone else.
    void refuse_variable(std::string_view name, std::string_view what) const {
        if (!environment_.get(name).empty())
            settings::refuse({name, " is set, but kurier cannot sign in to Azure with ", what});
    }

    std::string setting_or_variable(std::string_view names, std::string_view variable) const {
        const std::string text = options_.text(names);
        return text.empty() ? environment_.get(variable) : text;
    }

    std::string client_id() const { return setting_or_variable(client_id_names, "AZURE_CLIENT_ID"); }

    /// That of an Event Hubs namespace is its host.
    std::string scope() const {
        if (std::string named = read_scope(options_); !named.empty()) return named;
        const auto broker =
            given_.bootstrap_servers.empty() ? std::nullopt : parse_address(given_.bootstrap_servers.front());
        if (!broker) options_.required(scope_names, "Azure");
        return "https://" + broker->host + "/.default";
    }

    std::string authority_endpoint() const {
        const std::string tenant = setting_or_variable("azure.profile.tenant-id", "AZURE_TENANT_ID");
        if (!settings::is_word(tenant, ".-"))
            settings::refuse({"AZURE_TENANT_ID must be set to a tenant's id or domain"});
        return under("AZURE_AUTHORITY_HOST", "https://login.microsoftonline.com") + '/' + tenant + "/oauth2/v2.0/token";
    }

    /// A URL from the environment, without a slash at its end.
    std::string under(std::string_view variable, std::string_view usual) const {
        std::string base = checked_url(variable, environment_.get(variable, usual));
        if (base.ends_with('/')) base.pop_back();
        return base;
    }

    token_grant application(token_grant::proof by) const {
        if (client_id().empty()) settings::refuse({"Azure needs the application's id: set AZURE_CLIENT_ID"});
        const settings::setting named = options_.find(endpoint_names);
        return {
            .endpoint = {named.value.empty() ? authority_endpoint() : checked_url(named.name, std::string{named.value}),
                         options_, store_as_pem},
            .by = by,
            .client_id = client_id(),
            .scope = scope()};
    }

    token_grant by_secret(const std::string& secret) const {
        token_grant grant = application(token_grant::proof::secret_in_form);
        grant.secret = secret;
        return grant;
    }

    token_grant by_assertion(assertion_source assertions) const {
        token_grant grant = application(token_grant::proof::client_assertion);
        grant.assertions = std::move(assertions);
        grant.suggest_claims();
        return grant;
    }

    std::string query(const std::string& version) const {
        constexpr std::string_view whole = "/.default";
        std::string resource = scope();
        if (resource.ends_with(whole)) resource.resize(resource.size() - whole.size());
        return form_encode({{"api-version", version}, {"resource", resource}, {"client_id", client_id()}});
    }

    static std::string with_query(const std::string& address, std::string_view fields) {
        return settings::join({address, settings::contains(address, '?') ? "&" : "?", fields});
    }

    managed_identity app_identity() const {
        const std::string address = checked_url("IDENTITY_ENDPOINT", environment_.get("IDENTITY_ENDPOINT"));
        return {{with_query(address, query("2019-08-01")), options_, store_as_pem},
                environment_.get("IDENTITY_HEADER")};
    }

    managed_identity instance_identity() const {
        const settings::setting named = options_.find(endpoint_names);
        std::string address = named.value.empty()
                                  ? under("AZURE_POD_IDENTITY_AUTHORITY_HOST", "http://169.254.169.254") +
                                        "/metadata/identity/oauth2/token"
                                  : checked_url(named.name, std::string{named.value});

        // librdkafka's code reads "query", and the example in its manual has "params".
        const sasl_config::named_values extra = read_pairs(options_.find("sasl.oauthbearer.config"));
        std::string_view fields = settings::value_in(extra, "query");
        if (fields.empty()) fields = settings::value_in(extra, "params");
        if (!fields.empty()) {
            address = checked_url("sasl.oauthbearer.config", with_query(address, fields));
        } else if (!settings::contains(address, '?')) {
            address = with_query(address, query("2018-02-01"));
        }
        return {{std::move(address), options_, store_as_pem}};
    }

    const config& given_;
    sign_in_options options_;
    const environment& environment_;
};

}  // namespace kurier::detail
