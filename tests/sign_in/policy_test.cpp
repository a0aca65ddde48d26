#include <memory>
#include <string>
#include <string_view>

#include <kurier/full.hpp>

#include "sign_in/support.hpp"

// No mechanism is polled here, and so none asks a service.
namespace sign_in_tests::policies {

using Catch::Matchers::ContainsSubstring;

struct company_policies : kurier::runtime_policies {
    using authenticator = kurier::authenticator_chain<kurier::oidc_authenticator, kurier::scram_authenticator>;
};

struct way {
    std::string header;
    std::string mechanism;
    named_settings settings;
};

const way ways[] = {
    {"scram", "SCRAM-SHA-512", {{"sasl.username", "a"}, {"sasl.password", "b"}}},
    {"oidc", "OAUTHBEARER", {{"sasl.oauthbearer.token.endpoint.url", "file:/token"}}},
    {"aws", "AWS_MSK_IAM", {}},
    {"aws", "OAUTHBEARER", {{"sasl.oauthbearer.token.source", "aws"}}},
    {"google", "OAUTHBEARER", {{"sasl.oauthbearer.token.source", "google"}}},
    {"azure",
     "OAUTHBEARER",
     {{"sasl.oauthbearer.token.source", "azure"}, {"sasl.oauthbearer.metadata.authentication.type", "azure_imds"}}},
    {"kerberos", "GSSAPI", {}},
};

kurier::config config_for(const way& chosen) {
    kurier::config config = config_with(chosen.settings);
    config.bootstrap_servers = {"b-1.demo.abc123.c2.kafka.eu-west-1.amazonaws.com:9098"};
    config.sasl.mechanism = chosen.mechanism;
    return config;
}

TEST_CASE("full_policies has every way to sign in, and any other policy names the header that it lacks") {
    for (const way& each : ways) {
        CAPTURE(each.header);
        const kurier::config config = config_for(each);
        CHECK(kurier::full_policies::authenticator{}.mechanism(config)->name() == each.mechanism);

        const auto names_header = ContainsSubstring("<kurier/sasl/" + each.header + ".hpp>");
        CHECK_THAT(failure_of([&] { kurier::default_authenticator::mechanism(config); }), names_header);
        const std::string in_chain = failure_of([&] { company_policies::authenticator{}.mechanism(config); });
        if (each.header == "scram" || each.header == "oidc") {
            CHECK(in_chain == "no failure");
        } else {
            CHECK_THAT(in_chain, names_header);
        }
    }
}

TEST_CASE("Each authenticator also has what the default one has") {
    const kurier::config plain =
        config_with({{"sasl.mechanism", "PLAIN"}, {"sasl.username", "a"}, {"sasl.password", "b"}});
    for (const auto make : {kurier::oidc_authenticator::mechanism, kurier::aws_authenticator::mechanism,
                            kurier::google_authenticator::mechanism, kurier::azure_authenticator::mechanism,
                            kurier::kerberos_authenticator::mechanism}) {
        CHECK(make(plain)->name() == "PLAIN");
        CHECK(make({}) == nullptr);
    }
}

TEST_CASE("A token provider in code wins over the settings, with a warning") {
    std::string logged;
    kurier::config config = config_for(ways[4]);
    config.log.write = [&](kurier::log_level /*level*/, std::string_view line) { logged += line; };
    config.sasl.token_provider = [](const kurier::token_request& /*request*/) {};
    CHECK_FALSE(kurier::full_policies::authenticator{}.handles(config));
    CHECK(kurier::default_authenticator::mechanism(config)->name() == "OAUTHBEARER");
    CHECK_THAT(logged, ContainsSubstring("unused: sasl.token_provider"));
}

TEST_CASE("A chain configures the authenticators that it was handed, and takes the first that handles the settings") {
    struct counting {
        int* configured;
        bool willing;

        void configure(const kurier::config& /*settings*/) const { ++*configured; }
        bool handles(const kurier::config& /*settings*/) const { return willing; }
        std::unique_ptr<kurier::sasl_mechanism> mechanism(const kurier::config& /*settings*/) const {
            *configured += 10;
            return nullptr;
        }
    };
    int counts[3] = {};
    kurier::authenticator_chain chain{counting{&counts[0], false}, counting{&counts[1], true},
                                      counting{&counts[2], true}};
    chain.configure({});
    chain.mechanism({});
    CHECK(counts[0] == 1);
    CHECK(counts[1] == 11);
    CHECK(counts[2] == 1);
}

}  // namespace sign_in_tests::policies
