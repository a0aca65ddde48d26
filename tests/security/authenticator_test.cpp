#include <memory>
#include <string>
#include <vector>

#include <kurier/authenticator.hpp>
#include <kurier/detail/client/configure_policies.hpp>
#include <kurier/policies.hpp>
#include <kurier/sasl/scram.hpp>
#include <kurier/tls.hpp>

#include "security/support.hpp"

namespace security::authenticators {

using namespace std::string_literals;
using kurier::default_authenticator;
using kurier::scram_authenticator;

struct secure_policies : kurier::default_policies {
    using transport = kurier::tls_transport;
    using authenticator = kurier::scram_authenticator;
};

static_assert(kurier::detail::check_policies<secure_policies>());
static_assert(!kurier::authenticator<int>);

kurier::config with(const std::string& mechanism) {
    return {.security_protocol = kurier::security_protocol::sasl_ssl,
            .sasl = {.mechanism = mechanism, .username = "tim", .password = secret}};
}

struct own_mechanism final : kurier::sasl_mechanism {
    std::string_view name() const override { return "OWN"; }
    std::unique_ptr<kurier::sasl_exchange> start(const kurier::sasl_peer&) override { return nullptr; }
};

TEST_CASE("PLAIN sends the message of RFC 4616, once on each connection") {
    kurier::config settings = with("PLAIN");
    settings.sasl.password = "tanstaaftanstaaf";
    const auto plain = default_authenticator::mechanism(settings);
    for (int connection = 0; connection < 2; ++connection) {
        const auto exchange = plain->start({});
        const kurier::sasl_step first = exchange->step("", {});
        CHECK(first.next == kurier::sasl_step::kind::send);
        CHECK(first.text == "\0tim\0tanstaaftanstaaf"s);
        CHECK(exchange->step("", {}).next == kurier::sasl_step::kind::done);
    }
}

TEST_CASE("Without SASL there is no mechanism, and unused credentials are pointed out") {
    std::vector<std::string> lines;
    kurier::config settings = with(GENERATE("PLAIN", "SCRAM-SHA-256"));
    settings.security_protocol = GENERATE(kurier::security_protocol::plaintext, kurier::security_protocol::ssl);
    settings.log = log_into(lines);
    CHECK(scram_authenticator::mechanism(settings) == nullptr);
    REQUIRE(lines.size() == 1);
    CHECK_THAT(lines[0], ContainsSubstring("security.protocol") && !ContainsSubstring(secret));

    settings.sasl = {};
    CHECK(scram_authenticator::mechanism(settings) == nullptr);
    CHECK(lines.size() == 1);
}

TEST_CASE("The default authenticator refuses SCRAM and names the one that has it") {
    const kurier::config settings = with(GENERATE("SCRAM-SHA-256", "SCRAM-SHA-512"));
    CHECK_THAT(refusal([&] { default_authenticator::mechanism(settings); }),
               ContainsSubstring("sasl.mechanism") && ContainsSubstring("default_authenticator") &&
                   ContainsSubstring("<kurier/sasl/scram.hpp>"));
    CHECK(scram_authenticator::mechanism(settings)->name() == settings.sasl.mechanism);
}

TEST_CASE("Missing credentials are refused by the name of their setting") {
    kurier::config settings = with(GENERATE("PLAIN", "SCRAM-SHA-512"));
    std::string expected;
    SECTION("no user") { settings.sasl.username = "", expected = "set sasl.username"; }
    SECTION("no password") { settings.sasl.password = "", expected = "set sasl.password"; }
    SECTION("a NUL, which would end the field") { settings.sasl.username = "a\0b"s, expected = "NUL"; }
    SECTION("no provider") { settings.sasl.mechanism = "OAUTHBEARER", expected = "sasl.token_provider"; }
    SECTION("no mechanism") { settings.sasl.mechanism = "", expected = "sasl.mechanism is not set"; }
    SECTION("the other clients' default") { settings.sasl.mechanism = "", expected = "Kerberos"; }
    SECTION("IAM") { settings.sasl.mechanism = "AWS_MSK_IAM", expected = "<kurier/sasl/aws.hpp>"; }
    SECTION("Kerberos") { settings.sasl.mechanism = "GSSAPI", expected = "<kurier/sasl/kerberos.hpp>"; }
    CHECK_THAT(refusal([&] { scram_authenticator::mechanism(settings); }), ContainsSubstring(expected));
}

TEST_CASE("A mechanism's name that runs on is not quoted") {
    kurier::config settings = with("PLAIN sasl.password="s + secret);
    SECTION("built in") { settings.sasl.custom_mechanism = nullptr; }
    SECTION("a user's") {
        settings.sasl.custom_mechanism = [] { return std::make_unique<own_mechanism>(); };
    }
    CHECK_THAT(refusal([&] { scram_authenticator::mechanism(settings); }),
               ContainsSubstring("sasl.mechanism is more than one word") && !ContainsSubstring(secret));
}

TEST_CASE("A missing mechanism is told together with the faults of the other policies") {
    kurier::config settings = with("GSSAPI");
    settings.bootstrap_servers = {"localhost"};
    settings.tls.ca_pem = "no certificate";
    settings.compression = kurier::compression_type::lz4;
    std::shared_ptr<kurier::detail::schema_ids> ids;
    CHECK_THAT(refusal([&] { return kurier::detail::configured<secure_policies>({}, settings, ids); }),
               ContainsSubstring("lz4_compressor") && ContainsSubstring("ssl.ca.pem") && ContainsSubstring("Kerberos"));
}

TEST_CASE("A user's mechanism is used, unless the settings name another") {
    kurier::config settings = with(GENERATE("", "OWN"));
    settings.sasl.custom_mechanism = [] { return std::make_unique<own_mechanism>(); };
    CHECK(default_authenticator::mechanism(settings)->name() == "OWN");
    CHECK(scram_authenticator::mechanism(settings)->name() == "OWN");

    settings.sasl.mechanism = "SCRAM-SHA-256";
    CHECK_THAT(refusal([&] { scram_authenticator::mechanism(settings); }), ContainsSubstring("makes OWN"));
    settings.sasl.custom_mechanism = [] { return nullptr; };
    CHECK_THAT(refusal([&] { default_authenticator::mechanism(settings); }), ContainsSubstring("returned null"));
}

}  // namespace security::authenticators
