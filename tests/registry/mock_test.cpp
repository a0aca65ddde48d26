// mock_registry, as a client sees it over HTTP.

#include <boost/asio/read.hpp>
#include <future>
#include <string>
#include <vector>

#include <kurier/detail/http/curl_client.hpp>
#include <kurier/testing/mock_registry.hpp>

#include "support/catch.hpp"

namespace mock_registry_test {
namespace {

using kurier::detail::json;
using kurier::testing::mock_registry;

struct answer {
    int status = 0;
    json body{};
};

answer ask(const mock_registry& registry, const std::string& method, const std::string& target,
           const std::string& body = {}, kurier::detail::http_fields headers = {}) {
    const kurier::detail::http_reply reply = kurier::detail::curl_client{}.send(
        {.method = method, .url = registry.url() + target, .headers = std::move(headers), .body = body});
    return {reply.status, json::parse(reply.body)};
}

answer get(const mock_registry& registry, const std::string& target) { return ask(registry, "GET", target); }

answer post(const mock_registry& registry, const std::string& target, const std::string& body) {
    return ask(registry, "POST", target, body);
}

void check_error(const answer& got, int status, int code) {
    CHECK(got.status == status);
    CHECK(got.body.at("error_code").get<int>() == code);
    CHECK_FALSE(got.body.at("message").get<std::string>().empty());
}

int id_in(const answer& got) { return got.body.at("id").get<int>(); }

constexpr const char* an_int = R"({"schema": "\"int\""})";
constexpr const char* a_long = R"({"schema": "\"long\""})";

TEST_CASE("mock_registry: a schema has one id, and a version in each subject") {
    mock_registry registry;
    CHECK(id_in(post(registry, "/subjects/a/versions?normalize=false", an_int)) == 1);
    CHECK(id_in(post(registry, "/subjects/a/versions", a_long)) == 2);
    CHECK(id_in(post(registry, "/subjects/a/versions", an_int)) == 1);
    CHECK(id_in(post(registry, "/subjects/b/versions", a_long)) == 2);
    CHECK(registry.add_schema("b", {.text = "\"int\""}) == 1);
    CHECK(registry.add_schema("b", {.text = "\"int\"", .type = "JSON"}) == 3);

    CHECK(registry.subjects() == std::vector<std::string>{"a", "b"});
    CHECK(get(registry, "/subjects").body.dump() == R"(["a","b"])");
    CHECK(get(registry, "/subjects/b/versions").body.dump() == "[1,2,3]");
    CHECK(registry.versions("c").empty());

    const auto versions = registry.versions("a");
    REQUIRE(versions.size() == 2);
    CHECK(versions[1].id == 2);
    CHECK(versions[1].version == 2);
    CHECK(versions[1].type == "AVRO");
    CHECK(versions[1].text == "\"long\"");
    CHECK(versions[1].guid.size() == 36);
    CHECK(versions[1].guid != versions[0].guid);
    CHECK(versions[1].guid == registry.versions("b").at(0).guid);
}

TEST_CASE("mock_registry: every way to a schema gives its references and its rules") {
    mock_registry registry;
    registry.add_schema("money", {.text = "{}", .type = "JSON"});
    registry.add_schema("order", {.text = "true",
                                  .type = "JSON",
                                  .references = {{"money.json", "money", 1}},
                                  .rule_set = R"({"domainRules": [{"name": "hide"}]})"});
    const std::string guid = registry.versions("order").at(0).guid;

    json expected = json::parse(R"({"schema": "true", "schemaType": "JSON",
        "references": [{"name": "money.json", "subject": "money", "version": 1}]})");
    const std::string without_rules = expected.dump();
    expected["ruleSet"] = json::parse(R"({"domainRules": [{"name": "hide"}]})");
    expected["guid"] = guid;
    CHECK(get(registry, "/schemas/ids/2?subject=order").body.dump() == expected.dump());
    CHECK(get(registry, "/schemas/guids/" + guid).body.dump() == expected.dump());

    expected.update({{"subject", "order"}, {"version", 1}, {"id", 2}});
    CHECK(get(registry, "/subjects/order/versions/1").body.dump() == expected.dump());
    CHECK(get(registry, "/subjects/order/versions/latest").body.dump() == expected.dump());
    CHECK(post(registry, "/subjects/order", without_rules).body.dump() == expected.dump());
    CHECK(post(registry, "/subjects/order/versions", without_rules).body.dump() == expected.dump());
}

TEST_CASE("mock_registry: errors have Confluent's codes, and store nothing") {
    mock_registry registry;
    registry.add_schema("a", {.text = "\"int\""});
    check_error(get(registry, "/subjects/b/versions/latest"), 404, 40401);
    check_error(post(registry, "/subjects/b", an_int), 404, 40401);
    check_error(get(registry, "/subjects/a/versions/2"), 404, 40402);
    check_error(post(registry, "/subjects/a", a_long), 404, 40403);
    check_error(get(registry, "/schemas/ids/2"), 404, 40403);
    check_error(get(registry, "/schemas/ids/x"), 404, 40403);
    check_error(get(registry, "/schemas/guids/x"), 404, 40403);
    check_error(get(registry, "/subjects/a/versions/0"), 422, 42202);
    check_error(get(registry, "/"), 404, 404);
    check_error(ask(registry, "DELETE", "/subjects/a"), 404, 404);
    check_error(post(registry, "/subjects/b/versions", "["), 400, 400);
    for (const char* body : {"{}", R"({"schema": "1", "schemaType": "XML"})", R"({"schema": "1", "references": 7})",
                             R"({"schema": "1", "references": [{"name": "n", "subject": "a", "version": 1e99}]})"}) {
        check_error(post(registry, "/subjects/b/versions", body), 422, 42201);
    }

    CHECK_THROWS_AS(registry.add_schema("", {.text = "1"}), std::invalid_argument);
    CHECK_THROWS_AS(registry.add_schema("b", {.text = "1", .references = {{"n", "a", 2}}}), std::invalid_argument);
    CHECK_THROWS_AS(registry.add_schema("b", {.text = "1", .rule_set = "none"}), std::invalid_argument);
    CHECK(registry.subjects() == std::vector<std::string>{"a"});
}

TEST_CASE("mock_registry: subjects are decoded, and requests are kept as they came") {
    mock_registry registry;
    ask(registry, "POST", "/subjects/a%2Fb%20%3f%25/versions", an_int, {{"Authorization", "Bearer abc"}});
    CHECK(registry.subjects() == std::vector<std::string>{"a/b ?%"});

    const auto requests = registry.requests();
    REQUIRE(requests.size() == 1);
    CHECK(requests[0].method == "POST");
    CHECK(requests[0].target == "/subjects/a%2Fb%20%3f%25/versions");
    CHECK(requests[0].authorization == "Bearer abc");
    CHECK(requests[0].body == an_int);
    CHECK_FALSE(registry.wait_for_requests(2, std::chrono::milliseconds{1}));
}

TEST_CASE("mock_registry: it refuses on demand") {
    mock_registry registry;
    registry.refuse("a/b", 40901, "no default");
    CHECK(post(registry, "/subjects/a%2Fb/versions", an_int).body.dump() ==
          R"({"error_code":40901,"message":"no default"})");
    CHECK(id_in(post(registry, "/subjects/c/versions", a_long)) == 1);
    check_error(get(registry, "/schemas/ids/1?format=x&subject=a%2Fb"), 409, 40901);
    registry.allow("a/b");
    CHECK(id_in(post(registry, "/subjects/a%2Fb/versions", an_int)) == 2);
    CHECK_THROWS_AS(registry.refuse("a", 200, "fine"), std::invalid_argument);

    registry.set_available(false);
    check_error(get(registry, "/subjects"), 503, 503);
    registry.set_available(true);

    registry.require_authorization("Basic YTpi");
    check_error(get(registry, "/subjects"), 401, 401);
    CHECK(ask(registry, "GET", "/subjects", {}, {{"Authorization", "Basic YTpi"}}).status == 200);
}

TEST_CASE("mock_registry: a held request is served when it is released") {
    mock_registry registry;
    const bool only_one_subject = GENERATE(false, true);
    if (only_one_subject) {
        registry.hold("a");
    } else {
        registry.hold();
    }
    auto held = std::async(std::launch::async, [&] { return post(registry, "/subjects/a/versions", an_int); });
    REQUIRE(registry.wait_for_requests(1));
    if (only_one_subject) CHECK(post(registry, "/subjects/b/versions", an_int).status == 200);
    CHECK(registry.versions("a").empty());

    registry.release();
    CHECK(registry.versions("a").size() == 1);
    CHECK(id_in(held.get()) == 1);
    CHECK(get(registry, "/subjects/a/versions/1").status == 200);
}

TEST_CASE("mock_registry: it hangs up on what is not HTTP, and on what it holds when it ends") {
    boost::asio::io_context io;
    const auto send = [&](const mock_registry& registry, const std::string& bytes) {
        const auto port = static_cast<std::uint16_t>(std::stoi(registry.url().substr(registry.url().rfind(':') + 1)));
        boost::asio::ip::tcp::socket client{io};
        client.connect({boost::asio::ip::address_v4::loopback(), port});
        boost::asio::write(client, boost::asio::buffer(bytes));
        return client;
    };
    const auto all_from = [](boost::asio::ip::tcp::socket client) {
        std::string bytes;
        boost::system::error_code closed;
        boost::asio::read(client, boost::asio::dynamic_buffer(bytes), closed);
        return bytes;
    };

    std::optional<mock_registry> registry{std::in_place};
    CHECK(all_from(send(*registry, "\x01\x02\r\n\r\n")).empty());
    CHECK(all_from(send(*registry, "GET /subjects HTTP/1.1\r\n\r\n")).ends_with("\r\n\r\n[]"));

    registry->hold();
    auto waiting = send(*registry, "GET /subjects HTTP/1.1\r\n\r\n");
    REQUIRE(registry->wait_for_requests(2));
    registry.reset();
    const std::string answer = all_from(std::move(waiting));
    CHECK(answer.empty());
}

}  // namespace
}  // namespace mock_registry_test
