#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>
#include <utility>

#include <kurier/detail/asio/finished_operation.hpp>
#include <kurier/detail/asio/mailbox.hpp>
#include <kurier/detail/util/failure.hpp>
#include <kurier/detail/util/intrusive.hpp>

namespace kurier::detail {

/// Tells callers of their results from the producer's executor, in the order in which those came. So whoever hears that
/// a flush is over knows that the sends before it have been heard of. Any thread may call it.
class handler_queue : public std::enable_shared_from_this<handler_queue> {
public:
    using failure_listener = std::function<void(const failure&, std::thread::id)>;

    handler_queue(std::shared_ptr<mailbox> box, failure_listener on_failure) noexcept
        : mailbox_(std::move(box)), on_failure_(std::move(on_failure)) {}
    handler_queue(const handler_queue&) = delete;
    handler_queue& operator=(const handler_queue&) = delete;
    ~handler_queue() { discard_all(); }

    /// `owner` keeps the operation alive, unless its caller does.
    void push(finished_operation& operation, std::shared_ptr<void> owner) noexcept {
        {
            const std::lock_guard lock{mutex_};
            operation.owner_ = std::move(owner);
            queue_.push_back(operation);
        }
        post_run();
    }

    /// An operation's handler is about to give its result to a thread.
    void before_handler(const failure& result, std::thread::id to) const noexcept {
        if (result) on_failure_(result, to);
    }

    /// Operations are dispatched one at a time, or they could pass each other on a loop with many threads. One that can
    /// be passed no more calls this, so that the next need not wait for its handler to return.
    void let_next_go(const finished_operation* operation) noexcept {
        {
            const std::lock_guard lock{mutex_};
            if (dispatching_ != operation) return;
            dispatching_ = nullptr;
            behind_ = behind_ && !queue_.empty();
            if (!behind_) return;
        }
        post_run();
    }

    bool empty() noexcept {
        const std::lock_guard lock{mutex_};
        return queue_.empty();
    }

    /// For an operation that has no owner. False if it is not in the queue.
    bool withdraw(finished_operation& operation) noexcept {
        const std::lock_guard lock{mutex_};
        const bool queued = operation.in_queue_.is_linked();
        operation.in_queue_.unlink();
        return queued;
    }

    /// For when a post may have failed.
    void post_again() noexcept {
        {
            const std::lock_guard lock{mutex_};
            behind_ = true;
        }
        post_run();
    }

    /// The same, on the executor. What the handlers add is left for later, since they may never stop.
    void run_all() {
        std::size_t left = 0;
        {
            const std::lock_guard lock{mutex_};
            left = queue_.size();
        }
        try {
            while (left > 0 && run_next()) --left;
        } catch (...) {
            mailbox_->retry_soon();
            throw;
        }
    }

    void discard_all() noexcept {
        std::unique_lock lock{mutex_};
        while (!queue_.empty()) {
            taken next = take();
            lock.unlock();
            next.operation->discard();
            next.owner.reset();
            lock.lock();
        }
    }

private:
    struct taken {
        finished_operation* operation = nullptr;
        std::shared_ptr<void> owner;
    };

    taken take() noexcept {
        finished_operation& first = queue_.front();
        queue_.pop_front();
        return {&first, std::move(first.owner_)};
    }

    void post_run() noexcept {
        mailbox_->post([self = shared_from_this()] { self->run_next(); });
    }

    bool run_next() {
        taken next;
        {
            const std::lock_guard lock{mutex_};
            if (queue_.empty()) return false;
            if (dispatching_ != nullptr) {
                behind_ = true;
                return false;
            }
            next = take();
            dispatching_ = next.operation;
        }
        bool dispatched = false;
        try {
            dispatched = next.operation->dispatch();
        } catch (...) {
            let_next_go(next.operation);
            throw;
        }
        if (dispatched) {
            let_next_go(next.operation);
        } else {
            put_back(std::move(next));
        }
        return dispatched;
    }

    void put_back(taken failed) noexcept {
        {
            const std::lock_guard lock{mutex_};
            failed.operation->owner_ = std::move(failed.owner);
            queue_.push_front(*failed.operation);
            dispatching_ = nullptr;
        }
        mailbox_->retry_soon();
    }

    const std::shared_ptr<mailbox> mailbox_;
    const failure_listener on_failure_;
    std::mutex mutex_;
    unlinking_list<finished_operation, &finished_operation::in_queue_> queue_;
    const finished_operation* dispatching_ = nullptr;
    bool behind_ = false;  // Some operation has no run posted for it.
};

}  // namespace kurier::detail
