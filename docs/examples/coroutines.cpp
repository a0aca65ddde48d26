// A producer on your own event loop, driven by a coroutine. docs/asio.md walks through it.
//
//     coroutines HOST:PORT

#include <boost/asio/awaitable.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <chrono>
#include <exception>
#include <iostream>
#include <string>

#include <kurier/async_producer.hpp>

namespace {

namespace asio = boost::asio;

struct loop_policies : kurier::default_policies {
    using threading = kurier::single_threaded;
};
using loop_producer = kurier::basic_async_producer<loop_policies>;

asio::awaitable<void> announce(loop_producer& producer) {
    const kurier::record record{.topic = "readings", .key = "sensor-1", .value = "starting"};
    const kurier::delivery sent = co_await producer.async_send(record);
    std::cout << "announced at offset " << sent.offset() << '\n';
}

asio::awaitable<void> stream_readings(loop_producer& producer, int& delivered) {
    const auto count = [&delivered](kurier::error_code error, const kurier::delivery& /*outcome*/) {
        if (!error) ++delivered;
    };
    for (int number = 0; number < 20'000; ++number) {
        const std::string value = std::to_string(number);
        const kurier::record record{.topic = "readings", .key = "sensor-1", .value = value};
        if (producer.try_send(record, count)) co_await producer.async_enqueue(record, count);
    }
    co_await producer.async_flush();
}

asio::awaitable<void> report(kurier::config config, int& delivered) {
    loop_producer producer{co_await asio::this_coro::executor, config};

    kurier::error_code error;
    co_await producer.async_connect(std::chrono::seconds{10}, asio::redirect_error(asio::use_awaitable, error));
    if (error) throw boost::system::system_error{error, producer.last_cause()};

    co_await announce(producer);
    co_await stream_readings(producer, delivered);
    co_await producer.async_close();
}

}  // namespace

int main(int argc, char** argv) try {
    if (argc != 2) {
        std::cerr << "usage: coroutines HOST:PORT\n";
        return 2;
    }
    kurier::config config;
    config.set("bootstrap.servers", argv[1]);
    config.set("buffer.memory", "65536");  // So small that the coroutine has to wait for room.

    int delivered = 0;
    asio::io_context loop;
    asio::co_spawn(loop, report(config, delivered), [](const std::exception_ptr& failure) {
        if (failure) std::rethrow_exception(failure);
    });
    loop.run();
    std::cout << delivered << " readings delivered\n";
    return 0;
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
