#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "security/keytool_sample.hpp"
#include "security/tls_peers.hpp"

namespace security::jks {

using kurier::detail::tls_wanted;

/// Writes a JKS store, with passwords in ASCII. The sample from keytool guards against a shared misreading.
class store_writer {
public:
    explicit store_writer(std::uint32_t version = 2) : version_(version) {}

    store_writer& trust(const identity& authority) {
        begin_entry(2);
        add_certificate(authority);
        return *this;
    }

    store_writer& key(const std::vector<const identity*>& chain, const std::string& password) {
        const auto write = [&](BIO* out) { return i2d_PKCS8PrivateKeyInfo_bio(out, chain.front()->key()); };
        return sealed_key(chain, sealed(written_by(write), password));
    }

    store_writer& sealed_key(const std::vector<const identity*>& chain, const std::string& blob) {
        begin_entry(1);
        entries_ += number(blob.size(), 4) + blob + number(chain.size(), 4);
        for (const identity* link : chain) add_certificate(*link);
        return *this;
    }

    std::string finish(const std::string& password) const {
        const std::string body = "\xFE\xED\xFE\xED" + number(version_, 4) + number(count_, 4) + entries_;
        return body + hash(password, "Mighty Aphrodite" + body);
    }

    static std::string sealed(const std::string& plain, const std::string& password) {
        const std::string salt(20, 's');
        std::string pads;
        for (std::string pad = salt; pads.size() < plain.size(); pads += pad) pad = hash(password, pad);
        std::string octets = salt;
        for (std::size_t i = 0; i < plain.size(); ++i) octets += static_cast<char>(plain[i] ^ pads[i]);
        return envelope(octets + hash(password, plain));
    }

    static std::string envelope(const std::string& octets) {
        const auto element = [](char tag, const std::string& body) {
            return tag + ('\x82' + number(body.size(), 2)) + body;
        };
        const std::string algorithm = element(0x30, element(6, "\x2B\x06\x01\x04\x01\x2A\x02\x11\x01\x01"));
        return element(0x30, algorithm + element(4, octets));
    }

private:
    static std::string number(std::uint64_t value, int bytes) {
        std::string out;
        while (bytes-- > 0) out += static_cast<char>(value >> (8 * bytes));
        return out;
    }

    static std::string hash(const std::string& password, const std::string& bytes) {
        std::string input;
        for (const char c : password) input += {'\0', c};
        input += bytes;
        std::string digest(20, '\0');
        SHA1(kurier::detail::unsigned_data(input), input.size(), kurier::detail::writable_data(digest));
        return digest;
    }

    void begin_entry(std::uint32_t tag) {
        const std::string alias = std::to_string(++count_);
        entries_ += number(tag, 4) + number(alias.size(), 2) + alias + number(0, 8);
    }

    void add_certificate(const identity& of) {
        const std::string der = written_by([&](BIO* out) { return i2d_X509_bio(out, of.certificate()); });
        if (version_ != 1) entries_ += number(5, 2) + "X.509";
        entries_ += number(der.size(), 4) + der;
    }

    std::uint32_t version_;
    std::uint32_t count_ = 0;
    std::string entries_;
};

struct jks_fixture : tls_fixture {
    identity middle{{"middle", &authority}};
    identity client{{"client", &middle, "DNS:client.test"}};
    identity other{{.name = "other"}};
    std::string key_secret = std::string{"key-"} + secret;

    std::string refused(const std::string& bytes, const std::string& store_password = secret,
                        const std::string& key_password = {}) {
        settings.tls.keystore_location = folder.write("store", bytes);
        settings.tls.keystore_password = store_password;
        settings.tls.key_password = key_password;
        std::string message = refusal([&] { transport.configure(settings); });
        CHECK_THAT(message, ContainsSubstring("ssl.keystore.location (" + folder.path()));
        CHECK(ERR_peek_error() == 0);
        return message;
    }
};

TEST_CASE("A JKS store from keytool opens with passwords outside ASCII") {
    const kurier::detail::tls_store store =
        kurier::detail::read_store({"setting", "path", keytool_sample::bytes()}, {"a", keytool_sample::store_password},
                                   {"b", keytool_sample::key_password}, tls_wanted::certificates_and_key);
    REQUIRE(store.certificates.size() == 1);
    CHECK(X509_check_private_key(store.certificates[0].get(), store.key.get()) == 1);
}

TEST_CASE_METHOD(jks_fixture, "A JKS trust store is read with its password or with none") {
    const std::string bytes = store_writer{GENERATE(1U, 2U)}.trust(other).trust(authority).finish(secret);
    settings.tls = {.truststore_location = folder.write("trust", bytes),
                    .truststore_password = GENERATE(as<std::string>{}, "", secret)};
    CHECK(talk().echo == "ping");

    settings.tls.truststore_password = key_secret;
    CHECK_THAT(refusal([&] { transport.configure(settings); }), ContainsSubstring("ssl.truststore.password is wrong"));
}

TEST_CASE_METHOD(jks_fixture, "Of a key in a JKS trust store, its own certificate is trusted, and not its chain") {
    const auto trust = [&](const identity& holder) {
        store_writer store;
        store.key({&other}, key_secret).key({&holder, &authority}, key_secret);
        settings.tls = {.truststore_location = folder.write("trust", store.finish(secret))};
    };
    trust(broker.own);
    CHECK(talk().echo == "ping");
    trust(middle);
    CHECK(talk().error == kurier::errc::tls_unknown_ca);
}

TEST_CASE_METHOD(jks_fixture, "A JKS key store gives the key with its chain, whatever else it holds") {
    broker.client_authority = &authority;
    store_writer store{GENERATE(1U, 2U)};
    store.trust(other);
    SECTION("one password") {
        store.key({&client, &middle}, secret);
        settings.tls.keystore_password = secret;
    }
    SECTION("the key has its own") {
        store.key({&client, &middle}, key_secret);
        settings.tls.keystore_password = GENERATE(as<std::string>{}, "", secret);
        settings.tls.key_password = key_secret;
    }
    settings.tls.keystore_location = folder.write("store", store.trust(authority).finish(secret));
    CHECK(talk().far.client_name == "client");
}

TEST_CASE_METHOD(jks_fixture, "Each fault of a JKS store's passwords has its own cause") {
    const std::string bytes = store_writer{}.key({&client}, key_secret).finish(secret);
    CHECK_THAT(refused(bytes, key_secret, key_secret), ContainsSubstring("ssl.keystore.password is wrong"));
    CHECK_THAT(refused(bytes, "", ""), ContainsSubstring("ssl.keystore.password is not set"));
    CHECK_THAT(refused(bytes, secret, ""), ContainsSubstring("ssl.key.password is not set"));
    CHECK_THAT(refused(bytes, secret, secret), ContainsSubstring("ssl.key.password is wrong"));
    CHECK_THAT(refused(bytes, secret, key_secret + "\xE4"), ContainsSubstring("ssl.key.password is not UTF-8"));
}

TEST_CASE_METHOD(jks_fixture, "A JKS key store needs exactly one key, with its certificate") {
    CHECK_THAT(refused(store_writer{}.finish(secret)), ContainsSubstring("holds no certificate"));
    CHECK_THAT(refused(store_writer{}.trust(other).finish(secret)), ContainsSubstring("holds no private key"));
    CHECK_THAT(refused(store_writer{}.key({&client}, secret).key({&other}, secret).finish(secret)),
               ContainsSubstring("2 private keys") && ContainsSubstring("-srcalias"));
}

TEST_CASE_METHOD(jks_fixture, "A damaged JKS store is not taken for a wrong password") {
    const std::string bytes = store_writer{}.key({&client}, secret).finish(secret);
    const auto altered = [&](std::size_t at) { return std::string{bytes}.replace(at, 1, "\x7F"); };
    const auto with_key = [&](const std::string& blob) {
        return store_writer{}.sealed_key({&client}, blob).finish(secret);
    };
    CHECK_THAT(refused(altered(7)), ContainsSubstring("unknown version"));
    CHECK_THAT(refused(altered(8)), ContainsSubstring("damaged entry"));
    CHECK_THAT(refused(altered(15)), ContainsSubstring("damaged entry"));
    CHECK_THAT(refused(altered(bytes.find("X.509") + 9)), ContainsSubstring("damaged certificate"));
    CHECK_THAT(refused(altered(bytes.find("client.test"))), ContainsSubstring("the file has been altered"));
    for (const std::string& blob :
         {std::string{}, store_writer::envelope("short"), store_writer::sealed("not a key", secret)}) {
        CHECK_THAT(refused(with_key(blob)), ContainsSubstring("damaged key"));
    }
}

TEST_CASE_METHOD(jks_fixture, "A JKS store that ends at any byte is cut short") {
    const std::string bytes = store_writer{}.trust(other).key({&client, &middle}, secret).finish(secret);
    for (std::size_t size = 4; size < bytes.size(); ++size) {
        const kurier::detail::tls_source source{"setting", "path", bytes.substr(0, size)};
        CHECK_THAT(refusal([&] { kurier::detail::read_store(source, {}, {}, tls_wanted::certificates); }),
                   ContainsSubstring("cut short"));
    }
}

}  // namespace security::jks
