#pragma once

#include <boost/asio/async_result.hpp>
#include <boost/asio/bind_executor.hpp>
#include <boost/asio/post.hpp>
#include <concepts>
#include <utility>

#include <kurier/detail/asio/any_producer.hpp>
#include <kurier/detail/asio/handler_operation.hpp>
#include <kurier/detail/buffer/lone_delivery.hpp>

namespace kurier::detail {

/// A thread of the producer's own does not exist in a child, so a handler for it cannot wait for the call to return.
template <class Handler, class... Results>
void complete_in_child(const asio::any_io_executor& producers, bool had_thread, Handler handler, Results... results) {
    const auto own = asio::get_associated_executor(handler, producers);
    auto invoke = [handler = std::move(handler), ... results = std::move(results)]() mutable {
        std::move(handler)(error_code{errc::forked}, std::move(results)...);
    };
    if (!had_thread) {
        asio::post(producers, asio::bind_executor(own, std::move(invoke)));
        return;
    }
    if constexpr (std::same_as<decltype(own), const asio::any_io_executor>) {
        if (own == producers) {
            invoke();
            return;
        }
    }
    if (runs_in_place<decltype(own)>) {
        asio::dispatch(own, std::move(invoke));
    } else {
        asio::post(own, std::move(invoke));
    }
}

/// What a call gives beside `errc::forked`. A send's first argument is its record.
template <class Result, class First, class... Others>
Result result_in_child([[maybe_unused]] const First& first, const Others&... /*others*/) {
    if constexpr (std::same_as<Result, delivery>) {
        return lone_delivery({errc::forked}, first.topic, first.partition.value_or(-1));
    } else {
        return {};
    }
}

template <class Token, class... Results>
concept token_for = asio::completion_token_for<Token, void(error_code, Results...)>;

/// Begins an `async_` call: it makes a `async_operation` of the handler, and calls `start` with that and the
/// arguments.
template <class Start, class... Results>
struct initiation {
    using executor_type = asio::any_io_executor;

    /// Tokens such as `cancel_after` need it.
    executor_type get_executor() const noexcept { return executor; }

    template <class Handler, class... Arguments>
    void operator()(Handler handler, Arguments&&... arguments) const {
        if (producer->context_ended()) return;
        if (producer->forked()) {
            complete_in_child(executor, producer->has_thread(), std::move(handler),
                              result_in_child<Results>(arguments...)...);
            return;
        }
        start(handler_operation<Handler, Results...>::make(std::move(handler), executor, producer->handlers()),
              std::forward<Arguments>(arguments)...);
    }

    any_producer* producer;
    executor_type executor;
    Start start;
};

template <class... Results, class Start, class Token, class... Arguments>
auto initiate(any_producer& producer, Start start, Token&& token, Arguments&&... arguments) {
    return asio::async_initiate<Token, void(error_code, Results...)>(
        initiation<Start, Results...>{&producer, producer.executor(), start}, token,
        std::forward<Arguments>(arguments)...);
}

}  // namespace kurier::detail
