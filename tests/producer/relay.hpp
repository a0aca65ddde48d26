#pragma once

// Stands before a mock broker, and makes it into one that Apache did not write.

#include <sys/socket.h>

#include <functional>
#include <list>
#include <thread>
#include <vector>

#include <boost/asio/read.hpp>
#include <boost/asio/write.hpp>

#include "fixture.hpp"

namespace producer_tests {

class relay {
public:
    using frame = std::vector<std::byte>;  ///< With its size.
    using tcp = boost::asio::ip::tcp;

    struct exchange {
        api_key api;
        std::int16_t version;
        std::size_t request_bytes;
        frame reply;  ///< Empty to hang up.

        template <class Reply, class Change>
        void edit(Change change) {
            Reply body;
            if (!detail::read_reply(std::span{reply}.subspan(8), version, body)) std::abort();
            change(body);
            detail::frame_buffer out;
            detail::write_reply(out, version, detail::load_big<std::int32_t>(reply.data() + 4), body);
            reply = out.flatten();
        }
    };

    /// `meddle` sees each answer, one at a time, on some thread.
    relay(std::uint16_t target, std::function<void(exchange&)> meddle, const char* address = "127.0.0.1",
          std::uint16_t port = 0)
        : target_(boost::asio::ip::address_v4::loopback(), target),
          meddle_(std::move(meddle)),
          acceptor_(loop_, {boost::asio::ip::make_address(address), port}) {}

    relay(const relay&) = delete;
    relay& operator=(const relay&) = delete;

    ~relay() {
        ::shutdown(acceptor_.native_handle(), SHUT_RDWR);
        accepting_.join();
        for (tcp::socket& client : clients_) ::shutdown(client.native_handle(), SHUT_RDWR);
    }

    /// Makes it the only way to the fixture's only broker.
    void stand_before(fixture& test) const {
        test.brokers.advertise(0, "127.0.0.1", port_);
        test.settings.set("bootstrap.servers", "127.0.0.1:" + std::to_string(port_));
    }

    std::uint16_t port() const { return port_; }

private:
    static frame read_frame(tcp::socket& from) {
        frame bytes(4);
        boost::asio::read(from, boost::asio::buffer(bytes));
        bytes.resize(4 + std::size_t{detail::load_big<std::uint32_t>(bytes.data())});
        boost::asio::read(from, boost::asio::buffer(bytes) + 4);
        return bytes;
    }

    void accept() {
        for (error_code error;;) {
            tcp::socket accepted = acceptor_.accept(error);
            if (error) return;
            serving_.emplace_back([this, &client = clients_.emplace_back(std::move(accepted))] {
                detail::invoke_noexcept([&] { serve(client); });
                ::shutdown(client.native_handle(), SHUT_RDWR);
            });
        }
    }

    void serve(tcp::socket& client) {
        tcp::socket broker{loop_};
        broker.connect(target_);
        for (;;) {
            const frame request = read_frame(client);
            boost::asio::write(broker, boost::asio::buffer(request));
            exchange seen{static_cast<api_key>(detail::load_big<std::int16_t>(request.data() + 4)),
                          detail::load_big<std::int16_t>(request.data() + 6), request.size(), read_frame(broker)};
            {
                const std::lock_guard lock{mutex_};
                meddle_(seen);
            }
            if (seen.reply.empty()) return;
            boost::asio::write(client, boost::asio::buffer(seen.reply));
        }
    }

    tcp::endpoint target_;
    std::function<void(exchange&)> meddle_;
    std::mutex mutex_;
    boost::asio::io_context loop_;
    tcp::acceptor acceptor_;
    std::uint16_t port_ = acceptor_.local_endpoint().port();
    std::list<tcp::socket> clients_;
    std::vector<std::jthread> serving_;
    std::jthread accepting_{[this] { accept(); }};
};

}  // namespace producer_tests
