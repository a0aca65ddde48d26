#include <algorithm>
#include <random>
#include <string>
#include <vector>

#include "helpers.hpp"

namespace config_tests {
namespace {

std::string as_utf16(std::u16string_view text, bool big_endian) {
    std::string bytes;
    for (const char16_t unit : text) {
        const auto high = static_cast<char>(unit >> 8);
        const auto low = static_cast<char>(unit & 0xFF);
        bytes += big_endian ? std::string{high, low} : std::string{low, high};
    }
    return bytes;
}

}  // namespace

TEST_CASE("a Java client's file loads unchanged") {
    const config c = config::from_file("tests/config/java.properties");
    CHECK_NOTHROW(c.validate());
    CHECK(c.bootstrap_servers == std::vector<std::string>{"SASL_SSL://broker-1.test:9093", "broker-2.test:9093"});
    CHECK(c.security_protocol == kurier::security_protocol::sasl_ssl);
    CHECK(c.sasl.mechanism == "SCRAM-SHA-512");
    CHECK(c.sasl.username == "zoë");
    CHECK(c.sasl.password == "hunter2");
    CHECK(c.tls.truststore_location == R"(C:\kafka\truststore.p12)");
    CHECK(c.idempotence == true);
    CHECK(c.linger == 20ms);
    CHECK(c.zstd_level == 6);
    CHECK(notes_of(c) == "warning: session.timeout.ms is ignored: it is for consumers or admin clients\n");
    CHECK(c.schema_registry == decltype(c.schema_registry){{"basic.auth.user.info", "key:hunter2"}});
}

TEST_CASE("a librdkafka file loads unchanged, backslashes and all") {
    const config c = config::from_file("tests/config/librdkafka.properties");
    CHECK_NOTHROW(c.validate());
    CHECK(c.sasl.mechanism == "PLAIN");
    CHECK(c.sasl.username == R"(corp\tom)");
    CHECK(c.sasl.password == R"(hunter2\n)");
    CHECK(c.tls.ca_location == R"(C:\users\new.pem)");
    CHECK(c.linger == 500us);
    CHECK(c.buffer_memory_bytes == 2 << 20);
    CHECK(c.metadata_max_age == 60s);
    CHECK_THAT(load_error("sasl.password=a\\\nacks=1"), ContainsSubstring("line 1: sasl.password ends in a backslash"));
}

TEST_CASE("a file means the same however it was saved") {
    const std::string expected = to_string(config{.client_id = "zoë 😀", .acks = kurier::acks::leader});
    const std::u16string wide = u"\uFEFFclient.id=zoë 😀\r\nacks=1\r\n";
    for (const std::string& text : std::vector<std::string>{
             "client.id=zoë 😀\nacks=1",
             "client.id=zoë 😀\r\nacks=1\r\n",
             "client.id=zoë 😀\racks=1\r",
             std::string{"\xEF\xBB\xBF"} + "client.id=zoë 😀\nacks=1\n",
             as_utf16(wide, false),
             as_utf16(wide, true),
             "# K\xF6ln\nclient.id=zo\\u00eb \\uD83D\\ude00\nacks=1",
             "; one\n// two\n\xC2\xA0\n\xC2\xA0# three\n[default]\nclient.id=zoë 😀\nacks=1",
             "client.id: zoë 😀\nacks:1",
             "client.id zoë 😀\nacks\t1",
             "  client.id  =  zoë 😀 \t\n\n\tacks = 1 \n \n",
             "# acks=0 \\\nclient.id=zoë 😀\n  ! acks=0\nacks=1",
             "client.id=zoë \\\r\n    😀\nac\\\nks=\\  \n 1\\",
         }) {
        CAPTURE(text);
        CHECK(to_string(load(text)) == expected);
    }
    CHECK(to_string(load("")) == to_string(config{}));
    CHECK(load("client.id=a\\\\\nacks=1").client_id == "a\\");
    CHECK(load("client.id==a#b\\tc").client_id == "=a#b\tc");
}

TEST_CASE("an error names the file and the line") {
    CHECK(load_error("# one\r\nclient.id=a\\\r\n b\r\nlingerms=5") ==
          R"(file, line 4: unknown setting "lingerms"; the nearest is linger.ms)");
    CHECK_THAT(load_error("\nacks=all # safe"), ContainsSubstring(R"(file, line 2: acks is "all # safe")"));
    CHECK_THAT(load_error("client.id=\\u12"), ContainsSubstring("line 1: \\u must be followed by four hex digits"));
    CHECK_THAT(load_error("client.id=\\ud83dx"), ContainsSubstring("surrogate"));
    CHECK_THAT(load_error(as_utf16(u"acks=1", false)), ContainsSubstring("file: it is not text"));
    CHECK_THAT(load_error("\xFF\xFE!"), ContainsSubstring("odd number of bytes"));
    CHECK(error_of([] { config::from_file("tests/config/none"); }) ==
          "cannot read tests/config/none: No such file or directory");
    CHECK(error_of([] { config::from_file("tests/config"); }) == "cannot read tests/config: Is a directory");
}

TEST_CASE("a file's size is limited") {
    CHECK(load_error(std::string(1 << 20, '#')) == "no error");
    CHECK(load_error(std::string((1 << 20) + 1, '#')) == "file: it is larger than the limit of 1 MiB");
    CHECK_THAT(error_of([] { config::from_file("/dev/zero"); }), ContainsSubstring("limit of 1 MiB"));
    std::string many;
    for (int i = 0; i < 1001; ++i) many += "acks=1\n";
    CHECK(load_error(many) == "file: it has more than 1000 settings");
}

TEST_CASE("a setting given twice") {
    SECTION("by one name takes the later value, with a note") {
        const config c = load("retries=1\nretries=2");
        CHECK(c.retries == 2);
        CHECK(notes_of(c) == "warning: retries in line 1 is ignored: retries in line 2 overrides it\n");
    }
    SECTION("by two names must agree") {
        CHECK(load("acks=all\nrequest.required.acks=-1").acks == kurier::acks::all);
        CHECK(load_error("linger.ms=1\nqueue.buffering.max.ms=2") ==
              "file, line 2: queue.buffering.max.ms contradicts linger.ms in line 1: remove one");
    }
}

TEST_CASE("the order of lines does not matter") {
    const std::string text = kurier::detail::settings::read_file("tests/config/librdkafka.properties") +
                             "compression.level=3\npartitioner=consistent\nssl.key.password=a\\b\n";
    const config expected = load(text);
    std::vector<std::string_view> lines = kurier::detail::settings::split(text, "\n");
    for (unsigned seed = 0; seed < 20; ++seed) {
        CAPTURE(seed);
        std::shuffle(lines.begin(), lines.end(), std::mt19937{seed});
        std::string shuffled;
        for (const std::string_view line : lines) shuffled += std::string{line} + "\n";
        const config loaded = load(shuffled);
        CHECK(to_string(loaded) == to_string(expected));
        CHECK(loaded.tls.key_password == "a\\b");
        CHECK(loaded.notes().size() == expected.notes().size());
    }
}

}  // namespace config_tests
