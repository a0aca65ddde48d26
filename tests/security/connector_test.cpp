// Connectors and `config::rewrite_address`. No name under ".test" reaches a resolver.

#include <fcntl.h>

#include <atomic>
#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/read.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/strand.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <functional>
#include <future>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <thread>

#include <kurier/connector.hpp>

#include "producer/fixture.hpp"
#include "security/tls_peers.hpp"

namespace producer_tests::connectors {

namespace asio = boost::asio;
using asio::ip::tcp;
using Catch::Matchers::EndsWith;

/// A connector that does as a test says.
template <class Result>
struct scripted {
    Result connect(const connect_request& request) const { return script(request); }

    std::function<Result(const connect_request&)> script;
};

using by_callbacks = scripted<void>;
using by_coroutine = scripted<asio::awaitable<void>>;
using callback_policies = with_connector<default_policies, by_callbacks>;
using callback_producer = basic_producer<callback_policies>;
using coroutine_policies = with_connector<default_policies, by_coroutine>;
using coroutine_producer = basic_producer<coroutine_policies>;

struct secure_policies : default_policies {
    using transport = connector_transport<by_callbacks, runtime_transport>;
};

static_assert(connector<by_callbacks> && connector<by_coroutine> && !connector<scripted<int>>);
static_assert(transport<connector_transport<by_coroutine, tls_transport>> && !transport<by_coroutine>);

/// Connects from an address of the caller's choice.
struct source_connector {
    asio::ip::address source;

    void connect(const kurier::connect_request& request) const {
        const tcp::endpoint local{source, 0};
        request.socket().open(local.protocol());
        request.socket().bind(local);
        request.async_dial(request.host(), request.port(),
                           [request](kurier::error_code error) { request.complete(error); });
    }
};

/// A port on loopback that refuses connections, or after `listen` takes them and says nothing.
struct own_port {
    own_port() { acceptor.bind({asio::ip::address_v4::loopback(), 0}); }

    std::uint16_t number() const { return acceptor.local_endpoint().port(); }
    std::string address() const { return "127.0.0.1:" + std::to_string(number()); }

    asio::io_context loop;
    tcp::acceptor acceptor{loop, tcp::v4()};
};

void dial_loopback(const connect_request& request) {
    request.async_dial("127.0.0.1", request.port(), [request](error_code error) { request.complete(error); });
}

void connect_now(const connect_request& request) {
    request.socket().connect({asio::ip::address_v4::loopback(), request.port()});
}

asio::awaitable<void> sleep_for_ever(const connect_request& request) {
    asio::steady_timer timer{request.socket().get_executor(), 1h};
    co_await timer.async_wait(asio::use_awaitable);
}

struct one_broker : fixture {
    one_broker() : fixture({.brokers = 1}) {}

    /// From now on it is known only by that name, at its true port.
    void call_it(const std::string& name) {
        brokers.advertise(0, name, brokers.port(0));
        settings.set("bootstrap.servers", name + ':' + std::to_string(brokers.port(0)));
    }

    template <class Producer>
    void check_delivery(Producer& sender) {
        CHECK(sender.send_and_wait({.topic = "t", .value = "v", .partition = 0}).offset() == 0);
        CHECK(stored() == texts{"v"});
    }

    /// Why the first attempt failed, which the log, `last_cause` and a record must all tell.
    template <class Producer>
    std::string first_cause(Producer& sender) {
        std::string line = log.wait_for(1).front();
        CHECK(sender.connect(1ms) == errc::timed_out);
        CHECK_THAT(sender.last_cause(), ContainsSubstring(line));
        REQUIRE_FALSE(sender.send({.topic = "t", .value = "v"}, note()));
        CHECK(sender.close(1ms) == errc::timed_out);
        CHECK_THAT(outcomes.wait_for(1).front().cause(), ContainsSubstring(line));
        return line;
    }
};

TEST_CASE_METHOD(one_broker, "A connector is given the broker's name as it is, on the I/O executor") {
    call_it("broker.test");
    inbox<std::string> hosts;
    inbox<std::thread::id> threads;
    callback_producer sender{settings, {.transport = by_callbacks{[&](const connect_request& request) {
                                            hosts.add(request.host());
                                            threads.add(std::this_thread::get_id());
                                            request.on_end([&] { threads.add(std::this_thread::get_id()); });
                                            dial_loopback(request);
                                        }}}};
    check_delivery(sender);
    asio::post(sender.get_executor(), [&] { threads.add(std::this_thread::get_id()); });
    const std::vector<std::thread::id> seen = threads.wait_for(3);
    CHECK(seen == std::vector(3, seen.back()));
    CHECK(hosts.all() == texts{"broker.test"});
}

TEST_CASE_METHOD(one_broker, "A coroutine completes its request by returning") {
    call_it("broker.test");
    coroutine_producer sender{settings,
                              {.transport = by_coroutine{[](const connect_request& request) -> asio::awaitable<void> {
                                   co_await request.async_dial("localhost", request.port(), asio::use_awaitable);
                               }}}};
    check_delivery(sender);
}

TEST_CASE_METHOD(one_broker, "async_dial gets past an address that refuses, or that says nothing") {
    settings.set("socket.connection.setup.timeout.ms", "300");
    asio::io_context unused;
    tcp::acceptor first{unused, tcp::v4()};
    first.bind({asio::ip::make_address("127.0.0.2"), brokers.port(0)});  // See two_addresses.cpp.
    if (GENERATE(false, true)) first.listen();
    const by_callbacks by_name{[](const connect_request& request) {
        request.async_dial("two.test", request.port(), [request](error_code error) { request.complete(error); });
    }};
    callback_producer sender{settings, {.transport = by_name}};
    check_delivery(sender);
    for (const std::string& line : log.all()) CHECK_THAT(line, !ContainsSubstring("refused"));
}

TEST_CASE_METHOD(one_broker, "async_dial keeps a socket that the connector has bound") {
    own_port far;
    far.acceptor.listen();
    settings.set("bootstrap.servers", far.address());
    const source_connector from{asio::ip::make_address("127.0.0.2")};
    const callback_producer sender{
        settings, {.transport = by_callbacks{[&](const connect_request& request) { from.connect(request); }}}};
    CHECK(far.acceptor.accept().remote_endpoint().address() == from.source);
}

TEST_CASE_METHOD(one_broker, "Only a connector's first answer counts, wherever it is given") {
    asio::io_context other_loop;
    std::future<void> elsewhere;
    by_callbacks odd;
    SECTION("inside the call, and again") {
        odd.script = [](const connect_request& request) {
            connect_now(request);
            request.complete();
            request.complete();
            request.fail("too late");
            throw std::runtime_error{"too late"};
        };
    }
    SECTION("on another thread") {
        odd.script = [&](const connect_request& request) {
            connect_now(request);
            elsewhere = std::async(std::launch::async, [request] { request.complete(); });
        };
    }
    SECTION("with a socket of another loop") {
        odd.script = [&](const connect_request& request) {
            request.socket() = tcp::socket{other_loop};
            connect_now(request);
            request.complete();
        };
    }
    SECTION("with a read pending, and a hook that throws and closes the socket") {
        odd.script = [](const connect_request& request) {
            connect_now(request);
            const auto room = std::make_shared<std::string>(100, '\0');
            asio::async_read(request.socket(), asio::buffer(*room), [request, room](error_code, std::size_t) {});
            request.on_end([request] {
                request.socket().close();
                throw std::runtime_error{"ignored"};
            });
            request.complete();
        };
    }
    callback_producer sender{settings, {.transport = odd}};
    check_delivery(sender);
    CHECK(log.all().empty());
}

TEST_CASE_METHOD(one_broker, "A socket that a connector has opened gets kurier's options") {
    std::atomic<int> descriptor = -1;
    callback_producer sender{settings, {.transport = by_callbacks{[&](const connect_request& request) {
                                            connect_now(request);
                                            descriptor = request.socket().native_handle();
                                            request.complete();
                                        }}}};
    check_delivery(sender);
    int no_delay = 0;
    socklen_t size = sizeof no_delay;
    ::getsockopt(descriptor, IPPROTO_TCP, TCP_NODELAY, &no_delay, &size);
    CHECK(no_delay == 1);
    CHECK(::fcntl(descriptor, F_GETFD) == FD_CLOEXEC);
}

TEST_CASE_METHOD(one_broker, "A connector's failure is told in its own words") {
    by_callbacks failing;
    std::string expected;
    SECTION("a reason") {
        failing.script = [](const connect_request& request) { request.fail("no\nway"); };
        expected = "failed: no?way";
    }
    SECTION("an error, which is retried whatever it is") {
        failing.script = [](const connect_request& request) { request.complete(errc::tls_unknown_ca); };
        expected = "failed: " + make_error_code(errc::tls_unknown_ca).message();
    }
    SECTION("an exception") {
        failing.script = [](const connect_request&) { throw std::runtime_error{"no way"}; };
        expected = "failed: no way";
    }
    SECTION("an exception of another kind") {
        failing.script = [](const connect_request&) { throw 1; };
        expected = "failed: it threw something that is no std::exception";
    }
    SECTION("no answer") {
        failing.script = [](const connect_request&) {};
        expected = "failed: it dropped the request unanswered";
    }
    SECTION("no connection") {
        failing.script = [](const connect_request& request) { request.complete(); };
        expected = "completed with a socket that is not connected";
    }
    SECTION("a dial that is cancelled") {
        failing.script = [](const connect_request& request) {
            const auto stop = std::make_shared<asio::cancellation_signal>();
            const auto done = [request, stop](error_code error) { request.complete(error); };
            request.async_dial(request.host(), request.port(), asio::bind_cancellation_slot(stop->slot(), done));
            stop->emit(asio::cancellation_type::terminal);
        };
        expected = "failed: Operation canceled (dialled " + brokers.address(0) + ')';
    }
    callback_producer sender{settings, {.transport = failing}};
    CHECK(first_cause(sender) == brokers.address(0) + " could not be reached: the connector " + expected);
}

TEST_CASE_METHOD(one_broker, "A coroutine fails its request by throwing, and the cause says what it dialled") {
    const own_port nobody;
    const auto script = [port = nobody.number()](const connect_request& request) -> asio::awaitable<void> {
        co_await request.async_dial("127.0.0.1", port, asio::use_awaitable);
    };
    settings.rewrite_address = [](const node&) { return "inner.test:1"; };
    coroutine_producer sender{settings, {.transport = by_coroutine{script}}};
    CHECK_THAT(first_cause(sender), EndsWith("the connector failed: Connection refused (dialled " + nobody.address() +
                                             " for inner.test:1)"));
}

TEST_CASE_METHOD(one_broker, "The setup timeout ends a connector that hangs, and its late answer is ignored") {
    settings.set("socket.connection.setup.timeout.ms", "100");
    inbox<bool> open_at_end;
    std::optional<connect_request> hung;
    callback_producer sender{settings, {.transport = by_callbacks{[&](const connect_request& request) {
                                            if (hung) {
                                                hung->fail("too late");
                                                dial_loopback(request);
                                                return;
                                            }
                                            hung = request;
                                            connect_now(request);
                                            request.on_end([&] { open_at_end.add(hung->socket().is_open()); });
                                        }}}};
    check_delivery(sender);
    CHECK(open_at_end.all() == std::vector{false});
    CHECK_THAT(log.all().at(0), ContainsSubstring("could not be reached in time"));
}

TEST_CASE_METHOD(one_broker, "A coroutine that hangs is cancelled") {
    settings.close_timeout = 1h;
    inbox<std::string> events;
    const auto script = [&](const connect_request& request) -> asio::awaitable<void> {
        events.add("began");
        try {
            co_await sleep_for_ever(request);
        } catch (const boost::system::system_error& error) {
            events.add(error.code().message());
        }
    };
    std::optional<coroutine_producer> sender;
    const auto start = [&] {
        sender.emplace(settings, policy_set<coroutine_policies>{.transport = by_coroutine{script}});
        events.wait_for(1);
    };
    SECTION("by the setup timeout") {
        settings.set("socket.connection.setup.timeout.ms", "100");
        start();
    }
    SECTION("by close") {
        start();
        CHECK_FALSE(sender->close());
    }
    SECTION("by the destructor") {
        start();
        sender.reset();
    }
    CHECK(events.wait_for(2)[1] == "Operation canceled");
}

TEST_CASE_METHOD(one_broker, "A request may outlive its producer, but the connector does not") {
    inbox<connect_request> kept;
    auto owned = std::make_shared<std::optional<connect_request>>();
    const std::weak_ptr<void> connector_alive = owned;
    {
        by_callbacks keeping{[&kept, own = std::move(owned)](const connect_request& request) {
            *own = request;  // Each now keeps the other alive.
            request.socket().open(tcp::v4());
            kept.add(request);
        }};
        const callback_producer sender{settings, {.transport = std::move(keeping)}};
        kept.wait_for(1);
    }
    CHECK(connector_alive.expired());
    const connect_request request = kept.all().front();
    request.complete();
    CHECK(request.port() == brokers.port(0));
}

TEST_CASE_METHOD(one_broker, "On the caller's loop, a connector that hangs keeps nothing running or alive") {
    std::optional<asio::io_context> loop{std::in_place};
    std::optional<connect_request> kept;
    const auto owned = std::make_shared<int>();
    std::optional<basic_async_producer<coroutine_policies>> sender;
    const auto start = [&](const asio::any_io_executor& executor) {
        by_coroutine hanging{[&kept, owned](const connect_request& request) {
            kept = request;
            return sleep_for_ever(request);
        }};
        sender.emplace(executor, settings, policy_set<coroutine_policies>{.transport = std::move(hanging)});
        while (!kept) loop->run_one();
        loop->poll();
    };
    SECTION("the producer ends first") {
        start(asio::make_strand(*loop));
        sender.reset();
        loop->run_for(30s);
        CHECK(loop->stopped());
        SECTION("and then the request") { kept.reset(); }
        SECTION("and then the loop") { loop.reset(); }
    }
    SECTION("the loop ends first") {
        start(loop->get_executor());
        loop.reset();
        sender.reset();
    }
    CHECK(owned.use_count() == 1);
}

TEST_CASE_METHOD(one_broker, "A dial after the attempt has ended is aborted") {
    inbox<error_code> results;
    const callback_producer sender{settings, {.transport = by_callbacks{[&](const connect_request& request) {
                                                  request.on_end([&, request] {
                                                      request.async_dial(request.host(), request.port(),
                                                                         [&](error_code of) { results.add(of); });
                                                  });
                                                  request.fail("no way");
                                              }}}};
    CHECK(results.wait_for(1).front() == asio::error::operation_aborted);
}

TEST_CASE_METHOD(one_broker, "A connector and the transport over it are both configured") {
    struct picky : by_callbacks {
        static void configure(const config& given) {
            if (given.client_id == "odd") throw config_error{"not for odd clients"};
        }
    };
    connector_transport<picky> both;
    settings.client_id = "odd";
    CHECK(security::refusal([&] { both.configure(settings); }) == "not for odd clients");
    settings.client_id = "even";
    settings.security_protocol = security_protocol::ssl;
    CHECK_THAT(security::refusal([&] { both.configure(settings); }), ContainsSubstring("<kurier/tls.hpp>"));
}

TEST_CASE_METHOD(one_broker, "TLS names and checks the broker, wherever the socket leads") {
    const security::tls_fixture pki;
    const std::string name = GENERATE("broker.test", "other.test");  // The certificate is for 127.0.0.1 too.
    settings.set("bootstrap.servers", name + ":1");
    settings.security_protocol = security_protocol::ssl;
    settings.tls = pki.settings.tls;
    own_port far;
    far.acceptor.listen();
    settings.rewrite_address = [to = far.address()](const node&) { return to; };
    auto seen = std::async(std::launch::async, [&] {
        sigset_t all;  // OpenSSL's socket code would raise SIGPIPE.
        sigfillset(&all);
        pthread_sigmask(SIG_BLOCK, &all, nullptr);
        tcp::socket socket = far.acceptor.accept();
        return pki.broker(socket);
    });
    {
        const basic_producer<secure_policies> sender{settings, {.transport = by_callbacks{dial_loopback}}};
        const std::string line = log.wait_for(1).front();  // At best, the echo is no reply.
        if (name == "other.test") CHECK_THAT(line, EndsWith("is not for other.test (dialled " + far.address() + ')'));
    }
    CHECK(seen.get().server_name == (name == "broker.test" ? name : ""));
}

TEST_CASE_METHOD(fixture, "rewrite_address is asked about bootstrap and advertised addresses, on the I/O executor") {
    const own_port nobody;
    brokers.advertise(0, "zero.test", 1);
    brokers.advertise(1, "127.0.0.1", nobody.number());
    settings.set("bootstrap.servers", "bootstrap.test:1");
    inbox<std::thread::id> threads;
    settings.rewrite_address = [&](const node& broker) -> std::optional<std::string> {
        threads.add(std::this_thread::get_id());
        if (broker.host == "bootstrap.test") return brokers.address(2);
        if (broker.host == "zero.test") return "localhost:" + std::to_string(brokers.port(0));
        if (broker.port == nobody.number()) return brokers.address(1);
        return std::nullopt;
    };
    producer sender{settings};
    for (const std::int32_t partition : {0, 1, 2}) send_numbers(sender, 0, 3, partition);
    REQUIRE_FALSE(sender.flush());
    for (const std::int32_t partition : {0, 1, 2}) CHECK(stored(partition) == numbers(0, 3));
    CHECK(log.all().empty());

    asio::post(sender.get_executor(), [&] { threads.add(std::this_thread::get_id()); });
    const std::vector<std::thread::id> seen = threads.wait_for(5);
    CHECK(seen == std::vector(5, seen.back()));
}

TEST_CASE_METHOD(one_broker, "A rewritten address that is of no use fails the attempt, with its cause") {
    const own_port nobody;
    const auto [given, expected] = GENERATE_REF(table<std::string, std::string>({
        {nobody.address(), "Connection refused (dialled " + nobody.address() + ')'},
        {"", "rewrite_address gave '', which is not host:port"},
        {"localhost", "rewrite_address gave 'localhost', which is not host:port"},
        {"localhost:0", "rewrite_address gave 'localhost:0', which is not host:port"},
        {"local\nhost:1", "rewrite_address gave 'local?host:1', which is not host:port"},
        {"tim:hunter2@localhost:1", "rewrite_address gave text with an '@', which is not host:port"},
        {"throw", "rewrite_address threw: no way"},
    }));
    settings.rewrite_address = [text = given](const node&) {
        if (text == "throw") throw std::runtime_error{"no way"};
        return text;
    };
    producer sender{settings};
    CHECK(first_cause(sender) == brokers.address(0) + " could not be reached: " + expected);
}

TEST_CASE_METHOD(one_broker, "A timeout says which address was dialled") {
    own_port silent;
    silent.acceptor.listen();
    settings.set("socket.connection.setup.timeout.ms", "300");
    settings.rewrite_address = [to = silent.address()](const node&) { return to; };
    const producer sender{settings};
    CHECK_THAT(log.wait_for(1).front(), EndsWith(" in time (dialled " + silent.address() + ')'));
}

TEST_CASE_METHOD(one_broker, "rewrite_address is asked again for each attempt, and before a connector") {
    settings.set("bootstrap.servers", "broker.test:1");
    brokers.advertise(0, "broker.test", 1);
    settings.rewrite_address = [first = true, port = brokers.port(0)](const node&) mutable {
        return std::exchange(first, false) ? "wrong" : "inner.test:" + std::to_string(port);
    };
    inbox<std::string> asked;
    callback_producer sender{settings, {.transport = by_callbacks{[&](const connect_request& request) {
                                            asked.add(request.broker().host + " at " + request.host());
                                            dial_loopback(request);
                                        }}}};
    check_delivery(sender);
    CHECK(asked.all() == texts{"broker.test at inner.test"});
}

}  // namespace producer_tests::connectors
