#include <string>
#include <utility>
#include <variant>

#include <kurier/detail/oauth/azure.hpp>

#include "sign_in/tokens.hpp"

namespace sign_in_tests::azure {

using Catch::Matchers::ContainsSubstring;

const std::string resource = "https%3A%2F%2Fhub.servicebus.test";

struct fixture {
    fake_io io;
    kurier::detail::environment environment;
    named_settings settings = {{"bootstrap.servers", "hub.servicebus.test:9093"}};

    http_request request(http_reply reply = granting()) {
        io.replies = {std::move(reply)};
        const kurier::config config = config_with(settings);
        std::visit([&](const auto& source) { source.fetch(io); },
                   kurier::detail::azure_settings{config, environment}.choose());
        return io.requests.back();
    }
};

TEST_CASE_METHOD(fixture, "Azure's workload identity sends the federated token, and a client secret comes before it") {
    environment.variables = {
        {"AZURE_CLIENT_ID", "id"}, {"AZURE_TENANT_ID", "tenant"}, {"AZURE_FEDERATED_TOKEN_FILE", "f"}};
    io.files["f"] = "a.b.c";
    CHECK(request().url == "https://login.microsoftonline.com/tenant/oauth2/v2.0/token");
    CHECK(field_of(request(), "client_assertion") == "a.b.c");
    CHECK(field_of(request(), "scope") == resource + "%2F.default");

    environment.variables["AZURE_AUTHORITY_HOST"] = GENERATE("https://login.test/", "login.test");
    environment.variables["AZURE_CLIENT_SECRET"] = "s~";
    settings.emplace_back("sasl.oauthbearer.scope", "own");
    CHECK(request().url == "https://login.test/tenant/oauth2/v2.0/token");
    CHECK(request().body == "grant_type=client_credentials&client_id=id&client_secret=s~&scope=own");
}

TEST_CASE_METHOD(fixture, "Azure's managed identity comes from the app's service, or else the instance's") {
    environment.variables["AZURE_CLIENT_ID"] = "id";
    const std::string query = "&resource=" + resource + "&client_id=id";
    CHECK(request().url == "http://169.254.169.254/metadata/identity/oauth2/token?api-version=2018-02-01" + query);
    CHECK(header_of(request(), "Metadata") == "true");
    CHECK(request().method == "GET");
    for (const int status : {404, 410, 429}) CHECK(failure_of([&] { request({status, ""}); }).starts_with("temporary"));
    CHECK(failure_of([&] {
              request({400, R"({"error_description":"Identity not found"})"});
          }) == "http://169.254.169.254/metadata/identity/oauth2/token answered with HTTP 400: Identity not found");

    environment.variables.insert({{"IDENTITY_ENDPOINT", "http://app.test/msi/token"},
                                  {"IDENTITY_HEADER", "hunter2"},
                                  {"MSI_ENDPOINT", "http://app.test/msi/token"}});
    CHECK(request().url == "http://app.test/msi/token?api-version=2019-08-01" + query);
    CHECK(header_of(request(), "X-IDENTITY-HEADER") == "hunter2");
    CHECK_THAT(failure_of([&] { request({401, "not hunter2"}); }), ContainsSubstring("not [hidden]"));
}

TEST_CASE_METHOD(fixture, "An Azure secret in the environment is passed over where another identity is asked for") {
    environment.variables = {{"AZURE_CLIENT_ID", "id"}, {"AZURE_TENANT_ID", "t"}, {"AZURE_CLIENT_SECRET", "s"}};
    const std::string jaas = "a.OAuthBearerLoginModule required azure.profile.cloud-type=AZURE ";
    SECTION("by a variable") { environment.variables["AZURE_TOKEN_CREDENTIALS"] = "ManagedIdentityCredential"; }
    SECTION("by Spring's option") {
        settings.emplace_back("sasl.jaas.config", jaas + "azure.credential.managed-identity-enabled=true;");
    }
    SECTION("by another id") { settings.emplace_back("sasl.jaas.config", jaas + "azure.credential.client-id=other;"); }
    CHECK(header_of(request(), "Metadata") == "true");

    io.files = {{"federated", "a.b.c"}, {"own", "d.e.f"}};
    environment.variables["AZURE_FEDERATED_TOKEN_FILE"] = "federated";
    CHECK(field_of(request(), "client_assertion") == "a.b.c");
    settings.emplace_back("sasl.oauthbearer.assertion.file", "own");
    CHECK(field_of(request(), "client_assertion") == "d.e.f");
}

TEST_CASE_METHOD(fixture, "Confluent's Java file for a managed identity has the whole URL") {
    const std::string address = "http://imds.test/token?api-version=2025-04-07&resource=api://r&client_id=c";
    settings.insert(settings.end(), {{"sasl.oauthbearer.jwt.retriever.class",
                                      "io.confluent.security.auth.client.oauth.UamiJwtRetriever"},
                                     {"sasl.oauthbearer.token.endpoint.url", address}});
    CHECK(request().url == address);
    CHECK(kurier::detail::settings::token_issuer(config_with(settings).sasl) ==
          kurier::detail::settings::sign_in::azure);
}

TEST_CASE_METHOD(fixture, "librdkafka's azure_imds asks the instance alone, with the user's query") {
    environment.variables["AZURE_CLIENT_SECRET"] = "unused";
    settings.insert(settings.end(), {{"sasl.oauthbearer.metadata.authentication.type", "azure_imds"},
                                     {"sasl.oauthbearer.token.endpoint.url", "http://imds.test/token"},
                                     {"sasl.oauthbearer.config",
                                      std::string{GENERATE("query", "params")} + "=api-version=1&resource=api://r"}});
    CHECK(request().url == "http://imds.test/token?api-version=1&resource=api://r");
}

TEST_CASE_METHOD(fixture, "Azure credentials that cannot be used are refused by name, and no others are tried") {
    const std::pair<named_settings, const char*> cases[] = {
        {{{"AZURE_CLIENT_CERTIFICATE_PATH", "a"}}, "with a certificate"},
        {{{"IDENTITY_SERVER_THUMBPRINT", "a"}, {"IDENTITY_HEADER", "a"}}, "Service Fabric"},
        {{{"IMDS_ENDPOINT", "a"}}, "Azure Arc"},
        {{{"AZURE_TOKEN_CREDENTIALS", "dev"}}, "a developer's tools"},
        {{{"AZURE_TOKEN_CREDENTIALS", "EnvironmentCredential"}}, "asks for AZURE_CLIENT_SECRET"},
        {{{"AZURE_TOKEN_CREDENTIALS", "WorkloadIdentityCredential"}}, "asks for AZURE_FEDERATED_TOKEN_FILE"},
        {{{"AZURE_FEDERATED_TOKEN_FILE", "f"}}, "set AZURE_CLIENT_ID"},
        {{{"AZURE_CLIENT_SECRET", "s"}, {"AZURE_CLIENT_ID", "id"}}, "AZURE_TENANT_ID"},
        {{{"AZURE_CLIENT_SECRET", "s"}, {"AZURE_CLIENT_ID", "id"}, {"AZURE_TENANT_ID", "../a"}}, "AZURE_TENANT_ID"},
    };
    for (const auto& bad : cases) {
        environment.variables = {bad.first.begin(), bad.first.end()};
        CHECK_THAT(failure_of([&] { request(); }), ContainsSubstring(bad.second));
    }
    CHECK(io.requests.empty());
}

}  // namespace sign_in_tests::azure
