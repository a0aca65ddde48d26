#include <string>

#include <kurier/detail/oauth/google.hpp>

#include "sign_in/tokens.hpp"

namespace sign_in_tests::google {

using Catch::Matchers::ContainsSubstring;
using kurier::detail::google_tokens;

const std::string gcloud_file = "/home/a/.config/gcloud/application_default_credentials.json";
const json user = {
    {"type", "authorized_user"}, {"client_id", "id"}, {"client_secret", "s"}, {"refresh_token", "1//hunter2"}};

std::string subject_of(const kurier::oauth_token& token) { return json::parse(part_of(token.value, 1))["sub"]; }

TEST_CASE("A Google service account's key is exchanged for a token that Managed Kafka takes") {
    fake_io io;
    io.files["key.json"] = json{{"type", "service_account"},
                                {"client_email", "a@p.test"},
                                {"private_key_id", "k"},
                                {"private_key", key_pair::rsa().pem()},
                                {"token_uri", "https://tokens.test/token"}}
                               .dump(2);
    io.replies = {granting("ya29.x")};
    const kurier::oauth_token token = google_tokens{{{{"GOOGLE_APPLICATION_CREDENTIALS", "key.json"}}}}.fetch(io);
    CHECK(part_of(token.value, 0) == R"({"typ":"JWT","alg":"GOOG_OAUTH2_TOKEN"})");
    CHECK(part_of(token.value, 1) == R"({"exp":1767326645,"iat":1767323045,"scope":"kafka","sub":"a@p.test"})");
    CHECK(part_of(token.value, 2) == "ya29.x");
    CHECK(token.expires_at == io.clock + 1h);

    const std::string assertion = field_of(io.requests.at(0), "assertion");
    CHECK(io.requests[0].url == "https://tokens.test/token");
    CHECK(key_pair::rsa().has_signed(assertion));
    CHECK(json::parse(part_of(assertion, 0))["kid"] == "k");
}

TEST_CASE("A Google user is named by the ID token, or by the environment") {
    fake_io io;
    io.files[gcloud_file] = user.dump();
    const std::string id_token = "e30." + kurier::detail::to_base64url(R"({"email":"u@p.test"})") + ".c";
    io.replies = {{200, json{{"access_token", "t"}, {"id_token", id_token}}.dump()},
                  granting(),
                  granting(),
                  {400, R"({"error":"invalid_grant","error_description":"1//hunter2 is revoked"})"}};
    google_tokens tokens{{{{"HOME", "/home/a"}}}};
    CHECK(subject_of(tokens.fetch(io)) == "u@p.test");
    CHECK(io.requests.at(0).url == "https://oauth2.googleapis.com/token");
    CHECK(io.requests[0].body == "grant_type=refresh_token&client_id=id&client_secret=s&refresh_token=1%2F%2Fhunter2");
    CHECK_THAT(failure_of([&] { tokens.fetch(io); }), ContainsSubstring("GOOGLE_MANAGED_KAFKA_AUTH_PRINCIPAL"));
    CHECK(subject_of(google_tokens{{{{"HOME", "/home/a"}, {"GOOGLE_MANAGED_KAFKA_AUTH_PRINCIPAL", "p"}}}}.fetch(io)) ==
          "p");
    CHECK_THAT(failure_of([&] { tokens.fetch(io); }),
               ContainsSubstring("invalid_grant") && !ContainsSubstring("hunter2"));

    io.files.clear();
    io.requests.clear();
    CHECK_THAT(failure_of([&] { tokens.fetch(io); }), ContainsSubstring("does not exist"));
    CHECK(io.requests.empty());
}

TEST_CASE("With no file, Google's metadata server is asked, and goes on being asked") {
    fake_io io;
    google_tokens tokens{{{{"HOME", "/home/a"}, {"GCE_METADATA_HOST", "metadata.test:80"}}}};
    CHECK(failure_of([&] { tokens.fetch(io); }) ==
          "temporary: GOOGLE_APPLICATION_CREDENTIALS is not set, and nobody answers");
    for (int round = 0; round < 2; ++round) {
        io.replies = {granting(), {200, "vm@p.test\n"}};
        CHECK(subject_of(tokens.fetch(io)) == "vm@p.test");
        CHECK(io.requests.back().url ==
              "http://metadata.test:80/computeMetadata/v1/instance/service-accounts/default/email");
        CHECK(header_of(io.requests.back(), "Metadata-Flavor") == "Google");
        io.files[gcloud_file] = user.dump();
    }
}

TEST_CASE("Google credentials that cannot be used are refused by name, and no others are tried") {
    const auto failure = [](const std::string& text) {
        fake_io io;
        if (!text.empty()) io.files["f"] = text;
        std::string words = failure_of([&] { google_tokens{{{{"GOOGLE_APPLICATION_CREDENTIALS", "f"}}}}.fetch(io); });
        CHECK(io.requests.empty());
        return words;
    };
    CHECK(failure("") == "GOOGLE_APPLICATION_CREDENTIALS (f) does not exist");
    CHECK(failure(R"({"private_key":"hunter2)") == "GOOGLE_APPLICATION_CREDENTIALS (f) is not a JSON object");
    CHECK_THAT(failure(R"({"type":"external_account"})"), ContainsSubstring("of the type external_account"));
    CHECK_THAT(failure(R"({"type":"service_account","client_email":"a"})"), ContainsSubstring("has no private_key"));
    CHECK_THAT(failure_of([] {
                   google_tokens{{{{"GCE_METADATA_HOST", "a/b"}}}};
               }),
               ContainsSubstring("must be a host"));
}

}  // namespace sign_in_tests::google
