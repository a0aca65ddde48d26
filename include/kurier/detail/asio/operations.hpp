#pragma once

// The parts of the `async_` calls that depend on no policy: how they begin, and how they are cancelled.

#include <concepts>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include <boost/asio/async_result.hpp>
#include <boost/asio/bind_executor.hpp>

#include <kurier/detail/asio/engine.hpp>
#include <kurier/detail/asio/pending_handler.hpp>
#include <kurier/detail/client/async_waiting_send.hpp>

namespace kurier::detail {

template <class Token, class... Results>
concept token_for = asio::completion_token_for<Token, void(error_code, Results...)>;

/// An initiation that tells its executor, as tokens such as `cancel_after` need.
template <class Start>
struct initiation : Start {
    using executor_type = asio::any_io_executor;

    executor_type executor;
    executor_type get_executor() const noexcept { return executor; }
};

/// A thread of the producer's own does not exist in a child, so a handler for it cannot wait for the call to return.
template <class Handler, class... Results>
void complete_in_child(const asio::any_io_executor& producers, bool had_thread, Handler handler, Results... results) {
    const auto own = asio::get_associated_executor(handler, producers);
    auto invoke = [handler = std::move(handler), ... results = std::move(results)]() mutable {
        std::move(handler)(error_code{errc::forked}, std::move(results)...);
    };
    if (!had_thread) return asio::post(producers, asio::bind_executor(own, std::move(invoke)));
    if constexpr (std::same_as<decltype(own), const asio::any_io_executor>) {
        if (own == producers) return invoke();
    }
    if (runs_in_place<decltype(own)>) return asio::dispatch(own, std::move(invoke));
    asio::post(own, std::move(invoke));
}

/// Makes a call whose handler is `waiting`, which `done` is to complete.
template <class... Results>
void submit(const std::shared_ptr<engine>& to, call_request request, timeout limit, parked<Results...>& waiting,
            owned_call::completion done) {
    request.deadline = limit.from(time_point::clock::now());
    const auto made = std::make_shared<owned_call>(std::move(request), std::move(done));
    if (waiting.cancellable()) {
        waiting.on_cancel = [weak = std::weak_ptr{to}, listed = std::weak_ptr{made}](parked<Results...>& operation,
                                                                                     bool may_abandon) {
            const auto alive = weak.lock();
            const auto call = listed.lock();
            if (!may_abandon || !alive || !call || !alive->sender().calls().cancel(*call, {})) return;
            call->self.reset();
            operation.complete({asio::error::operation_aborted}, Results{}...);
        };
    }
    to->sender().calls().submit(made);
}

/// Returns null if the send cannot be cancelled. One that completes with a `delivery` may leave its record to go on.
template <class... Results>
send_ticket* allow_cancelling(const std::shared_ptr<engine>& at, std::string_view topic,
                              std::optional<std::int32_t> partition, parked<Results...>& waiting) {
    if (!waiting.cancellable()) return nullptr;
    const auto ticket = std::make_shared<send_ticket>(
        send_ticket{std::string{topic.substr(0, longest_topic_name)}, partition.value_or(-1)});
    waiting.on_cancel = [weak = std::weak_ptr{at}, ticket](parked<Results...>& operation, bool may_abandon) {
        const error_code cancelled = asio::error::operation_aborted;
        const auto alive = weak.lock();
        if (!alive) return;
        if (const std::optional<delivery> outcome = ticket->cancel(cancelled, may_abandon && sizeof...(Results) > 0))
            operation.complete({cancelled}, Results{*outcome}...);
    };
    return ticket.get();
}

}  // namespace kurier::detail
