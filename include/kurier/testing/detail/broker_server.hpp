#pragma once

// The sockets of one mock broker. All of this runs on the cluster's thread, with the cluster's mutex held.

#include <array>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/read.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/write.hpp>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include <kurier/testing/detail/cluster_model.hpp>
#include <kurier/testing/detail/fault_plan.hpp>
#include <kurier/time.hpp>

namespace kurier::detail::mock {

/// What the brokers share with each other and with the test.
struct shared_cluster {
    explicit shared_cluster(testing::cluster_options options) : model(std::move(options)) {}

    std::mutex mutex;
    std::condition_variable changed;
    cluster_model model;
    fault_plan faults;
    std::vector<testing::received_request> requests;
    std::uint64_t connections_accepted = 0;
};

/// Serves one request at a time, as Kafka does. A request that was read is applied even if the client has gone.
class broker_connection : public std::enable_shared_from_this<broker_connection> {
public:
    broker_connection(shared_cluster& cluster, std::int32_t broker, boost::asio::ip::tcp::socket socket)
        : cluster_(&cluster), broker_(broker), number_(++cluster.connections_accepted), socket_(std::move(socket)) {
        error_code ignored;
        socket_.set_option(boost::asio::ip::tcp::no_delay{true}, ignored);
    }

    void start() { proceed(&broker_connection::read_size); }

    void close() {
        error_code ignored;
        socket_.close(ignored);
        timer_.cancel();
    }

    bool is_open() const { return socket_.is_open(); }

    void set_frozen(bool frozen) {
        frozen_ = frozen;
        if (parked_ != nullptr) proceed(std::exchange(parked_, nullptr));
    }

    void release() {
        if (std::exchange(held_, false)) proceed(&broker_connection::apply);
    }

private:
    using step = void (broker_connection::*)();

    static constexpr std::int32_t max_request_bytes = 100 << 20;

    void proceed(step next) {
        if (!is_open()) return;
        if (frozen_) {
            parked_ = next;
        } else {
            (this->*next)();
        }
    }

    auto then(step next) {
        return [self = shared_from_this(), next](error_code error, std::size_t /*bytes*/ = 0) {
            const std::scoped_lock lock{self->cluster_->mutex};
            if (error) {
                self->close();
            } else {
                self->proceed(next);
            }
            self->cluster_->changed.notify_all();
        };
    }

    void after(std::chrono::milliseconds delay, step next) {
        if (delay.count() <= 0) {
            proceed(next);
            return;
        }
        timer_.expires_at(detail::after(std::chrono::steady_clock::now(), delay));
        timer_.async_wait(then(next));
    }

    void read_size() {
        boost::asio::async_read(socket_, boost::asio::buffer(size_), then(&broker_connection::read_frame));
    }

    void read_frame() {
        const auto size = load_big<std::int32_t>(size_.data());
        if (size <= 0 || size > max_request_bytes) {
            close();
            return;
        }
        frame_.resize(static_cast<std::size_t>(size));
        boost::asio::async_read(socket_, boost::asio::buffer(frame_), then(&broker_connection::receive));
    }

    void receive() {
        std::optional<request> decoded = cluster_->model.decode(broker_, frame_);
        if (!decoded) {
            close();
            return;
        }
        request_ = std::move(*decoded);
        request_.summary.connection = number_;
        cluster_->requests.push_back(request_.summary);
        fault_ = cluster_->faults.take(request_.summary);
        held_ = fault_.hold;
        if (!held_) after(fault_.request_delay, &broker_connection::apply);
    }

    void apply() {
        if (fault_.drop_request) {
            close();
            return;
        }
        request_.injected = fault_.injected;
        request_.throttle_ms = static_cast<std::int32_t>(std::min<std::int64_t>(fault_.throttle.count(), INT32_MAX));
        response_ = cluster_->model.serve(request_, instant::now().wall);
        after(fault_.reply_delay, &broker_connection::reply);
    }

    void reply() {
        if (fault_.drop_reply || response_.close) {
            close();
            return;
        }
        boost::asio::async_write(socket_, boost::asio::buffer(response_.frame), then(&broker_connection::throttle));
    }

    // KIP-219: the reply goes out at once, and the broker then stops reading.
    void throttle() { after(fault_.throttle, &broker_connection::read_size); }

    shared_cluster* cluster_;
    std::int32_t broker_;
    std::uint64_t number_;
    boost::asio::ip::tcp::socket socket_;
    boost::asio::steady_timer timer_{socket_.get_executor()};
    std::array<std::byte, 4> size_{};
    std::vector<std::byte> frame_;
    request request_;
    fault fault_;
    response response_;
    step parked_ = nullptr;
    bool frozen_ = false;
    bool held_ = false;
};

class broker_server {
public:
    broker_server(boost::asio::io_context& io, shared_cluster& cluster, std::int32_t id)
        : cluster_(&cluster), id_(id), acceptor_(io), retry_(io) {
        const bool ipv6 = cluster.model.state.options.ipv6;
        endpoint_.address(boost::asio::ip::make_address(ipv6 ? "::1" : "127.0.0.1"));
        start(true);
    }

    const boost::asio::ip::tcp::endpoint& endpoint() const noexcept { return endpoint_; }

    void start(bool at_new_port) {
        if (at_new_port) {
            stop();
            if (acceptor_.is_open()) old_ports_.push_back(std::move(acceptor_));
            endpoint_.port(0);
            reserve_port();
            state().host = endpoint_.address().to_string();
            state().port = endpoint_.port();
        }
        if (std::exchange(listening_, true)) return;
        acceptor_.listen();
        cluster_->model.state.set_running(id_, true);
        accept();
    }

    /// The port stays bound, so that it refuses connections and no other program gets the client's traffic.
    void stop() {
        if (!std::exchange(listening_, false)) return;
        ++stops_;
        frozen_ = false;
        disconnect();
        acceptor_.close();
        reserve_port();
        cluster_->model.state.set_running(id_, false);
    }

    /// Unlike `disconnect`, this also ends the connections that wait to be accepted.
    void restart_if_running() {
        if (!listening_) return;
        stop();
        start(false);
    }

    void disconnect() {
        for (const auto& connection : std::exchange(connections_, {})) connection->close();
    }

    void set_frozen(bool frozen) {
        frozen_ = frozen;
        for (const auto& connection : connections_) connection->set_frozen(frozen);
    }

    void release() {
        for (const auto& connection : connections_) connection->release();
    }

private:
    broker_state& state() { return cluster_->model.state.broker(id_); }

    void reserve_port() {
        acceptor_.open(endpoint_.protocol());
        acceptor_.set_option(boost::asio::socket_base::reuse_address{true});
        acceptor_.bind(endpoint_);
        endpoint_ = acceptor_.local_endpoint();
    }

    void accept() {
        acceptor_.async_accept([this, stops = stops_](error_code error, boost::asio::ip::tcp::socket socket) {
            const std::scoped_lock lock{cluster_->mutex};
            if (stops != stops_) return;
            if (error) {
                accept_later();
                return;
            }
            std::erase_if(connections_, [](const auto& connection) { return !connection->is_open(); });
            connections_.push_back(std::make_shared<broker_connection>(*cluster_, id_, std::move(socket)));
            connections_.back()->set_frozen(frozen_);
            connections_.back()->start();
            accept();
        });
    }

    // The process may be out of file descriptors, and asking again at once would spin.
    void accept_later() {
        retry_.expires_after(std::chrono::milliseconds{10});
        retry_.async_wait([this, stops = stops_](error_code error) {
            if (!error && stops == stops_) accept();
        });
    }

    shared_cluster* cluster_;
    std::int32_t id_;
    boost::asio::ip::tcp::endpoint endpoint_;
    boost::asio::ip::tcp::acceptor acceptor_;
    boost::asio::steady_timer retry_;
    std::vector<boost::asio::ip::tcp::acceptor> old_ports_;
    std::vector<std::shared_ptr<broker_connection>> connections_;
    std::uint64_t stops_ = 0;  // Tells the handlers of an earlier run that they are stale.
    bool listening_ = false;
    bool frozen_ = false;
};

}  // namespace kurier::detail::mock
