#pragma once

// A connector that reaches brokers through a SOCKS5 proxy (RFC 1928), with a user and password if it has them (RFC
// 1929). The proxy looks up the brokers' names.

#include <array>
#include <boost/asio/awaitable.hpp>
#include <boost/asio/ip/address.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/read.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/asio/write.hpp>
#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <utility>

#include <kurier/connector.hpp>

namespace socks5 {

namespace asio = boost::asio;
using asio::ip::tcp;

struct proxy {
    std::string host{};
    std::uint16_t port = 1080;
    std::string user{};  // Empty for none.
    std::string password{};
};

class connector {
public:
    explicit connector(proxy through) : proxy_(std::move(through)) {}

    void configure(const kurier::config& /*config*/) const {
        if (proxy_.user.size() > longest_text || proxy_.password.size() > longest_text)
            throw kurier::config_error{"a SOCKS5 user or password has at most 255 bytes"};
    }

    asio::awaitable<void> connect(kurier::connect_request request) const {
        co_await request.async_dial(proxy_.host, proxy_.port, asio::use_awaitable);
        co_await greet(request.socket());
        co_await open_tunnel(request.socket(), request.host(), request.port());
    }

private:
    static constexpr std::size_t longest_text = 255;
    static constexpr char version = 5;
    static constexpr char login_version = 1;
    static constexpr char connect_command = 1;
    static constexpr char anonymous = 0;
    static constexpr char user_and_password = 2;
    enum address_kind : char { ipv4 = 1, name = 3, ipv6 = 4 };

    asio::awaitable<void> greet(tcp::socket& socket) const {
        std::string methods{anonymous};
        if (!proxy_.user.empty()) methods += user_and_password;
        const std::string choice = co_await ask(socket, version + counted(methods), 2);
        if (choice[0] != version) throw std::runtime_error{"the proxy does not speak SOCKS5"};
        if (methods.find(choice[1]) == std::string::npos) {
            throw std::runtime_error{proxy_.user.empty() ? "the proxy wants a login"
                                                         : "the proxy takes no user and password"};
        }
        if (choice[1] == anonymous) co_return;

        const std::string login = login_version + counted(proxy_.user) + counted(proxy_.password);
        const std::string verdict = co_await ask(socket, login, 2);
        if (verdict[1] != 0) throw std::runtime_error{"the proxy refused the user and password"};
    }

    static asio::awaitable<void> open_tunnel(tcp::socket& socket, std::string host, std::uint16_t port) {
        std::string command{version, connect_command, 0};
        command += encoded(host);
        command += static_cast<char>(port >> 8);
        command += static_cast<char>(port);
        const std::string reply = co_await ask(socket, command, 5);
        if (reply[1] != 0) throw std::runtime_error{"the proxy says: " + refusal(reply[1])};

        // The reply ends with the proxy's own address, of which one byte has been read, and a port.
        std::size_t rest = static_cast<unsigned char>(reply[4]);
        if (reply[3] != name) rest = reply[3] == ipv4 ? 3 : 15;
        co_await receive(socket, rest + 2);
    }

    static asio::awaitable<std::string> ask(tcp::socket& socket, std::string question, std::size_t answer_bytes) {
        co_await asio::async_write(socket, asio::buffer(question), asio::use_awaitable);
        co_return co_await receive(socket, answer_bytes);
    }

    static asio::awaitable<std::string> receive(tcp::socket& socket, std::size_t size) {
        std::string bytes(size, '\0');
        co_await asio::async_read(socket, asio::buffer(bytes), asio::use_awaitable);
        co_return bytes;
    }

    static std::string counted(const std::string& text) {
        if (text.size() > longest_text) throw std::length_error{"SOCKS5 takes no name of more than 255 bytes"};
        return static_cast<char>(text.size()) + text;
    }

    static std::string encoded(const std::string& host) {
        const auto tagged = [](char kind, const auto& bytes) { return kind + std::string(bytes.begin(), bytes.end()); };
        kurier::error_code is_name;
        const asio::ip::address address = asio::ip::make_address(host, is_name);
        if (is_name) return tagged(name, counted(host));
        return address.is_v4() ? tagged(ipv4, address.to_v4().to_bytes()) : tagged(ipv6, address.to_v6().to_bytes());
    }

    static std::string refusal(char code) {
        constexpr std::array words{"",
                                   "general failure",
                                   "not allowed by its rules",
                                   "network unreachable",
                                   "host unreachable",
                                   "connection refused",
                                   "TTL expired",
                                   "command not supported",
                                   "address type not supported"};
        const auto number = static_cast<unsigned char>(code);
        return number < words.size() ? words[number] : "error " + std::to_string(number);
    }

    proxy proxy_;
};

}  // namespace socks5
