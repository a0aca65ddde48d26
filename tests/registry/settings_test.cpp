#include <string>

#include <kurier/connector.hpp>
#include <kurier/detail/config/load.hpp>
#include <kurier/tls.hpp>

#include "registry/lookup_support.hpp"
#include "security/pki.hpp"

namespace lookup_tests::reading {

using kurier::detail::transport_access;

struct any_connector {
    void connect(const kurier::connect_request& request);
};

static_assert(transport_access::store_reader_of<kurier::tcp_transport>() == nullptr);
static_assert(transport_access::store_reader_of<kurier::connector_transport<any_connector>>() == nullptr);

const std::string ssl = "schema.registry.ssl.";

TEST_CASE_METHOD(fixture, "The registry's defaults") {
    const auto sent = request({});
    CHECK(sent.connect_timeout == 5s);
    CHECK(sent.timeout == 20s);
    CHECK(sent.max_reply_bytes == 16 << 20);
    CHECK((sent.tls.verify_certificate && sent.tls.verify_host && !sent.basic));
    CHECK(described.skip_known_types);
    CHECK(log.empty());
}

TEST_CASE_METHOD(fixture, "The registry's settings are taken with their prefix and without") {
    const auto sent = request({{"schema.registry.http.connect.timeout.ms", "1000"},
                               {"http.read.timeout.ms", "2000"},
                               {"skip.known.types", "FALSE"}});
    CHECK(sent.timeout == 3s);
    CHECK_FALSE(described.skip_known_types);
}

TEST_CASE_METHOD(fixture, "A URL may have a path and a user, which goes only to its own host") {
    make({{"schema.registry.url", " https://k%40:s%2F+:x@a.test:1/api// , http://[::1]:2/,"}});
    failed();
    CHECK(calls() == lines{"POST https://a.test:1/api/subjects/orders-value/versions?normalize=false",
                           "POST http://[::1]:2/subjects/orders-value/versions?normalize=false"});
    CHECK(io.requests[0].basic.value().user == "k@");
    CHECK(io.requests[0].basic.value().password == "s/+:x");
    CHECK_FALSE(io.requests[1].basic);
}

TEST_CASE_METHOD(fixture, "A bad URL is refused without its password") {
    const char* url =
        GENERATE("", ",", "sr.test:8081", "mock://a", "https://", "\"https://a\"", "https://a # b",
                 "http://a/;http://b", "https://a?key=hunter2", "https://u:1/hunter2@a", "https://u:hunter2,x@a",
                 "https://u:1,hunter2@a", "https://u:hunter2%00@a", "u:hunter2@a", "https://u:hunter2@a:port");
    CAPTURE(url);
    CHECK_THAT(refusal({{"schema.registry.url", url}}),
               ContainsSubstring("schema.registry.url") && !ContainsSubstring("hunter2"));
}

TEST_CASE_METHOD(fixture, "The subject strategies, for keys and for values") {
    const auto [name, subject] =
        GENERATE(table<std::string, std::string>({{"TopicNameStrategy", "orders-key"},
                                                  {"RecordNameStrategy", "shop.Order"},
                                                  {"TopicRecordNameStrategy", "orders-shop.Order"}}));
    const std::string package = GENERATE("", "io.confluent.kafka.serializers.subject.");
    const named_settings given{{"key.subject.name.strategy", package + name}};
    CHECK_THAT(request(given).url, ContainsSubstring("/subjects/orders-value/"));
    for_key = true;
    CHECK_THAT(request(given).url, ContainsSubstring("/subjects/" + subject + '/'));
    local.record_name.clear();
    CHECK(refusal(given).starts_with(name == "TopicNameStrategy" ? "no refusal" : "key.subject.name.strategy needs"));
}

TEST_CASE_METHOD(fixture, "Each source of basic credentials") {
    const auto sent = request(GENERATE(
        named_settings{{"basic.auth.user.info", "me:a:b"}},
        named_settings{{"schema.registry.basic.auth.user.info", "me:a:b"},
                       {"basic.auth.credentials.source", "USER_INFO"},
                       {"schema.registry.url", "https://other:x@sr.test"}},
        named_settings{
            {"basic.auth.credentials.source", "SASL_INHERIT"}, {"sasl.username", "me"}, {"sasl.password", "a:b"}}));
    CHECK(sent.basic.value().user == "me");
    CHECK(sent.basic.value().password == "a:b");
}

TEST_CASE_METHOD(fixture, "A static token goes with the cluster and the pool") {
    const auto sent = request({{"bearer.auth.token", "t"},
                               {"bearer.auth.logical.cluster", "lsrc-1"},
                               {"bearer.auth.identity.pool.id", "pool-1"}});
    CHECK(header_of(sent, "Authorization") == "Bearer t");
    CHECK(header_of(sent, "target-sr-cluster") == "lsrc-1");
    CHECK(header_of(sent, "Confluent-Identity-Pool-Id") == "pool-1");
}

TEST_CASE_METHOD(fixture, "OIDC is inherited, and the registry's own settings win") {
    answer({R"({"access_token":"t"})"});
    const auto sent = request(
        {{"bearer.auth.credentials.source", "SASL_OAUTHBEARER_INHERIT"},
         {"bearer.auth.scope", "schemas all"},
         {"sasl.oauthbearer.token.endpoint.url", "https://login.test/t"},
         {"sasl.jaas.config",
          "a.OAuthBearerLoginModule required clientId=id clientSecret=s scope=kafka extension_identityPoolId=p;"}});
    CHECK(io.requests[0].url == "https://login.test/t");
    CHECK(io.requests[0].body == "grant_type=client_credentials&scope=schemas%20all");
    CHECK(header_of(io.requests[0], "Authorization") == "Basic aWQ6cw==");
    CHECK(header_of(sent, "Authorization") == "Bearer t");
    CHECK(header_of(sent, "Confluent-Identity-Pool-Id") == "p");
}

TEST_CASE_METHOD(fixture, "What the registry's client cannot honour is refused by name") {
    const auto [name, value] = GENERATE(table<std::string, std::string>({
        {"use.latest.with.metadata", "a=b"},
        {"use.schema.guid", "x"},
        {"json.fail.invalid.schema", "true"},
        {"rule.executors._default_.param.secret", "hunter2"},
        {"context.name.strategy", "a.B"},
        {"reference.subject.name.strategy", "QualifiedReferenceSubjectNameStrategy"},
        {"latest.cache.ttl.sec", "60"},
        {"schema.registry.proxy.host", "p"},
        {"request.header.Key", "hunter2"},
        {"bearer.auth.custom.provider.class", "a.B"},
        {"bearer.auth.credentials.source", "CUSTOM"},
        {"value.subject.name.strategy", "AssociatedNameStrategy"},
        {"value.subject.name.strategy", "com.acme.TopicNameStrategy"},
        {"value.schema.id.serializer", "a.B"},
        {"auto.register.schemas", "no"},
        {"use.schema.id", "2147483648"},
        {"http.read.timeout.ms", "0"},
        {"basic.auth.user.info", "hunter2"},
        {"basic.auth.user.info", "\"a:hunter2\""},
        {"basic.auth.user.info", "a:hunter2\xC2\xA0"},
        {"bearer.auth.token", "Bearer hunter2"},
        {"schema.registry.ssl.crl.location", "f"},
        {"schema.registry.ssl.enabled.protocols", "TLSv1.3"},
        {"schema.registry.ssl.ca.location", "missing"},
        {"schema.registry.ssl.key.pem", "hunter2"},
        {"schema.registry.other", "hunter2"},
        {"topic[a].use.schema.id", "1"},
    }));
    CHECK_THAT(refusal({{name, value}}), ContainsSubstring(name) && !ContainsSubstring("hunter2"));
    CHECK(io.requests.empty());
}

TEST_CASE_METHOD(fixture, "Settings of the registry that are at odds, or lack another, are refused") {
    const auto refuses = [&](const named_settings& given, const std::string& words) {
        CHECK_THAT(refusal(given), ContainsSubstring(words));
    };
    refuses({{"basic.auth.userinfo", "x"}}, "the nearest is basic.auth.user.info");
    refuses({{"schema.registry.urls", "x"}}, "the nearest is schema.registry.url");
    refuses({{"basic.auth.user.info", "a:b"}, {"schema.registry.basic.auth.user.info", "a:c"}}, "contradicts");
    refuses({{"basic.auth.user.info", "a:b"}, {"bearer.auth.token", "t"}}, "both USER_INFO and STATIC_TOKEN");
    refuses({{"basic.auth.credentials.source", "URL"}, {"bearer.auth.credentials.source", "OAUTHBEARER"}}, "both set");
    refuses({{"basic.auth.credentials.source", "USER_INFO"}}, "basic.auth.user.info is not set");
    refuses({{"basic.auth.credentials.source", "SASL_INHERIT"}}, "sasl.username");
    refuses({{"bearer.auth.credentials.source", "OAUTHBEARER"}}, "bearer.auth.issuer.endpoint.url is not set");
    refuses({{"bearer.auth.credentials.source", "SASL_OAUTHBEARER_INHERIT"}, {"sasl.oauthbearer.assertion.file", "f"}},
            "not with sasl.oauthbearer.assertion.file");
}

TEST_CASE_METHOD(fixture, "A setting of the registry without effect draws a warning, unless it asks for nothing") {
    make({{"latest.cache.ttl.sec", "-1"},
          {"json.fail.invalid.schema", "false"},
          {ssl + "truststore.type", "pem"},
          {"max.retries", "5"},
          {"use.latest.version", "true"}});
    CHECK(log ==
          "max.retries is ignored: the registry is asked again until the records time out\n"
          "use.latest.version is ignored: as in Java, it does nothing until auto.register.schemas is false\n");
}

TEST_CASE_METHOD(fixture, "A check of the registry's certificate goes off only with a warning") {
    CHECK_FALSE(request({{ssl + "endpoint.identification.algorithm", ""}}).tls.verify_host);
    CHECK_THAT(log, ContainsSubstring("turns off the check of the schema registry's host name"));
    CHECK_FALSE(request({{"schema.registry.enable.ssl.certificate.verification", "false"}}).tls.verify_certificate);
    CHECK_THAT(log, ContainsSubstring("turns off the check of the schema registry's certificate"));
}

TEST_CASE_METHOD(fixture, "The registry's certificates") {
    const security::identity authority{{.name = "ca"}};
    const security::identity client{{.name = "client", .issuer = &authority, .hosts = "DNS:client.test"}};
    SECTION("PEM needs no reader, and its files are read for each lookup") {
        io.files = {{"ca", authority.certificate_pem()}, {"own", client.certificate_pem()}, {"key", client.key_pem()}};
        const auto sent = request(
            {{ssl + "ca.location", "ca"}, {ssl + "certificate.location", "own"}, {ssl + "key.location", "key"}});
        CHECK(sent.tls.ca_pem == authority.certificate_pem());
        CHECK(sent.tls.identity_pem == client.certificate_pem() + client.key_pem());
        io.files["ca"] = client.certificate_pem();
        failed();
        CHECK(io.requests.back().tls.ca_pem == client.certificate_pem());
        io.files.erase("key");
        CHECK_THAT(failed().words, ContainsSubstring("ssl.key.location (key) does not exist"));
    }
    SECTION("an encrypted key needs its password") {
        named_settings given{{ssl + "keystore.certificate.chain", client.certificate_pem()},
                             {ssl + "keystore.key", client.key_pem("word")}};
        CHECK_THAT(refusal(given), ContainsSubstring("schema.registry.ssl.key.password is not set"));
        given.emplace_back(ssl + "key.password", "word");
        CHECK(request(given).tls.key_password == "word");
    }
    SECTION("other stores need a transport with TLS") {
        io.files = {{"trust", authority.pkcs12("word")}, {"own", client.pkcs12("word", &authority)}};
        const named_settings given{{ssl + "truststore.location", "trust"},
                                   {ssl + "truststore.password", "word"},
                                   {ssl + "keystore.location", "own"},
                                   {ssl + "keystore.password", "word"}};
        CHECK_THAT(refusal(given),
                   ContainsSubstring("ssl.truststore.location (trust)") && ContainsSubstring("tls_transport"));
        reader = GENERATE(
            transport_access::store_reader_of<kurier::tls_transport>(),
            transport_access::store_reader_of<kurier::connector_transport<any_connector, kurier::runtime_transport>>());
        const auto sent = request(given);
        CHECK(sent.tls.ca_pem == authority.certificate_pem());
        CHECK(sent.tls.identity_pem == client.certificate_pem() + authority.certificate_pem() + client.key_pem());
    }
}

TEST_CASE(
    "Each of the registry's names that a config keeps has a verdict, and each that is honoured is in the manual") {
    namespace settings = kurier::detail::settings;
    for (const std::string_view name : settings::split(settings::registry_names)) {
        const std::string_view bare = settings::without_registry_prefix(name);
        CAPTURE(name);
        CHECK((name.ends_with('*') || settings::lists_name(kurier::detail::honoured_registry_names, bare) ||
               kurier::detail::find_unhonoured(bare) != nullptr));
    }
    const std::string page = settings::read_file("docs/registry-settings.md");
    for (const std::string_view name : settings::split(kurier::detail::honoured_registry_names)) {
        CAPTURE(name);
        CHECK(page.find(settings::join({name, "`"})) != std::string::npos);
    }
}

}  // namespace lookup_tests::reading
