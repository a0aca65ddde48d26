#pragma once

// The sockets of a mock registry. All of this runs on the registry's thread.

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include <kurier/testing/detail/registry_model.hpp>

namespace kurier::detail::mock {

/// What the server shares with the test.
struct shared_registry {
    std::mutex mutex;
    std::condition_variable changed;
    registry_model model;
};

/// Serves one request on each connection, and hangs up on what is not HTTP.
class registry_server {
public:
    registry_server(boost::asio::io_context& io, shared_registry& registry)
        : registry_(&registry), acceptor_(io, {boost::asio::ip::address_v4::loopback(), 0}) {
        accept();
    }

    registry_server(const registry_server&) = delete;
    registry_server& operator=(const registry_server&) = delete;

    std::uint16_t port() const { return acceptor_.local_endpoint().port(); }

    /// Ends all holds, and answers the requests that they kept.
    void release() {
        const std::scoped_lock lock{registry_->mutex};
        registry_->model.holds_all = false;
        registry_->model.held_subjects.clear();
        for (const std::shared_ptr<exchange>& each : std::exchange(held_, {})) answer(each);
    }

private:
    using socket = boost::asio::ip::tcp::socket;
    using failure = boost::system::error_code;

    static constexpr std::uint64_t max_body_bytes = 16 << 20;

    struct exchange {
        explicit exchange(socket accepted) : client(std::move(accepted)) { parser.body_limit(max_body_bytes); }

        socket client;
        boost::beast::flat_buffer input;
        boost::beast::http::request_parser<boost::beast::http::string_body> parser;
        testing::registry_request request;
        std::string reply;
    };

    void accept() {
        acceptor_.async_accept([this](failure error, socket client) {
            if (error == boost::asio::error::operation_aborted) return;
            if (!error) read(std::make_shared<exchange>(std::move(client)));
            accept();
        });
    }

    void read(const std::shared_ptr<exchange>& call) {
        const auto done = [this, call](failure error, std::size_t /*bytes*/) {
            if (!error) receive(call);
        };
        boost::beast::http::async_read(call->client, call->input, call->parser, done);
    }

    void receive(const std::shared_ptr<exchange>& call) {
        auto& message = call->parser.get();
        call->request = {.method = std::string{message.method_string()},
                         .target = std::string{message.target()},
                         .authorization = std::string{message[boost::beast::http::field::authorization]},
                         .body = std::move(message.body())};

        const std::scoped_lock lock{registry_->mutex};
        registry_->model.requests.push_back(call->request);
        if (registry_->model.holds(call->request)) {
            held_.push_back(call);
        } else {
            answer(call);
        }
        registry_->changed.notify_all();
    }

    // The mutex is held. The connection closes when the write lets go of it.
    void answer(const std::shared_ptr<exchange>& call) {
        const http_reply reply = registry_->model.answer(call->request);
        call->reply = "HTTP/1.1 " + std::to_string(reply.status) + " \r\n";
        call->reply += "Content-Type: application/vnd.schemaregistry.v1+json\r\n";
        call->reply += "Content-Length: " + std::to_string(reply.body.size()) + "\r\n";
        call->reply += "Connection: close\r\n\r\n";
        call->reply += reply.body;
        boost::asio::async_write(call->client, boost::asio::buffer(call->reply), [call](failure, std::size_t) {});
    }

    shared_registry* registry_;
    boost::asio::ip::tcp::acceptor acceptor_;
    std::vector<std::shared_ptr<exchange>> held_;
};

}  // namespace kurier::detail::mock
