// The yardstick: the least that an asynchronous Asio TCP client does.
#include <array>
#include <boost/asio/connect.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/read.hpp>
#include <boost/asio/write.hpp>
#include <cstddef>
#include <exception>

int main() try {
    namespace asio = boost::asio;
    asio::io_context context;
    asio::ip::tcp::resolver resolver{context};
    asio::ip::tcp::socket socket{context};
    std::array<char, 4> bytes{};
    boost::system::error_code result;

    const auto on_read = [&](boost::system::error_code error, std::size_t) { result = error; };
    const auto on_write = [&](boost::system::error_code, std::size_t) {
        asio::async_read(socket, asio::buffer(bytes), on_read);
    };
    const auto on_connect = [&](boost::system::error_code, const asio::ip::tcp::endpoint&) {
        asio::async_write(socket, asio::buffer(bytes), on_write);
    };
    asio::async_connect(socket, resolver.resolve("localhost", "9092"), on_connect);
    context.run();
    return result ? 1 : 0;
} catch (const std::exception&) {
    return 1;
}
