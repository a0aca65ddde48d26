#pragma once

#include <atomic>
#include <boost/asio/cancellation_type.hpp>
#include <functional>
#include <memory>
#include <thread>
#include <tuple>
#include <utility>

#include <kurier/detail/asio/finished_operation.hpp>
#include <kurier/detail/util/failure.hpp>

namespace kurier::detail {

namespace asio = boost::asio;

class handler_queue;

/// An `async_` call from its start until its handler runs, apart from the types of its handler and its results.
class any_operation : public finished_operation, public std::enable_shared_from_this<any_operation> {
public:
    /// Hears whether the caller would stop waiting even if the work goes on, which total cancellation would not.
    using canceller = std::function<void(bool may_leave_work)>;

    explicit any_operation(std::weak_ptr<handler_queue> queue) noexcept : queue_(std::move(queue)) {}
    virtual ~any_operation() = default;

    bool cancellable() const noexcept { return cancellable_; }

    /// During the initiation.
    void on_cancel(canceller cancel) noexcept { cancel_ = std::move(cancel); }

protected:
    void allow_cancelling() noexcept { cancellable_ = true; }

    void cancel(asio::cancellation_type type) {
        constexpr auto leaving_work = asio::cancellation_type::terminal | asio::cancellation_type::partial;
        if (cancel_ && !claimed_) cancel_((type & leaving_work) != asio::cancellation_type::none);
    }

    /// Completion and cancellation may race from different threads. True for the first, which must then `enqueue`.
    bool claim() noexcept { return !claimed_.exchange(true); }

    void enqueue(const failure& result) noexcept;

    /// Just before the handler runs; returns its error. One that runs `in_place` may fill a future, which the caller's
    /// thread waits for. Any other is on its executor by now, where no later handler can pass it.
    error_code before_handler(bool in_place) noexcept;

private:
    std::weak_ptr<handler_queue> queue_;
    canceller cancel_;
    failure result_;
    const std::thread::id caller_ = std::this_thread::get_id();
    std::atomic<bool> claimed_{false};
    bool cancellable_ = false;
};

/// The same with its `Results`, which follow the error code.
template <class... Results>
class async_operation : public any_operation {
public:
    using any_operation::any_operation;

    /// Any thread may call it. Only the first call counts.
    void complete(const failure& result, Results... results) noexcept {
        if (!claim()) return;
        results_ = {std::move(results)...};
        enqueue(result);
    }

protected:
    std::tuple<Results...> take_results() noexcept { return std::move(results_); }

private:
    std::tuple<Results...> results_;
};

}  // namespace kurier::detail
