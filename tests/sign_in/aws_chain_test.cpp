#include <string>

#include "sign_in/aws_support.hpp"

namespace sign_in_tests::aws {
namespace {

constexpr const char* role_option = R"(awsRoleArn="arn:aws:iam::1:role/w")";

http_reply sts_error(int status, const std::string& code, const std::string& message) {
    return {status, "<ErrorResponse><Error><Type>Sender</Type><Code>" + code + "</Code><Message>" + message +
                        "</Message></Error></ErrorResponse>"};
}

/// Where a role is asked for, or else the failure.
std::string sts_url(const variables& given, const std::string& options = "", const std::string& bootstrap = "kafka") {
    machine host{with_keys(given), role_option + (' ' + options), bootstrap};
    const std::string failure = host.failure();
    return host.io.requests.empty() ? failure : host.io.requests[0].url;
}

TEST_CASE("AWS's places are tried in the usual order") {
    const int first = GENERATE(0, 1, 2, 3, 4);
    variables given = first == 0 ? with_keys() : variables{};
    if (first <= 1) given.insert({{"AWS_WEB_IDENTITY_TOKEN_FILE", "/token"}, {"AWS_ROLE_ARN", "r"}});
    if (first <= 3) given.emplace("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", "/id");
    machine host{given};
    host.io.files["/token"] = "jwt";
    host.config_file() = "[default]\n" + (first <= 2 ? key_lines("PROFILE") : "");
    if (first == 1) host.io.replies = {sts_reply("WEB", "AssumeRoleWithWebIdentity")};
    if (first == 3) host.io.replies = {json_reply("CONTAINER")};
    if (first == 4) host.io.replies = instance_replies("INSTANCE");

    constexpr const char* ids[] = {"AKIDEXAMPLE", "WEB", "PROFILE", "CONTAINER", "INSTANCE"};
    const std::size_t replies = host.io.replies.size();
    const access_keys keys = host.fetch();
    CHECK(keys.id == ids[first]);
    CHECK(keys.expires_at == (replies == 0 ? kurier::timestamp::max() : host.io.clock + 1h));
    CHECK(host.io.requests.size() == replies);
}

TEST_CASE("a place of AWS keys that has worked is the only one from then on") {
    machine by_profile{{}};
    by_profile.credentials_file() = "[default]\n" + key_lines("OLD");
    CHECK(by_profile.fetch().id == "OLD");
    by_profile.io.files.clear();
    CHECK(by_profile.failure() == "the profile \"default\" has no keys");
    by_profile.credentials_file() = "[default]\n" + key_lines("NEW");
    CHECK(by_profile.fetch().id == "NEW");
    CHECK(by_profile.io.requests.empty());

    machine by_instance{{}};
    by_instance.io.replies = instance_replies("INSTANCE");
    CHECK(by_instance.fetch().id == "INSTANCE");
    by_instance.credentials_file() = "[default]\n" + key_lines("OTHER");
    for (int each = 0; each < 5; ++each) CHECK(by_instance.failure() == "temporary: nobody answers");
}

TEST_CASE("a place of AWS keys that is half set up stops the search") {
    const auto [name, cause] = GENERATE(table<const char*, const char*>({
        {"AWS_ACCESS_KEY_ID", "the secret access key in the environment is missing"},
        {"AWS_SECRET_ACCESS_KEY", "the access key id in the environment is missing"},
        {"AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_ROLE_ARN is not"},
        {"AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", "must begin with '/'"},
        {"AWS_CONTAINER_CREDENTIALS_FULL_URI", "must be an http or https URL"},
        {"AWS_EC2_METADATA_SERVICE_ENDPOINT", "must be an http or https URL"},
    }));
    machine host{{{name, "@example.com"}}};
    CHECK_THAT(host.failure(), ContainsSubstring(cause) && !ContainsSubstring("example.com"));
    CHECK(host.io.requests.empty());
}

TEST_CASE("AWS keys in the environment need no readable profile") {
    machine host{with_keys({{"AWS_SESSION_TOKEN", session_token}})};
    host.config_file() = "broken";
    CHECK(host.fetch().session_token == session_token);
}

// The signatures are botocore's.
TEST_CASE("AssumeRole is signed") {
    const auto signature_with = [](const variables& given) {
        machine host{with_keys(given), role_option, broker};
        host.io.replies = {sts_reply("ROLE")};
        CHECK(host.fetch().session_token == "t");
        return header_of(host.io.requests.at(0), "authorization");
    };
    CHECK(signature_with({}) ==
          "AWS4-HMAC-SHA256 Credential=AKIDEXAMPLE/20260102/eu-west-1/sts/aws4_request, "
          "SignedHeaders=content-type;host;x-amz-date, "
          "Signature=4e7a316e964cdcb754e4b3604569e82c7b7cbb0275dceb652919858d510262d3");
    CHECK_THAT(
        signature_with({{"AWS_SESSION_TOKEN", session_token}, {"AWS_ENDPOINT_URL", "http://127.0.0.1:5000/a%20b/c"}}),
        ContainsSubstring("62c4a92912b999dac9b282cd025c5af6a5aa2a3f7bd4510ab391adf9c63fb5d6"));
}

TEST_CASE("the JAAS options say who assumes a role, and how") {
    machine host{with_keys(),
                 "awsRoleArn=r awsRoleSessionName=me awsRoleExternalId=\"a&b\" awsRoleAccessKeyId=OWN "
                 "awsRoleSecretAccessKey=s awsRoleSessionToken=own-token"};
    host.io.replies = {sts_reply("ROLE")};
    CHECK(host.fetch().id == "ROLE");
    const http_request& request = host.io.requests.at(0);
    CHECK(request.body == "Action=AssumeRole&Version=2011-06-15&RoleArn=r&RoleSessionName=me&ExternalId=a%26b");
    CHECK_THAT(header_of(request, "authorization"), ContainsSubstring("=OWN/20260102/us-east-1/sts/"));
    CHECK(header_of(request, "x-amz-security-token") == "own-token");
}

TEST_CASE("STS is where the region says, and a region cannot say more") {
    CHECK(sts_url({}) == "https://sts.amazonaws.com/");
    CHECK(sts_url({}, "awsStsRegion=aws-global", broker) == "https://sts.amazonaws.com/");
    CHECK(sts_url({}, "", broker) == "https://sts.eu-west-1.amazonaws.com/");
    CHECK(sts_url({{"AWS_DEFAULT_REGION", "cn-north-1"}}, "", broker) == "https://sts.cn-north-1.amazonaws.com.cn/");
    CHECK(sts_url({{"AWS_REGION", "us-west-1"}, {"AWS_DEFAULT_REGION", "cn-north-1"}}) ==
          "https://sts.us-west-1.amazonaws.com/");
    CHECK(sts_url({{"AWS_REGION", "us-west-1"}}, "awsStsRegion=us-east-2 awsShouldUseFips=true") ==
          "https://sts-fips.us-east-2.amazonaws.com/");
    CHECK(sts_url({{"AWS_USE_FIPS_ENDPOINT", "true"}}) == "https://sts-fips.us-east-1.amazonaws.com/");
    CHECK(sts_url({{"AWS_ENDPOINT_URL_STS", "http://own"}, {"AWS_ENDPOINT_URL", "http://all"}}) == "http://own");
    CHECK(sts_url({{"AWS_ENDPOINT_URL_STS", "http://own/?a=b"}}) == "AWS_ENDPOINT_URL_STS must have no query");
    for (const char* region :
         {"example.com/", "eu-west-1.example.com#-1", "s3", "s3-eu-west-1", "eu-west-1:80", "eu-west-"}) {
        CHECK_THAT(sts_url({{"AWS_REGION", region}}), ContainsSubstring("must be a region"));
    }
}

TEST_CASE("STS's refusals keep their words, and lose their secrets") {
    machine host{with_keys({{"AWS_SESSION_TOKEN", session_token}}), role_option};
    const auto failure_for = [&](const http_reply& reply) {
        host.io.replies = {reply};
        return host.failure();
    };
    const std::string head = "STS (https://sts.amazonaws.com/) did not give the role arn:aws:iam::1:role/w: HTTP ";
    CHECK(failure_for(sts_error(403, "SignatureDoesNotMatch", "token:to/ken+1=\n&lt;made/up+secret")) ==
          head + "403, SignatureDoesNotMatch: token:[hidden] <[hidden]");
    CHECK(failure_for(sts_error(400, "Throttling", "Rate")) == "temporary: " + head + "400, Throttling: Rate");
    CHECK(failure_for(sts_error(400, "InvalidIdentityToken", "Couldn't retrieve verification key"))
              .starts_with("temporary"));
    CHECK(failure_for({503, "<html>"}) == "temporary: " + head + "503");
    CHECK(failure_for({302, ""}) == head + "302");

    http_reply late = sts_error(403, "SignatureDoesNotMatch", "Signature expired");
    late.date = host.io.clock + 20min;
    CHECK_THAT(failure_for(late), ContainsSubstring("Signature expired; this machine's clock is 1200 s behind"));

    std::string deep;
    while (deep.size() < max_reply_bytes) deep += "<a>";
    CHECK_THAT(failure_for({200, deep}), ContainsSubstring("access key id in the answer of STS"));
}

TEST_CASE("AWS keys that have ended are blamed on the clock that is wrong") {
    machine host{with_keys(), role_option};
    host.io.replies = {sts_reply("A"), sts_reply("A")};
    host.io.replies[0].date = host.io.clock;
    host.io.clock += 2h;
    CHECK_THAT(host.failure(), ContainsSubstring("clock is 7200 s ahead") && !ContainsSubstring("temporary"));
    CHECK_THAT(host.failure(), ContainsSubstring("temporary") && ContainsSubstring("ended at 2026-01-02T04:04:05"));
}

TEST_CASE("the end of AWS keys is read in any zone") {
    for (const char* text : {"2026-01-02T03:04:05Z", "2026-01-02T03:04:05.999999Z", "2026-01-02T08:34:05.5+05:30",
                             "2026-01-01T19:04:05-08:00"}) {
        CHECK(parse_time(text) == fake_io{}.clock);
    }
    for (const char* text :
         {"", "2026-01-02", "2026-01-02T03:04:05", "2026-01-02T03:04:05.", "2026-01-02T03:04:05+1"}) {
        CHECK_FALSE(parse_time(text));
    }
}

TEST_CASE("a web identity's token is read for each fetch, and never shown") {
    machine host{{{"AWS_WEB_IDENTITY_TOKEN_FILE", "/token"}, {"AWS_ROLE_ARN", "r"}, {"AWS_ROLE_SESSION_NAME", "me"}}};
    host.io.replies = {sts_reply("A", "AssumeRoleWithWebIdentity"), sts_error(400, "InvalidIdentityToken", "second")};
    host.io.files["/token"] = "first\n";
    CHECK(host.fetch().id == "A");
    CHECK(host.io.requests[0].body ==
          "Action=AssumeRoleWithWebIdentity&Version=2011-06-15&RoleArn=r&RoleSessionName=me&WebIdentityToken=first");
    CHECK(header_of(host.io.requests[0], "authorization").empty());
    host.io.files["/token"] = "second";
    CHECK_THAT(host.failure(), ContainsSubstring("InvalidIdentityToken: [hidden]"));
}

TEST_CASE("a container's token goes in plain HTTP only to known addresses") {
    const auto [address, is_allowed] =
        GENERATE(table<const char*, bool>({{"http://127.0.0.1:80/k", true},
                                           {"http://169.254.170.23/v1", true},
                                           {"http://[fd00:ec2::23]/v1", true},
                                           {"https://example.com/k", true},
                                           {"http://example.com/k", false},
                                           {"http://127.0.0.1.example.com", false},
                                           {"http://169.254.170.2@example.com", false}}));
    machine host{{{"AWS_CONTAINER_CREDENTIALS_FULL_URI", address},
                  {"AWS_CONTAINER_AUTHORIZATION_TOKEN", "unused"},
                  {"AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE", "/token"}}};
    host.io.files["/token"] = "hush\n";
    host.io.replies = {{401, R"({"code":"Denied","message":"not hush"})"}};
    CHECK_THAT(host.failure(), ContainsSubstring(is_allowed ? "HTTP 401, Denied: not [hidden]" : "FULL_URI must be"));
    REQUIRE(host.io.requests.size() == (is_allowed ? 1 : 0));
    if (is_allowed) CHECK(header_of(host.io.requests[0], "Authorization") == "hush");
}

TEST_CASE("the path of a container's keys is a secret") {
    machine host{{{"AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", "/v2/credentials/hush"}}};
    host.io.replies = {{500, "no /v2/credentials/hush\n"}};
    CHECK(host.failure() == "temporary: the container's credential service gave no keys: HTTP 500, no /[hidden]");
    CHECK(host.io.requests.at(0).url == "http://169.254.170.2/v2/credentials/hush");
}

TEST_CASE("an EC2 instance is asked with a token") {
    machine host{{}};
    host.io.replies = instance_replies("A");
    CHECK(host.fetch().session_token == "t");
    const std::vector<http_request>& sent = host.io.requests;
    CHECK(sent.at(0).method + ' ' + sent[0].url == "PUT http://169.254.169.254/latest/api/token");
    CHECK(header_of(sent[0], "x-aws-ec2-metadata-token-ttl-seconds") == "21600");
    CHECK(sent.at(2).url == "http://169.254.169.254/latest/meta-data/iam/security-credentials/the-role");
    CHECK(header_of(sent[2], "x-aws-ec2-metadata-token") == "imds-token");
}

TEST_CASE("an EC2 instance without keys says why") {
    machine host{{}};
    for (const char* name : {"../../user-data", "..", "a?b", "a\nb"}) {
        host.io.replies = {{200, "t"}, {200, name}};
        CHECK_THAT(host.failure(), ContainsSubstring("no role's name"));
    }
    host.io.replies = {{200, "t"}, {404, ""}};
    CHECK_THAT(host.failure(), ContainsSubstring("named no role") && !ContainsSubstring("temporary"));
    host.io.replies = {{200, "imds"}, {200, "r"}, {200, R"({"Code":"AssumeRoleUnauthorizedAccess","Message":"No."})"}};
    CHECK_THAT(host.failure(), ContainsSubstring("AssumeRoleUnauthorizedAccess: No."));
    host.io.replies = {{503, ""}};
    CHECK_THAT(host.failure(), ContainsSubstring("temporary"));
}

TEST_CASE("a machine is no EC2 instance after three silences") {
    machine host{{}};
    for (const bool is_temporary : {true, true, false, false}) {
        CHECK(host.failure().starts_with(is_temporary ? "temporary: no keys were found" : "no keys were found"));
    }
    machine disabled{{{"AWS_EC2_METADATA_DISABLED", "TRUE"}}};
    CHECK_THAT(disabled.failure(), ContainsSubstring("AWS_EC2_METADATA_DISABLED is true"));
    CHECK(disabled.io.requests.empty());
}

}  // namespace
}  // namespace sign_in_tests::aws
