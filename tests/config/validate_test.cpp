#include <string>

#include <kurier/detail/config/address.hpp>

#include "helpers.hpp"

namespace config_tests {
namespace {

std::string invalid(const config& settings) {
    return error_of([&] { settings.validate(); });
}

}  // namespace

TEST_CASE("addresses are read in every form") {
    using kurier::detail::address;
    using kurier::detail::parse_address;
    CHECK(parse_address("kafka_1.test") == address{"kafka_1.test", 9092});
    CHECK(parse_address(" 127.0.0.1:65535 ") == address{"127.0.0.1", 65535});
    CHECK(parse_address("[::1]") == address{"::1", 9092});
    CHECK(parse_address("[fe80::1%eth0]:1") == address{"fe80::1%eth0", 1});
    CHECK(parse_address("PLAINTEXT://a:2") == address{"a", 2});
    CHECK(parse_address("sasl_ssl://[::1]:3") == address{"::1", 3});
    for (const char* bad : {"", ":9092", "a:", "a:0", "a:65536", "a:-1", "a:1x", "a:1/", "::1", "::1:9092", "[::1",
                            "[]:1", "[a]:1", "[::1]1", "a b:1", "a:1,b:2", "://a:1", "SSL://", "u:p@a:1"}) {
        CAPTURE(bad);
        CHECK_FALSE(parse_address(bad));
    }
}

TEST_CASE("a config needs a well-formed address") {
    CHECK(invalid(with({})) == "no error");
    CHECK_THAT(invalid({}), ContainsSubstring("bootstrap.servers is not set"));
    CHECK_THAT(invalid({.bootstrap_servers = {"a:1", "b:port"}}),
               ContainsSubstring(R"(bootstrap.servers is "a:1,b:port", but must be a list of host:port)"));
}

TEST_CASE("typed fields are held to the same ranges as text") {
    const auto after = [](const auto& change) {
        config c = with({});
        change(c);
        return invalid(c);
    };
    CHECK(after([](config& c) { c.retries = -1; }) ==
          R"(retries is "-1", but must be a whole number from 0 to 2147483647)");
    CHECK_THAT(after([](config& c) { c.linger = -1us; }), ContainsSubstring(R"(linger.ms is "-0.001")"));
    CHECK_THAT(after([](config& c) { c.max_block = config::milliseconds::max(); }), ContainsSubstring("max.block.ms"));
    CHECK_THAT(after([](config& c) { c.batch_size_bytes = ~std::size_t{0}; }), ContainsSubstring("batch.size"));
    CHECK_THAT(after([](config& c) { c.buffer_memory_bytes = 0; }), ContainsSubstring("buffer.memory"));
    CHECK_THAT(after([](config& c) { c.zstd_level = 23; }), ContainsSubstring("from -131072 to 22"));
    CHECK_THAT(after([](config& c) { c.acks = kurier::acks{2}; }), ContainsSubstring(R"(acks is "2")"));
    CHECK_THAT(after([](config& c) {
                   c.tls.min_version = kurier::tls_version::v1_3;
                   c.tls.max_version = kurier::tls_version::v1_2;
               }),
               ContainsSubstring("ssl.enabled.protocols"));
}

TEST_CASE("the delivery timeout must exceed the linger, but not the request timeout") {
    CHECK(invalid(with({{"delivery.timeout.ms", "200"}})) == "no error");
    CHECK(invalid(with({{"delivery.timeout.ms", "200"}, {"linger.ms", "199.9"}})) == "no error");
    CHECK(invalid(with({{"delivery.timeout.ms", "200"}, {"linger.ms", "200"}})) ==
          "delivery.timeout.ms is 200, but must be more than linger.ms, which is 200");
}

TEST_CASE("no limit on requests or retries turns idempotence off") {
    config c = with({{"max.in.flight", "1000000"}, {"retries", "0"}});
    CHECK(c.idempotent());
    CHECK(c.notes().empty());
    c.idempotence = true;
    c.transactional_id = "t";
    CHECK(invalid(c) == "no error");
}

TEST_CASE("idempotence gives way to acks unless it was asked for") {
    for (const std::string acks : {"0", "1"}) {
        const std::string cause = "acks is " + acks;
        config c = with({{"acks", acks}});
        CHECK(invalid(c) == "no error");
        CHECK_FALSE(c.idempotent());
        CHECK_THAT(notes_of(c), ContainsSubstring("info: idempotence is off, as " + cause));
        c.transactional_id = "t";
        CHECK_THAT(invalid(c), ContainsSubstring("transactional.id needs idempotence, but " + cause));
        c.idempotence = true;
        CHECK_THAT(invalid(c), ContainsSubstring("enable.idempotence is true, but " + cause));
    }
    CHECK(invalid(with({{"transactional.id", "t"}})) == "no error");
    CHECK(invalid(with({{"transactional.id", "t"}, {"enable.idempotence", "false"}})) ==
          "transactional.id needs idempotence, but enable.idempotence is false");
}

TEST_CASE("an address that names a secured listener is never dialled with less") {
    CHECK_THAT(invalid(with({{"bootstrap.servers", "ssl://a:1"}})), ContainsSubstring("set security.protocol=SSL"));
    CHECK_THAT(invalid(with({{"bootstrap.servers", "SASL_SSL://a:1"}, {"security.protocol", "SSL"}})),
               ContainsSubstring("set security.protocol=SASL_SSL"));
    CHECK(invalid(with({{"bootstrap.servers", "SSL://a:1"}, {"security.protocol", "SASL_SSL"}})) == "no error");
    CHECK(invalid(with({{"bootstrap.servers", "INTERNAL://a:1"}})) == "no error");
}

}  // namespace config_tests
