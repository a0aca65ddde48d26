#include <string>

#include "helpers.hpp"

namespace config_tests {

TEST_CASE("a delivery timeout that nobody chose leaves time for one request, as in Java") {
    CHECK(load("request.timeout.ms=300000\nlinger.ms=20").delivery_timeout == 300'020ms);
    CHECK(load("request.timeout.ms=60000").delivery_timeout == 120s);
    CHECK(load("delivery.timeout.ms=120000\nrequest.timeout.ms=300000").delivery_timeout == 120s);
    CHECK(load("request.timeout.ms=300000\ndelivery.timeout.ms=1000").delivery_timeout == 1s);
    config by_field{.delivery_timeout = 5s};
    by_field.set("request.timeout.ms", "300000");
    CHECK(by_field.delivery_timeout == 5s);
}

TEST_CASE("a name that only one client has is read by that client's rules, whatever else the file holds") {
    const std::string other = GENERATE("", "partitioner=murmur2_random", "metadata.broker.list=a", "max.block.ms=1");
    const config c = load(R"(ssl.truststore.password=a\=b\\c)"
                          "\n"
                          R"(sasl.password=a\=b\\c\n)"
                          "\n" +
                          other);
    CHECK(c.tls.truststore_password == R"(a=b\c)");
    CHECK(c.sasl.password == R"(a=b\\c\n)");
}

TEST_CASE("a name that both clients have is read as the file's other names suggest, or refused") {
    const std::string line = R"(ssl.key.password=a\\b)"
                             "\n";
    CHECK(load(line).tls.key_password == R"(a\b)");
    CHECK(load(line + "partitioner=murmur2_random").tls.key_password == R"(a\b)");
    CHECK(load(line + "ssl.key.location=k").tls.key_password == R"(a\\b)");
    CHECK_THAT(load_error(line + "ssl.key.location=k\nmax.block.ms=1"),
               ContainsSubstring("line 1: ssl.key.password has a backslash"));
}

TEST_CASE("librdkafka's timeouts have librdkafka's meanings") {
    for (const config& c : {load("request.timeout.ms=1000\nsocket.timeout.ms=45000"),
                            load("socket.timeout.ms=45000\nrequest.timeout.ms=1000"),
                            with({{"request.timeout.ms", "1000"}, {"socket.timeout.ms", "45000"}}),
                            with({{"socket.timeout.ms", "45000"}, {"request.timeout.ms", "1000"}}),
                            with({{"request.timeout.ms", "45000"}, {"topic.request.timeout.ms", "1000"}})}) {
        CHECK(c.ack_timeout == 1s);
        CHECK(c.request_timeout == 45s);
    }
    const config alone = load("metadata.broker.list=a\nrequest.timeout.ms=1000");
    CHECK(alone.ack_timeout == 1s);
    CHECK(alone.request_timeout == 60s);

    for (const config& c : {load("request.timeout.ms=1000\npartitioner=murmur2_random"),
                            with({{"sasl.username", "u"}, {"request.timeout.ms", "1000"}})}) {
        CHECK_FALSE(c.ack_timeout);
        CHECK(c.request_timeout == 1s);
    }
    CHECK_THAT(error_of([] { config{.ack_timeout = 0ms}.validate(); }), ContainsSubstring("ack.timeout.ms is \"0\""));
}

TEST_CASE("librdkafka's retries are not used up by a change of leader") {
    for (const config& c : {with({{"message.send.max.retries", "2"}}), load("retries=2\nsasl.username=u")}) {
        CHECK(c.retries == 2);
        CHECK_FALSE(c.leader_changes_use_retries);
    }
    CHECK(load("retries=2").leader_changes_use_retries);
    CHECK(with({{"retries", "2"}}).leader_changes_use_retries);
}

TEST_CASE("a printed config loads as it was") {
    const std::string printed = to_string(with({{"request.timeout.ms", "1000"}, {"retries", "2"}}));
    CHECK(to_string(load(printed)) == printed);
}

TEST_CASE("a topic's codec that is inherited leaves the general one") {
    CHECK(load("compression.codec=lz4\ntopic.compression.codec=inherit").compression == kurier::compression_type::lz4);
}

TEST_CASE("message.max.bytes makes room for such a record, or the buffer is named as the obstacle") {
    const config roomy = load("message.max.bytes=50000000\ncompression.codec=lz4");
    CHECK(roomy.buffer_memory_bytes == 150'000'000);
    CHECK(roomy.notes().empty());
    CHECK(load("message.max.bytes=2000000").buffer_memory_bytes == config{}.buffer_memory_bytes);

    for (const char* text :
         {"message.max.bytes=50000000\nqueue.buffering.max.kbytes=32768",
          "queue.buffering.max.kbytes=32768\nmessage.max.bytes=50000000", "max.request.size=50000000"}) {
        const config tight = load(text);
        CHECK(tight.buffer_memory_bytes == 32 << 20);
        CHECK_THAT(notes_of(tight), ContainsSubstring("must also fit in buffer.memory"));
    }
}

}  // namespace config_tests
