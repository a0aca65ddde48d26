#include <string>
#include <utility>

#include <kurier/detail/sasl/scram_mechanism.hpp>
#include <kurier/sasl/scram.hpp>

#include "security/support.hpp"

namespace security::scram {

using kind = kurier::sasl_step::kind;
using kurier::detail::scram_exchange;
using kurier::detail::scram_keys;

// RFC 7677, section 3.
const std::string client_nonce = "rOprNGfwEbeRWgbNEkqO";
const std::string both_nonces = client_nonce + "%hvYDpWUa2RaTCAfuxFIlj)hNlF$k0";
const std::string salt = "W22ZaJ0SNY7soEsUEjb6gQ==";
const std::string challenge = "r=" + both_nonces + ",s=" + salt + ",i=4096";
const std::string proof = "dHzbZapWIk4jUhN+Ute9ytag9zjfMHgsqmmiz7AndVQ=";
const std::string signature = "6rriTRBi23WpRR/wtup+mMhUZUn/dB5nLTJRsjl95G4=";

scram_exchange greeted(scram_keys& keys) {
    scram_exchange exchange{keys, "user", false, client_nonce};
    CHECK(exchange.step("", {}).text == "n,,n=user,r=" + client_nonce);
    return exchange;
}

TEST_CASE("Base64 gives the values of RFC 4648, and reads nothing else") {
    const auto [bytes, text] = GENERATE(table<std::string, std::string>(
        {{"", ""}, {"f", "Zg=="}, {"fo", "Zm8="}, {"foo", "Zm9v"}, {"foobar", "Zm9vYmFy"}, {"\xFB\xFF", "+/8="}}));
    CHECK(kurier::detail::to_base64(bytes) == text);
    CHECK(kurier::detail::from_base64(text) == bytes);
    for (const char* bad : {"Zg", "Zg=", "Zh==", "Z===", "Zg==Zg==", "Zm9v\n", "Zm-_", "====", "Z=9v", "    ",
                            "    Zm9v", "Zm9v\r\n\r\n", "Zm9v----", "Zm9\xFF"}) {
        CHECK_FALSE(kurier::detail::from_base64(bad));
    }
}

TEST_CASE("SCRAM-SHA-256 follows the example of RFC 7677, whatever was salted before") {
    scram_keys keys{EVP_sha256(), "pencil"};
    for (const std::string& earlier : {salt + ",i=4096", salt + ",i=4097", std::string{"c2FsdA==,i=4096"}}) {
        CHECK(greeted(keys).step(("r=" + both_nonces).append(",s=").append(earlier), {}).next == kind::send);
        scram_exchange exchange = greeted(keys);
        CHECK(exchange.step(challenge, {}).text == ("c=biws,r=" + both_nonces).append(",p=").append(proof));
        CHECK(exchange.step("v=" + signature, {}).next == kind::done);
    }
}

TEST_CASE("SCRAM-SHA-512 agrees with Python's hashlib on the same example") {
    scram_keys keys{EVP_sha512(), "pencil"};
    scram_exchange exchange = greeted(keys);
    CHECK(exchange.step(challenge, {}).text ==
          "c=biws,r=" + both_nonces +
              ",p=gMGXRcevScNtxZ6/8lQYpGtnsNAc3mGcmNomv+xnoOMw+3R2xNJdMNnzMlTN8PPC6wdp6dybEmDYXYTxwnYPJQ==");
    CHECK(
        exchange.step("v=ZQnYEgWQMFmmsM8aQMF0nDDCy/AgCzkwk8CmMZYcMg0vSVlKDanekLtifDSeVGT4+5ZxXnJq199RVG2rR7N7Zw==", {})
            .next == kind::done);
}

TEST_CASE("SCRAM escapes the user name, marks delegation tokens, and never repeats a nonce") {
    const auto mechanism = kurier::scram_authenticator::mechanism(
        {.security_protocol = kurier::security_protocol::sasl_plaintext,
         .sasl = {.mechanism = "SCRAM-SHA-256", .username = "a=b,c", .password = secret, .delegation_token = true}});
    const std::string first = mechanism->start({})->step("", {}).text;
    CHECK(first.starts_with("n,,n=a=3Db=2Cc,r="));
    CHECK(first.ends_with(",tokenauth=true"));
    CHECK(first != mechanism->start({})->step("", {}).text);
}

TEST_CASE("SCRAM gives no proof in answer to a bad challenge") {
    const std::string start = "r=" + both_nonces + ",s=" + salt;
    const auto [message, why] = GENERATE_REF(table<std::string, std::string>({
        {"", "malformed"},
        {start, "malformed"},
        {start + ",i=4096x", "malformed"},
        {start + ",i=4294971392", "malformed"},
        {"m=must-understand," + challenge, "malformed"},
        {"r=" + both_nonces + ",s=,i=4096", "malformed"},
        {"r=" + both_nonces + ",s=!!!!,i=4096", "malformed"},
        {"v=" + signature, "malformed"},
        {"r=" + client_nonce + ",s=" + salt + ",i=4096", "nonce"},
        {"r=x" + both_nonces + ",s=" + salt + ",i=4096", "nonce"},
        {start + ",i=4095", "iteration count"},
        {start + ",i=-4096", "iteration count"},
        {start + ",i=65537", "iteration count"},
    }));
    CAPTURE(message);
    scram_keys keys{EVP_sha256(), "pencil"};
    const kurier::sasl_step step = greeted(keys).step(message, {});
    CHECK(step.next == kind::failed);
    CHECK(step.error == kurier::errc::sasl_server_unverified);
    CHECK_THAT(step.text, ContainsSubstring(why));
}

TEST_CASE("SCRAM accepts no broker that cannot sign") {
    scram_keys keys{EVP_sha256(), "pencil"};
    scram_exchange exchange = greeted(keys);
    REQUIRE(exchange.step(challenge, {}).next == kind::send);

    SECTION("a wrong, short or missing signature") {
        const std::string last = GENERATE(as<std::string>{}, "", "v=", "v=" + proof, "v=" + signature.substr(0, 40));
        const kurier::sasl_step step = exchange.step(last, {});
        CHECK(step.next == kind::failed);
        CHECK(step.error == kurier::errc::sasl_server_unverified);
    }
    SECTION("an error in its place") {
        const kurier::sasl_step step = exchange.step("e=invalid-proof", {});
        CHECK(step.error == kurier::broker_errc::sasl_authentication_failed);
        CHECK_THAT(step.text, ContainsSubstring("invalid-proof"));
    }
}

}  // namespace security::scram
