#include <memory>
#include <string>

#include "security/tls_peers.hpp"

namespace security::algorithms {

using kurier::errc;
using kurier::tls_version;

TEST_CASE_METHOD(tls_fixture, "ssl.cipher.suites is read in Java's way and in librdkafka's") {
    const auto [suites, newest, with_1_2] = GENERATE(table<std::string, std::string, std::string>({
        {"TLS_AES_128_GCM_SHA256", "TLS_AES_128_GCM_SHA256", ""},
        {"TLS_AES_128_GCM_SHA256:TLS_AES_256_GCM_SHA384", "TLS_AES_128_GCM_SHA256", ""},
        {"TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256", "ECDHE-ECDSA-AES128-GCM-SHA256", "ECDHE-ECDSA-AES128-GCM-SHA256"},
        {"TLS_ECDHE_ECDSA_WITH_AES_128_CBC_SHA , TLS_CHACHA20_POLY1305_SHA256", "TLS_CHACHA20_POLY1305_SHA256",
         "ECDHE-ECDSA-AES128-SHA"},
        {"SSL_RSA_WITH_3DES_EDE_CBC_SHA,TLS_ECDH_RSA_WITH_AES_128_GCM_SHA256,TLS_EMPTY_RENEGOTIATION_INFO_SCSV,"
         "TLS_ECDHE_ECDSA_WITH_NULL_SHA,SSL_ECDHE_ECDSA_WITH_AES_128_CBC_SHA",
         "ECDHE-ECDSA-AES128-SHA", "ECDHE-ECDSA-AES128-SHA"},
        {"ECDHE-ECDSA-AES128-SHA", "TLS_AES_256_GCM_SHA384", "ECDHE-ECDSA-AES128-SHA"},
        {"ECDHE+AESGCM, !AES256 NO-SUCH-WORD", "TLS_AES_256_GCM_SHA384", "ECDHE-ECDSA-AES128-GCM-SHA256"},
        {"TLS_AES_128_GCM_SHA256:ECDHE+CHACHA20", "TLS_AES_128_GCM_SHA256", "ECDHE-ECDSA-CHACHA20-POLY1305"},
    }));
    CAPTURE(suites);
    settings.tls.cipher_suites = suites;
    CHECK(talk().far.cipher == newest);
    broker.max_version = TLS1_2_VERSION;
    CHECK(talk().far.cipher == with_1_2);
}

TEST_CASE_METHOD(tls_fixture, "No cipher list lets a broker go without a certificate, or without encryption") {
    const std::string weak = GENERATE("aNULL", "eNULL");
    broker.max_version = TLS1_2_VERSION;
    broker.prepare = [&](SSL_CTX& context) { SSL_CTX_set_cipher_list(&context, (weak + ":@SECLEVEL=0").c_str()); };
    settings.tls.cipher_suites = "ALL:" + weak + ":@SECLEVEL=0";
    CHECK(talk().error == errc::tls_handshake_failed);
}

TEST_CASE_METHOD(tls_fixture, "ssl.curves.list and ssl.sigalgs.list limit the handshake") {
    broker.max_version = GENERATE(TLS1_2_VERSION, TLS1_3_VERSION);
    broker.prepare = [](SSL_CTX& context) { SSL_CTX_set1_groups_list(&context, "P-384:P-256"); };
    settings.tls.curves = "X25519:P-256";
    settings.tls.signature_algorithms = "RSA-PSS+SHA256:ECDSA+SHA256";
    CHECK(talk().echo == "ping");
    SECTION("no curve in common") { settings.tls.curves = "X25519"; }
    SECTION("no signature in common") { settings.tls.signature_algorithms = "RSA-PSS+SHA256"; }
    CHECK(talk().error == errc::tls_handshake_failed);
}

TEST_CASE_METHOD(tls_fixture, "Unusable lists of algorithms are refused at construction") {
    const auto refused = [&](const kurier::tls_config& tls, const std::string& cause) {
        settings.tls = tls;
        CHECK_THAT(refusal([&] { transport.configure(settings); }), ContainsSubstring(cause));
        CHECK(ERR_peek_error() == 0);
    };
    for (const std::string name : {"TLS_AES_128_GCM", "tls_aes_256_gcm_sha384", "HIGH"}) {
        refused({.cipher_suites = "TLS_AES_128_GCM_SHA256," + name}, "ssl.cipher.suites has " + name + ", which");
    }
    refused({.cipher_suites = "HIGH:!TLS_AES_128_GCM_SHA256"}, "has !TLS_AES_128_GCM_SHA256, which");
    refused({.cipher_suites = "TLS_\x1B[2J"}, "has a name, which");
    refused({.cipher_suites = std::string{"ALL"} + '\0' + ":!AES128"}, "has a name, which");
    for (const char* suites : {",", "NO-SUCH-WORD", "aNULL", "SSL_RSA_WITH_RC4_128_SHA"}) {
        refused({.cipher_suites = suites}, "ssl.cipher.suites leaves no suite");
    }
    refused({.max_version = tls_version::v1_2, .cipher_suites = "TLS_AES_128_GCM_SHA256"}, "ssl.enabled.protocols");
    refused({.min_version = tls_version::v1_3, .cipher_suites = "TLS_RSA_WITH_AES_128_GCM_SHA256"},
            "ssl.enabled.protocols");
    refused({.curves = "X25519:P-255"}, "ssl.curves.list");
    refused({.signature_algorithms = "ECDSA+SHA257"}, "ssl.sigalgs.list");
}

TEST_CASE_METHOD(tls_fixture, "Algorithms and revocation lists are never ignored in silence") {
    using kurier::tls_config;
    settings.tls = {};
    settings.tls.*GENERATE(&tls_config::cipher_suites, &tls_config::curves, &tls_config::signature_algorithms,
                           &tls_config::crl_location) = "set";
    transport =
        kurier::tls_transport{std::make_shared<boost::asio::ssl::context>(boost::asio::ssl::context::tls_client)};
    CHECK_THAT(refusal([&] { transport.configure(settings); }), ContainsSubstring("ssl::context"));

    settings.security_protocol = kurier::security_protocol::plaintext;
    kurier::tcp_transport::configure(settings);
    REQUIRE(lines.size() == 1);
    CHECK_THAT(lines[0], ContainsSubstring("unused"));
}

}  // namespace security::algorithms
