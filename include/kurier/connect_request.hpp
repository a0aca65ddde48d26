#pragma once

#include <kurier/detail/util/prerequisites.hpp>

#include <boost/asio/async_result.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include <kurier/detail/asio/connect_attempt.hpp>
#include <kurier/detail/asio/dial_operation.hpp>
#include <kurier/error.hpp>
#include <kurier/node.hpp>

namespace kurier {

/// What a producer asks of a `connector`: to make `socket()` lead to `host()` and `port()`. Copies share the request,
/// and keep its socket and the connector alive, so each handler should hold one.
///
/// Answer it at once or later, from any thread, even after the producer is gone. Only the first answer counts, and
/// dropping every copy unanswered counts as a failure. `socket`, `async_dial` and `on_end` are only for the I/O
/// executor, which is the socket's.
class connect_request {
public:
    /// Only a producer has what this takes.
    explicit connect_request(std::shared_ptr<detail::connect_attempt> attempt)
        : shared_(std::make_shared<shared>(std::move(attempt))) {}

    /// There is no move, so `request.async_dial(..., [request = std::move(request)] ...)` cannot go wrong.
    connect_request(const connect_request&) = default;
    connect_request& operator=(const connect_request&) = default;

    /// As the cluster or bootstrap.servers names it.
    const node& broker() const noexcept { return attempt().order().broker; }

    /// The broker's, or what `config::rewrite_address` has made of them. A name has not been looked up.
    const std::string& host() const noexcept { return attempt().order().target.host; }
    std::uint16_t port() const noexcept { return attempt().order().target.port; }

    /// Not open at first, and closed when the attempt ends. Another may be moved into it. Read no more from it than
    /// your own handshake, since what follows is the broker's.
    boost::asio::ip::tcp::socket& socket() const noexcept { return attempt().socket(); }

    /// Connects the socket as kurier would, with its options: `void(error_code)`. Unlike Asio's resolver, its look-up
    /// holds up nobody once the attempt has ended. It tries each of the host's addresses, or only one if you have
    /// opened the socket, as to bind it. Terminal cancellation closes the socket.
    template <boost::asio::completion_token_for<void(error_code)> Token>
    auto async_dial(std::string to_host, std::uint16_t to_port, Token&& token) const {
        const auto start = [](auto handler, const connect_request& request, const detail::address& to) {
            detail::dial_operation::start(request.shared_->attempt, to, std::move(handler));
        };
        return boost::asio::async_initiate<Token, void(error_code)>(start, token, *this,
                                                                    detail::address{std::move(to_host), to_port});
    }

    /// `hook` runs on the I/O executor after the attempt has ended, by an answer, a timeout or the producer's end. It
    /// is the place to cancel what closing the socket does not, such as a timer. What it throws is ignored.
    void on_end(std::function<void()> hook) const { attempt().on_end(std::move(hook)); }

    /// Hands the connection over to the producer. With an error, it is `fail` with that one's message.
    void complete(error_code error = {}) const {
        if (error) {
            fail(error.message());
        } else {
            attempt().succeed();
        }
    }

    /// The producer tries again after its backoff. `reason` is logged and reported in errors, so it must hold no
    /// secret.
    void fail(std::string_view reason) const noexcept { attempt().fail(reason); }

private:
    struct shared {
        explicit shared(std::shared_ptr<detail::connect_attempt> given) noexcept : attempt(std::move(given)) {}
        shared(const shared&) = delete;
        shared& operator=(const shared&) = delete;
        ~shared() { attempt->fail("it dropped the request unanswered"); }

        const std::shared_ptr<detail::connect_attempt> attempt;
    };

    detail::connect_attempt& attempt() const noexcept { return *shared_->attempt; }

    std::shared_ptr<shared> shared_;
};

}  // namespace kurier
