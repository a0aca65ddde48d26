#include <string>

#include "helpers.hpp"

namespace config_tests {
namespace {

const std::string plain_module = "org.apache.kafka.common.security.plain.PlainLoginModule";

kurier::sasl_config login(const std::string& jaas) { return with({{"sasl.jaas.config", jaas}}).sasl; }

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
        {"com.sun.security.auth.module.Krb5LoginModule required keyTab=hunter2;", "sasl.custom_mechanism"},
        {plain_module + " password=hunter2;", "\"required\""},
        {plain_module + " required password=\"hunter2;", "not closed"},
        {plain_module + R"( required password="a"hunter2";)", "name=\"value\""},
        {plain_module + " required password=; hunter2", "name=\"value\""},
        {plain_module + " required hunter2=x;", "an option other than"},
        {plain_module + " required password=a; hunter2", "only one login module"},
        {"x.OAuthBearerLoginModule required clientSecret=\"hunter2\";", "sasl.token_provider"},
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

TEST_CASE("a way of signing in that kurier lacks is named") {
    const std::pair<const char*, const char*> cases[] = {
        {"sasl.jaas.config=com.sun.security.auth.module.Krb5LoginModule required;", "no Kerberos"},
        {"sasl.jaas.config=software.amazon.msk.auth.iam.IAMLoginModule required;", "no AWS MSK IAM"},
        {"sasl.client.callback.handler.class=software.amazon.msk.auth.iam.Handler", "no AWS MSK IAM"},
        {"sasl.login.callback.handler.class=com.google.cloud.Handler", "Google Cloud"},
        {"sasl.login.callback.handler.class=a.OAuthBearerLoginCallbackHandler", "OIDC"},
        {"sasl.oauthbearer.method=oidc", "OIDC"},
    };
    for (const auto& lacking : cases) CHECK_THAT(load_error(lacking.first), ContainsSubstring(lacking.second));
}

TEST_CASE("a security setting that cannot be honoured is refused, unless it asks for nothing") {
    for (const std::string name :
         {"ssl.engine.factory.class", "ssl.provider", "ssl.protocol", "ssl.keystore.type", "ssl.trustmanager.algorithm",
          "security.providers", "sasl.login.callback.handler.class", "sasl.oauthbearer.client.secret",
          "sasl.oauthbearer.token.endpoint.url", "enable.sasl.oauthbearer.unsecure.jwt"}) {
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
         {"sasl.password", "ssl.key.password", "ssl.key.pem", "ssl.keystore.password", "ssl.truststore.password"}) {
        c.set(name, "hunter2");
        CHECK_THAT(to_string(c), ContainsSubstring(std::string{name} + "=[hidden]\n"));
    }
    c.set("ssl.certificate.pem", "-----BEGIN CERTIFICATE----- ... -----BEGIN EC PRIVATE KEY----- hunter2");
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
