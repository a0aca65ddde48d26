#pragma once

#include <boost/asio/awaitable.hpp>
#include <boost/asio/cancellation_signal.hpp>
#include <boost/asio/co_spawn.hpp>
#include <exception>
#include <memory>
#include <type_traits>
#include <utility>

#include <kurier/connect_request.hpp>
#include <kurier/detail/asio/stream_factory.hpp>
#include <kurier/detail/asio/tcp_stream.hpp>

namespace kurier::detail {

/// The handler of a connector that is a coroutine. It owns the signal, which must outlive the coroutine.
struct coroutine_answer {
    using cancellation_slot_type = asio::cancellation_slot;

    cancellation_slot_type get_cancellation_slot() const noexcept { return stop->slot(); }

    void operator()(const std::exception_ptr& thrown) const noexcept {
        if (thrown) {
            attempt->fail(thrown);
        } else {
            attempt->succeed();
        }
    }

    std::shared_ptr<connect_attempt> attempt;
    connect_request request;  ///< Or it would count as dropped.
    std::shared_ptr<asio::cancellation_signal> stop;
};

/// The streams of another transport, on sockets that a user's connector has connected.
template <class Connector>
class connector_streams final : public stream_factory, public socket_connector {
public:
    /// `inner` is null for plain TCP.
    connector_streams(Connector given, std::shared_ptr<stream_factory> inner)
        : connector_(std::make_shared<Connector>(std::move(given))), inner_(std::move(inner)) {}

    std::unique_ptr<stream> open(const asio::any_io_executor& executor) override {
        if (inner_) return inner_->open(executor);
        return std::make_unique<tcp_stream>(executor);
    }

    socket_connector* connector() noexcept override { return this; }

    std::shared_ptr<pending_connect> start(const asio::any_io_executor& executor, connect_order order) override {
        const auto attempt = std::make_shared<connect_attempt>(executor, std::move(order), connector_);
        const connect_request request{attempt};
        if (const std::exception_ptr thrown = thrown_by([&] { call(attempt, request); })) attempt->fail(thrown);
        return attempt;
    }

private:
    void call(const std::shared_ptr<connect_attempt>& attempt, const connect_request& request) {
        if constexpr (std::is_void_v<decltype(connector_->connect(request))>) {
            connector_->connect(request);
        } else {
            const auto stop = std::make_shared<asio::cancellation_signal>();
            attempt->on_end([stop] { stop->emit(asio::cancellation_type::terminal); });
            asio::co_spawn(request.socket().get_executor(), await(connector_, request),
                           coroutine_answer{attempt, request, stop});
        }
    }

    // Its frame keeps both, so the user's coroutine may take the request by reference.
    static asio::awaitable<void> await(std::shared_ptr<Connector> user, connect_request request) {
        co_await user->connect(std::as_const(request));
    }

    const std::shared_ptr<Connector> connector_;
    const std::shared_ptr<stream_factory> inner_;
};

}  // namespace kurier::detail
