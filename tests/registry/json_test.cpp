#include <string>

#include <kurier/registry/json.hpp>

#include "registry/formats.hpp"

namespace registry_tests::json_schema {

using Catch::Matchers::ContainsSubstring;

local_schema describe(const std::string& text) { return kurier::detail::describe_json_schema(text, {})({}); }

std::string fit_trees(const schema_tree& local, const schema_tree& registered) {
    return verdict(describe(local.text), local, registered);
}

std::string fit(const std::string& local, const std::string& registered) { return fit_trees({local}, {registered}); }

/// The first fits the second, and the way back is refused with these words.
void check_narrower(const std::string& narrow, const std::string& wide, const std::string& words) {
    CAPTURE(narrow, wide);
    CHECK(fit(narrow, wide) == "fits");
    CHECK_THAT(fit(wide, narrow), ContainsSubstring(words));
}

std::string object(const std::string& properties, const std::string& more = "") {
    return R"({"type":"object","properties":{)" + properties + "}" + more + "}";
}

const std::string closed = R"(,"additionalProperties":false)";
const std::string a = R"("a":{"type":"integer"})";
const std::string b = R"("b":{"type":"string"})";

TEST_CASE("A JSON Schema is named by its title") {
    const local_schema described = describe("\xEF\xBB\xBF{\"title\":\r\n\"Order\"}");
    CHECK(described.type == "JSON");
    CHECK(described.record_name == "Order");
    CHECK(described.text == "{\"title\":\n\"Order\"}");
    CHECK(described.locate("{}").indexes.empty());
    for (const char* text : {"true", "{}", R"({"title":7})", R"({"title":"Order")"})
        CHECK(describe(text).record_name.empty());
    CHECK_THROWS_WITH(describe(" "), "the JSON Schema is empty");
}

TEST_CASE("JSON Schema's annotations do not matter") {
    CHECK(fit(R"({"not":{"type":"null","title":"A"}})",
              R"({"$schema":"x","description":"d","x-owner":1,"not":{"default":1,"type":"null"}})") == "fits");
    CHECK_THAT(fit(object(R"("title":{"type":"string"})"), object(R"("title":{"type":"null"})")),
               ContainsSubstring("$.title: "));
    CHECK_THAT(fit(R"({"not":{"const":{"title":1}}})", R"({"not":{"const":{"title":2}}})"),
               ContainsSubstring("not is not the same"));
}

TEST_CASE("A narrower JSON Schema fits a wider one") {
    check_narrower(R"({"type":"integer"})", R"({"type":"number"})", "$: it may be number here, but only integer in");
    check_narrower(R"({"type":"string"})", R"({"type":["null","string"]})", "may be null here");
    check_narrower(R"({"type":"string"})", "true", "but only string");
    check_narrower("false", "{}", "allows nothing");
    check_narrower(R"({"enum":["a"]})", R"({"type":"string","enum":["b","a"]})", R"(enum lacks "b")");
    check_narrower(R"({"const":1})", R"({"enum":[1,2]})", "const lacks 2");
    check_narrower(R"({"enum":["a"]})", R"({"type":"string"})", "enum is not the same");
    check_narrower(R"({"maximum":5})", R"({"maximum":5.5})", "maximum of 5 is tighter");
    check_narrower(R"({"exclusiveMinimum":0})", R"({"minimum":0})", "exclusiveMinimum of 0");
    check_narrower(R"({"minimum":0,"exclusiveMinimum":true})", R"({"minimum":0})", "tighter");
    check_narrower(R"({"maximum":9007199254740992})", R"({"maximum":9007199254740993})", "tighter");
    check_narrower(R"({"type":"integer","exclusiveMinimum":0})", R"({"minimum":1})", "only integer");
    check_narrower(R"({"minLength":2,"maxLength":3})", R"({"minLength":1,"maxLength":3})", "minLength of 2");
    check_narrower(R"({"maxItems":3})", R"({"minItems":0})", "maxItems of 3");
    check_narrower(R"({"pattern":"a"})", "{}", "pattern is not the same");
    check_narrower(R"({"type":"null"})", R"({"pattern":"a","required":["a"]})", "only null");
    check_narrower(R"({"required":["b","a"]})", R"({"required":["a"]})", R"(requires "b")");
    check_narrower(R"({"items":{"type":"integer"}})", R"({"items":{"type":"number"}})", "$[]: it may be number");
    check_narrower(R"({"minItems":1,"maxItems":1})", R"({"allOf":[{"minItems":1},{"maxItems":2}]})", "maxItems of 1");
    check_narrower(R"({"allOf":[{"minItems":1},{"maxItems":1}]})", R"({"allOf":[{"maxItems":2},{"minItems":1}]})",
                   "maxItems of 1");
}

TEST_CASE("A property may be added only to a closed content model") {
    check_narrower(object(a, closed), object(a + "," + b, closed), "$.b: the registered schema allows nothing here");
    check_narrower(object(a + "," + b), object(a), "$.b: only the registered schema has this property");
    check_narrower(object(a, closed), object(a), "allows additional properties");
    CHECK(fit(object(a), object(a + R"(,"b":{"description":"anything"})")) == "fits");
    CHECK(fit(object(a, R"(,"additionalProperties":{"type":"string"})"), object(a + "," + b)) == "fits");
}

TEST_CASE("A local keyword that loosens another is not passed over") {
    const std::string patterns = R"(,"patternProperties":{"^b":{"type":"null"}})";
    CHECK_THAT(fit(object(a, closed + patterns), object(a, closed)), ContainsSubstring("additional properties"));
    CHECK_THAT(fit(object(a, closed + patterns), object(a + "," + b)), ContainsSubstring("$.b: "));
    CHECK(fit(object(a, closed + patterns), object(R"("a":{})", closed + patterns)) == "fits");
    CHECK_THAT(fit(R"({"prefixItems":[{}],"items":false})", R"({"items":false})"), ContainsSubstring("prefixItems"));
    CHECK_THAT(fit(R"({"contains":{},"minContains":0})", R"({"contains":{}})"), ContainsSubstring("minContains"));
    CHECK_THAT(fit(R"({"if":true,"then":false})", R"({"if":false,"then":false})"), ContainsSubstring("if is not"));

    const std::string unevaluated = R"(,"unevaluatedProperties":false)";
    CHECK_THAT(fit(object(a + "," + b, unevaluated), object(a, unevaluated)),
               ContainsSubstring("unevaluatedProperties"));
    CHECK(fit(object(a, unevaluated), object(a, unevaluated + R"(,"title":"A")")) == "fits");
}

TEST_CASE("A JSON Schema fits a union that has a branch for it") {
    const std::string nullable = R"({"oneOf":[{"type":"null"},{"type":"string"}]})";
    CHECK(fit(R"({"type":["string","null"]})", nullable) == "fits");
    CHECK(fit(nullable, R"({"type":["string","null"]})") == "fits");
    check_narrower(nullable, R"({"anyOf":[{"type":"string"},{"type":"array"},{"type":"null"}]})", "no branch");
    CHECK_THAT(fit(R"({"type":"integer"})", R"({"oneOf":[{"type":"integer"},{"type":"number"}]})"),
               ContainsSubstring("several"));

    const std::string with_a = object(a, closed);
    const std::string with_b = object(b, closed);
    const std::string events = R"({"oneOf":[)" + with_a + "," + with_b + "]}";
    CHECK(fit(with_b, events) == "fits");
    CHECK(fit(R"({"oneOf":[)" + with_b + "," + with_a + "]}", events) == "fits");
    CHECK_THAT(fit(object(R"("a":{"type":"null"})", closed), events), ContainsSubstring("$.a: "));
}

TEST_CASE("A $ref is followed within a schema and into its references") {
    const schema_tree whole{object(R"("m":)" + object(a))};
    const auto referring = [](const std::string& target, const std::string& more = "") {
        return object(R"("m":{"$ref":")" + target + R"("})", more);
    };
    CHECK(fit_trees(whole, {referring("#/$defs/a~1b", R"(,"$defs":{"a/b":)" + object(a) + "}")}) == "fits");
    CHECK(fit_trees({referring("m.json"), {{"m.json", object(a)}}}, whole) == "fits");
    CHECK(fit_trees(whole, {referring("m.json", R"(,"$id":"https://s.test/o.json")"),
                            {{"https://s.test/m.json", object(a)}}}) == "fits");
    CHECK(fit_trees(whole, {referring("m#/$defs/x"), {{"m", R"({"$defs":{"x":{"$ref":"#/$defs/y"},"y":{}}})"}}}) ==
          "fits");
    CHECK(fit_trees(whole, {referring("m.json")}) == R"($.m: the registered $ref "m.json" cannot be followed)");

    // The same text is not the same schema.
    CHECK_THAT(fit_trees({referring("m"), {{"m", object(a)}}}, {referring("m"), {{"m", object(b)}}}),
               ContainsSubstring("$.m.b: "));
    CHECK_THAT(fit_trees({R"({"not":{"$ref":"m"}})", {{"m", "false"}}}, {R"({"not":{"$ref":"m"}})", {{"m", "true"}}}),
               ContainsSubstring("not is not the same"));

    // An $id starts a document of its own.
    CHECK_THAT(
        fit(whole.text, object(R"("m":{"$id":"m","$ref":"#/$defs/x","$defs":{"x":false}})", R"(,"$defs":{"x":true})")),
        ContainsSubstring("allows nothing"));
}

TEST_CASE("Recursive JSON Schemas are compared to the end") {
    const std::string next = R"("next":{"$ref":"#"},)";
    check_narrower(object(next + a), object(next + R"("a":{"type":"number"})"), "a: it may be number");

    // The first branch fails only after its "next" was taken to fit. The second has the same "next".
    const std::string chain = object(R"("next":{"$ref":"#"},"z":{"type":"null"})");
    CHECK(fit(chain, R"({"anyOf":[{"$ref":"#/$defs/bad"},{"$ref":"#/$defs/link"}],"$defs":{
        "link":{"properties":{"next":{"$ref":"#/$defs/bad"}}},
        "bad":{"allOf":[{"$ref":"#/$defs/link"},{"properties":{"z":false}}]}}})") != "fits");
}

TEST_CASE("The work on a hostile JSON Schema is bounded") {
    CHECK_THAT(fit("{}", R"({"$ref":"#"})"), ContainsSubstring("circle"));
    CHECK_THAT(fit(R"({"type":"null"})", R"({"anyOf":[{"$ref":"#"}]})"), ContainsSubstring("circle"));
    CHECK_THAT(fit("{}", repeated(R"({"not":)", 10'000) + "{}" + repeated("}", 10'000)),
               ContainsSubstring("nested too deeply"));
    CHECK_THAT(fit("{}", "{"), ContainsSubstring("the registered schema is not JSON"));

    std::string doubling = R"({"40":true)";
    for (int level = 0; level < 40; ++level) {
        const std::string deeper = R"({"$ref":"#/$defs/)" + std::to_string(level + 1) + R"("})";
        doubling += R"(,")" + std::to_string(level) + R"(":{"allOf":[)" + repeated(deeper + ",", 2) + "true]}";
    }
    CHECK_THAT(fit("{}", R"({"$ref":"#/$defs/0","$defs":)" + doubling + "}}"), ContainsSubstring("too intricate"));
}

}  // namespace registry_tests::json_schema
