#include <algorithm>
#include <array>
#include <boost/asio/write.hpp>
#include <cstddef>
#include <memory>
#include <random>
#include <string>
#include <vector>

#include "security/tls_peers.hpp"

namespace security::streams {

using kurier::errc;

static_assert(kurier::transport<kurier::tls_transport> && kurier::transport<kurier::runtime_transport>);

/// Reads the first bytes, says `reply` and hangs up.
server answering(const std::string& reply) {
    return [reply](tcp::socket& socket) {
        std::array<char, 4> first{};
        socket.read_some(boost::asio::buffer(first));
        boost::asio::write(socket, boost::asio::buffer(reply));
        return server_view{};
    };
}

TEST_CASE_METHOD(tls_fixture, "TLS 1.3 is preferred, and 1.2 is used where either side needs it") {
    std::string expected = "TLSv1.2";
    SECTION("neither") { expected = "TLSv1.3"; }
    SECTION("the broker") { broker.max_version = TLS1_2_VERSION; }
    SECTION("the client") { settings.tls.max_version = kurier::tls_version::v1_2; }
    const conversation result = talk();
    CHECK(result.echo == "ping");
    CHECK(result.far.version == expected);
    CHECK(lines.empty());
}

TEST_CASE_METHOD(tls_fixture, "With no version in common the handshake fails") {
    broker.max_version = TLS1_2_VERSION;
    settings.tls.min_version = kurier::tls_version::v1_3;
    const conversation result = talk();
    CHECK(result.error == errc::tls_handshake_failed);
    CHECK_THAT(result.cause, ContainsSubstring("protocol version"));
}

TEST_CASE_METHOD(tls_fixture, "Names are verified and sent as SNI; addresses are only verified") {
    const auto [host, sni] = GENERATE(table<std::string, std::string>({{"broker.test", "broker.test"},
                                                                       {"BROKER.test.", "BROKER.test"},
                                                                       {"b1.zone.test", "b1.zone.test"},
                                                                       {"127.0.0.1", ""},
                                                                       {"fe80::1%1", ""}}));
    const conversation result = talk(host);
    CHECK(result.echo == "ping");
    CHECK(result.far.server_name == sni);
}

TEST_CASE_METHOD(tls_fixture, "A certificate for another host is refused, unless that check is off") {
    const std::string host = GENERATE("other.test", "broker", "zone.test", "a.b.zone.test", "127.0.0.2", "::1");
    const conversation result = talk(host);
    CHECK(result.error == errc::tls_wrong_host);
    CHECK_THAT(result.cause, ContainsSubstring("not for " + host));
    CHECK(result.far.records == 0);

    settings.tls.verify_host = false;
    CHECK(talk(host).echo == "ping");
}

TEST_CASE_METHOD(tls_fixture, "A name that OpenSSL would match loosely is refused") {
    CHECK(talk(GENERATE("", ".", ".test")).error == errc::tls_handshake_failed);
}

TEST_CASE_METHOD(tls_fixture, "Each fault of the broker's certificate has its own error") {
    const identity stranger{{.name = GENERATE("stranger", "authority")}};
    settings.tls.verify_host = GENERATE(true, false);
    errc expected = errc::tls_unknown_ca;
    SECTION("another authority") { broker.own = identity{{"broker", &stranger, "DNS:broker.test"}}; }
    SECTION("signed by itself") { broker.own = identity{{"broker", nullptr, "DNS:broker.test"}}; }
    SECTION("expired") {
        broker.own = identity{{"broker", &authority, "DNS:broker.test", -2, -1}};
        expected = errc::tls_certificate_expired;
    }
    SECTION("not valid yet") {
        broker.own = identity{{"broker", &authority, "DNS:broker.test", 1, 2}};
        expected = errc::tls_certificate_expired;
    }
    CHECK(talk().error == expected);

    settings.tls.verify_certificate = false;
    CHECK(talk().echo == "ping");
    REQUIRE(lines.size() == 1);
    CHECK_THAT(lines[0], ContainsSubstring("enable.ssl.certificate.verification"));
}

TEST_CASE_METHOD(tls_fixture, "A refused client certificate is named, even when the refusal breaks a write") {
    broker.client_authority = &authority;
    broker.max_version = GENERATE(TLS1_2_VERSION, TLS1_3_VERSION);
    const std::string request(GENERATE(4U, 4'000'000U), 'x');
    const auto use = [&](const identity& client) {
        settings.tls.certificate_pem = client.certificate_pem();
        settings.tls.key_pem = client.key_pem();
    };
    std::string expected;
    SECTION("none") { expected = "set ssl.certificate.location"; }
    SECTION("a stranger's") { use(identity{{"client", nullptr, "DNS:client.test"}}), expected = "unknown ca"; }
    SECTION("expired") { use(identity{{"client", &authority, "DNS:client.test", -2, -1}}), expected = "expired"; }
    const conversation result = talk("broker.test", {request});
    CHECK(result.error == errc::tls_client_rejected);
    CHECK_THAT(result.cause, ContainsSubstring(expected));
}

TEST_CASE_METHOD(tls_fixture, "An answer that is not TLS is a mismatch at once") {
    transport.configure(settings);
    CHECK(converse(transport, answering("HTTP/1.1 400 Bad Request\r\n\r\n")).error == errc::protocol_mismatch);
}

TEST_CASE_METHOD(tls_fixture, "Hanging up on the hello is always worth another try, and the cause has a hint") {
    transport.configure(settings);
    for (int attempt = 0; attempt < 10; ++attempt) {
        const conversation result = converse(transport, answering(""));
        CHECK(result.error == errc::connection_failed);
        CHECK_THAT(result.cause, ContainsSubstring("a listener without TLS") && ContainsSubstring("security.protocol"));
    }
    CHECK(converse(transport, broker).echo == "ping");
}

TEST_CASE_METHOD(tls_fixture, "The unwritten part of a write shrinks to nothing") {
    const std::vector<std::string> pieces{"head", std::string(3'000'000, 'x'), std::string(1'000'000, 'y')};
    const std::vector<std::size_t> unwritten = talk("broker.test", pieces).unwritten;
    REQUIRE(unwritten.size() > 2);
    CHECK(unwritten.front() > 4'000'000);
    CHECK(unwritten.front() < 4'010'000);
    CHECK(std::ranges::any_of(unwritten, [](std::size_t bytes) { return bytes > 0 && bytes < 3'000'000; }));
    CHECK(unwritten.back() == 0);
}

TEST_CASE_METHOD(tls_fixture, "A connection that breaks after the handshake is worth another try") {
    broker.client_authority = &authority;
    settings.tls.certificate_pem = broker.own.certificate_pem() + broker.own.key_pem();
    SECTION("closed in good order") {
        broker.before_echo = [](SSL& session) { SSL_shutdown(&session); };
    }
    SECTION("cut") {
        broker.before_echo = [](SSL& session) { shutdown(SSL_get_fd(&session), SHUT_RDWR); };
    }
    SECTION("garbled") {
        broker.before_echo = [](SSL& session) { BIO_puts(SSL_get_wbio(&session), "not a record"); };
    }
    CHECK(talk().error == errc::connection_failed);
}

TEST_CASE_METHOD(tls_fixture, "Pieces of any size arrive intact, in full records, while replies flow back") {
    const unsigned seed = GENERATE(1U, 2U, 3U);
    CAPTURE(seed);
    broker.max_version = seed == 1 ? TLS1_2_VERSION : TLS1_3_VERSION;
    if (seed == 3) broker.before_echo = [](SSL& session) { SSL_key_update(&session, SSL_KEY_UPDATE_REQUESTED); };

    std::mt19937 random{seed};
    constexpr std::array<std::size_t, 9> sizes{0, 1, 61, 700, 16'383, 16'384, 16'385, 40'000, 300'000};
    std::vector<std::string> pieces(60);
    std::string all;
    for (std::string& piece : pieces) {
        piece.resize(sizes.at(random() % sizes.size()));
        for (char& byte : piece) byte = static_cast<char>(random());
        all += piece;
    }
    const conversation result = talk("broker.test", pieces);
    INFO(result.cause);
    CHECK_FALSE(result.error);
    CHECK((result.echo == all));  // In parentheses, so that a failure does not print megabytes.
    CHECK(static_cast<std::size_t>(result.far.records) == (all.size() + 16'383) / 16'384);
}

TEST_CASE_METHOD(tls_fixture, "A caller's context supplies the certificates, and is still made to verify") {
    const auto context = std::make_shared<boost::asio::ssl::context>(boost::asio::ssl::context::tls_client);
    transport = kurier::tls_transport{context};
    CHECK_THAT(refusal([&] { transport.configure(settings); }), ContainsSubstring("ssl::context"));

    settings.tls = {};
    CHECK(talk().error == errc::tls_unknown_ca);
    context->add_certificate_authority(boost::asio::buffer(authority.certificate_pem()));
    CHECK(talk().echo == "ping");
    CHECK(talk("other.test").error == errc::tls_wrong_host);

    context->set_verify_callback([](bool, auto&) { return false; });
    CHECK(talk().error == errc::tls_handshake_failed);
}

TEST_CASE_METHOD(tls_fixture, "A transport refuses a security.protocol that it cannot honour") {
    settings.security_protocol = GENERATE(kurier::security_protocol::ssl, kurier::security_protocol::sasl_ssl);
    CHECK_THAT(refusal([&] { kurier::tcp_transport::configure(settings); }), ContainsSubstring("<kurier/tls.hpp>"));

    settings.security_protocol = kurier::security_protocol::sasl_plaintext;
    CHECK_THAT(refusal([&] { transport.configure(settings); }), ContainsSubstring("SASL_SSL"));
    kurier::runtime_transport given{std::make_shared<boost::asio::ssl::context>(boost::asio::ssl::context::tls_client)};
    CHECK_THAT(refusal([&] { given.configure(settings); }), ContainsSubstring("SASL_SSL"));
}

TEST_CASE_METHOD(tls_fixture, "runtime_transport follows security.protocol") {
    kurier::runtime_transport secure;
    secure.configure(settings);
    CHECK(converse(secure, broker).far.version == "TLSv1.3");

    settings.security_protocol = kurier::security_protocol::plaintext;
    kurier::runtime_transport plain;
    plain.configure(settings);
    CHECK(converse(plain, answering("pong")).echo == "pong");
    REQUIRE(lines.size() == 1);
    CHECK_THAT(lines[0], ContainsSubstring("unused"));
}

}  // namespace security::streams
