#include <chrono>
#include <string>
#include <utility>

#include <kurier/detail/oauth/oidc_settings.hpp>
#include <kurier/sasl/oidc.hpp>

#include "sign_in/tokens.hpp"

namespace sign_in_tests::oidc {

using Catch::Matchers::ContainsSubstring;
using kurier::detail::sign_in_options;

const std::string endpoint = "https://login.test/token";
const std::string login_module = "org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required ";
const named_settings by_secret = {{"sasl.oauthbearer.client.id", "id"},
                                  {"sasl.oauthbearer.client.secret", "hunter2+/"}};

struct fixture {
    fake_io io;

    /// The names may lack "sasl.oauthbearer.".
    static kurier::config settings(const named_settings& more) {
        kurier::config config =
            config_with({{"sasl.mechanism", "OAUTHBEARER"}, {"sasl.oauthbearer.token.endpoint.url", endpoint}});
        for (const auto& [name, value] : more) {
            config.set(name.starts_with("sasl.") || name.starts_with("https.") ? name : "sasl.oauthbearer." + name,
                       value);
        }
        return config;
    }

    kurier::oauth_token fetch(const named_settings& more, http_reply reply = granting()) {
        io.replies = {std::move(reply)};
        const kurier::config config = settings(more);
        return kurier::detail::read_oidc_grant(sign_in_options{config.sasl}).fetch(io);
    }

    http_request request(const named_settings& more) {
        fetch(more);
        return io.requests.back();
    }

    auto life_of(const std::string& body, std::chrono::seconds ahead = 0s) {
        return std::chrono::round<std::chrono::seconds>(fetch(by_secret, {200, body, io.clock - ahead}).expires_at -
                                                        io.clock);
    }

    std::string failure(http_reply reply) {
        return failure_of([&] { fetch(by_secret, std::move(reply)); });
    }

    static std::string refusal(const named_settings& more) {
        return failure_of([&] { kurier::oidc_authenticator::mechanism(settings(more)); });
    }
};

TEST_CASE_METHOD(fixture, "A client secret makes the same request in every dialect") {
    const named_settings dialect =
        GENERATE(named_settings{{"client.id", "id"}, {"client.secret", "s+/"}, {"scope", "a b"}, {"method", "oidc"}},
                 named_settings{{"client.credentials.client.id", "id"},
                                {"client.credentials.client.secret", "s+/"},
                                {"scope", "a b"},
                                {"sasl.jaas.config", login_module + "scope=overridden;"}},
                 named_settings{{"sasl.jaas.config", login_module + "clientId='id' clientSecret='s+/ ' scope='a b';"}},
                 named_settings{
                     {"token.endpoint.url", ""},
                     {"header.urlencode", "false"},
                     {"sasl.jaas.config",
                      login_module +
                          "oauth.client.id=id oauth.client.secret='s+/' oauth.scope='a b' oauth.token.endpoint.uri='" +
                          endpoint + "';"}});
    const http_request sent = request(dialect);
    CHECK(sent.method == "POST");
    CHECK(sent.url == endpoint);
    CHECK(sent.body == "grant_type=client_credentials&scope=a%20b");
    CHECK(header_of(sent, "Authorization") == "Basic aWQ6cysv");
    CHECK(header_of(sent, "Content-Type") == "application/x-www-form-urlencoded");
}

TEST_CASE_METHOD(fixture, "Users' text stays text in a request for a token") {
    const http_request sent = request({{"client.id", "a:b"},
                                       {"client.secret", "+"},
                                       {"header.urlencode", "true"},
                                       {"scope", "x+y"},
                                       {"audience", "é&y=z"}});
    CHECK(sent.body == "grant_type=client_credentials&scope=x%2By&audience=%C3%A9%26y%3Dz");
    CHECK(header_of(sent, "Authorization") == "Basic " + kurier::detail::to_base64("a%3Ab:%2B"));

    const std::string strimzi = login_module + "oauth.client.id=a oauth.client.secret='+';";
    CHECK(header_of(request({{"sasl.jaas.config", strimzi}}), "Authorization") ==
          "Basic " + kurier::detail::to_base64("a:%2B"));
}

TEST_CASE("An endpoint with no scheme is plain HTTP only on loopback") {
    using kurier::detail::checked_url;
    CHECK(checked_url("url", "localhost:14293") == "http://localhost:14293");
    CHECK(checked_url("url", "127.0.0.2/t") == "http://127.0.0.2/t");
    CHECK(checked_url("url", "[::1]:1") == "http://[::1]:1");
    CHECK(checked_url("url", "127.0.0.1.test") == "https://127.0.0.1.test");
    CHECK(checked_url("url", "localhost.test/t") == "https://localhost.test/t");
    CHECK(checked_url("url", "http://login.test") == "http://login.test");
    for (const char* bad : {"ftp://login.test", "https://a b", "https://user:hunter2@login.test", "\"https://a\""}) {
        CHECK_THAT(failure_of([&] { checked_url("url", bad); }),
                   ContainsSubstring("url ") && !ContainsSubstring("hunter2"));
    }
}

TEST_CASE_METHOD(fixture, "A client assertion is signed with RS256 or ES256") {
    const bool rsa = GENERATE(true, false);
    const key_pair key = rsa ? key_pair::rsa() : key_pair::on_curve("P-256");
    io.files["key"] = key.pem("pass word");
    const named_settings given = {
        {"client.id", "id"}, {"assertion.private.key.file", "key"}, {"assertion.private.key.passphrase", "pass word"}};
    const http_request sent = request(given);
    CHECK(field_of(sent, "grant_type") == "client_credentials");
    CHECK(field_of(sent, "client_id") == "id");
    CHECK(field_of(sent, "client_assertion_type") ==
          "urn%3Aietf%3Aparams%3Aoauth%3Aclient-assertion-type%3Ajwt-bearer");
    CHECK(header_of(sent, "Authorization").empty());

    const std::string assertion = field_of(sent, "client_assertion");
    CHECK(key.has_signed(assertion));
    CHECK(json::parse(part_of(assertion, 0)) == json{{"alg", rsa ? "RS256" : "ES256"}, {"typ", "JWT"}});
    json claims = json::parse(part_of(assertion, 1));
    CHECK(claims["jti"] != json::parse(part_of(field_of(request(given), "client_assertion"), 1))["jti"]);
    claims.erase("jti");
    CHECK(claims == json{{"iss", "id"},
                         {"sub", "id"},
                         {"aud", endpoint},
                         {"iat", 1767323045},
                         {"nbf", 1767322985},
                         {"exp", 1767323345}});
}

TEST_CASE("ES256 pads a short number") {
    const key_pair key = key_pair::on_curve("P-256");
    const kurier::detail::jwt_signer signer{{"key", "", key.pem()}, {}, "ES256"};
    std::string token;
    for (int tries = 0; tries < 100'000 && (token.empty() || part_of(token, 2)[0] != 0); ++tries) {
        token = signer.token(json::object(), json::object());
    }
    CHECK(part_of(token, 2)[0] == 0);
    CHECK(key.has_signed(token));
}

TEST_CASE_METHOD(fixture, "The JWT grant takes its claims from the settings and the template as each client does") {
    named_settings given = GENERATE(
        named_settings{{"grant.type", "urn:ietf:params:oauth:grant-type:jwt-bearer"},
                       {"assertion.jwt.template.file", "t"}},
        named_settings{{"jwt.retriever.class", "org.apache.kafka.common.security.oauthbearer.JwtBearerJwtRetriever"},
                       {"assertion.template.file", "t"}});
    given.insert(given.end(), {{"assertion.private.key.pem", key_pair::rsa().pem()},
                               {"assertion.claim.iss", "a"},
                               {"assertion.claim.sub", "b"},
                               {"assertion.claim.exp.seconds", "5"},
                               {"assertion.claim.nbf.seconds", "0"},
                               {"assertion.claim.jti.include", "false"}});
    io.files["t"] =
        "\xEF\xBB\xBF{\"header\":{\"kid\":\"k\",\"alg\":\"none\"},\r\n\"payload\":{\"sub\":\"c\",\"exp\":1}}\r\n";
    const http_request sent = request(given);
    CHECK(field_of(sent, "grant_type") == "urn%3Aietf%3Aparams%3Aoauth%3Agrant-type%3Ajwt-bearer");
    const std::string assertion = field_of(sent, "assertion");
    CHECK(json::parse(part_of(assertion, 0)) == json{{"alg", "RS256"}, {"typ", "JWT"}, {"kid", "k"}});
    CHECK(json::parse(part_of(assertion, 1)) == json{{"iss", "a"},
                                                     {"sub", given[0].first == "grant.type" ? "b" : "c"},
                                                     {"iat", 1767323045},
                                                     {"nbf", 1767323045},
                                                     {"exp", 1767323050}});

    for (const char* bad : {R"({"kid":"k"})", R"({"header":[]})", "{"}) {
        io.files["t"] = bad;
        CHECK_THAT(failure_of([&] { fetch(given); }), ContainsSubstring("template (t) must be JSON"));
    }
}

TEST_CASE_METHOD(fixture, "An assertion's file is read each time, however it was saved, and no secret goes with it") {
    named_settings given = by_secret;
    given.emplace_back("assertion.file", "a");
    for (const std::string& saved :
         {std::string{"x.y\n"}, std::string{"\xEF\xBB\xBFx.y\r\n"}, std::string{"\xFF\xFEx\0.\0y\0", 8}}) {
        io.files["a"] = saved;
        CHECK(field_of(request(given), "client_assertion") == "x.y");
        CHECK(header_of(io.requests.back(), "Authorization").empty());
    }
    io.files["a"] = "\n";
    CHECK(failure_of([&] { fetch(given); }) == "sasl.oauthbearer.assertion.file (a) is empty");
    io.files.clear();
    CHECK(failure_of([&] { fetch(given); }) == "sasl.oauthbearer.assertion.file (a) does not exist");
}

TEST_CASE_METHOD(fixture, "A token lives for the least that is said, by its issuer's clock") {
    const std::string jwt = "e30." + kurier::detail::to_base64url(R"({"exp":1767323145.25})") + ".c";
    CHECK(life_of(R"({"access_token":"opaque","expires_in":60})") == 60s);
    CHECK(life_of(R"({"access_token":"opaque","expires_in":"59.75"})") == 60s);
    CHECK(life_of(R"({"access_token":"opaque"})") == 300s);
    CHECK(life_of(R"({"access_token":"opaque","expires_in":1e300})") == 365 * 24h);
    CHECK(life_of(R"({"access_token":"opaque","expires_in":3600,"expires_on":"1767323095"})") == 50s);
    CHECK(life_of(R"({"id_token":")" + jwt + R"("})") == 100s);
    CHECK(life_of(R"({"expires_in":3600,"access_token":")" + jwt + R"("})") == 100s);

    io.clock += 2h;
    CHECK(life_of(R"({"access_token":")" + jwt + R"("})", 2h) == 100s);
    CHECK_THAT(failure({200, R"({"access_token":")" + jwt + R"("})"}), ContainsSubstring("expired 7099 s ago"));
}

TEST_CASE_METHOD(fixture, "A refusal has the service's words and no secret") {
    const std::string at = endpoint + " answered with HTTP ";
    CHECK(failure({401, R"({"error":"invalid_client","error_description":"Bad hunter2+/\nline"})"}) ==
          at + "401: invalid_client: Bad [hidden]?line");
    CHECK(failure({400, R"({"errorCode":"E1","errorSummary":"aWQ6aHVudGVyMisv hunter2%2B%2F"})"}) ==
          at + "400: E1: [hidden] [hidden]");
    CHECK(failure({403, R"({"error":{"message":"Denied"}})", io.clock + 10min}) ==
          at + "403: Denied; this machine's clock is 600 s behind the service's");
    CHECK(failure({503, "Down\n"}) == "temporary: " + at + "503: Down");
    CHECK(failure({429, ""}) == "temporary: " + at + "429");
    CHECK(failure({302, "hunter2"}) == at + "302, but no redirect is followed");
    CHECK(failure({200, R"({"access_token":"hunter2")"}) == endpoint + " did not answer with a JSON object");
    CHECK(failure({200, R"({"token":"hunter2","error":"no"})"}) == endpoint + " answered with no access_token: no");
    CHECK_THAT(failure({200, R"({"a":)" + std::string(100'000, '[') + std::string(100'000, ']') + '}'}),
               ContainsSubstring("JSON object"));
}

TEST_CASE_METHOD(fixture, "A token can come from a file") {
    const kurier::config config = settings(
        GENERATE(named_settings{{"token.endpoint.url", "file:///run/token"}},
                 named_settings{{"token.endpoint.url", "file:/run/token"}},
                 named_settings{{"sasl.jaas.config", login_module + "oauth.access.token.location='/run/token';"}}));
    io.files["/run/token"] = "e30." + kurier::detail::to_base64url(R"({"exp":1767323145})") + ".c\n";
    const kurier::oauth_token token =
        kurier::detail::token_file::named_by(sign_in_options{config.sasl}).value().fetch(io);
    CHECK(token.value + '\n' == io.files["/run/token"]);
    CHECK(token.expires_at == io.clock + 100s);
}

TEST_CASE_METHOD(fixture, "Extensions are read in both dialects") {
    const kurier::config config = settings({GENERATE(
        named_settings::value_type{"extensions", R"(identityPoolId=p\,q, logicalCluster=lkc-1)"},
        named_settings::value_type{
            "sasl.jaas.config", login_module + "extension_logicalCluster='lkc-1' extension_identityPoolId='p,q';"})});
    CHECK(kurier::detail::read_extensions(sign_in_options{config.sasl}) ==
          named_settings{{"identityPoolId", "p,q"}, {"logicalCluster", "lkc-1"}});
}

TEST_CASE_METHOD(fixture, "The endpoint's authority and the client's certificate come from any store") {
    const security::identity authority{{.name = "ca"}};
    const security::identity client{{.name = "client", .issuer = &authority, .hosts = "DNS:client.test"}};
    io.files = {{"trust", authority.pkcs12("word")}, {"own", client.pkcs12("word", &authority)}};
    const http_request sent = request(
        {{"sasl.jaas.config", login_module + "clientId=id ssl.truststore.location=trust ssl.truststore.password=word "
                                             "ssl.keystore.location=own ssl.keystore.password=word;"},
         {"sasl.login.connect.timeout.ms", "1000"},
         {"sasl.login.read.timeout.ms", "2000"}});
    CHECK(sent.tls.ca_pem == authority.certificate_pem());
    CHECK(sent.tls.identity_pem == client.certificate_pem() + authority.certificate_pem() + client.key_pem());
    CHECK(sent.body == "grant_type=client_credentials&client_id=id");
    CHECK(sent.connect_timeout == 1s);
    CHECK(sent.timeout == 3s);
}

TEST_CASE_METHOD(fixture, "Settings for OIDC that cannot work are refused when the producer is made") {
    const auto with_secret = [](const std::string& name, const std::string& value) {
        named_settings all = by_secret;
        all.emplace_back(name, value);
        return all;
    };
    const std::string key = "assertion.private.key.pem";
    const std::pair<named_settings, const char*> cases[] = {
        {{{"method", "oidc"}, {"token.endpoint.url", ""}}, "sasl.oauthbearer.token.endpoint.url is not set"},
        {{}, "needs a client secret or an assertion"},
        {{{"client.secret", "hunter2"}}, "client.id is not set"},
        {with_secret("client.credentials.client.secret", "other"), "contradicts"},
        {with_secret("grant.type", "password"), "must be client_credentials or"},
        {with_secret("assertion.claim.iss", "a"), "needs a key or a file"},
        {with_secret("assertion.algorithm", "HS256"), "must be RS256 or ES256"},
        {with_secret("assertion.claim.exp.seconds", "5m"), "a whole number from 1"},
        {with_secret("header.urlencode", "yes"), "true or false"},
        {with_secret("extensions", "auth=x"), "not 'auth'"},
        {with_secret("extensions", "a=1,2"), "like a=1,b=2"},
        {with_secret("https.ca.location", "/nonexistent"), "https.ca.location (/nonexistent) does not exist"},
        {with_secret("https.ca.pem", "hunter2"), "https.ca.pem is n"},
        {with_secret("sasl.jaas.config", login_module + "clientID=a;"), "lacks for OIDC: clientID"},
        {with_secret("sasl.jaas.config", login_module + "hunter2=a;"), "an option that kurier lacks for OIDC"},
        {with_secret("scope", "a&audience=b"), "sasl.oauthbearer.audience"},
        {with_secret("scope", "a%20b"), "unencoded"},
        {{{"assertion.private.key.file", R"('{"secret": "hunter2"}')"}}, "must name a file"},
        {{{"assertion.private.key.file", "hunter2" + std::string(300, 'x')}}, "must name a file"},
        {{{"assertion.private.key.file", key_pair::rsa().pem()}}, "must name a file"},
        {{{key, key_pair::rsa().pem("word")}, {"assertion.private.key.passphrase", "hunter2"}}, "passphrase is wrong"},
        {{{key, key_pair::rsa().pem()}, {"assertion.algorithm", "ES256"}}, "a key for RS256"},
        {{{key, key_pair::on_curve("P-384").pem()}}, "neither RSA nor on the curve P-256"},
    };
    for (const auto& bad : cases) {
        CHECK_THAT(refusal(bad.first),
                   ContainsSubstring(bad.second) && !ContainsSubstring("hunter2") && !ContainsSubstring("MII"));
    }
}

}  // namespace sign_in_tests::oidc
