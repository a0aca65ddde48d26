#include <string>

#include "helpers.hpp"

namespace config_tests {
namespace {

const std::string plain_module = "org.apache.kafka.common.security.plain.PlainLoginModule";

kurier::sasl_config login(const std::string& jaas) { return with({{"sasl.jaas.config", jaas}}).sasl; }

auto chosen_sign_in_of(const std::string& file) { return kurier::detail::settings::chosen_sign_in(load(file)); }

}  // namespace

TEST_CASE("TLS settings of both dialects reach their fields") {
    const std::pair<const char*, std::string kurier::tls_config::*> fields[] = {
        {"ssl.ca.location", &kurier::tls_config::ca_location},
        {"ssl.ca.pem", &kurier::tls_config::ca_pem},
        {"ssl.truststore.certificates", &kurier::tls_config::ca_pem},
        {"ssl.truststore.location", &kurier::tls_config::truststore_location},
        {"ssl.truststore.password", &kurier::tls_config::truststore_password},
        {"ssl.certificate.location", &kurier::tls_config::certificate_location},
        {"ssl.certificate.pem", &kurier::tls_config::certificate_pem},
        {"ssl.keystore.certificate.chain", &kurier::tls_config::certificate_pem},
        {"ssl.key.location", &kurier::tls_config::key_location},
        {"ssl.key.pem", &kurier::tls_config::key_pem},
        {"ssl.keystore.key", &kurier::tls_config::key_pem},
        {"ssl.key.password", &kurier::tls_config::key_password},
        {"ssl.keystore.location", &kurier::tls_config::keystore_location},
        {"ssl.keystore.password", &kurier::tls_config::keystore_password},
        {"ssl.cipher.suites", &kurier::tls_config::cipher_suites},
        {"ssl.curves.list", &kurier::tls_config::curves},
        {"ssl.sigalgs.list", &kurier::tls_config::signature_algorithms},
        {"ssl.crl.location", &kurier::tls_config::crl_location},
    };
    for (const auto& field : fields) CHECK(with({{field.first, field.first}}).tls.*field.second == field.first);
    CHECK(with({{"ssl.ca.location", "probe"}}).tls.ca_location.empty());
    CHECK(with({{"sasl.password", " a "}}).sasl.password == " a ");
    CHECK_FALSE(with({{"enable.ssl.certificate.verification", "false"}}).tls.verify_certificate);
    CHECK_FALSE(with({{"ssl.endpoint.identification.algorithm", ""}}).tls.verify_host);
    CHECK_FALSE(with({{"ssl.endpoint.identification.algorithm", "none"}}).tls.verify_host);
    CHECK(with({{"ssl.endpoint.identification.algorithm", "HTTPS"}}).tls.verify_host);
}

TEST_CASE("only TLS 1.2 and 1.3 can be enabled") {
    CHECK(with({{"ssl.enabled.protocols", "TLSv1.3"}}).tls.min_version == kurier::tls_version::v1_3);
    CHECK(with({{"ssl.enabled.protocols", "TLSv1.2, TLSv1"}}).tls.max_version == kurier::tls_version::v1_2);
    for (const char* bad : {"TLSv1.1", "SSLv3,TLSv1.2", "1.3", ","}) {
        CHECK_THAT(set_error("ssl.enabled.protocols", bad), ContainsSubstring("TLSv1.2, TLSv1.3 or both"));
    }
}

TEST_CASE("sasl.jaas.config gives the user name and the password") {
    const kurier::sasl_config quoted = login(plain_module + R"( required username="a b" password="p;=\"'\\//";)");
    CHECK(quoted.username == "a b");
    CHECK(quoted.password == R"(p;="'\//)");
    CHECK_FALSE(quoted.delegation_token);

    const kurier::sasl_config token = login(
        "shaded.kafka.scram.ScramLoginModule REQUIRED /* id */ password = 'x\"' // hmac\n username=id "
        "tokenauth=true serviceName=kafka");
    CHECK(token.username == "id");
    CHECK(token.password == "x\"");
    CHECK(token.delegation_token);

    CHECK(login("org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required ;").username.empty());
}

TEST_CASE("a bad sasl.jaas.config is refused by its cause, and never quoted") {
    const std::pair<std::string, const char*> cases[] = {
        {"hunter2", "login module is not"},
        {"com.example.LdapLoginModule required keyTab=hunter2;", "sasl.custom_mechanism"},
        {plain_module + " password=hunter2;", "\"required\""},
        {plain_module + " required password=\"hunter2;", "not closed"},
        {plain_module + R"( required password="a"hunter2";)", "name=\"value\""},
        {plain_module + " required password=; hunter2", "name=\"value\""},
        {plain_module + " required hunter2=x;", "an option other than"},
        {plain_module + " required password=a; hunter2", "only one login module"},
        {"x.OAuthBearerLoginModule required clientSecret=\"hunter2;", "not closed"},
    };
    for (const auto& bad : cases) {
        CHECK_THAT(set_error("sasl.jaas.config", bad.first), ContainsSubstring("sasl.jaas.config") &&
                                                                 ContainsSubstring(bad.second) &&
                                                                 !ContainsSubstring("hunter2"));
    }
}

TEST_CASE("curly quotation marks in sasl.jaas.config are refused by name, unless straight ones hold them") {
    for (const char* options :
         {"username=“a” password=“hunter2”;", "username=‘a’ password='hunter2';", "username=\"a” password=\"hunter2\";",
          "username=\"a” password=“hunter2\";", "username=\"a\" password=\"hunter2”;"}) {
        CHECK_THAT(set_error("sasl.jaas.config", plain_module + " required " + options),
                   ContainsSubstring("curly quotation marks") && !ContainsSubstring("hunter2"));
    }
    CHECK_THAT(set_error("sasl.jaas.config", plain_module + "\u00A0required;"), ContainsSubstring("no-break space"));
    CHECK(login(plain_module + " required username=a password=\"it’s\";").password == "it’s");
}

TEST_CASE("the settings choose a way to sign in, and a cloud only by name") {
    using kurier::detail::settings::sign_in;
    const std::string bearer = "sasl.mechanism=OAUTHBEARER\n";
    const std::string handler = bearer + "sasl.login.callback.handler.class=";
    const std::pair<std::string, sign_in> cases[] = {
        {"", sign_in::kerberos},
        {"sasl.mechanism=GSSAPI", sign_in::kerberos},
        {"sasl.mechanism=AWS_MSK_IAM", sign_in::aws},
        {handler + "software.amazon.msk.auth.iam.IAMOAuthBearerLoginCallbackHandler", sign_in::aws},
        {handler + "com.google.cloud.hosted.kafka.auth.GcpLoginCallbackHandler", sign_in::google},
        {handler + "com.azure.spring.cloud.service.kafka.KafkaOAuth2AuthenticateCallbackHandler", sign_in::azure},
        {handler + "org.apache.kafka.common.security.oauthbearer.secured.OAuthBearerLoginCallbackHandler",
         sign_in::oidc},
        {bearer + "sasl.oauthbearer.method=OIDC", sign_in::oidc},
        {bearer + "sasl.oauthbearer.token.endpoint.url=https://login.example.com", sign_in::oidc},
        {bearer + "sasl.oauthbearer.method=oidc\nsasl.oauthbearer.metadata.authentication.type=azure_imds",
         sign_in::azure},
        {bearer + "sasl.oauthbearer.token.source=aws", sign_in::aws},
        {bearer + "sasl.oauthbearer.token.source=Google", sign_in::google},
        {bearer + "sasl.oauthbearer.token.source=azure", sign_in::azure},
        {bearer + "sasl.oauthbearer.method=default", sign_in::none},
        {"sasl.username=a", sign_in::none},
        {"sasl.oauthbearer.method=oidc", sign_in::none},
        {"sasl.mechanism=PLAIN\nsasl.oauthbearer.token.source=aws\nsasl.kerberos.service.name=kafka", sign_in::none},
    };
    for (const auto& each : cases) {
        CAPTURE(each.first);
        CHECK(chosen_sign_in_of("security.protocol=SASL_SSL\n" + each.first) == each.second);
        CHECK(chosen_sign_in_of("security.protocol=SSL\n" + each.first) == sign_in::none);
    }
}

TEST_CASE("settings for signing in are kept as their client reads them, and the last sasl.jaas.config counts") {
    using named_values = kurier::sasl_config::named_values;
    CHECK(load(R"(sasl.oauthbearer.client.secret=a\tb)").sasl.options ==
          named_values{{"sasl.oauthbearer.client.secret", R"(a\tb)"}});
    CHECK(load(R"(sasl.oauthbearer.scope=api\://a b )").sasl.options ==
          named_values{{"sasl.oauthbearer.scope", "api://a b"}});
    CHECK(with({{"sasl.kerberos.keytab", "a"}, {"sasl.kerberos.keytab", ""}}).sasl.options.empty());
    CHECK(with({{"sasl.jaas.config", "a.IAMLoginModule required awsRoleArn=old;"},
                {"sasl.jaas.config", "a.IAMLoginModule required awsProfileName='p q';"}})
              .sasl.jaas_options == named_values{{"awsProfileName", "p q"}});

    CHECK_THAT(set_error("sasl.oauthbearer.method", "odic"), ContainsSubstring("default oidc"));
    CHECK_THAT(set_error("sasl.oauthbearer.metadata.authentication.type", "aws_iam"), ContainsSubstring("azure_imds"));
    CHECK_THAT(load_error("sasl.oauthbearer.scop=a"), ContainsSubstring("the nearest is sasl.oauthbearer.scope"));
    CHECK_THAT(load_error("sasl.oauthbearer.scope=a sasl.oauthbearer.client.secret=hunter2"),
               ContainsSubstring("a line of its own") && !ContainsSubstring("hunter2"));
}

TEST_CASE("a security setting that cannot be honoured is refused, unless it asks for nothing") {
    for (const std::string name :
         {"ssl.engine.factory.class", "ssl.provider", "ssl.protocol", "ssl.keystore.type", "ssl.trustmanager.algorithm",
          "security.providers", "sasl.login.callback.handler.class", "sasl.login.class",
          "sasl.oauthbearer.jwt.retriever.class", "enable.sasl.oauthbearer.unsecure.jwt"}) {
        CHECK_THAT(set_error(name, "hunter2"),
                   ContainsSubstring(name + " cannot be honoured") && !ContainsSubstring("hunter2"));
        CHECK(set_error(name, "") == "no error");
    }
    CHECK(with({{"ssl.keystore.type", "pkcs12"}, {"ssl.truststore.type", "PEM"}}).notes().empty());
    CHECK(set_error("ssl.protocol", "TLSv1.2") == "no error");
}

TEST_CASE("no secret is printed or noted") {
    config c = with({{"basic.auth.user.info", "hunter2"}, {"schema.registry.ssl.key.password", "hunter2"}});
    for (const char* name :
         {"sasl.password", "ssl.key.password", "ssl.key.pem", "ssl.keystore.password", "ssl.truststore.password",
          "sasl.oauthbearer.client.secret", "sasl.oauthbearer.client.credentials.client.secret",
          "sasl.oauthbearer.assertion.private.key.passphrase", "sasl.oauthbearer.assertion.private.key.pem"}) {
        c.set(name, "hunter2");
        CHECK_THAT(to_string(c), ContainsSubstring(std::string{name} + "=[hidden]\n"));
    }
    c.set("ssl.certificate.pem", "-----BEGIN CERTIFICATE----- ... -----BEGIN EC PRIVATE KEY----- hunter2");
    c.set("sasl.jaas.config", "a.OAuthBearerLoginModule required clientSecret=hunter2;");
    c.set("sasl.oauthbearer.token.endpoint.url",
          GENERATE("https://user:hunter2@login.test", "https://login.test?key=hunter2"));
    c.set("sasl.oauthbearer.config", "clientSecret=hunter2");
    c.set("sasl.oauthbearer.assertion.file", "eyJhunter2");
    c.client_id = "a sasl.password=hunter2";
    c.sasl.mechanism = "PLAIN hunter2";
    c.bootstrap_servers = {"user:hunter2@host"};
    CHECK_THAT(to_string(c) + notes_of(c) + error_of([&] { c.validate(); }), !ContainsSubstring("hunter2"));
}

TEST_CASE("no mistake in a file puts a secret in the error") {
    for (const char* text : {
             "sasl.password=a\nhunter2.x",
             "sasl.passwordhunter2",
             "hunter2",
             "ssl.key.pem=-----BEGIN PRIVATE KEY-----\nhunter2",
             "linger.ms=5\\\nsasl.password=hunter2",
             "sasl.mechanism=PLAIN \\\nsasl.password=hunter2",
             "sasl.mechanism=PLAIN\\\nhunter2",
             "sasl.mechanism=PLAIN hunter2",
             "client.id=a\\\nsasl.password: hunter2",
             "client.id=a sasl.password=hunter2",
             "ssl.truststore.location=a.p12 ssl.truststore.password hunter2",
             "acks=all\\\nhunter2",
             "partitioner.class=a\\\nhunter2",
             "queue.buffering.max.kbytes=1\\\nhunter2",
             "sasl.passwordhunter2=x",
             "sasl.jaas.config=a.PlainLoginModule required\npassword=\"hunter2\";",
             "acks=all sasl.password hunter2",
             "bootstrap.servers=kafka://user:hunter2@host:9092",
             "ssl.key.password=hunter2\\u00",
             "sasl.password=hunter2\\u0000\\\nacks=1",
             "ssl.key.password=hunter2\\u0000",
             "sasl.password=hunter2\nsasl.jaas.config=a.PlainLoginModule required password=hunter2x;",
         }) {
        CHECK_THAT(load_error(text),
                   ContainsSubstring("file, line ") && !ContainsSubstring("hunter2") && !ContainsSubstring("HUNTER2"));
    }
    CHECK_THAT(notes_of(load("sasl.password=a\nhunter2.x=y")),
               ContainsSubstring("line 2 is ignored") && !ContainsSubstring("hunter2"));
    CHECK_THAT(set_error("sasl.password=hunter2", ""), ContainsSubstring("unknown") && !ContainsSubstring("hunter2"));
}

}  // namespace config_tests
