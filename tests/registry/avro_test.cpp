#include <string>
#include <vector>

#include <kurier/registry/avro.hpp>

#include "registry/formats.hpp"

namespace registry_tests::avro {

using Catch::Matchers::ContainsSubstring;

local_schema describe(const std::string& text, bool raw = true) {
    return kurier::detail::describe_avro_schema(text, {}, raw)({});
}

std::string fit_trees(const schema_tree& local, const schema_tree& registered) {
    return verdict(describe(local.text), local, registered);
}

std::string fit(const std::string& local, const std::string& registered) { return fit_trees({local}, {registered}); }

std::string order(const std::string& fields) {
    return R"({"type":"record","name":"Order","namespace":"shop","fields":[)" + fields + "]}";
}

std::string field(const std::string& name, const std::string& type) {
    return R"({"name":")" + name + R"(","type":)" + type + "}";
}

std::string fit_field(const std::string& local, const std::string& registered) {
    return fit(order(field("a", local)), order(field("a", registered)));
}

std::string branch(const std::string& local, const schema_tree& registered) {
    return describe(local).fit({local}, registered).union_branch;
}

const std::string money = R"({"type":"record","name":"shop.Money","fields":[{"name":"cents","type":"long"}]})";

TEST_CASE("Only an Avro record has a name for its subject") {
    CHECK(describe(order("")).type == "AVRO");
    CHECK(describe(order("")).record_name == "shop.Order");
    CHECK(describe(R"({"type":"record","name":"a.B","namespace":"c","fields":[]})").record_name == "a.B");
    CHECK(describe(R"(/* Java allows this. */ {"type":"record","name":"B","fields":[]})").record_name == "B");
    for (const char* text :
         {R"("string")", R"(["null","int"])", R"({"type":"enum","name":"E","symbols":[]})", "{", "7"})
        CHECK(describe(text).record_name.empty());

    const local_schema alias =
        kurier::detail::describe_avro_schema(R"("shop.Money")", {{"shop.Money", "m", 3}}, true)({});
    CHECK(alias.record_name == "shop.Money");
    CHECK(alias.references.at(0).version == 3);
    CHECK(alias.locate("anything").union_branch.empty());
}

TEST_CASE("A schema is the same however its file was saved") {
    const std::string clean = "{\"type\":\n\"int\"}\n";
    std::string wide = "\xFF\xFE";
    for (const char letter : std::string{"{\"type\":\r\n\"int\"}\r\n"}) wide += {letter, '\0'};
    CHECK(describe("\xEF\xBB\xBF" + clean).text == clean);
    CHECK(describe(wide).text == clean);

    CHECK_THROWS_WITH(describe(wide.substr(2)), "the Avro schema is not UTF-8 text");
    CHECK_THROWS_WITH(describe("\"caf\xE9\""), "the Avro schema is not UTF-8 text");
    CHECK_THROWS_WITH(describe(wide + "x"), ContainsSubstring("the Avro schema cannot be read: it starts as UTF-16"));
    CHECK_THROWS_WITH(describe("\xEF\xBB\xBF \r\n"), "the Avro schema is empty");
    CHECK_THROWS_AS(describe(""), kurier::config_error);
}

TEST_CASE("The Avro schema bytes has no length") {
    const std::string text =
        GENERATE(R"("bytes")", R"({"type":"bytes"})", R"({"type":"bytes","logicalType":"decimal","precision":4})");
    CHECK_THROWS_AS(describe(text, false), kurier::config_error);
    CHECK(fit(text, text) == "fits");
    CHECK_THAT(fit(text, R"(["null",)" + text + "]"), ContainsSubstring("no length"));
    CHECK_NOTHROW(describe("[" + text + "]", false));
}

TEST_CASE("Avro that is written and read the same fits") {
    CHECK(fit(order(field("a", R"("int")")),
              R"({"fields":[{"type":{"type":"int"},"name":"a","default":1,"doc":"d","aliases":["b"]}],
                  "name":"shop.Order","doc":"d","owner":"us","type":"record"})") == "fits");
    CHECK(fit_field(R"("string")", R"({"type":"string","avro.java.string":"String"})") == "fits");
    CHECK(fit_field(R"("int")", R"("long")") == "fits");
    CHECK(fit_field(R"(["null","int"])", R"(["null","long","string"])") == "fits");
    CHECK(fit_field(R"(["null","Order"])", R"(["null","shop.Order"])") == "fits");
    CHECK(fit_field(R"({"type":"enum","name":"E","symbols":["A"]})",
                    R"({"type":"enum","name":"shop.E","symbols":["A","B"]})") == "fits");
    CHECK(fit_field(R"({"type":"bytes","logicalType":"decimal","precision":4})",
                    R"({"type":"bytes","logicalType":"decimal","precision":4,"scale":0})") == "fits");
}

TEST_CASE("Avro that would be misread is refused with its path") {
    const std::string a = field("a", R"("int")");
    const std::string b = field("b", R"("int")");
    CHECK(fit(order(a + "," + b), order(b + "," + a)) == "shop.Order.a: the registered record has b in its place");
    CHECK(fit(order(a + "," + b), order(a)) == "shop.Order.b: the registered record ends before this field");
    CHECK_THAT(fit(order(a), order(a + R"(,{"name":"b","type":"int","default":0})")),
               ContainsSubstring("shop.Order.b: only the registered record"));
    CHECK_THAT(fit(order(""), R"({"type":"record","name":"Order","fields":[]})"),
               ContainsSubstring("but record Order in"));

    CHECK(fit_field(R"({"type":"map","values":"long"})", R"({"type":"map","values":"int"})") ==
          "shop.Order.a[]: it is long here, but int in the registry");
    CHECK_THAT(fit_field(R"("float")", R"("double")"), ContainsSubstring("float here, but double"));
    CHECK_THAT(fit_field(R"("int")", R"(["null","int"])"), ContainsSubstring("int here, but union"));
    CHECK_THAT(fit_field(R"(["null","int"])", R"(["int","null"])"), ContainsSubstring("null here, but int"));
    CHECK_THAT(fit_field(R"(["null","int"])", R"(["null"])"), ContainsSubstring("ends before the branch int"));
    CHECK_THAT(fit_field(R"("long")", R"({"type":"long","logicalType":"timestamp-millis"})"),
               ContainsSubstring("but long as timestamp-millis"));
    CHECK_THAT(fit_field(R"({"type":"bytes","logicalType":"decimal","precision":9,"scale":2})",
                         R"({"type":"bytes","logicalType":"decimal","precision":9,"scale":3})"),
               ContainsSubstring("decimal(9, 2) here, but bytes as decimal(9, 3)"));
    CHECK_THAT(fit_field(R"({"type":"fixed","name":"F","size":4})", R"({"type":"fixed","name":"F","size":8})"),
               ContainsSubstring("of 4 bytes here"));

    const std::string two = R"({"type":"enum","name":"E","symbols":["A","B"]})";
    CHECK_THAT(fit_field(two, R"({"type":"enum","name":"E","symbols":["B","A"]})"),
               ContainsSubstring(R"("A" would be read as "B")"));
    CHECK_THAT(fit_field(two, R"({"type":"enum","name":"E","symbols":["A"]})"),
               ContainsSubstring(R"(before the symbol "B")"));
}

TEST_CASE("Avro's named types may come from references") {
    const schema_tree whole{order(field("total", money))};
    const std::string referring = order(field("total", R"("Money")"));
    const std::string other = R"({"type":"record","name":"shop.Money","fields":[{"name":"cents","type":"double"}]})";
    CHECK(fit_trees(whole, {referring, {{"shop.Money", money}}}) == "fits");
    CHECK(fit_trees({referring, {{"shop.Money", money}}}, whole) == "fits");
    CHECK(fit_trees(whole, {referring, {{"one", money}, {"two", money}}}) == "fits");
    CHECK(fit_trees(whole, {referring, {{"shop.Money", other}}}) ==
          "shop.Order.total.cents: it is long here, but double in the registry");
    CHECK(fit_trees(whole, {referring}) == "the registered schema does not define the type Money");
    CHECK_THAT(fit_trees(whole, {referring, {{"one", money}, {"two", other}}}), ContainsSubstring("Money in two ways"));
}

TEST_CASE("An Avro type finds its branch in a registered union") {
    CHECK(branch(money, {money}).empty());
    CHECK(branch(money, {"[" + money + "]"}) == std::string(1, '\0'));
    CHECK(branch(money, {R"(["shop.Order","shop.Money"])", {{"shop.Order", order("")}, {"shop.Money", money}}}) ==
          "\x02");
    CHECK(branch(R"("int")", {R"(["null","long","int"])"}) == "\x04");
    CHECK(branch(R"("int")", {R"(["null","long"])"}) == "\x02");
    CHECK(branch(R"(["null"])", {R"(["null","long"])"}).empty());

    std::string many = "[";
    for (int index = 0; index < 64; ++index)
        many += R"({"type":"fixed","size":1,"name":"F)" + std::to_string(index) + R"("},)";
    CHECK(branch(money, {many + money + "]"}) == "\x80\x01");

    CHECK(fit(money, "[" + order("") + "]") == "the registered union has no branch for record shop.Money");
    CHECK_THAT(fit(order(field("a", R"("int")")), "[" + order("") + "]"), ContainsSubstring("shop.Order.a: "));
}

TEST_CASE("What is no Avro schema never fits") {
    const std::string text = GENERATE(as<std::string>{}, "{", "7", "{}", R"({"type":"array"})", R"("Unknown")",
                                      R"({"type":"record","name":"A","fields":7})", R"({"type":"enum","symbols":[]})",
                                      repeated("[", 10'000) + repeated("]", 10'000));
    CHECK_THAT(fit(text, text), ContainsSubstring("the local schema "));
    CHECK_THAT(fit(money, text), ContainsSubstring("the registered schema "));
}

TEST_CASE("An Avro misfit is fit to print") {
    const std::string words =
        fit(order(field(R"(a\nb)" + repeated("c", 5000), R"("int")")), order(field(R"(\u001b)", R"("int")")));
    CHECK_THAT(words, Catch::Matchers::Matches("[ -~]{50,510}"));
}

}  // namespace registry_tests::avro
