#pragma once

#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/associated_allocator.hpp>
#include <boost/asio/associated_cancellation_slot.hpp>
#include <boost/asio/associated_executor.hpp>
#include <boost/asio/bind_allocator.hpp>
#include <boost/asio/dispatch.hpp>
#include <boost/asio/execution/outstanding_work.hpp>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/prefer.hpp>
#include <memory>
#include <optional>
#include <tuple>
#include <type_traits>
#include <utility>

#include <kurier/detail/asio/async_operation.hpp>

namespace kurier::detail {

/// An executor such as a future's, which has no loop and runs a handler on whichever thread dispatches it.
template <class Executor>
concept runs_in_place = requires { Executor::query(asio::execution::blocking); };

/// Keeps an executor's loop from running out of work. A work guard would end the program if that found no memory.
template <class Executor>
auto work_on(const Executor& executor) {
    if constexpr (asio::execution::is_executor<Executor>::value) {
        return asio::prefer(executor, asio::execution::outstanding_work.tracked);
    } else {
        return asio::make_work_guard(executor);
    }
}

/// A `async_operation` with its handler, which it runs on the handler's executor.
template <class Handler, class... Results>
class handler_operation final : public async_operation<Results...> {
public:
    static std::shared_ptr<async_operation<Results...>> make(Handler handler, const asio::any_io_executor& producers,
                                                             std::weak_ptr<handler_queue> queue) {
        auto slot = asio::get_associated_cancellation_slot(handler);
        auto made = std::make_shared<handler_operation>(std::move(handler), producers, std::move(queue));
        if (slot.is_connected()) {
            made->allow_cancelling();
            slot.assign([weak = std::weak_ptr{made}](asio::cancellation_type type) {
                if (const auto self = weak.lock()) self->cancel(type);
            });
        }
        return made;
    }

    handler_operation(Handler handler, const asio::any_io_executor& producers, std::weak_ptr<handler_queue> queue)
        : async_operation<Results...>(std::move(queue)),
          executor_(asio::get_associated_executor(handler, producers)),
          work_(work_on(*executor_)),
          handler_(std::move(handler)) {
        if constexpr (std::is_same_v<executor, asio::any_io_executor>) on_producers_ = *executor_ == producers;
    }

    bool dispatch() override {
        if (on_producers_) {
            invoke();
            return true;
        }
        try {
            const auto self = std::static_pointer_cast<handler_operation>(this->shared_from_this());
            asio::dispatch(executor{*executor_},
                           asio::bind_allocator(asio::get_associated_allocator(*handler_), [self] { self->invoke(); }));
            return true;
        } catch (...) {
            if (!handler_) throw;
            return false;
        }
    }

    void discard() noexcept override {
        handler_.reset();
        work_.reset();
        executor_.reset();
    }

private:
    using executor = asio::associated_executor_t<Handler, asio::any_io_executor>;

    void invoke() {
        const auto work = std::move(*work_);
        Handler handler = std::move(*handler_);
        discard();
        auto slot = asio::get_associated_cancellation_slot(handler);
        if (slot.is_connected()) slot.clear();
        const error_code error = this->before_handler(runs_in_place<executor>);
        std::apply([&](Results&&... results) { std::move(handler)(error_code{error}, std::move(results)...); },
                   this->take_results());
    }

    std::optional<executor> executor_;
    std::optional<decltype(work_on(std::declval<executor>()))> work_;
    std::optional<Handler> handler_;
    bool on_producers_ = false;
};

}  // namespace kurier::detail
