#include <openssl/provider.h>

#include <algorithm>
#include <filesystem>
#include <iomanip>
#include <sstream>
#include <string>

#include "security/tls_peers.hpp"

namespace security::stores {

/// As a properties file gives PEM that was written on continued lines.
std::string on_one_line(std::string pem) {
    std::replace(pem.begin(), pem.end(), '\n', ' ');
    return pem;
}

std::string as_windows_saves_it(const std::string& pem) {
    std::string saved = "\xEF\xBB\xBF";
    for (const char c : pem) saved += c == '\n' ? std::string{"\r\n"} : std::string{c};
    return saved;
}

TEST_CASE_METHOD(tls_fixture, "Authorities come in every usual form") {
    const std::string pem = authority.certificate_pem();
    const identity other{{.name = "other"}};
    kurier::tls_config& tls = settings.tls = {};
    SECTION("a file") { tls.ca_location = folder.write("ca.pem", pem); }
    SECTION("a bundle with remarks") { tls.ca_pem = "# first\n" + other.certificate_pem() + "second:\n" + pem + pem; }
    SECTION("one line") { tls.ca_pem = on_one_line(pem); }
    SECTION("a byte-order mark and CRLF") { tls.ca_location = folder.write("ca.pem", as_windows_saves_it(pem)); }
    SECTION("a PEM store") { tls.truststore_location = folder.write("trust.pem", pem); }
    SECTION("the broker's own certificate") { tls.ca_pem = broker.own.certificate_pem(); }
    SECTION("a PKCS#12 store, whatever its name") {
        tls.truststore_location = folder.write("trust.jks", other.pkcs12(secret, &authority));
        tls.truststore_password = secret;
    }
    SECTION("a directory, by hash") {
        std::ostringstream name;
        name << std::hex << std::setfill('0') << std::setw(8) << X509_subject_name_hash(authority.certificate());
        folder.write(name.str() + ".0", pem);
        tls.ca_location = folder.path();
    }
    CHECK(talk().echo == "ping");
}

// NOLINTBEGIN(concurrency-mt-unsafe): no other thread runs between conversations.
TEST_CASE_METHOD(tls_fixture, "The system's roots are trusted only when no authority is named") {
    settings.tls = {.ca_location = GENERATE("", "probe")};
    setenv("SSL_CERT_FILE", folder.write("roots.pem", authority.certificate_pem()).c_str(), 1);
    CHECK(talk().echo == "ping");
    settings.tls.ca_pem = identity{{.name = "other"}}.certificate_pem();
    CHECK(talk().error == kurier::errc::tls_unknown_ca);
    unsetenv("SSL_CERT_FILE");
}
// NOLINTEND(concurrency-mt-unsafe)

TEST_CASE_METHOD(tls_fixture, "A client's certificate, chain and key come in every usual form") {
    broker.client_authority = &authority;
    const identity middle{{"middle", &authority}};
    const identity client{{"client", &middle, "DNS:client.test"}};
    const std::string chain = client.certificate_pem() + middle.certificate_pem();
    kurier::tls_config& tls = settings.tls;
    SECTION("two files") {
        tls.certificate_location = folder.write("client.pem", chain);
        SECTION("with a plain key") { tls.key_location = folder.write("client.key", client.key_pem()); }
        SECTION("with an encrypted key") {
            tls.key_location = folder.write("client.key", as_windows_saves_it(client.key_pem(secret, GENERATE(0, 1))));
            tls.key_password = secret;
        }
    }
    SECTION("text on one line") {
        tls.certificate_pem = on_one_line(chain);
        tls.key_pem = on_one_line(client.key_pem(secret));
        tls.key_password = secret;
    }
    SECTION("a store") {
        tls.keystore_location =
            folder.write("store", GENERATE(0, 1) ? client.key_pem(secret) + chain : client.pkcs12(secret, &middle));
        (GENERATE(0, 1) ? tls.keystore_password : tls.key_password) = secret;
    }
    SECTION("PKCS#12 with no password") { tls.keystore_location = folder.write("store", client.pkcs12("", &middle)); }
    CHECK(talk().far.client_name == "client");
}

TEST_CASE_METHOD(tls_fixture, "Unusable certificates and keys are refused at construction, by setting and cause") {
    const identity& client = broker.own;
    const std::string pem = client.certificate_pem();
    const std::string wrong = std::string{"not-"} + secret;
    const auto file = [&](const std::string& bytes) { return folder.write("file", bytes); };
    const auto refused = [&](const kurier::tls_config& tls, const std::string& setting, const std::string& cause) {
        settings.tls = tls;
        CHECK_THAT(refusal([&] { transport.configure(settings); }),
                   ContainsSubstring(setting) && ContainsSubstring(cause));
        CHECK(ERR_peek_error() == 0);
    };

    refused({.ca_location = folder.path() + "/none"}, "ssl.ca.location", "No such file");
    refused({.ca_location = file("")}, "ssl.ca.location", "neither PEM nor PKCS#12");
    refused({.ca_pem = client.key_pem()}, "ssl.ca.pem", "holds no certificate");
    refused({.ca_pem = pem + pem.substr(0, 100)}, "ssl.ca.pem", "cut short");
    refused({.ca_pem = std::string{pem}.erase(40, 100)}, "ssl.ca.pem", "damaged certificate");
    refused({.truststore_location = file(client.pkcs12(secret))}, "ssl.truststore.password", "is not set");
    refused({.truststore_location = file("\xFE\xED\xFE\xED")}, "ssl.truststore.location", "cut short");
    refused({.keystore_location = file("\xCE\xCE\xCE\xCE")}, "ssl.keystore.location", "-srcstoretype JCEKS");
    refused({.keystore_location = folder.path()}, "ssl.keystore.location", "directory");
    refused({.keystore_location = file(client.pkcs12(secret)), .keystore_password = wrong}, "ssl.keystore.password",
            "is wrong");
    refused({.certificate_pem = pem, .keystore_location = file(pem)}, "ssl.certificate.pem", "both set");
    refused({.certificate_pem = pem}, "ssl.key.location", "no private key");
    refused({.key_pem = client.key_pem()}, "ssl.certificate.location", "needs a certificate");
    refused({.certificate_pem = pem, .key_location = client.key_pem()}, "ssl.key.location", "holds PEM text");
    refused({.certificate_pem = pem, .key_pem = authority.key_pem()}, "ssl.key.pem", "does not belong");
    refused({.certificate_pem = pem, .key_pem = client.key_pem().erase(40, 100)}, "ssl.key.pem", "damaged key");
    for (const bool traditional : {false, true}) {
        const std::string key = client.key_pem(secret, traditional);
        refused({.certificate_pem = pem, .key_pem = key}, "ssl.key.password", "is not set");
        refused({.certificate_pem = pem, .key_pem = key, .key_password = wrong}, "ssl.key.password", "is wrong");
    }
    std::filesystem::resize_file(file(pem), (16U << 20U) + 1);
    refused({.ca_location = folder.path() + "/file"}, "ssl.ca.location", "16 MiB");
    refused({.min_version = kurier::tls_version::v1_3, .max_version = kurier::tls_version::v1_2},
            "ssl.enabled.protocols", "no TLS version");
}

TEST_CASE_METHOD(tls_fixture, "New connections use a renewed certificate, but not one that is half written") {
    broker.client_authority = &authority;
    const identity old{{"old", &authority, "DNS:client.test"}};
    const identity renewed{{"new", &authority, "DNS:client.test"}};
    settings.tls.certificate_location = folder.write("client.pem", old.certificate_pem());
    settings.tls.key_location = folder.write("client.key", old.key_pem());
    CHECK(talk().far.client_name == "old");

    folder.write("client.pem", renewed.certificate_pem());
    CHECK(converse(transport, broker).far.client_name == "old");
    CHECK(converse(transport, broker).far.client_name == "old");
    REQUIRE(lines.size() == 1);
    CHECK_THAT(lines[0], ContainsSubstring("keeping the earlier") && ContainsSubstring("does not belong"));

    std::filesystem::remove(settings.tls.key_location);
    CHECK(converse(transport, broker).far.client_name == "old");
    folder.write("client.key", renewed.key_pem());
    CHECK(converse(transport, broker).far.client_name == "new");
}

TEST_CASE_METHOD(tls_fixture, "New connections use a replaced authority file, and forget the old one") {
    settings.tls = {.ca_location = folder.write("ca.pem", authority.certificate_pem())};
    CHECK(talk().echo == "ping");
    const identity next{{.name = "next"}};
    folder.write("ca.pem", next.certificate_pem());
    CHECK(converse(transport, broker).error == kurier::errc::tls_unknown_ca);
    CHECK(converse(transport, echo_server{identity{{"broker", &next, "DNS:broker.test"}}}).echo == "ping");
}

/// As Java 8 and OpenSSL 1 write it: the certificates under RC2, and the key under triple DES.
std::string old_pkcs12(const identity& holder) {
    using namespace kurier::detail;
    const openssl_ptr<OSSL_LIB_CTX, OSSL_LIB_CTX_free> library{OSSL_LIB_CTX_new()};
    const openssl_ptr<OSSL_PROVIDER, OSSL_PROVIDER_unload> usual{OSSL_PROVIDER_load(library.get(), "default")};
    const openssl_ptr<OSSL_PROVIDER, OSSL_PROVIDER_unload> legacy{OSSL_PROVIDER_load(library.get(), "legacy")};
    const openssl_ptr<PKCS12, PKCS12_free> archive{PKCS12_create_ex(
        secret, nullptr, holder.key(), holder.certificate(), nullptr, NID_pbe_WithSHA1And3_Key_TripleDES_CBC,
        NID_pbe_WithSHA1And40BitRC2_CBC, 0, 0, 0, library.get(), nullptr)};
    REQUIRE(archive);
    return written_by([&](BIO* out) { return i2d_PKCS12_bio(out, archive.get()); });
}

TEST_CASE_METHOD(tls_fixture, "A PKCS#12 store under RC2 opens, and the rest of the program gains no RC2") {
    broker.client_authority = &authority;
    settings.tls = {.truststore_location = folder.write("trust", old_pkcs12(authority)),
                    .truststore_password = secret,
                    .keystore_location = folder.write("store", old_pkcs12(identity{{"old", &authority, "DNS:a.test"}})),
                    .keystore_password = secret};
    CHECK(talk().far.client_name == "old");
    CHECK(OSSL_PROVIDER_available(nullptr, "legacy") == 0);

    settings.tls.keystore_password += "-not";
    CHECK_THAT(refusal([&] { transport.configure(settings); }), ContainsSubstring("ssl.keystore.password is wrong"));
}

TEST_CASE_METHOD(tls_fixture, "Revocation lists are PEM or DER, and new connections use a replaced file") {
    const bool der = GENERATE(false, true);
    const identity sibling{{.name = "sibling", .issuer = &authority, .serial = 2}};
    const std::string unrelated = identity{{.name = "other"}}.revocation_list({.revoked = &broker.own, .der = der});
    settings.tls.crl_location = folder.write("crl", unrelated + authority.revocation_list({&sibling, -1, 1, der}));
    CHECK(talk().echo == "ping");

    folder.write("crl", unrelated + authority.revocation_list({.revoked = &broker.own, .der = der}));
    CHECK_THAT(converse(transport, broker).cause, ContainsSubstring("certificate revoked"));
    folder.write("crl", "");
    CHECK_THAT(converse(transport, broker).cause, ContainsSubstring("certificate revoked"));
    REQUIRE(lines.size() == 1);
    CHECK_THAT(lines[0], ContainsSubstring("keeping the earlier") && ContainsSubstring("ssl.crl.location"));
}

TEST_CASE_METHOD(tls_fixture, "A broker that no current revocation list clears is refused, with the cause") {
    const auto fails = [&](const std::string& list, const std::string& cause) {
        settings.tls.crl_location = folder.write("crl", list);
        const conversation result = talk();
        CHECK(result.error == kurier::errc::tls_handshake_failed);
        CHECK_THAT(result.cause, ContainsSubstring(cause));
    };
    fails(authority.revocation_list({.revoked = &broker.own}), "certificate revoked");
    fails(identity{{.name = "other"}}.revocation_list({}), "unable to get certificate CRL: ssl.crl.location needs");
    fails(identity{{.name = "authority"}}.revocation_list({}), "CRL signature failure: ssl.crl.location needs");
    fails(authority.revocation_list({.first_day = -2, .last_day = -1}), "CRL has expired: renew");
    fails(authority.revocation_list({.first_day = 1, .last_day = 2}), "CRL is not yet valid: renew");
}

TEST_CASE_METHOD(tls_fixture, "An unusable file of revocation lists is refused at construction") {
    const auto refused = [&](const std::string& bytes, const std::string& cause) {
        settings.tls.crl_location = folder.write("crl", bytes);
        CHECK_THAT(refusal([&] { transport.configure(settings); }),
                   ContainsSubstring("ssl.crl.location") && ContainsSubstring(cause));
        CHECK(ERR_peek_error() == 0);
    };
    const std::string pem = authority.revocation_list({});
    const std::string der = authority.revocation_list({.der = true});
    refused("", "holds no revocation list");
    refused(authority.certificate_pem(), "holds no revocation list");
    refused(pem + pem.substr(0, 50), "cut short");
    refused(std::string{pem}.erase(40, 20), "damaged revocation list");
    refused(der + der.substr(0, 50), "neither PEM nor a whole revocation list");
}

}  // namespace security::stores
