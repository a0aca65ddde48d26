// A producer's settings as a part of a larger file.
#include <string>

#include "helpers.hpp"

namespace config_tests {
namespace {

config load_part(std::string_view text) { return kurier::detail::settings::loader::load(text, "file", "app.kafka."); }

std::string part_error(std::string_view text) {
    return error_of([&] { load_part(text); });
}

}  // namespace

TEST_CASE("only the names with the prefix are read, whether or not its dot is given") {
    const config c =
        config::from_file("tests/config/application.properties", GENERATE("kafka.producer.", "kafka.producer"));
    CHECK(to_string(c) == to_string(load("bootstrap.servers=broker-1.test:9092\nclient.id=shop\nlinger.ms=20\n"
                                         "topic[shop.audit].linger.ms=0")));
    CHECK(c.notes().empty());
}

TEST_CASE("the other lines cause no fault and no note, and do not change the dialect") {
    std::string others = "akcs=1\nsecurity.protocol=SSL\nnot a setting\n\xFF=\\u12\nmetadata.broker.list=a\n";
    others += std::string{"a=\0\n", 4} + "app.kafkaesque=1\ndb.password=a\\\n b\n[consumer]\nx=1\n[default]\n";
    for (int i = 0; i < 2000; ++i) others += "other=1\n";
    const config c = load_part(others + "app.kafka.request.timeout.ms=1000");
    CHECK(to_string(c) == to_string(config{.request_timeout = 1s}));
    CHECK(c.notes().empty());
    CHECK_FALSE(c.origin.has_librdkafka_names());
}

TEST_CASE("faults and notes give the line and the full name") {
    CHECK(part_error("a=1\napp.kafka.acks=2\napp.kafka.lingerms=1\napp.kafka.topic[a].retries=x") ==
          "file, line 2 (app.kafka.acks): acks is \"2\", but must be all, -1, 0 or 1\n"
          "file, line 3 (app.kafka.lingerms): unknown setting \"lingerms\"; the nearest is linger.ms\n"
          "file, line 4 (app.kafka.topic[a].retries): topic[a].retries is \"x\", but must be a whole number from 0 to "
          "2147483647");
    CHECK(notes_of(load_part("app.kafka.title=a")) ==
          "warning: line 1 (app.kafka.title) is ignored: unknown setting \"title\"\n");
    CHECK_THAT(part_error("app.kafka.sasl.passwordhunter2"),
               ContainsSubstring("line 1") && !ContainsSubstring("hunter2"));
}

TEST_CASE("a prefix that matches nothing is refused") {
    CHECK(part_error("") == R"(file: no name begins with "app.kafka.")");
    CHECK(part_error("# app.kafka.acks=1\nsink.bootstrap.servers=a") ==
          R"(file: no name begins with "app.kafka."; there is sink.bootstrap.servers)");
    CHECK_THAT(part_error(std::string{"a\0p\0p\0", 6}), ContainsSubstring("it is not text"));
}

TEST_CASE("a prefix that is too short is pointed out") {
    CHECK_THAT(
        error_of([] { load_part("app.kafka.producer.bootstrap.servers=a").validate(); }),
        ContainsSubstring("the file has app.kafka.producer.bootstrap.servers") && ContainsSubstring("from_file"));
}

TEST_CASE("a line with the prefix is never lost in silence") {
    CHECK_THAT(part_error("app.kafka.acks=1\ndir=C:\\logs\\\napp.kafka.security.protocol=SSL"),
               ContainsSubstring("a backslash joins line 3"));
    CHECK_THAT(part_error("app.kafka.client.id=a\\\napp.kafka.acks=1"), ContainsSubstring("ends in a backslash"));
    CHECK_THAT(part_error("app.kafka.acks=1\n\u00A0app.kafka.security.protocol=SSL"),
               ContainsSubstring("line 2: the line has a no-break space"));
}

}  // namespace config_tests
