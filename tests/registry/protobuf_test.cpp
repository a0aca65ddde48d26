#include <unistd.h>
#include <cstdint>
#include <cstdio>
#include <optional>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <vector>

#include <kurier/detail/client/with_view.hpp>
#include <kurier/detail/registry/protobuf_indexes.hpp>
#include <kurier/registry/protobuf.hpp>

#include "format_legacy.pb.h"
#include "format_order.pb.h"
#include "registry/formats.hpp"

namespace registry_tests::protobuf {

namespace pb = google::protobuf;
namespace ours = kurier::detail::protobuf;
using Catch::Matchers::ContainsSubstring;
using formats::Order;
using names = std::vector<std::string>;
using view = kurier::message_view<Order>;
using namespace std::string_literals;

static_assert(kurier::in_place_serializer<kurier::protobuf_serializer<Order>>);
static_assert(std::is_default_constructible_v<kurier::protobuf_serializer<Order>>);
static_assert(std::is_assignable_v<view&, Order&> && std::is_assignable_v<view&, Order*>);
static_assert(std::is_assignable_v<view&, std::nullopt_t> && std::is_assignable_v<view&, view>);
static_assert(!std::is_assignable_v<view&, Order> && !std::is_assignable_v<view&, std::optional<Order>>);

template <class Message>
local_schema describe(bool skip_known_types = true) {
    return kurier::detail::describe_protobuf_schema(*Message::GetDescriptor())({skip_known_types});
}

/// The message M of a text, as if it had been generated. Its pool is gone before the result is used.
local_schema describe_text(const std::string& text) {
    pb::FileDescriptorProto file = ours::read_file(text).value.value();
    file.set_name("local.proto");
    pb::DescriptorPool pool;
    REQUIRE(pool.BuildFile(file) != nullptr);
    return kurier::detail::describe_protobuf_schema(*pool.FindMessageTypeByName("M"))({});
}

std::string fit_files(const std::string& local, const std::string& registered) {
    return verdict(describe_text(local), {}, {registered});
}

std::string file3(const std::string& body) { return R"(syntax = "proto3"; message M {)" + body + "}"; }
std::string file2(const std::string& body) { return R"(syntax = "proto2"; message M {)" + body + "}"; }

std::string fit(const std::string& local, const std::string& registered) {
    return fit_files(file3(local), file3(registered));
}

template <class Message>
std::optional<std::string> encode(kurier::message_view<Message> value) {
    using encoder = kurier::detail::protobuf_encoder<kurier::message_view<Message>>;
    kurier::send_context context;
    const std::optional<std::size_t> size = encoder::size(value, context);
    if (!size) return std::nullopt;
    std::vector<char> bytes(*size);
    encoder::write(value, bytes);
    return std::string{bytes.begin(), bytes.end()};
}

const std::string money_text = R"(syntax = "proto3"; package formats.common; message Money { int64 cents = 1; })";
const std::string line_text =
    R"(syntax = "proto3"; package formats; import "money"; message Line { .formats.common.Money price = 1; })";

std::string order_text(const std::string& map, const std::string& time = "Timestamp") {
    return R"(syntax = "proto3"; package formats;
        import "line"; import "money"; import "google/protobuf/timestamp.proto"; import "confluent/meta.proto";
        option (confluent.file_meta) = { doc: "message Fake {" params: [{ key: "a" value: "b" }] };
        enum Kind { NONE = 0; }
        // message Commented {
        message First { message Order {} }
        message Order {)" +
           map + R"(
            message Note { int32 a = 1; }
            repeated Line lines = 2 [(confluent.field_meta).tags = "PII"];
            common.Money total = 3;
            google.protobuf.)" +
           time + " placed = 4; }";
}

const std::string plain_map = "map<string, int32> tags = 1;";
const std::string spelled_map = R"(repeated .formats.Order.TagsEntry tags = 1;
    message TagsEntry { option map_entry = true; string key = 1; int32 value = 2; })";

TEST_CASE("A Protobuf message is written as Protobuf writes it") {
    Order order;
    CHECK(encode<Order>(order) == "");
    order.add_lines()->mutable_price()->set_cents(300);
    (*order.mutable_tags())["a"] = 1;
    const std::optional<std::string> bytes = encode<Order>(order);
    CHECK(bytes == order.SerializeAsString());
    CHECK(encode<Order>(&order) == bytes);
    CHECK(encode<Order>(std::optional{order}) == bytes);

    CHECK_FALSE(encode<Order>(std::nullopt));
    CHECK_FALSE(encode<Order>(nullptr));
    CHECK_FALSE(encode<Order>(std::optional<Order>{}));
    CHECK_FALSE(kurier::basic_record<view, view>{.topic = "t"}.value);

    const formats::Legacy lacking;
    CHECK_THROWS_AS(encode<formats::Legacy>(lacking), std::invalid_argument);
    CHECK_THROWS_WITH(encode<formats::Legacy>(lacking), "kurier: this formats.Legacy lacks required fields: id, name");
}

TEST_CASE("An owned record owns its message") {
    Order order;
    order.mutable_total()->set_cents(7);
    const kurier::basic_owned_record<view, view> owned{.topic = "t", .value = order};
    order.Clear();
    std::int64_t cents = 0;
    kurier::detail::with_view(owned, [&cents](const kurier::basic_record<view, view>& record) {
        CHECK_FALSE(record.key);
        cents = record.value->total().cents();
    });
    CHECK(cents == 7);
}

TEST_CASE("A Protobuf schema lists its imports deepest first") {
    const local_schema order = describe<Order>();
    CHECK(order.type == "PROTOBUF");
    CHECK(order.record_name == "formats.Order");
    CHECK(order.imports == names{"format_line.proto", "format_money.proto"});
    REQUIRE(order.files.size() == 2);
    CHECK(order.files[0].name == "format_money.proto");
    CHECK(order.files[0].imports.empty());
    CHECK(order.files[1].imports == names{"format_money.proto"});

    // What Python's client sends for this file.
    CHECK(order.files[1].text ==
          "ChFmb3JtYXRfbGluZS5wcm90bxIHZm9ybWF0cxoSZm9ybWF0X21vbmV5LnByb3RvIiwKBExpbmUSJAoFcHJpY2UYASABKAsyFS5mb3JtYXRz"
          "LmNvbW1vbi5Nb25leWIGcHJvdG8z");

    names all;
    for (const local_schema::file& each : describe<Order>(false).files) all.push_back(each.name);
    CHECK(all == names{"google/protobuf/descriptor.proto", "format_money.proto", "format_line.proto",
                       "google/protobuf/timestamp.proto"});
}

TEST_CASE("Protobuf's indexes are counted as readers count them") {
    CHECK(ours::encode_indexes({1, 2, 3}) == "\x06\x02\x04\x06");
    CHECK(ours::encode_indexes({0, 64}) == "\x04\x00\x80\x01"s);

    const local_schema note = describe<Order::Note>();
    CHECK(describe<Order>().locate(note.text).indexes == "\x00"s);
    CHECK(describe<formats::Second>().locate(note.text + "\n").indexes == "\x02\x02");
    CHECK(note.locate(note.text).indexes == "\x04\x00\x02"s);
    CHECK(note.locate(order_text(spelled_map)).indexes == "\x04\x02\x02");
    CHECK(note.locate(order_text(plain_map)).indexes == "\x04\x02\x00"s);
    CHECK(note.locate(
                  R"(edition = "2099"; message A {} export message Order { new thing {} message Note {} }
                   package formats;)")
              .indexes == "\x04\x02\x00"s);

    CHECK_THROWS_WITH(note.locate("package formats; message Order {} message B { message Note {} }"),
                      "the registered schema has no message formats.Order.Note");
    CHECK_THROWS_WITH(note.locate("package other; message Order { message Note {} }"),
                      ContainsSubstring("has no message"));
}

TEST_CASE("The local indexes serve for an unreadable schema only if no map is before the message") {
    const std::string text = GENERATE("", "message {", "\"open", "AAAA");
    CHECK(describe<formats::Second>().locate(text).indexes == "\x02\x02");
    CHECK_THROWS_WITH(describe<Order::Note>().locate(text),
                      ContainsSubstring("the registered schema cannot be read: "));
    CHECK_THAT(verdict(describe<formats::Second>(), {}, {text}), ContainsSubstring("cannot be read"));
}

TEST_CASE("A generated message fits its schema in each form that a registry keeps") {
    const local_schema order = describe<Order>();
    schema_tree encoded{order.text};
    for (const local_schema::file& each : order.files) encoded.references.push_back({each.name, each.text});
    CHECK(order.fit({}, encoded).indexes == "\x00"s);

    const std::string map = GENERATE(plain_map, spelled_map);
    CHECK(order.fit({}, {order_text(map), {{"money", money_text}, {"line", line_text}}}).indexes == "\x02\x02");
    CHECK_THAT(verdict(order, {}, {order_text(map, "Duration"), {{"money", money_text}, {"line", line_text}}}),
               ContainsSubstring("formats.Order.placed: it is message google.protobuf.Timestamp here"));
    CHECK_THAT(verdict(order, {}, {order_text(map), {{"line", line_text}}}),
               ContainsSubstring("formats.Order.total.cents: "));

    const local_schema known = describe<pb::Timestamp>();
    CHECK(verdict(known, {}, {known.text}) == "fits");
}

TEST_CASE("Protobuf that is read the same fits") {
    CHECK(fit("int32 a = 1;", "string more = 2; int32 renamed = 1; Missing unused = 3;") == "fits");
    CHECK(fit("int32 a = 1; uint32 b = 2; sint32 c = 3;", "int64 a = 1; uint64 b = 2; sint64 c = 3;") == "fits");
    CHECK(fit("int32 a = 1;", "optional int32 a = 1 [(unknown) = 1, newer_option = true];") == "fits");
    CHECK(fit("repeated int32 a = 1;", "repeated int32 a = 1 [packed = false];") == "fits");
    CHECK(fit("M next = 1; N n = 2; message N {}", "M next = 1; O n = 2; message O { bool b = 1; }") == "fits");
    CHECK(fit("E e = 1; enum E { A = 0; B = 1; }", "E e = 1; enum E { A = 0; C = 2; RENAMED = 1; }") == "fits");
    CHECK(fit("oneof o { bool a = 1; bool b = 2; }", "oneof p { bool a = 1; bool b = 2; bool c = 3; }") == "fits");
    CHECK(fit("oneof o { bool a = 1; bool b = 2; }", "bool a = 1; oneof p { bool b = 2; bool c = 3; }") == "fits");
    CHECK(fit_files(file2("required int32 a = 1;"), file3("int32 a = 1;")) == "fits");
}

TEST_CASE("Protobuf that would be misread is refused with its path") {
    CHECK(fit("int32 a = 1;", "") == "M.a: the registered message has no field with its number, 1");
    CHECK(fit("bool a = 1; bool b = 2;", "bool b = 1; bool a = 2;") ==
          "M.a: its number is 1 here, but 2 in the registry");
    CHECK(fit("map<bool, int32> a = 1;", "map<bool, sint32> a = 1;") ==
          "M.a.value: it is int32 here, but sint32 in the registry");
    CHECK_THAT(fit("int64 a = 1;", "int32 a = 1;"), ContainsSubstring("int64 here, but int32"));
    CHECK_THAT(fit("int32 a = 1;", "uint64 a = 1;"), ContainsSubstring("int32 here, but uint64"));
    CHECK_THAT(fit("bytes a = 1;", "string a = 1;"), ContainsSubstring("bytes here, but string"));
    CHECK_THAT(fit("repeated bool a = 1;", "bool a = 1;"), ContainsSubstring("repeated bool here"));
    CHECK_THAT(fit("repeated N a = 1; message N { bool key = 1; }", "map<bool, bool> a = 1;"),
               ContainsSubstring("but a map"));
    CHECK_THAT(fit("bool a = 1; bool b = 2;", "oneof o { bool a = 1; bool b = 2; }"),
               ContainsSubstring("M.b: it may be set beside a"));

    const std::string with_enum = "E e = 1; enum E { A = 0; B = 1; }";
    CHECK(fit(with_enum, "E e = 1; enum E { A = 0; }") == "M.e: the registered enum lacks B = 1");
    CHECK(fit(with_enum, "E e = 1; enum E { A = 0; C = 1; B = 2; }") == "M.e: B is 1 here, but 2 in the registry");

    CHECK_THAT(fit_files(file3(""), file2("required int32 a = 1;")),
               ContainsSubstring("M.a: only the registered message"));
    CHECK_THAT(fit_files(file3("int32 a = 1;"), file2("required int32 a = 1;")),
               ContainsSubstring("field is required"));
    CHECK_THAT(fit_files(file3("int32 a = 1;"), file2("optional int32 a = 1 [default = 5];")),
               ContainsSubstring("its default"));
    CHECK_THAT(fit_files(file2("extensions 5;"), file2("optional int32 a = 5;")), ContainsSubstring("extensions"));
    CHECK(fit_files(file3(""), "message Other {}") == "the registered schema has no message M");
}

TEST_CASE("Protobuf prints nothing, whatever the registered schema is") {
    const local_schema local = describe_text(file3(""));
    pb::FileDescriptorProto partial = ours::read_file(file3("")).value.value();
    partial.mutable_options()->add_uninterpreted_option()->add_name();
    const names texts{"message M { optional int32 badName = 1; }",
                      R"(import "unused"; message M {})",
                      file3("int32 a = ;"),
                      file3("int32 a = 1; int32 b = 1;"),
                      file3(repeated("message N {", 10'000) + repeated("}", 10'000)),
                      R"(edition = "2099"; message M {})",
                      ours::encode_file(partial),
                      "CgH/IgMKAU0="};  // M, in a file whose name is not UTF-8.

    std::FILE* const printed = std::tmpfile();
    REQUIRE(printed != nullptr);
    const int original = dup(STDERR_FILENO);
    dup2(fileno(printed), STDERR_FILENO);
    names verdicts;
    for (const std::string& text : texts) verdicts.push_back(verdict(local, {}, {text}));
    dup2(original, STDERR_FILENO);
    close(original);
    CHECK(lseek(fileno(printed), 0, SEEK_END) == 0);
    CHECK(std::fclose(printed) == 0);

    CHECK(verdicts[0] == "fits");
    CHECK(verdicts[1] == "fits");
    CHECK_THAT(verdicts[2], ContainsSubstring("the registered schema cannot be read: line 1: "));
    CHECK_THAT(verdicts[3], ContainsSubstring("the registered schema is not valid: M.b: "));
    CHECK_THAT(verdicts[4], ContainsSubstring("nested too deeply"));
    CHECK_THAT(verdicts[5], ContainsSubstring("edition"));
}

}  // namespace registry_tests::protobuf
