// Each message, at each version that kurier speaks, against the bytes that Kafka's own classes wrote.

#include <cstdint>
#include <string>

#include "golden.hpp"
#include "sample_messages.hpp"
#include "support/catch.hpp"

namespace wire_tests::messages {

using namespace kurier::detail;

constexpr std::int32_t correlation_id = 0x01020304;

std::string content(const frame_buffer& frame) {
    const byte_vector bytes = frame.flatten();
    CHECK(load_big<std::int32_t>(bytes.data()) == std::ssize(bytes) - 4);
    return to_hex(byte_span{bytes}.subspan(4));
}

struct request_side {
    template <class Request>
    static std::string write(const Request& request, std::int16_t version) {
        frame_buffer frame;
        write_request(frame, {Request::kind.key, version, correlation_id, "client"}, request);
        return content(frame);
    }

    static bool read(byte_span bytes, std::int16_t version, auto& request) {
        byte_reader in{bytes};
        request_header ignored;
        message_reader{in, version, false}(ignored);
        return in.ok() && read_request(in.rest(), version, request);
    }
};

struct reply_side {
    static std::string write(const auto& reply, std::int16_t version) {
        frame_buffer frame;
        write_reply(frame, version, correlation_id, reply);
        return content(frame);
    }

    static bool read(byte_span bytes, std::int16_t version, auto& reply) {
        return bytes.size() >= 4 && read_reply(bytes.subspan(4), version, reply);
    }
};

template <class Side, class Message>
void check_sample(const char* name, const Message& sample) {
    for (std::int16_t version = Message::kind.min; version <= Message::kind.max; ++version) {
        INFO(name << " v" << version);
        const byte_vector& bytes = golden(name, version);
        CHECK(Side::write(sample, version) == to_hex(bytes));

        Message read;
        CHECK(Side::read(bytes, version, read));
        CHECK(Side::write(read, version) == to_hex(bytes));

        std::size_t accepted_prefixes = 0;
        for (std::size_t size = 0; size < bytes.size(); ++size) {
            if (Side::read(byte_span{bytes}.first(size), version, read)) ++accepted_prefixes;
        }
        CHECK(accepted_prefixes == 0);
    }
}

TEST_CASE("requests are written and read as Kafka does, and refused when cut short") {
    samples::each_request([](const char* name, const auto& sample) { check_sample<request_side>(name, sample); });
}

TEST_CASE("replies are written and read as Kafka does, and refused when cut short") {
    samples::each_reply([](const char* name, const auto& sample) { check_sample<reply_side>(name, sample); });
}

TEST_CASE("unknown tagged fields are skipped") {
    api_versions_reply reply;
    REQUIRE(reply_side::read(golden("ApiVersions.reply.unknown_tags", 4), 4, reply));
    CHECK(reply.features_epoch == 77);
    CHECK_FALSE(reply.features.has_value());
}

TEST_CASE("nothing of an earlier reply shows through the next") {
    produce_reply plain;
    plain.topics = {{.id = samples::topic_id, .partitions = {{.index = 1}}}};
    const std::string bytes = reply_side::write(plain, 13);

    produce_reply reused = samples::produced();
    REQUIRE(reply_side::read(from_hex(bytes), 13, reused));
    CHECK(reply_side::write(reused, 13) == bytes);
}

TEST_CASE("a count beyond the input is refused before memory is taken") {
    const std::string count = GENERATE("7fffffff", "00000009", "fffffffe");
    metadata_reply reply;
    CHECK_FALSE(read_reply(from_hex("00000000" + count + "0000000000000000"), 4, reply));
    CHECK(reply.brokers.capacity() == 0);
}

}  // namespace wire_tests::messages
