#include <string>

#include "registry/lookup_support.hpp"

namespace lookup_tests::finding {

using namespace std::string_literals;

const named_settings::value_type manual{"auto.register.schemas", "false"};
const named_settings::value_type latest{"use.latest.version", "true"};
const named_settings::value_type in_header{"value.schema.id.serializer", "HeaderSchemaIdSerializer"};
const named_settings oidc{{"bearer.auth.credentials.source", "OAUTHBEARER"},
                          {"bearer.auth.issuer.endpoint.url", "https://login.test/t"},
                          {"bearer.auth.client.id", "id"},
                          {"bearer.auth.client.secret", "hunter2"}};

std::string token(const std::string& value) { return json{{"access_token", value}, {"expires_in", 100}}.dump(); }

std::string referring(const std::string& text, const lines& names) {
    json schema{{"id", 7}, {"version", 1}, {"schema", text}, {"schemaType", "AVRO"}};
    for (const std::string& name : names)
        schema["references"].push_back({{"name", name}, {"subject", name}, {"version", 1}});
    return schema.dump();
}

TEST_CASE_METHOD(fixture, "A schema is registered, and an older server is asked what it keeps") {
    place = {"II", "U"};
    make({{"normalize.schemas", "true"}});
    answer({R"({"id":16909060})", R"({"schema":"kept"})"});
    const auto frame = find();
    CHECK(frame.prefix == "\0\1\2\3\4IIU"s);
    CHECK(frame.header.empty());
    CHECK(calls() == lines{"POST https://sr.test/subjects/orders-value/versions?normalize=true",
                           "GET https://sr.test/schemas/ids/16909060?subject=orders-value"});
    CHECK(io.requests[0].body == R"({"schema":"own"})");
    CHECK(header_of(io.requests[0], "Content-Type") == "application/vnd.schemaregistry.v1+json");
    CHECK(located == lines{"kept"});
}

TEST_CASE_METHOD(fixture, "What a registry takes for the same schema must fit, where the order of fields matters") {
    local.own_must_fit = true;
    make();
    answer({R"({"id":7,"schema":"own"})", R"({"id":7,"schema":"other"})"});
    find();
    CHECK(fitted.empty());
    CHECK(failed().code == errc::schema_incompatible);
}

TEST_CASE_METHOD(fixture, "A node that lacks what was just registered is asked again later") {
    make();
    io.replies = {{200, R"({"id":7})"}, {404, R"({"error_code":40403})"}};
    CHECK(failed().code == errc::connection_failed);
}

TEST_CASE_METHOD(fixture, "The header has the GUID, or else the id") {
    place = {"II", "U"};
    make({in_header});
    answer({known, R"({"schema":"kept","guid":"89791762-2336-4186-9674-299b90a802e2"})"});
    const auto frame = find();
    CHECK(frame.header == "\x01\x89\x79\x17\x62\x23\x36\x41\x86\x96\x74\x29\x9b\x90\xa8\x02\xe2II");
    CHECK(frame.prefix == "U");
    answer({known, known});
    CHECK(find().header == "\0\0\0\0\7II"s);
}

TEST_CASE_METHOD(fixture, "Imports go first, and their versions are named") {
    local.type = "PROTOBUF";
    local.files = {{"a/b.proto", "B", {}}, {"c.proto", "C", {"a/b.proto"}}};
    local.imports = {"c.proto"};
    SECTION("registering") {
        make();
        answer({R"({"id":1})", known, R"({"id":2,"version":5})", known});
        find();
        CHECK(calls() == lines{"POST https://sr.test/subjects/a%2Fb.proto/versions?normalize=false",
                               "POST https://sr.test/subjects/a%2Fb.proto?normalize=false",
                               "POST https://sr.test/subjects/c.proto/versions?normalize=false",
                               "POST https://sr.test/subjects/orders-value/versions?normalize=false"});
        CHECK(io.requests[2].body == R"({"references":[{"name":"a/b.proto","subject":"a/b.proto","version":3}],)"
                                     R"("schema":"C","schemaType":"PROTOBUF"})");
        CHECK(json::parse(io.requests[3].body)["references"][0]["version"] == 5);
    }
    SECTION("looking up") {
        make({manual});
        answer({known, known, known});
        CHECK(find().prefix == "\0\0\0\0\7"s);
        CHECK(calls() == lines{"POST https://sr.test/subjects/a%2Fb.proto?normalize=false",
                               "POST https://sr.test/subjects/c.proto?normalize=false",
                               "POST https://sr.test/subjects/orders-value?normalize=false"});
    }
}

TEST_CASE_METHOD(fixture, "A subject is escaped, and one that is a step in a path is refused") {
    const named_settings by_record{{"value.subject.name.strategy", "RecordNameStrategy"}};
    local.record_name = "../a b?#%";
    CHECK(request(by_record).url == "https://sr.test/subjects/..%2Fa%20b%3F%23%25/versions?normalize=false");
    local.record_name = GENERATE(".", "..");
    make(by_record);
    CHECK(failed().code == errc::schema_invalid);
    CHECK(io.requests.size() == 1);
}

TEST_CASE_METHOD(fixture, "The latest version is fitted with all that both schemas refer to, each once") {
    local.references = {{"mine", ":.test:mine", 2}};
    make({manual, latest});
    answer({referring("top", {"a", "b"}), referring("M", {"n"}), referring("N", {}), referring("A", {"b"}),
            referring("B", {"a"})});
    CHECK(find().prefix == "\0\0\0\0\7"s);
    CHECK(calls() == lines{"GET https://sr.test/subjects/orders-value/versions/latest",
                           "GET https://sr.test/subjects/%3A.test%3Amine/versions/2",
                           "GET https://sr.test/subjects/%3A.test%3An/versions/1",
                           "GET https://sr.test/subjects/a/versions/1", "GET https://sr.test/subjects/b/versions/1"});
    lines seen;
    for (const schema_tree& tree : fitted) {
        for (const auto& each : tree.references) seen.push_back(each.name + '=' + each.text);
        seen.push_back(tree.text);
    }
    CHECK(seen == lines{"n=N", "mine=M", "own", "b=B", "a=A", "top"});
}

TEST_CASE_METHOD(fixture, "References without end are given up") {
    make({manual, latest});
    for (int level = 0; level < 200; ++level) answer({referring("s", {std::to_string(level)})});
    CHECK_THAT(failed().words, ContainsSubstring("more than 100 levels"));
}

TEST_CASE_METHOD(fixture, "A chosen schema must fit, unless it is JSON and the check is off") {
    const bool strict = GENERATE(true, false);
    local.type = GENERATE("AVRO", "JSON", "PROTOBUF");
    make({manual, {"use.schema.id", "9"}, {"id.compatibility.strict", strict ? "true" : "false"}});
    answer({json{{"schema", "other"}, {"schemaType", local.type}}.dump()});
    if (local.type == "JSON" && !strict) {
        CHECK(find().prefix == "\0\0\0\0\x09"s);
        return;
    }
    const failure result = failed();
    CHECK(result.code == errc::schema_incompatible);
    CHECK(result.words ==
          "the local schema does not fit id 9 of the subject \"orders-value\" in the schema registry "
          "https://sr.test/: the field a is missing"s +
              (strict ? ""
                      : "; id.compatibility.strict=false cannot be honoured, since readers would misread the bytes"));
}

TEST_CASE_METHOD(fixture, "A schema of another type never fits") {
    local.type = "JSON";
    make({manual, latest, {"latest.compatibility.strict", "false"}});
    answer({known, known});
    CHECK(failed().words ==
          "the local schema does not fit version 3 (id 7) of the subject \"orders-value\" in the schema "
          "registry https://sr.test/: that one is AVRO, and the local one is JSON; latest.compatibility.strict=false "
          "cannot be honoured, since readers would misread the bytes");
}

TEST_CASE_METHOD(fixture, "Only rules that a producer must run are refused") {
    const auto [rules, named] = GENERATE(table<std::string, std::string>({
        {R"({"domainRules":[{"name":"pii","mode":"WRITEREAD"},{"name":"r","mode":"READ"},{"name":"x"}]})", "pii, x"},
        {R"({"encodingRules":[{"name":"zip","mode":"WRITE"}],"enableAt":"CLIENT"})", "zip"},
        {R"({"newRules":[{"mode":"READ"}]})", "newRules"},
        {R"({"domainRules":[7]})", "domainRules"},
        {R"("text")", "ruleSet"},
        {R"({"domainRules":[{"mode":"WRITE","disabled":true}],"migrationRules":[{"mode":"UPGRADE"}]})", ""},
        {R"({"domainRules":[{"mode":"WRITE"}],"enableAt":"GATEWAY"})", ""},
        {R"({"domainRules":null})", ""},
        {"null", ""},
    }));
    make();
    answer({R"({"id":7})", R"({"schema":"s","ruleSet":)" + rules + "}"});
    const failure result = failed();
    CAPTURE(rules, result.words);
    CHECK(result.words.ends_with(named.empty() ? "no failure" : "runs none: " + named));
    CHECK((result.code == errc::schema_has_rules) == !named.empty());
}

TEST_CASE_METHOD(fixture, "A refusal has its own code, and the registry's words") {
    const auto [status, number, code] = GENERATE(table<int, int, errc>({
        {302, 0, errc::schema_registry_failed},
        {401, 40101, errc::schema_registry_denied},
        {403, 40301, errc::schema_registry_denied},
        {404, 40401, errc::schema_not_found},
        {404, 40403, errc::schema_not_found},
        {404, 404, errc::schema_registry_failed},
        {409, 409, errc::schema_incompatible},
        {409, 40901, errc::schema_incompatible},
        {413, 0, errc::schema_invalid},
        {422, 42201, errc::schema_invalid},
        {422, 42205, errc::schema_registry_denied},
        {429, 0, errc::connection_failed},
        {500, 50003, errc::connection_failed},
    }));
    make();
    io.replies = {{status, json{{"error_code", number}, {"message", "own\nwords\x1b"}}.dump()}};
    const failure result = failed();
    CAPTURE(number);
    CHECK(result.code == code);
    CHECK_THAT(result.words, ContainsSubstring("https://sr.test") && ContainsSubstring("\"orders-value\"") &&
                                 ContainsSubstring("own words?"));
}

TEST_CASE_METHOD(fixture, "An answer that is not a registry's is refused") {
    make();
    answer({GENERATE("<html>", "", "[1]", "{}", R"({"id":-1})", R"({"id":2147483648})", R"({"id":1.5})",
                     R"({"id":"7"})", R"({"id":18446744073709551615})", R"({"id":7,"references":[1]})")});
    CHECK(failed().code == errc::schema_registry_failed);
}

TEST_CASE_METHOD(fixture, "What a format throws becomes a lookup's error") {
    local.locate = [](const std::string&) -> place_in_schema { throw std::out_of_range{"odd"}; };
    make();
    answer({known});
    CHECK(failed().code == errc::schema_registry_failed);
}

TEST_CASE_METHOD(fixture, "Each URL is tried once, from the one that last answered") {
    make({{"schema.registry.url", "https://a.test,https://b.test,https://c.test"}});
    io.replies = {{503}, {200, known}, {409, R"({"error_code":409})"}, {200, "<html>"}};
    find();
    CHECK(failed().code == errc::schema_incompatible);
    const failure result = failed();
    CHECK(result.code == errc::connection_failed);
    CHECK_THAT(result.words, ContainsSubstring("a.test") && ContainsSubstring("b.test") && ContainsSubstring("c.test"));
    std::string hosts;
    for (const auto& each : io.requests) hosts += each.url[8];
    CHECK(hosts == "abbbca");
}

TEST_CASE_METHOD(fixture, "A secret that the registry repeats is hidden") {
    make({GENERATE(named_settings::value_type{"schema.registry.url", "https://me:hunter%32@sr.test"},
                   named_settings::value_type{"basic.auth.user.info", "me:hunter2"},
                   named_settings::value_type{"bearer.auth.token", "hunter2"})});
    io.replies = {{401, R"({"message":"no hunter2"})"}};
    CHECK(failed().words.ends_with("HTTP 401: no [hidden]"));
    if (!io.requests[0].basic) return;
    io.replies = {{401, R"({"message":"Basic bWU6aHVudGVyMg=="})"}};
    CHECK(failed().words.ends_with("Basic [hidden]"));
}

TEST_CASE_METHOD(fixture, "A token is kept for most of its life, and to its end if no other can be had") {
    make(oidc);
    const auto used = [&] {
        answer({known});
        find();
        return header_of(io.requests.back(), "Authorization");
    };
    answer({token("one")});
    CHECK(used() == "Bearer one");
    io.clock += 79s;
    CHECK(used() == "Bearer one");
    io.clock += 2s;
    io.replies = {{503}};
    CHECK(used() == "Bearer one");
    answer({token("two")});
    CHECK(used() == "Bearer two");
    io.clock += 100s;
    CHECK(failed().code == errc::connection_failed);
}

TEST_CASE_METHOD(fixture, "A token that is refused is replaced once") {
    make(oidc);
    io.replies = {
        {200, token("one")}, {401}, {200, token("two")}, {200, R"({"id":7})"}, {401, R"({"message":"one two"})"}};
    const failure result = failed();
    CHECK(result.code == errc::schema_registry_denied);
    CHECK(result.words.ends_with("[hidden] [hidden]"));
    CHECK(io.requests.size() == 5);
    CHECK(header_of(io.requests[3], "Authorization") == "Bearer two");

    io.replies = {{401}, {401}};
    CHECK(failed().code == errc::schema_registry_denied);
    CHECK(header_of(io.requests.back(), "Authorization") == "Bearer two");
    io.clock += 30s;
    io.replies = {{401}, {200, token("three")}, {200, known}};
    find();
    CHECK(header_of(io.requests.back(), "Authorization") == "Bearer three");
}

TEST_CASE_METHOD(fixture, "A token service that refuses the client is a denial") {
    make(oidc);
    io.replies = {{401, R"({"error":"invalid_client hunter2"})"}};
    const failure result = failed();
    CHECK(result.code == errc::schema_registry_denied);
    CHECK(result.words ==
          "no token for the schema registry: https://login.test/t answered with HTTP 401: invalid_client [hidden]");
}

}  // namespace lookup_tests::finding
