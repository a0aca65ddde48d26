// Settings for one topic.
#include <string>

#include "helpers.hpp"

namespace config_tests {
namespace {

using kurier::compression_type;

std::string topic_error(std::string_view topic, std::string_view name, std::string_view value) {
    return error_of([&] { config{}.set_for_topic(topic, name, value); });
}

std::string validation_of(const config& settings) {
    return error_of([&] { settings.validate(); });
}

}  // namespace

TEST_CASE("a topic's setting means what the general one does, by every name and every way") {
    const std::string java = "org.apache.kafka.clients.producer.";
    const std::pair<std::string, std::string> settings[] = {
        {"linger.ms", "0.25"},
        {"linger.ms", "200000"},
        {"queue.buffering.max.ms", "7"},
        {"batch.size", "0"},
        {"delivery.timeout.ms", "900"},
        {"message.timeout.ms", "0"},
        {"topic.message.timeout.ms", "900"},
        {"retries", "0"},
        {"message.send.max.retries", "2"},
        {"leader.changes.use.retries", "false"},
        {"compression.type", "LZ4"},
        {"compression.codec", "none"},
        {"compression.level", "3"},
        {"compression.gzip.level", "9"},
        {"compression.lz4.level", "17"},
        {"compression.zstd.level", "-1"},
        {"partitioner", "fnv1a"},
        {"partitioner.ignore.keys", "t"},
        {"partitioner.class", java + "RoundRobinPartitioner"},
        {"partitioner.class", java + "UniformStickyPartitioner"},
        {"partitioner.class", java + "internals.DefaultPartitioner"},
    };
    for (const auto& [name, value] : settings) {
        CAPTURE(name, value);
        const std::string full_name = "topic[a.b]." + name;
        config by_call = with({});
        by_call.set_for_topic("a.b", name, value);
        const config by_file =
            load(kurier::detail::settings::join({"bootstrap.servers=localhost\n", full_name, "=", value}));
        for (const config& c : {by_call, with({{full_name, value}}), by_file}) {
            CHECK(to_string(c.for_topic("a.b")) == to_string(with({{name, value}})));
            CHECK(to_string(c.for_topic("a")) == to_string(with({})));
            CHECK(validation_of(c) == "no error");
        }
    }
}

TEST_CASE("a topic's bad value is refused as the general one is, and changes nothing") {
    config c = with({{"topic[a].retries", "1"}});
    const std::string before = to_string(c);
    for (const char* name : {"linger.ms", "batch.size", "message.timeout.ms", "message.send.max.retries",
                             "compression.codec", "compression.gzip.level", "partitioner", "partitioner.class"}) {
        CHECK(error_of([&] { c.set_for_topic("a", name, "-2"); }) == "topic[a]." + set_error(name, "-2"));
        CHECK_THROWS_AS(c.set_for_topic("b", name, "-2"), kurier::config_error);
    }
    CHECK(to_string(c) == before);
    CHECK(c.topics.size() == 1);
    CHECK(load_error("\ntopic[a].retries=x") == "file, line 2: topic[a]." + set_error("retries", "x"));
}

TEST_CASE("an empty value, or inherit, takes a topic back to the general setting") {
    config c = with({{"compression.type", "zstd"}, {"topic[a].compression.type", "lz4"}, {"topic[a].linger.ms", "0"}});
    c.set_for_topic("a", "compression.codec", "inherit");
    CHECK(c.for_topic("a").compression == compression_type::zstd);
    c.set_for_topic("a", "linger.ms", "");
    CHECK(c.topics.empty());
    CHECK(load("topic[a].compression.codec=lz4\ntopic[a].compression.codec=inherit").topics.empty());
}

TEST_CASE("a setting that cannot differ by topic is refused by name") {
    for (const std::string name : {"acks", "request.required.acks", "buffer.memory", "message.max.bytes", "debug",
                                   "request.timeout.ms", "sasl.password", "sasl.jaas.config", "ssl.cipher.suites"}) {
        for (const std::string& error :
             {topic_error("a", name, "hunter2"), load_error("topic[a]." + name + "=hunter2")}) {
            CHECK_THAT(error, ContainsSubstring("topic[a]." + name + " cannot differ by topic"));
            CHECK_THAT(error, ContainsSubstring("those that can are linger.ms, batch.size"));
            CHECK_THAT(error, !ContainsSubstring("hunter2"));
        }
    }
    CHECK_THAT(topic_error("a", "acks", "1"), ContainsSubstring("belongs to a request"));
}

TEST_CASE("a topic's unknown and ignored names are treated as general ones") {
    const std::string misspelt = R"(topic[a]: unknown setting "lingr.ms"; the nearest is linger.ms)";
    CHECK(topic_error("a", "lingr.ms", "0") == misspelt);
    CHECK(load_error("topic[a].lingr.ms=0") == "file, line 1: " + misspelt);
    CHECK(topic_error("a", "retention.ms", "1") == R"(topic[a]: unknown setting "retention.ms")");
    CHECK(notes_of(load("topic[a].retention.ms=1")) ==
          "warning: line 1 is ignored: topic[a]: unknown setting \"retention.ms\"\n");
    CHECK(notes_of(with({{"topic[a].queuing.strategy", "lifo"}, {"topic[b].queuing.strategy", "fifo"}})) ==
          "warning: topic[a].queuing.strategy is ignored: kurier has no such option\n");
}

TEST_CASE("a topic's name must be valid") {
    for (const std::string& topic : {std::string{}, std::string{".."}, std::string{"a/b"}, std::string{"orders*"},
                                     std::string{"\"a\""}, std::string(250, 'a')}) {
        const auto says_why = ContainsSubstring("a topic's name has 1 to 249");
        CHECK_THAT(topic_error(topic, "linger.ms", "0"), says_why);
        CHECK_THAT(set_error("topic[" + topic + "].linger.ms", "0"), says_why);
        CHECK_THAT(load_error("topic[" + topic + "].linger.ms=0"), says_why);
        config typed = with({});
        typed.topics[topic].retries = 1;
        CHECK_THAT(validation_of(typed), says_why);
    }
    CHECK(topic_error(std::string(249, 'a'), "linger.ms", "0") == "no error");
    CHECK_THAT(load_error("topic[a\u2013b].linger.ms=0"), ContainsSubstring("typographic dash"));
}

TEST_CASE("other ways to write a topic's setting are pointed out") {
    for (const std::string name :
         {"topics[a].linger.ms", "Topic[a].linger.ms", "topic[a]linger.ms", "topic[a.linger.ms"}) {
        CHECK_THAT(set_error(name, "0"), ContainsSubstring("topic[NAME].SETTING"));
        CHECK_THAT(load_error(name + "=0"), ContainsSubstring("topic[NAME].SETTING"));
    }
    CHECK_THAT(load_error("topic[a:b].linger.ms=0"), ContainsSubstring("no blank or colon"));
    CHECK_THAT(load_error("topic[a b].linger.ms=0"), ContainsSubstring("has a blank in it"));
    CHECK_THAT(notes_of(load("topic.audit.linger.ms=0")), ContainsSubstring("write it as topic[NAME].linger.ms"));
    CHECK(load("topic[0]=orders\ntopic[1].name=audit\ntopics[0].retries=1").notes().size() == 3);
    CHECK_THAT(load_error("client.id=a\\\ntopic[a].retries=1"), ContainsSubstring("ends in a backslash"));
}

TEST_CASE("only lines for the same topic override or contradict each other") {
    const config c = load("retries=1\ntopic[a].retries=2\ntopic[b].retries=3\ntopic[a].retries=4");
    CHECK(c.retries == 1);
    CHECK(c.topics.at("a").retries == 4);
    CHECK(c.topics.at("b").retries == 3);
    CHECK(notes_of(c) == "warning: topic[a].retries in line 2 is ignored: topic[a].retries in line 4 overrides it\n");
    CHECK(load_error("topic[a].linger.ms=1\ntopic[a].queue.buffering.max.ms=2") ==
          "file, line 2: topic[a].queue.buffering.max.ms contradicts topic[a].linger.ms in line 1: remove one");
}

TEST_CASE("a topic's settings follow the file's dialect, and do not change it") {
    CHECK_FALSE(load("sasl.username=u\ntopic[a].retries=1").for_topic("a").leader_changes_use_retries);
    CHECK(load("sasl.username=u\ntopic[a].retries=1").leader_changes_use_retries);
    CHECK(load("sasl.username=u\ntopic[a].retries=1\ntopic[a].leader.changes.use.retries=true").topics.size() == 1);
    CHECK(load("topic[a].retries=1").for_topic("a").leader_changes_use_retries);
    CHECK(load("request.timeout.ms=1000\ntopic[a].message.timeout.ms=900").request_timeout == 1s);

    CHECK_FALSE(load("topic[a].partitioner=consistent\ntopic[a].compression.level=1").origin.has_librdkafka_names());
    CHECK(load("topic[a].message.timeout.ms=900").origin.has_librdkafka_names());
    CHECK(with({{"topic[a].message.timeout.ms", "900"}}).origin.has_librdkafka_names());
}

TEST_CASE("a topic with Java's default partitioner goes by its keys, though the others do not") {
    const std::string java = "org.apache.kafka.clients.producer.";
    const config c = with({{"partitioner.class", java + "UniformStickyPartitioner"},
                           {"topic[a].partitioner.class", java + "internals.DefaultPartitioner"}});
    CHECK_FALSE(c.for_topic("a").partitioner_ignores_keys);
    CHECK(c.for_topic("b").partitioner_ignores_keys);
}

TEST_CASE("the general level does not pass from one codec to another") {
    const auto level = [](std::string_view general, std::string_view own) {
        return with({{"compression.type", general}, {"compression.level", "7"}, {"topic[a].compression.type", own}})
            .for_topic("a")
            .compression_level;
    };
    CHECK(level("zstd", "zstd") == 7);
    CHECK(level("zstd", "") == 7);
    CHECK_FALSE(level("zstd", "gzip"));
    CHECK(level("", "gzip") == 7);
    CHECK(level("none", "gzip") == 7);
    CHECK_FALSE(level("", "snappy"));
    CHECK(load("compression.type=zstd\ncompression.gzip.level=2\ntopic[a].compression.type=gzip")
              .for_topic("a")
              .gzip_level == 2);
}

TEST_CASE("a topic's own level wins") {
    const auto topic = [](const std::string& own) {
        return load("compression.type=gzip\ncompression.level=8\ncompression.gzip.level=9\n" + own).for_topic("a");
    };
    CHECK(topic("topic[a].compression.level=1").compression_level == 1);
    CHECK_FALSE(topic("topic[a].compression.level=1").gzip_level);
    CHECK(topic("topic[a].compression.level=1\ntopic[a].compression.gzip.level=2").gzip_level == 2);
    for (const char* line : {"topic[a].compression.level=-1", "topic[a].compression.gzip.level=-1"}) {
        CHECK_FALSE(topic(line).compression_level);
        CHECK_FALSE(topic(line).gzip_level);
    }
}

TEST_CASE("a delivery timeout that nobody chose leaves time for a topic's linger") {
    for (const config& c : {with({{"topic[a].linger.ms", "200000"}, {"request.timeout.ms", "5000"}}),
                            with({{"request.timeout.ms", "5000"}, {"topic[a].linger.ms", "200000"}})}) {
        CHECK(c.for_topic("a").delivery_timeout == 205s);
        CHECK(c.delivery_timeout == 120s);
        CHECK(load(to_string(c)).for_topic("a").delivery_timeout == 205s);
    }
    config chosen = with({{"request.timeout.ms", "300000"}, {"topic[a].linger.ms", "10"}});
    chosen.delivery_timeout = 5s;
    CHECK(chosen.for_topic("a").delivery_timeout == 5s);
}

TEST_CASE("validation names the topic, and tells a general fault once") {
    CHECK(validation_of(with({{"topic[a].delivery.timeout.ms", "5"}})) ==
          "topic[a].delivery.timeout.ms is 5, but must be more than linger.ms, which is 5");
    CHECK(validation_of(with({{"delivery.timeout.ms", "100"}, {"topic[a].linger.ms", "100"}})) ==
          "delivery.timeout.ms is 100, but must be more than topic[a].linger.ms, which is 100");
    CHECK(validation_of(with({{"delivery.timeout.ms", "5"}, {"topic[a].retries", "1"}, {"topic[b].linger.ms", "1"}})) ==
          "delivery.timeout.ms is 5, but must be more than linger.ms, which is 5");

    config typed = with({});
    typed.topics["a"].retries = -1;
    typed.topics["b"].gzip_level = 10;
    CHECK(validation_of(typed) ==
          "topic[a].retries is \"-1\", but must be a whole number from 0 to 2147483647\n"
          "topic[b].compression.gzip.level is \"10\", but must be a whole number from 1 to 9");
}

TEST_CASE("a topic whose codec leaves no room for the largest record is noted") {
    config c = with({{"max.request.size", "20000000"}});
    CHECK(c.notes().empty());
    c.set_for_topic("a", "compression.type", "lz4");
    c.set_for_topic("b", "compression.type", "lz4");
    CHECK(c.notes().size() == 1);
    CHECK_THAT(notes_of(c), ContainsSubstring("a record of the topic \"a\" must also fit in buffer.memory"));
}

TEST_CASE("topics' settings print so that they read back") {
    config c = config::from_file("tests/config/topics.properties");
    c.set_for_topic("audit", "compression.gzip.level", "-1");
    const std::string printed = to_string(c);
    CHECK_THAT(printed, ContainsSubstring("\ntopic[audit].linger.ms=0\ntopic[audit].delivery.timeout.ms=600000\n"));
    const config again = load(printed);
    CHECK(to_string(again) == printed);
    CHECK(again.topics.size() == 3);
    for (const auto& [topic, own] : c.topics) CHECK(to_string(again.for_topic(topic)) == to_string(c.for_topic(topic)));
}

TEST_CASE("the number of topics with settings is limited, and that many read back") {
    namespace settings = kurier::detail::settings;
    CHECK(settings::max_topic_properties == settings::most_topics * settings::fields_of(kurier::topic_config{}).size());

    config c = with({});
    for (int i = 0; i < 1000; ++i) c.topics[std::to_string(i)] = {.linger = 1ms, .batch_size_bytes = 1};
    CHECK(validation_of(c) == "no error");
    CHECK(to_string(load(to_string(c))) == to_string(c));
    const std::string limit = "more than 1000 topics have settings of their own";
    CHECK(error_of([&] { c.set_for_topic("more", "retries", "1"); }) == limit);
    CHECK(error_of([&] { c.set_for_topic("0", "retries", "1"); }) == "no error");
    c.topics["more"].retries = 1;
    CHECK(validation_of(c) == limit);

    std::string lines;
    for (int i = 0; i < 12'001; ++i) lines += "topic[a].retries=1\n";
    CHECK(load_error(lines) == "file: it has more than 12000 settings for topics");
}

}  // namespace config_tests
