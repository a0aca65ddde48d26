// What else people's files hold, beside a producer's settings.
#include <string>

#include "helpers.hpp"

namespace config_tests {

TEST_CASE("another program's name is ignored in a file, and refused by set") {
    const std::string name = GENERATE("app.title", "topic", "tasks", "min.insync.replicas", "LOG_DIR");
    const config c = load("acks=1\n" + name + "=K\xF6ln");
    CHECK(to_string(c) == to_string(config{.acks = kurier::acks::leader}));
    CHECK(c.notes().front().text == "line 2 is ignored: unknown setting \"" + name + "\"");
    CHECK(set_error(name, "x") == "unknown setting \"" + name + "\"");
}

TEST_CASE("the names of brokers and of older librdkafka are known") {
    CHECK(notes_of(with({{"ssl.client.auth", "required"}})) ==
          "warning: ssl.client.auth is ignored: it is for brokers\n");
    for (const char* name : {"ssl.principal.mapping.rules", "sasl.enabled.mechanisms", "security.inter.broker.protocol",
                             "metadata.request.timeout.ms", "client.software.name", "go.delivery.reports", "timeout.ms",
                             "transaction.max.timeout.ms", "partitions"}) {
        CHECK_THAT(notes_of(with({{name, "1"}})), ContainsSubstring(std::string{name} + " is ignored"));
    }
}

TEST_CASE("a near miss in a file is refused, unless what it misses would be ignored") {
    CHECK_THAT(load_error("partitoner=random"), ContainsSubstring("nearest is partitioner"));
    CHECK_THAT(load_error("akcs=1"), ContainsSubstring("nearest is acks"));
    CHECK_THAT(load_error("enableIdempotence=true"), ContainsSubstring("nearest is enable.idempotence"));
    CHECK_THAT(load_error("MAX_IN_FLIGHT_REQUESTS_PER_CONNECTION=1"), ContainsSubstring("nearest is max.in.flight.r"));
    CHECK_THAT(load_error("\"acks\": 1"), ContainsSubstring("nearest is acks"));
    CHECK_THAT(notes_of(load("groupid=g")), ContainsSubstring("nearest is group.id"));
}

TEST_CASE("an unknown name that may bear on security is refused") {
    for (const char* line :
         {"ssl.verify.everything=true", "useTls=true", "password=x", "wire=SASL_SSL", "KAFKA_SECURITY_PROTOCOL=SSL",
          "security.protocol=PLAINTEXT\nproducer.security.protocol=SSL"}) {
        CHECK_THAT(load_error(line), ContainsSubstring("may bear on security"));
    }
    CHECK_THAT(load_error("export security.protocol=SSL"), ContainsSubstring("a word such as export"));
    CHECK(load_error("consumer.security.protocol=SSL") == "no error");
    CHECK(load_error("security.protocol=SSL\nproducer.security.protocol=SSL") == "no error");
}

TEST_CASE("a framework's prefix is pointed out") {
    CHECK_THAT(error_of([] { load("sink.producer.bootstrap.servers=a:1").validate(); }),
               ContainsSubstring("the file has sink.producer.bootstrap.servers: remove that prefix"));
}

TEST_CASE("of an INI file, the sections for producers count") {
    const config c = load("[producer]\nacks=0\n[default]\nacks=1\nretries=3\n[consumer] ; theirs\nclient.id=reader");
    CHECK(to_string(c) == to_string(config{.acks = kurier::acks::none, .retries = 3}));
    CHECK_THAT(notes_of(c), ContainsSubstring("[consumer] is ignored"));
    CHECK_THAT(load_error("[test]\nbootstrap.servers=a\n[live]\nbootstrap.servers=b"),
               ContainsSubstring("line 4: bootstrap.servers contradicts bootstrap.servers in line 2"));
}

TEST_CASE("a character that only looks plain is named") {
    for (const char* line : {"\u00A0acks=1", "acks\u00A0=1", "acks=\u00A01", "sasl.password=a\u00A0",
                             "bootstrap.servers=a:1,\u00A0b:2", "ssl.keystore.type=PEM\u00A0"}) {
        CHECK_THAT(load_error(line), ContainsSubstring("line 1") && ContainsSubstring("no-break space"));
    }
    CHECK_THAT(load_error("acks=1\n\uFEFFretries=1"), ContainsSubstring("byte-order mark"));
    CHECK_THAT(load_error("sasl.username=a\u200B"), ContainsSubstring("invisible"));
    CHECK_THAT(load_error("sasl.password=“a”"), ContainsSubstring("curly quotation marks"));
    CHECK_THAT(load_error("acks=–1"), ContainsSubstring("dash"));
    CHECK_THAT(load_error("acks=\uFF11"), ContainsSubstring("typed in ASCII"));
    CHECK_THAT(load_error("acks=1 ; fast"), ContainsSubstring("a comment needs a line of its own"));
}

TEST_CASE("a value that is not UTF-8 is refused with its line, and a comment may hold any bytes") {
    for (const std::string bytes : {"\xE4", "\xC0\xAF", "\xED\xA0\x80", "\xE2\x82"}) {
        CHECK(load_error("\xEF\xBB\xBF\nsasl.password=a" + bytes) ==
              "file, line 2: sasl.password is not UTF-8: save the file as UTF-8");
        CHECK(load("# " + bytes + '\0' + "\nsasl.password=ä").sasl.password == "ä");
    }
}

TEST_CASE("all of a file's faults come at once") {
    CHECK(load_error("lingerms=5\nretries=1\nacks=2") ==
          "file, line 1: unknown setting \"lingerms\"; the nearest is linger.ms\n"
          "file, line 3: acks is \"2\", but must be all, -1, 0 or 1");
    std::string many;
    for (int i = 0; i < 25; ++i) many += "ack=1\n";
    CHECK(load_error(many).ends_with("line 20: unknown setting \"ack\"; the nearest is acks\nand 5 more"));
    CHECK_THAT(error_of([] { load("acks=1\nenable.idempotence=true").validate(); }),
               ContainsSubstring("bootstrap.servers is not set") && ContainsSubstring("acks is 1"));
}

}  // namespace config_tests
