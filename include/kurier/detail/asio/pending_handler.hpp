#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <optional>
#include <thread>
#include <tuple>
#include <type_traits>
#include <utility>

#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/associated_allocator.hpp>
#include <boost/asio/associated_cancellation_slot.hpp>
#include <boost/asio/associated_executor.hpp>
#include <boost/asio/bind_allocator.hpp>
#include <boost/asio/dispatch.hpp>
#include <boost/asio/error.hpp>
#include <boost/asio/execution/outstanding_work.hpp>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/prefer.hpp>

#include <kurier/detail/asio/handler_queue.hpp>

namespace kurier::detail {

/// An operation's handler while it waits. `Results` follow the error code.
template <class... Results>
class parked : public finished_operation, public std::enable_shared_from_this<parked<Results...>> {
public:
    /// Hears whether the caller would give up the wait even if the work goes on, which total cancellation would not.
    using canceller = std::function<void(parked&, bool may_abandon)>;

    explicit parked(std::weak_ptr<handler_queue> queue) noexcept : queue_(std::move(queue)) {}
    virtual ~parked() = default;

    /// Completion and cancellation may race from different threads. The first wins.
    void complete(const failure& result, Results... results) noexcept {
        if (claimed_.exchange(true)) return;
        cause_ = result.cause;
        results_ = {result.error, std::move(results)...};
        if (const auto queue = queue_.lock()) queue->push(*this, this->shared_from_this());
    }

    bool cancellable() const noexcept { return cancellable_; }

    canceller on_cancel;  ///< Set during the initiation.

protected:
    void cancel(asio::cancellation_type type) {
        const bool may_abandon = !!(type & (asio::cancellation_type::terminal | asio::cancellation_type::partial));
        if (on_cancel && !claimed_) on_cancel(*this, may_abandon);
    }

    void allow_cancelling() noexcept { cancellable_ = true; }

    /// Just before the handler runs. One that runs `in_place` may fill a future, which the caller's thread waits for.
    /// Any other is on its executor by now, where no later handler can pass it.
    std::tuple<error_code, Results...> take_results(bool in_place) noexcept {
        if (const auto queue = queue_.lock()) {
            queue->before_handler({std::get<0>(results_), cause_}, in_place ? caller_ : std::this_thread::get_id());
            if (!in_place) queue->let_next_go(this);
        }
        return std::move(results_);
    }

private:
    std::weak_ptr<handler_queue> queue_;
    std::tuple<error_code, Results...> results_;
    shared_text cause_;
    const std::thread::id caller_ = std::this_thread::get_id();
    std::atomic<bool> claimed_{false};
    bool cancellable_ = false;
};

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

template <class Handler, class... Results>
class parked_handler final : public parked<Results...> {
public:
    static std::shared_ptr<parked<Results...>> park(Handler handler, const asio::any_io_executor& producers,
                                                    std::weak_ptr<handler_queue> queue) {
        auto slot = asio::get_associated_cancellation_slot(handler);
        auto made = std::make_shared<parked_handler>(std::move(handler), producers, std::move(queue));
        if (slot.is_connected()) {
            made->allow_cancelling();
            slot.assign([weak = std::weak_ptr{made}](asio::cancellation_type type) {
                if (const auto self = weak.lock()) self->cancel(type);
            });
        }
        return made;
    }

    parked_handler(Handler handler, const asio::any_io_executor& producers, std::weak_ptr<handler_queue> queue)
        : parked<Results...>(std::move(queue)),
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
            const auto self = std::static_pointer_cast<parked_handler>(this->shared_from_this());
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
        std::apply(std::move(handler), this->take_results(runs_in_place<executor>));
    }

    std::optional<executor> executor_;
    std::optional<decltype(work_on(std::declval<executor>()))> work_;
    std::optional<Handler> handler_;
    bool on_producers_ = false;
};

}  // namespace kurier::detail
