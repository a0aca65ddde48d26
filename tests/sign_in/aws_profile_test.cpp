#include <string>

#include "sign_in/aws_support.hpp"

namespace sign_in_tests::aws {
namespace {

TEST_CASE("AWS's files are read as people save them") {
    std::string utf16 = "\xFF\xFE";
    for (const char letter : "[default]\r\naws_access_key_id=A\r\naws_secret_access_key=s/+=" + std::string{})
        utf16 += {letter, '\0'};
    machine host{{}};
    host.credentials_file() = GENERATE_COPY(
        as<std::string>{}, utf16, "[default]\naws_access_key_id=A\naws_secret_access_key=s/+=",
        "\xEF\xBB\xBF[default]\r\naws_access_key_id = A\r\n\r\naws_secret_access_key = s/+=\r\n",
        "[default]\raws_access_key_id = A\raws_secret_access_key = s/+=\r",
        "# a\n; b\n[ default ];c\naws_access_key_id = A # d\n  # e\naws_secret_access_key = s/+=\t; f\n",
        "  [default]\n  AWS_ACCESS_KEY_ID\t= A  \n  aws_secret_access_key: s/+=\n",
        "[default]\naws_access_key_id=A\n[other]\naws_access_key_id=B\n[default]\naws_secret_access_key=s/+=\n",
        "[default]\n" + key_lines("B") +
            "aws_session_token=old\n[default]\naws_access_key_id=A\naws_secret_access_key=s/+=",
        "[default]\naws_access_key_id=A\ns3 =\n  aws_access_key_id = B\n\n  region = x\naws_secret_access_key=s/+=\n");
    const access_keys keys = host.fetch();
    CHECK(keys.id == "A");
    CHECK(keys.secret == "s/+=");
    CHECK(keys.session_token.empty());
    CHECK(keys.region.empty());
    CHECK(keys.is_static());
}

TEST_CASE("a fault in AWS's files is named, and not quoted") {
    const auto [text, cause] = GENERATE(table<const char*, const char*>({
        {"\r\n\r\naws_access_key_id = hush", "line 3: a setting must follow a heading"},
        {"[default\n", "line 1: expected [name]"},
        {"[default]\naws_session_token = x\nhush/hush==\n", "line 3: expected name = value"},
        {"[default]\nexport AWS_ACCESS_KEY_ID=hush\n", "line 2: expected name = value"},
        {"[default]\nregion = x\n  aws_access_key_id = hush\n", "line 3: it is indented"},
        {"[a]\n[default]\n#\nregion = hush\nregion = hush\n", "line 5: duplicate key name"},
        {"[default]\naws_access_key_id\xC2\xA0= hush\n", "line 2: it has a no-break space"},
        {"[default]\naws_access_key_id = A\naws_secret_access_key = \"hush\"", "has a quotation mark"},
        {"[default]\naws_secret_access_key = hush", "access key id in the profile \"default\" is missing"},
    }));
    machine host{{}};
    host.credentials_file() = text;
    CHECK_THAT(host.failure(), ContainsSubstring(cause) && !ContainsSubstring("hush"));
    CHECK(host.io.requests.empty());
}

TEST_CASE("a flaw in AWS's files matters only where it is used") {
    machine host{{}};
    host.credentials_file() = "[default]\n" + key_lines("A");
    host.config_file() = "[default]\nregion = auto\n[profile a]\nx = 1\nx = 2\n[profile b]\nx = 1\n  more\n";
    CHECK(host.fetch().id == "A");
    host.config_file() += "default]\nrole_arn = r\n";
    CHECK_THAT(host.failure(), ContainsSubstring("line 9"));
}

TEST_CASE("an AWS profile is made of both files") {
    machine host{
        {{"AWS_PROFILE", "my app"}, {"AWS_CONFIG_FILE", "~/config"}, {"AWS_SHARED_CREDENTIALS_FILE", "/keys"}}};
    host.io.files["/home/config"] = "[profile  \"my app\"]\nregion = eu-north-1\naws_session_token = t\n" +
                                    key_lines("A") +
                                    "[my app]\nregion = us-east-1\n[sso-session my app]\nsso_start_url = x\n";
    CHECK(host.fetch().session_token == "t");

    host.io.files["/keys"] = "[my app]\n" + key_lines("B");
    const access_keys keys = host.fetch();
    CHECK(keys.id == "B");
    CHECK(keys.session_token.empty());
    CHECK(keys.region == "eu-north-1");
}

TEST_CASE("an AWS profile that cannot be used is never passed over") {
    const auto [text, cause] = GENERATE(table<const char*, const char*>({
        {"credential_process = tool --password hush", "has credential_process"},
        {"sso_session = x", "has sso_session"},
        {"sso_start_url = x\naws_access_key_id = A\naws_secret_access_key = hush", "has sso_start_url"},
        {"web_identity_token_file = /t", "but no role_arn"},
        {"role_arn = r", "exactly one of"},
        {"role_arn = r\nsource_profile = b\ncredential_source = Environment", "exactly one of"},
        {"role_arn = r\nsource_profile = b\nmfa_serial = 1", "has mfa_serial"},
        {"role_arn = r\nsource_profile = b", "the profile \"b\" is neither in /home/.aws/credentials"},
        {"role_arn = r\nsource_profile = b\n[profile b]\nregion = x",
         "source_profile of the profile \"default\" has no keys"},
        {"role_arn = r\nsource_profile = b\n[profile b]\ncredential_process = x", "\"b\" has credential_process"},
        {"role_arn = r\nsource_profile = default", "in a loop"},
        {"role_arn = r\nsource_profile = b\n[profile b]\nrole_arn = s\nsource_profile = default", "in a loop"},
        {"role_arn = r\ncredential_source = Environment", "credential_source of the profile \"default\" has no keys"},
        {"role_arn = r\ncredential_source = Ec2", "must be Environment, EcsContainer or Ec2InstanceMetadata"},
        {"role_arn = r\nweb_identity_token_file = /t", "(/t) does not exist"},
    }));
    machine host{{}};
    host.config_file() = std::string{"[default]\n"} + text;
    CHECK_THAT(host.failure(), ContainsSubstring(cause) && !ContainsSubstring("hush"));
    CHECK(host.io.requests.empty());
}

TEST_CASE("a named AWS profile must exist") {
    CHECK_THAT(machine(variables{{"AWS_PROFILE", "x"}}).failure(), ContainsSubstring("\"x\" is neither in"));

    machine by_option{with_keys(), "awsProfileName=x awsRoleArn=r"};
    by_option.config_file() = "[profile x]\n";
    CHECK(by_option.failure() == "the profile \"x\" has no keys");
    by_option.config_file() += key_lines("X");
    CHECK(by_option.fetch().id == "X");
}

TEST_CASE("AWS profiles lead through at most eight roles") {
    machine host{{{"AWS_PROFILE", "0"}}};
    for (int each = 0; each < 9; ++each) {
        host.credentials_file() +=
            '[' + std::to_string(each) + "]\nrole_arn=r\nsource_profile=" + std::to_string(each + 1) + '\n';
    }
    CHECK_THAT(host.failure(), ContainsSubstring("more than 8 roles"));
}

TEST_CASE("an AWS profile's role is assumed from each kind of source") {
    machine host{{{"AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", "/id"}}};
    host.config_file() = "[default]\nrole_arn = r\nduration_seconds = 900\n";
    SECTION("another profile") {
        host.config_file() += "source_profile = b\n[profile b]\n" + key_lines("CALLER");
        host.io.replies = {sts_reply("ROLE")};
    }
    SECTION("a container") {
        host.config_file() += "credential_source = EcsContainer";
        host.io.replies = {json_reply("CALLER"), sts_reply("ROLE")};
    }
    SECTION("an instance") {
        host.config_file() += "credential_source = Ec2InstanceMetadata";
        host.io.replies = instance_replies("CALLER");
        host.io.replies.push_back(sts_reply("ROLE"));
    }
    SECTION("a web identity") {
        host.config_file() += "web_identity_token_file = ~/token";
        host.io.files["/home/token"] = "CALLER";
        host.io.replies = {sts_reply("ROLE", "AssumeRoleWithWebIdentity")};
    }
    CHECK(host.fetch().id == "ROLE");
    const http_request& last = host.io.requests.back();
    CHECK_THAT(last.body, ContainsSubstring("&RoleArn=r&RoleSessionName=kurier&DurationSeconds=900"));
    CHECK_THAT(last.body + header_of(last, "authorization"), ContainsSubstring("=CALLER"));
}

TEST_CASE("an AWS profile keeps its role and its session name while the files are rewritten") {
    machine host{{}};
    host.credentials_file() = "[default]\n" + key_lines("CALLER");
    host.io.replies = {sts_reply("FIRST"), sts_reply("SECOND")};
    const std::string lines = "[default]\nrole_arn = r\nsource_profile = default\nrole_session_name = ";
    host.config_file() = lines + "one";
    CHECK(host.fetch().id == "FIRST");
    host.config_file() = "";
    CHECK_THAT(host.failure(), ContainsSubstring("has lost its role_arn"));
    host.config_file() = lines + "two";
    CHECK(host.fetch().id == "SECOND");
    CHECK_THAT(host.io.requests.back().body, ContainsSubstring("RoleSessionName=one"));
}

}  // namespace
}  // namespace sign_in_tests::aws
