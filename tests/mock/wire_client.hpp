#pragma once

// A client that sends exactly the requests that a test spells out, so that no producer's habits come into it.

#include <array>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/read.hpp>
#include <boost/asio/write.hpp>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <kurier/batch_builder.hpp>
#include <kurier/testing/mock_cluster.hpp>

#include "support/catch.hpp"

namespace mock_test {

using namespace kurier;
using namespace kurier::testing;
using namespace std::chrono_literals;
namespace wire = kurier::detail;

using bytes = std::vector<std::byte>;
using texts = std::vector<std::string>;

inline bytes batch_of(const texts& values, const batch_identity& identity = {}) {
    batch_builder builder{1 << 20};
    for (const std::string& value : values) REQUIRE(builder.append(instant::now().wall, "key", value));
    const auto sealed = builder.seal(identity);
    return {sealed.begin(), sealed.end()};
}

inline texts values_of(const std::vector<testing::stored_record>& records) {
    texts values;
    for (const auto& record : records) values.push_back(record.value.value_or("null"));
    return values;
}

/// It borrows `batch`.
inline wire::produce_request produce_to(const std::string& topic, std::int32_t partition, const bytes& batch) {
    return {.acks = -1, .topics = {{.name = topic, .partitions = {{partition, {.body = batch}}}}}};
}

class wire_client {
public:
    wire_client(const mock_cluster& cluster, std::int32_t broker, const char* host = "127.0.0.1") {
        socket_.connect({boost::asio::ip::make_address(host), cluster.port(broker)});
    }

    void send_raw(const bytes& frame) { boost::asio::write(socket_, boost::asio::buffer(frame)); }

    template <class Request>
    void send(std::int16_t version, const Request& request) {
        wire::frame_buffer frame;
        wire::write_request(frame, {Request::kind.key, version, ++sent_, "wire-client"}, request);
        send_raw(frame.flatten());
    }

    /// The next frame, or nothing if the broker closed the connection.
    std::optional<bytes> receive_raw() {
        std::array<std::byte, 4> size{};
        error_code error;
        boost::asio::read(socket_, boost::asio::buffer(size), error);
        if (error) return std::nullopt;
        bytes frame(wire::load_big<std::uint32_t>(size.data()));
        boost::asio::read(socket_, boost::asio::buffer(frame));
        return frame;
    }

    template <class Reply>
    Reply receive(std::int16_t version) {
        const std::optional<bytes> frame = receive_raw();
        REQUIRE(frame);
        answered = wire::load_big<std::int32_t>(frame->data());
        Reply reply;
        REQUIRE(wire::read_reply(wire::byte_span{*frame}.subspan(4), version, reply));
        return reply;
    }

    template <class Reply, class Request>
    Reply call(std::int16_t version, const Request& request) {
        send(version, request);
        auto reply = receive<Reply>(version);
        REQUIRE(answered == sent_);
        return reply;
    }

    wire::produce_reply_partition produce(const wire::produce_request& request, std::int16_t version = 11) {
        return call<wire::produce_reply>(version, request).topics.at(0).partitions.at(0);
    }

    /// To partition 0 of topic "t".
    wire::produce_reply_partition produce(const bytes& batch, std::int16_t version = 11) {
        return produce(produce_to("t", 0, batch), version);
    }

    wire::metadata_reply metadata(const std::string& topic, bool auto_create = false, std::int16_t version = 13) {
        wire::metadata_request request{.auto_create = auto_create};
        request.topics.emplace().push_back({.name = topic});
        return call<wire::metadata_reply>(version, request);
    }

    bool was_closed() { return !receive_raw(); }
    bool has_reply() { return socket_.available() > 0; }
    void close() { socket_.close(); }

    std::int32_t answered = 0;  ///< The correlation id of the last reply.

private:
    boost::asio::io_context io_;
    boost::asio::ip::tcp::socket socket_{io_};
    std::int32_t sent_ = 0;
};

/// Three brokers, topic "t" with one partition, and a connection to its leader.
struct one_partition {
    explicit one_partition(const cluster_options& options = {}, const topic_options& topic = {}) : cluster(options) {
        cluster.create_topic("t", topic);
    }

    texts stored(isolation level = isolation::read_uncommitted) const { return values_of(cluster.records("t", level)); }

    mock_cluster cluster;
    wire_client client{cluster, 0};
};

}  // namespace mock_test
