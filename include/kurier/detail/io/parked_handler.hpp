#pragma once

#include <atomic>
#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/associated_allocator.hpp>
#include <boost/asio/associated_cancellation_slot.hpp>
#include <boost/asio/associated_executor.hpp>
#include <boost/asio/bind_allocator.hpp>
#include <boost/asio/error.hpp>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/post.hpp>
#include <functional>
#include <memory>

#include <kurier/error.hpp>

namespace kurier::detail {

namespace asio = boost::asio;

/// Has a handler called on its own executor, later, with its allocator.
template <class Handler, class Executor, class... Results>
void post_completion(const Executor& executor, Handler handler, Results... results) {
    const auto allocator = asio::get_associated_allocator(handler);
    asio::post(executor, asio::bind_allocator(
                             allocator, [handler = std::move(handler), ... results = std::move(results)]() mutable {
                                 auto slot = asio::get_associated_cancellation_slot(handler);
                                 if (slot.is_connected()) slot.clear();
                                 std::move(handler)(std::move(results)...);
                             }));
}

/// An operation's handler while it waits. Completion and cancellation may race from different threads; the first wins.
/// `Results` follow the error code.
template <class... Results>
class parked {
public:
    virtual ~parked() = default;

    void complete(error_code error, Results... results) {
        if (!claimed_.exchange(true)) deliver(error, std::move(results)...);
    }

    /// Takes the work back, if nothing has come of it yet. Set during the initiation.
    std::function<bool()> undo;

    /// Ends a wait whose work goes on. Set during the initiation.
    std::function<void()> stop_waiting;

    /// For an operation whose error means that nothing was done.
    bool only_by_undoing = false;

protected:
    // Total cancellation promises that nothing happened, so it works only if the work can be undone.
    void cancel(asio::cancellation_type type) {
        const bool undone = undo && undo();
        const bool may_abandon =
            !only_by_undoing && !!(type & (asio::cancellation_type::terminal | asio::cancellation_type::partial));
        if (!undone && !may_abandon) return;
        if (stop_waiting) stop_waiting();
        complete(asio::error::operation_aborted, Results{}...);
    }

private:
    virtual void deliver(error_code error, Results... results) = 0;

    std::atomic<bool> claimed_{false};
};

template <class Handler, class... Results>
class parked_handler final : public parked<Results...> {
public:
    static std::shared_ptr<parked<Results...>> park(Handler handler, const asio::any_io_executor& fallback) {
        auto slot = asio::get_associated_cancellation_slot(handler);
        auto made = std::make_shared<parked_handler>(std::move(handler), fallback);
        if (slot.is_connected()) {
            slot.assign([weak = std::weak_ptr{made}](asio::cancellation_type type) {
                if (const auto self = weak.lock()) self->cancel(type);
            });
        }
        return made;
    }

    parked_handler(Handler handler, const asio::any_io_executor& fallback)
        : work_(asio::get_associated_executor(handler, fallback)), handler_(std::move(handler)) {}

private:
    void deliver(error_code error, Results... results) override {
        post_completion(work_.get_executor(), std::move(handler_), error, std::move(results)...);
        work_.reset();
    }

    asio::executor_work_guard<asio::associated_executor_t<Handler, asio::any_io_executor>> work_;
    Handler handler_;
};

}  // namespace kurier::detail
