#include <deque>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <kurier/detail/aws/msk_mechanism.hpp>
#include <kurier/sasl/aws.hpp>

#include "sign_in/aws_support.hpp"

namespace sign_in_tests::aws {
namespace {

using step_kind = kurier::sasl_step::kind;
using kurier::detail::fetch_failure;

constexpr std::string_view welcome = R"({"version":"2020_10_22","request-id":"1"})";

/// A mechanism whose fetches get the `answers` in turn, and the last one ever after.
struct signing_producer {
    explicit signing_producer(msk_form form, const std::string& bootstrap_region = "")
        : mechanism(form, {[this](const key_cache::receiver& receive) { receive(next_answer()); }, "", 30s, logger()},
                    bootstrap_region, logger()) {}

    kurier::logger logger() {
        kurier::logger made;
        made.write = [this](kurier::log_level /*level*/, std::string_view line) { warnings.emplace_back(line); };
        return made;
    }

    key_cache::answer next_answer() {
        ++fetches;
        key_cache::answer answer = answers.front();
        if (answers.size() > 1) answers.pop_front();
        return answer;
    }

    kurier::time_point pass(std::chrono::milliseconds time) {
        now = {now.steady + time, now.wall + time};
        return mechanism.poll(now, [] {});
    }

    kurier::sasl_step begin(std::string_view host = broker) {
        pass(0s);
        exchange = mechanism.start({host, 9098});
        return exchange->step("", now);
    }

    std::string field(const char* name, std::string_view host = broker) {
        return kurier::detail::text_in(kurier::detail::parse_json_object(begin(host).text).value(), name);
    }

    std::string token_url() {
        const std::string message = begin().text;
        constexpr std::string_view head = "n,,\1auth=Bearer ";
        REQUIRE(message.starts_with(head));
        REQUIRE(message.ends_with("\1\1"));
        const std::string token = message.substr(head.size(), message.size() - head.size() - 2);
        REQUIRE(kurier::detail::settings::is_word(token, "-_"));
        return kurier::detail::from_base64url(token).value();
    }

    bool refuse(std::string_view reason) {
        REQUIRE(begin().next == step_kind::send);
        return exchange->on_refused(reason, now.steady);
    }

    kurier::instant now{kurier::time_point{1h}, fake_io{}.clock};
    std::deque<key_cache::answer> answers{access_keys{"AKIDEXAMPLE", secret}};
    int fetches = 0;
    std::vector<std::string> warnings;
    msk_mechanism mechanism;
    std::unique_ptr<kurier::sasl_exchange> exchange;
};

// The four signatures are those of aws-msk-iam-auth 2.4.0.
TEST_CASE("AWS_MSK_IAM gives the known answers") {
    signing_producer plain{msk_form::iam};
    CHECK(plain.field("x-amz-signature") == "5c1a26bfe5d3af470761db530d7dbbd1630280a4f738b7a380222ec087558b40");
    CHECK_THAT(plain.begin().text, !ContainsSubstring("security-token"));

    signing_producer session{msk_form::iam};
    session.answers = {access_keys{"AKIDEXAMPLE", secret, session_token}};
    CHECK(
        kurier::detail::json::parse(session.begin().text) ==
        kurier::detail::json{{"version", "2020_10_22"},
                             {"host", broker},
                             {"user-agent", user_agent()},
                             {"action", "kafka-cluster:Connect"},
                             {"x-amz-algorithm", "AWS4-HMAC-SHA256"},
                             {"x-amz-credential", "AKIDEXAMPLE/20260102/eu-west-1/kafka-cluster/aws4_request"},
                             {"x-amz-date", "20260102T030405Z"},
                             {"x-amz-expires", "900"},
                             {"x-amz-security-token", session_token},
                             {"x-amz-signedheaders", "host"},
                             {"x-amz-signature", "82e415b7d613ff9c0080864d4cb742c62fc7bd2fc5b34aef4986bf9ebcb2fc61"}});
}

TEST_CASE("AWS's tokens for OAUTHBEARER give the known answers") {
    CHECK_THAT(signing_producer{msk_form::bearer}.token_url(),
               ContainsSubstring("&X-Amz-Signature=e461a2630c0449ba753c5fbf206ac36b2fc32d8efd81f960f9d418537e252572&"));

    signing_producer session{msk_form::bearer};
    session.answers = {access_keys{"AKIDEXAMPLE", secret, session_token}};
    CHECK(session.token_url() ==
          "https://kafka.eu-west-1.amazonaws.com/?Action=kafka-cluster%3AConnect&X-Amz-Algorithm=AWS4-HMAC-SHA256"
          "&X-Amz-Credential=AKIDEXAMPLE%2F20260102%2Feu-west-1%2Fkafka-cluster%2Faws4_request"
          "&X-Amz-Date=20260102T030405Z&X-Amz-Expires=900&X-Amz-Security-Token=to%2Fken%2B1%3D&X-Amz-SignedHeaders=host"
          "&X-Amz-Signature=948037199d26bc20cca825d321475d434ce3c3399724ba902aa85a4ba984966f&User-Agent=kurier%2F" +
              std::string{kurier::version});
}

TEST_CASE("an AWS token is signed afresh, and ends with its keys") {
    signing_producer producer{msk_form::bearer};
    producer.answers = {access_keys{"A", secret, "t", producer.now.wall + 1h}, fetch_failure{"down", true}};
    CHECK_THAT(producer.token_url(), ContainsSubstring("T030405Z&X-Amz-Expires=900&"));
    producer.pass(59min);
    CHECK(producer.fetches == 2);
    CHECK_THAT(producer.token_url(), ContainsSubstring("T040305Z&X-Amz-Expires=60&"));
    producer.pass(1min);
    CHECK(producer.begin().error == kurier::errc::connection_failed);
}

TEST_CASE("an AWS region is read from a broker's name") {
    CHECK(region_of_host(broker) == "eu-west-1");
    CHECK(region_of_host("boot-x.c1.kafka-serverless.US-EAST-2.amazonaws.com.") == "us-east-2");
    CHECK(region_of_host("b-1.us-west-2.x.c2.kafka.cn-north-1.amazonaws.com.cn") == "cn-north-1");
    CHECK(region_of_host("b-1.x.c2.kafka.eusc-de-east-1.amazonaws.eu") == "eusc-de-east-1");
    CHECK(likely_region_of_host("b-1.us-gov-west-1.example.com") == "us-gov-west-1");
    for (const char* other : {"", "127.0.0.1", "my-kafka-1.example.com", "kafka-east-1.example.com", "-.--1.amazonaws",
                              "amazonaws", "b-1.qa-us-east-1.example.com", "b-1.dc-east-1.example.com"}) {
        CHECK(likely_region_of_host(other).empty());
    }
}

TEST_CASE("the AWS region is the broker's, then the settings', then the bootstrap name's") {
    signing_producer both{msk_form::iam, "us-west-2"};
    both.answers = {access_keys{.id = "A", .secret = secret, .region = "ap-south-1"}};
    CHECK_THAT(both.field("x-amz-credential"), ContainsSubstring("/eu-west-1/"));
    CHECK_THAT(both.field("x-amz-credential", "kafka"), ContainsSubstring("/ap-south-1/"));
    CHECK_THAT(both.field("x-amz-credential", "b-1.us-east-1.example.com"), ContainsSubstring("/ap-south-1/"));
    CHECK_THAT(signing_producer(msk_form::iam, "us-west-2").field("x-amz-credential", "kafka"),
               ContainsSubstring("/us-west-2/"));

    const kurier::sasl_step none = signing_producer{msk_form::bearer}.begin("kafka");
    CHECK(none.error == kurier::errc::sasl_no_credentials);
    CHECK_THAT(none.text, ContainsSubstring("set AWS_REGION"));
}

TEST_CASE("only MSK's own answer ends a sign-in") {
    signing_producer iam{msk_form::iam};
    for (const std::string_view answer : std::vector<std::string_view>{welcome, "", "ok", R"({"version":"1"})"}) {
        iam.begin();
        CHECK(iam.exchange->step(answer, iam.now).next == (answer == welcome ? step_kind::done : step_kind::failed));
    }
    signing_producer bearer{msk_form::bearer};
    bearer.begin();
    CHECK(bearer.exchange->step("", bearer.now).next == step_kind::done);
    bearer.begin();
    CHECK(bearer.exchange->step(R"({"status":"invalid_token"})", bearer.now).text == "\1");
    CHECK(bearer.exchange->step("", bearer.now).next == step_kind::failed);
}

TEST_CASE("a broker with too many connects is left alone for a second") {
    signing_producer producer{GENERATE(msk_form::iam, msk_form::bearer)};
    CHECK(producer.refuse("[446c81dc]: Too many connects"));
    const kurier::time_point refused_at = producer.now.steady;
    CHECK(producer.pass(999ms) == refused_at + 1s);
    CHECK(producer.begin("b-2.kafka.eu-west-1.amazonaws.com").next == step_kind::send);
    CHECK(producer.begin().next == step_kind::wait);
    producer.pass(1ms);
    CHECK(producer.exchange->step("", producer.now).next == step_kind::send);
    CHECK(producer.fetches == 1);
}

TEST_CASE("MSK's other refusals are told apart") {
    const auto [reason, is_temporary, fetches, warnings] = GENERATE(
        table<const char*, bool, int, std::size_t>({{"[1]: Session too short", true, 2, 0},
                                                    {"Cannot change principals during re-authentication", true, 1, 0},
                                                    {"[1]: Access denied", false, 2, 0},
                                                    {"[1]: Signature expired", false, 2, 1}}));
    signing_producer producer{msk_form::iam};
    CHECK(producer.refuse(reason) == is_temporary);
    producer.pass(1s);
    CHECK(producer.fetches == fetches);
    producer.refuse(reason);
    CHECK(producer.warnings.size() == warnings);
}

TEST_CASE("a refusal by MSK recalls that the clock differed from that of the keys' service") {
    signing_producer producer{msk_form::iam};
    producer.answers = {access_keys{.id = "A", .secret = secret, .skew = "; 1200 s behind"}};
    CHECK_FALSE(producer.refuse("Access denied"));
    CHECK_THAT(producer.warnings.at(0), ContainsSubstring("clock; 1200 s behind"));
}

TEST_CASE("AWS keys without an end are read again each minute, and outlast a failure to do so") {
    signing_producer producer{msk_form::iam};
    producer.answers = {access_keys{"OLD", secret}, fetch_failure{"half written"}, access_keys{"NEW", secret}};
    const kurier::time_point start = producer.now.steady;
    CHECK(producer.pass(0s) == start + 1min);
    producer.pass(1min);
    producer.pass(250ms);
    CHECK(producer.fetches == 2);
    CHECK_THAT(producer.field("x-amz-credential"), ContainsSubstring("OLD/"));
    producer.pass(250ms);
    CHECK_THAT(producer.field("x-amz-credential"), ContainsSubstring("NEW/"));
}

// None of these mechanisms is polled, so none looks for keys.
TEST_CASE("aws_authenticator goes by the settings") {
    using kurier::aws_authenticator;
    const auto name_for = [](const named_settings& given) {
        return std::string{aws_authenticator::mechanism(config_with(given))->name()};
    };
    CHECK(name_for({{"sasl.mechanism", "AWS_MSK_IAM"}}) == "AWS_MSK_IAM");
    CHECK(name_for({{"sasl.mechanism", "OAUTHBEARER"}, {"sasl.oauthbearer.token.source", "aws"}}) == "OAUTHBEARER");

    const named_settings plain{{"sasl.mechanism", "PLAIN"}, {"sasl.username", "u"}, {"sasl.password", "p"}};
    CHECK_FALSE(aws_authenticator::handles(config_with(plain)));
    CHECK(name_for(plain) == "PLAIN");
}

TEST_CASE("AWS's JAAS options are checked at once") {
    const auto [options, cause] = GENERATE(table<const char*, const char*>({
        {"awsMaxRetries=7 awsMaxBackOffTimeMs=500 awsDebugCreds=true", "no failure"},
        {"awsRoleARN=x", "lacks for AWS MSK IAM: awsRoleARN"},
        {"awsMskRegionProvider=x", "set AWS_REGION instead"},
        {"awsAddDefaultProviders=false", "needs awsProfileName or awsRoleArn"},
        {"awsShouldUseFips=maybe", "true or false"},
        {R"(awsStsRegion="example.com/")", "must be a region"},
        {"awsRoleArn=x awsRoleAccessKeyId=A", "secret access key in sasl.jaas.config is missing"},
        {"awsRoleAccessKeyId=A awsRoleSecretAccessKey=s", "awsRoleArn is not set"},
    }));
    const kurier::config config = iam_config(options);
    CHECK_THAT(failure_of([&] { kurier::aws_authenticator::mechanism(config); }), ContainsSubstring(cause));
}

}  // namespace
}  // namespace sign_in_tests::aws
