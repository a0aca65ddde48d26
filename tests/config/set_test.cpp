#include <sstream>
#include <string>
#include <vector>

#include "helpers.hpp"

namespace config_tests {

TEST_CASE("Java's names reach their fields") {
    config c;
    c.set("bootstrap.servers", " a:1, b:2 ,");
    CHECK(c.bootstrap_servers == std::vector<std::string>{"a:1", "b:2"});

    const auto reaches = [&](std::string_view name, std::string_view text, const auto& field, auto value) {
        CAPTURE(name);
        CHECK_FALSE(static_cast<bool>(field == value));
        c.set(name, text);
        CHECK(static_cast<bool>(field == value));
    };
    reaches("client.id", "orders", c.client_id, std::string{"orders"});
    reaches("acks", "1", c.acks, kurier::acks::leader);
    reaches("acks", "0", c.acks, kurier::acks::none);
    reaches("acks", "ALL", c.acks, kurier::acks::all);
    reaches("enable.idempotence", "False", c.idempotence, false);
    reaches("retries", "+7", c.retries, 7);
    reaches("max.in.flight.requests.per.connection", "1", c.max_in_flight, 1);
    reaches("stop.on.data.loss", "TRUE", c.stop_on_data_loss, true);
    reaches("linger.ms", "20", c.linger, 20ms);
    reaches("batch.size", "0", c.batch_size_bytes, 0U);
    reaches("buffer.memory", "8589934592", c.buffer_memory_bytes, std::size_t{8} << 30);
    reaches("max.request.size", "2000", c.max_request_bytes, 2000U);
    reaches("compression.type", "snappy", c.compression, kurier::compression_type::snappy);
    reaches("compression.gzip.level", "9", c.gzip_level, 9);
    reaches("compression.lz4.level", "17", c.lz4_level, 17);
    reaches("compression.zstd.level", "-1", c.zstd_level, -1);
    reaches("partitioner.ignore.keys", "true", c.partitioner_ignores_keys, true);
    reaches("partitioner.adaptive.partitioning.enable", "false", c.adaptive_partitioning, false);
    reaches("max.block.ms", "0", c.max_block, 0ms);
    reaches("delivery.timeout.ms", "1", c.delivery_timeout, 1ms);
    reaches("request.timeout.ms", "2", c.request_timeout, 2ms);
    reaches("ack.timeout.ms", "17", c.ack_timeout, 17ms);
    reaches("leader.changes.use.retries", "false", c.leader_changes_use_retries, false);
    reaches("close.timeout.ms", "3", c.close_timeout, 3ms);
    reaches("retry.backoff.ms", "4", c.retry_backoff, 4ms);
    reaches("retry.backoff.max.ms", "5", c.retry_backoff_max, 5ms);
    reaches("reconnect.backoff.ms", "6", c.reconnect_backoff, 6ms);
    reaches("reconnect.backoff.max.ms", "7", c.reconnect_backoff_max, 7ms);
    reaches("socket.connection.setup.timeout.ms", "8", c.connect_timeout, 8ms);
    reaches("socket.connection.setup.timeout.max.ms", "9", c.connect_timeout_max, 9ms);
    reaches("connections.max.idle.ms", "10", c.connection_max_idle, 10ms);
    reaches("metadata.max.age.ms", "11", c.metadata_max_age, 11ms);
    reaches("metadata.max.idle.ms", "12", c.metadata_max_idle, 12ms);
    reaches("metadata.recovery.strategy", "NONE", c.rebootstrap, false);
    reaches("metadata.recovery.rebootstrap.trigger.ms", "13", c.rebootstrap_trigger, 13ms);
    reaches("allow.auto.create.topics", "false", c.auto_create_topics, false);
    reaches("send.buffer.bytes", "14", c.socket_send_buffer_bytes, 14U);
    reaches("receive.buffer.bytes", "15", c.socket_receive_buffer_bytes, 15U);
    reaches("transactional.id", "t", c.transactional_id, std::string{"t"});
    reaches("transaction.timeout.ms", "16", c.transaction_timeout, 16ms);
    CHECK(c.notes().empty());
}

TEST_CASE("librdkafka's names and units mean the same as Java's") {
    const char* const pairs[][4] = {
        {"compression.codec", "lz4", "compression.type", "lz4"},
        {"max.in.flight", "3", "max.in.flight.requests.per.connection", "3"},
        {"message.max.bytes", "5000", "max.request.size", "5000"},
        {"socket.timeout.ms", "2", "request.timeout.ms", "2"},
        {"message.timeout.ms", "900", "delivery.timeout.ms", "900"},
        {"metadata.broker.list", "a:1 b:2", "bootstrap.servers", "a:1,b:2"},
        {"queue.buffering.max.kbytes", "3", "buffer.memory", "3072"},
        {"queue.buffering.max.ms", "7", "linger.ms", "7"},
        {"request.required.acks", "1", "acks", "1"},
        {"topic.request.required.acks", "0", "acks", "0"},
        {"sasl.mechanisms", "plain", "sasl.mechanism", "PLAIN"},
        {"socket.receive.buffer.bytes", "8", "receive.buffer.bytes", "8"},
        {"socket.send.buffer.bytes", "9", "send.buffer.bytes", "9"},
        {"topic.metadata.refresh.interval.ms", "10", "metadata.max.age.ms", "10"},
    };
    for (const auto& pair : pairs) {
        CAPTURE(pair[0]);
        CHECK(to_string(with({{pair[0], pair[1]}})) == to_string(with({{pair[2], pair[3]}})));
        CHECK(to_string(with({{pair[0], pair[1]}})) != to_string(with({})));
    }
    CHECK(with({{"receive.message.max.bytes", "4000"}}).max_reply_bytes == 4000);
    CHECK(with({{"compression.level", "4"}}).compression_level == 4);
    CHECK(with({{"partitioner", "fnv1a_random"}}).partitioner == kurier::partitioning::fnv1a_random);
}

TEST_CASE("the other clients' special values keep their meaning") {
    constexpr auto longest = 2147483647ms;
    CHECK(with({{"message.timeout.ms", "0"}}).delivery_timeout == longest);
    CHECK(with({{"topic.metadata.refresh.interval.ms", "-1"}}).metadata_max_age == longest);
    CHECK(with({{"metadata.max.age.ms", "0"}}).metadata_max_age == 0ms);
    CHECK(with({{"max.block.ms", "9223372036854775807"}}).max_block == longest);
    CHECK(with({{"connections.max.idle.ms", "-1"}}).connection_max_idle == 0ms);
    CHECK(with({{"send.buffer.bytes", "9"}, {"send.buffer.bytes", "-1"}}).socket_send_buffer_bytes == 0);
    CHECK_FALSE(with({{"compression.level", "3"}, {"compression.level", "-1"}}).compression_level);
    CHECK_FALSE(with({{"compression.gzip.level", "-1"}}).gzip_level);
    CHECK_FALSE(with({{"compression.codec", "inherit"}}).compression);
}

TEST_CASE("topic.metadata.propagation.max.ms has librdkafka's range, and may stand beside Java's names") {
    const std::string name = "topic.metadata.propagation.max.ms";
    CHECK_FALSE(config{}.topic_propagation);
    CHECK(with({{name, "0"}}).topic_propagation == 0ms);
    CHECK_FALSE(with({{name, "1"}, {name, ""}}).topic_propagation);
    CHECK(set_error(name, "3600001") == name + R"( is "3600001", but must be a whole number from 0 to 3600000)");
    const config c = load(name + "=3600000");
    CHECK(c.topic_propagation == 1h);
    CHECK(c.notes().empty());
    CHECK_FALSE(c.origin.has_librdkafka_names());
}

TEST_CASE("linger.ms takes decimals") {
    CHECK(with({{"linger.ms", "0.5"}}).linger == 500us);
    CHECK(with({{"linger.ms", ".025"}}).linger == 25us);
    CHECK(with({{"linger.ms", "1.23456"}}).linger == 1234us);
    CHECK_THAT(to_string(with({{"linger.ms", "1.05"}})), ContainsSubstring("\nlinger.ms=1.050\n"));
    for (const char* bad : {"", ".", "+", "-0.0001", "1,5", "1.2.3", "1.000x", "1e3", "2147483648"}) {
        CHECK_THAT(set_error("linger.ms", bad), ContainsSubstring("must be a number from 0 to 2147483647"));
    }
}

TEST_CASE("a bad value is refused with the setting, the value and what is allowed") {
    CHECK(set_error("acks", "2") == R"(acks is "2", but must be all, -1, 0 or 1)");
    CHECK(set_error("max.in.flight", "0") ==
          R"(max.in.flight is "0", but must be a whole number from 1 to 2147483647)");
    CHECK_THAT(set_error("compression.type", "lzma"), ContainsSubstring("none, gzip, snappy, lz4 or zstd"));
    CHECK_THAT(set_error("compression.gzip.level", "10"), ContainsSubstring("from 1 to 9"));
    CHECK_THAT(set_error("enable.idempotence", "yes"), ContainsSubstring("true, false"));
    CHECK_THAT(set_error("acks", "\"all\""), ContainsSubstring("without quotation marks"));
    CHECK_THAT(set_error("client.id", std::string(32768, 'x')), ContainsSubstring("at most 32767 bytes"));
    for (const char* name : {"retries", "batch.size", "request.timeout.ms", "queue.buffering.max.kbytes"}) {
        for (const char* bad : {"", "-2", "16k", "1.5", "0x10", "+-1", "4294967297", "99999999999999999999"}) {
            CHECK_THAT(set_error(name, bad), ContainsSubstring(std::string{name} + " is \"" + bad + "\", but must be"));
        }
    }
}

TEST_CASE("a refused setting changes nothing") {
    config c = with({{"retries", "3"}, {"compression.type", "lz4"}, {"partitioner", "murmur2"}});
    const std::string before = to_string(c);
    CHECK_THROWS_AS(c.set("retries", "-1"), kurier::config_error);
    CHECK_THROWS_AS(c.set("compression.type", "x"), kurier::config_error);
    CHECK_THROWS_AS(c.set("bootstrap.servers", "a:1,b:x"), kurier::config_error);
    CHECK(to_string(c) == before);
}

TEST_CASE("a misspelling is refused with the nearest name") {
    CHECK(set_error("lingr.ms", "5") == R"(unknown setting "lingr.ms"; the nearest is linger.ms)");
    CHECK_THAT(set_error("ack", "1"), ContainsSubstring("nearest is acks"));
    CHECK_THAT(set_error("BOOTSTRAP_SERVERS", "a"), ContainsSubstring("nearest is bootstrap.servers"));
    CHECK_THAT(set_error("queue.buffering.ms", "5"), ContainsSubstring("nearest is queue.buffering.max.ms"));
    CHECK_THAT(set_error("groupid", "g"), ContainsSubstring("nearest is group.id"));
    CHECK_THAT(set_error("sasl.pasword", "x"), ContainsSubstring("nearest is sasl.password"));
    CHECK_THAT(set_error("", "x"), ContainsSubstring("unknown setting"));
}

TEST_CASE("a setting that means nothing here is accepted with one note") {
    const config c = with({{"group.id", "a"}, {"group.id", "b"}, {"log.queue", "true"}});
    CHECK(notes_of(c) ==
          "warning: group.id is ignored: it is for consumers or admin clients\n"
          "warning: log.queue is ignored: logging is set by config::log\n");
    CHECK(to_string(c) == to_string(with({})));
}

TEST_CASE("a setting that would move records or drop a guarantee is refused") {
    const std::string own = "org.apache.kafka.clients.producer.";
    CHECK(with({{"partitioner.class", own + "RoundRobinPartitioner"}}).partitioner ==
          kurier::partitioning::round_robin);
    CHECK(with({{"partitioner.class", own + "internals.DefaultPartitioner"}}).partitioner ==
          kurier::partitioning::murmur2_random);
    CHECK(with({{"partitioner.class", own + "UniformStickyPartitioner"}}).partitioner_ignores_keys);
    CHECK_THAT(set_error("partitioner.class", "com.shop.DefaultPartitioner"), ContainsSubstring("partitioner policy"));
    CHECK_THAT(set_error("enable.gapless.guarantee", "true"), ContainsSubstring("cannot be honoured"));
    CHECK(set_error("enable.gapless.guarantee", "false") == "no error");
    CHECK_THAT(set_error("config.providers", "file"), ContainsSubstring("does not expand"));
}

TEST_CASE("a wish that is met anyway draws no note") {
    CHECK(with({{"socket.keepalive.enable", "true"},
                {"socket.nagle.disable", "TRUE"},
                {"api.version.request", "1"},
                {"client.dns.lookup", "use_all_dns_ips"},
                {"enable.gapless.guarantee", "false"},
                {"ssl.protocol", "TLSv1.3"},
                {"statistics.interval.ms", "0"}})
              .notes()
              .empty());
    CHECK_THAT(notes_of(with({{"socket.keepalive.enable", "false"}})), ContainsSubstring("always on"));
}

TEST_CASE("a config prints to a stream") {
    std::ostringstream out;
    out << with({{"acks", "-1"}});
    CHECK(out.str().starts_with("bootstrap.servers=localhost\nclient.id=kurier\nacks=all\nenable.idempotence=\n"));
}

}  // namespace config_tests
