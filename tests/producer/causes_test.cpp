// What a user is told when there is no Kafka to talk to.

#include <boost/asio/read.hpp>
#include <boost/asio/use_future.hpp>
#include <boost/asio/write.hpp>

#include <latch>
#include <thread>

#include "fixture.hpp"

namespace producer_tests::causes {

namespace asio = boost::asio;

/// A server on loopback that greets each connection with the same bytes, and keeps it open.
class impostor {
public:
    explicit impostor(std::string greeting) : greeting_(std::move(greeting)) { accept(); }
    impostor(const impostor&) = delete;
    impostor& operator=(const impostor&) = delete;
    ~impostor() { loop_.stop(); }

    std::string address() const { return "127.0.0.1:" + std::to_string(port_); }

private:
    void accept() {
        acceptor_.async_accept([this](error_code error, asio::ip::tcp::socket socket) {
            if (error) return;
            asio::write(socket, asio::buffer(greeting_), error);
            sockets_.push_back(std::move(socket));
            accept();
        });
    }

    std::string greeting_;
    asio::io_context loop_;
    asio::executor_work_guard<asio::io_context::executor_type> work_{loop_.get_executor()};
    asio::ip::tcp::acceptor acceptor_{loop_, {asio::ip::address_v4::loopback(), 0}};
    std::uint16_t port_ = acceptor_.local_endpoint().port();
    std::vector<asio::ip::tcp::socket> sockets_;
    std::jthread thread_{[this] { loop_.run(); }};
};

struct hasty : fixture {
    hasty() {
        settings.linger = 0ms;
        settings.request_timeout = 200ms;
        settings.delivery_timeout = 1s;
    }

    told send_one() {
        producer sender{settings};
        send_numbers(sender, 0, 1);
        return outcomes.wait_for(1).at(0);
    }
};

TEST_CASE_METHOD(hasty, "with no broker, a record times out with the address, and the log is not flooded") {
    brokers.stop_broker(0);
    settings.set("bootstrap.servers", brokers.address(0));
    const told result = send_one();
    CHECK(result.error == errc::delivery_timeout);
    CHECK(result.outcome.persistence() == persistence::not_written);
    CHECK_THAT(result.cause(), ContainsSubstring(brokers.address(0)) && ContainsSubstring("refused"));
    CHECK(log.all().size() == 1);
}

TEST_CASE_METHOD(hasty, "an advertised address that cannot be reached is named") {
    mock_cluster gone{{.brokers = 1}};
    gone.stop_broker(0);
    brokers.advertise(0, "127.0.0.1", gone.port(0));
    CHECK_THAT(send_one().cause(), ContainsSubstring(gone.address(0)));
}

TEST_CASE_METHOD(hasty, "a topic that does not exist is named") {
    brokers.delete_topic("t");
    settings.auto_create_topics = false;
    CHECK_THAT(send_one().cause(), ContainsSubstring("topic t") && ContainsSubstring("UNKNOWN_TOPIC_OR_PARTITION"));
}

TEST_CASE_METHOD(hasty, "a listener that never answers is given up, and named") {
    const impostor silent{""};
    settings.connect_timeout = settings.connect_timeout_max = 100ms;
    settings.set("bootstrap.servers", silent.address());
    CHECK_THAT(send_one().cause(), ContainsSubstring(silent.address()));
    settings.set("bootstrap.servers", silent.address() + ',' + brokers.address(0));
    CHECK_FALSE(producer{settings}.connect());
}

TEST_CASE_METHOD(fixture, "another kind of server fails records at once, by name") {
    const auto [greeting, words] = GENERATE(std::pair{"HTTP/1.1 400 Bad Request\r\n\r\n", "HTTP server"},
                                            std::pair{"\x15\x03\x03\x01\x02\x02\x50", "speaks TLS"},
                                            std::pair{"SSH-2.0-OpenSSH\r\n", "does not speak Kafka"});
    const impostor other{greeting};
    settings.set("bootstrap.servers", other.address());
    producer sender{settings};
    CHECK(sender.connect() == errc::protocol_mismatch);
    send_numbers(sender, 0, 1);
    CHECK_THAT(outcomes.wait_for(1).at(0).cause(), ContainsSubstring(words));
}

TEST_CASE_METHOD(fixture, "a denied producer id names the right to grant, and the setting") {
    brokers.fail_request({.api = api_key::init_producer_id}, broker_errc::cluster_authorization_failed);
    producer sender{settings};
    send_numbers(sender, 0, 1);
    CHECK_THAT(outcomes.wait_for(1).at(0).cause(),
               ContainsSubstring("IdempotentWrite") && ContainsSubstring("enable.idempotence=false"));
}

TEST_CASE_METHOD(fixture, "last_cause is that of the error in hand, and of nothing that is over") {
    brokers.drop_request(next_produce);
    brokers.deny_topic("secret");
    producer sender{settings};
    sender.send_and_wait({.topic = "t", .partition = 0});
    CHECK(sender.last_cause().empty());

    REQUIRE_FALSE(sender.send({.topic = "secret"}));
    unheard.wait_for(1);
    CHECK(sender.send({.topic = "t", .value = std::string(2 << 20, 'x')}) == errc::record_too_large);
    CHECK_THAT(sender.last_cause(), ContainsSubstring("max.request.size is 1048576"));
    CHECK(sender.flush() == broker_errc::topic_authorization_failed);
    CHECK_THAT(sender.last_cause(), ContainsSubstring("topic secret"));
    REQUIRE_FALSE(sender.flush());
    CHECK(sender.last_cause().empty());

    brokers.freeze_broker(0);
    send_numbers(sender, 0, 1);
    CHECK(sender.flush(50ms) == errc::timed_out);
    CHECK_THAT(sender.last_cause(), ContainsSubstring(brokers.address(0)));
}

struct throwing_policies : default_policies {
    struct partitioner {
        static std::int32_t partition(const partition_context& /*given*/) { throw std::runtime_error{"no tenant"}; }
    };
    struct compressor : no_compressor {
        static constexpr compression_type type() noexcept { return compression_type::lz4; }
        static std::size_t compress(std::span<const std::byte> /*in*/, std::span<std::byte> /*out*/) {
            throw std::runtime_error{"no dictionary"};
        }
    };
};

TEST_CASE_METHOD(fixture, "what a partitioner or compressor throws is in the cause and the log") {
    basic_producer<throwing_policies> sender{settings};
    for (int known = 0; known < 2; ++known) {
        error_code error;
        CHECK_THAT(std::string{sender.send_and_wait({.topic = "t"}, error).cause()}, ContainsSubstring("no tenant"));
        CHECK(error == errc::policy_failed);
    }
    CHECK_THAT(log.wait_for(1).at(0), ContainsSubstring("no tenant"));
    CHECK(sender.send_and_wait({.topic = "t", .partition = 0}).offset() == 0);
    CHECK_THAT(log.wait_for(2).at(1), ContainsSubstring("no dictionary"));
}

TEST_CASE_METHOD(fixture, "with librdkafka's settings and no partitioner, only keyed records are refused") {
    settings.set("queue.buffering.max.ms", "1");
    producer sender{settings};
    for (int known = 0; known < 2; ++known) {
        const error_code error = sender.send({.topic = "t", .key = "k"});
        CHECK(error == errc::partitioner_not_chosen);
        CHECK_THAT(error.message(), ContainsSubstring("partitioner=consistent_random"));
        sender.send_and_wait({.topic = "t"});
        sender.send_and_wait({.topic = "t", .key = "k", .partition = 1});
    }
    CHECK(brokers.records("t").size() == 4);
}

TEST_CASE_METHOD(fixture, "a broker that is too old fails records at once, by name") {
    brokers.limit_versions(api_key::produce, 0, 2);
    producer sender{settings};
    send_numbers(sender, 0, 1);
    CHECK(outcomes.wait_for(1).at(0).error == errc::unsupported_broker);
}

TEST_CASE_METHOD(fixture, "each of several calls that fail at once hears its own cause") {
    const texts topics{"a", "b", "c", "d"};
    for (const std::string& topic : topics) brokers.deny_topic(topic);
    producer sender{settings};
    inbox<std::pair<std::string, std::string>> heard;
    SECTION("in handlers") {
        for (const std::string& topic : topics)
            sender.async_partitions_for(topic, [&](error_code, const auto&) {
                heard.add({topic, sender.last_cause()});
            });
    }
    SECTION("on threads") {
        std::latch failed{std::ssize(topics)};
        std::vector<std::jthread> threads;
        threads.reserve(topics.size());
        for (const std::string& topic : topics) {
            threads.emplace_back([&] {
                error_code ignored;
                sender.partitions_for(topic, ignored);
                failed.arrive_and_wait();
                heard.add({topic, sender.last_cause()});
            });
        }
    }
    for (const auto& [topic, cause] : heard.wait_for(topics.size()))
        CHECK_THAT(cause, ContainsSubstring("topic " + topic + " "));
}

TEST_CASE_METHOD(fixture, "a thread that waits for a future hears the cause of that") {
    brokers.deny_topic("secret");
    producer sender{settings};
    REQUIRE(sender.send({.topic = "bad name"}) == errc::invalid_topic);
    CHECK_THROWS(sender.async_send({.topic = "secret"}, boost::asio::use_future).get());
    CHECK_THAT(sender.last_cause(), ContainsSubstring("topic secret"));
}

}  // namespace producer_tests::causes
