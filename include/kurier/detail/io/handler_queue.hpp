#pragma once

#include <memory>
#include <mutex>
#include <utility>

#include <kurier/detail/core/intrusive.hpp>
#include <kurier/detail/io/mailbox.hpp>

namespace kurier::detail {

/// An operation that has its result, and whose caller is still to be told.
class finished_operation {
public:
    /// Runs the handler, or hands it to its own executor. False if there was no memory for that. What the handler
    /// throws passes through.
    virtual bool dispatch() = 0;
    /// Destroys the handler without running it.
    virtual void discard() noexcept = 0;

protected:
    ~finished_operation() = default;

private:
    friend class handler_queue;

    unlinking_hook in_queue_;
    std::shared_ptr<void> owner_;
};

/// Tells callers of their results from the producer's executor, in the order in which those came. So whoever hears that
/// a flush is over knows that the sends before it have been heard of. Any thread may call it.
class handler_queue : public std::enable_shared_from_this<handler_queue> {
public:
    explicit handler_queue(std::shared_ptr<mailbox> box) noexcept : mailbox_(std::move(box)) {}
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
        mailbox_->post([self = shared_from_this()] { self->run_next(); });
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

    /// For when a `push` may have failed to post.
    void run_all() {
        try {
            while (run_next()) {
            }
        } catch (...) {
            mailbox_->retry_soon();
            throw;
        }
    }

    void discard_all() noexcept {
        for (taken next = take(); next.operation != nullptr; next = take()) next.operation->discard();
    }

private:
    struct taken {
        finished_operation* operation = nullptr;
        std::shared_ptr<void> owner;
    };

    taken take() noexcept {
        const std::lock_guard lock{mutex_};
        if (queue_.empty()) return {};
        finished_operation& first = queue_.front();
        queue_.pop_front();
        return {&first, std::move(first.owner_)};
    }

    bool run_next() {
        taken next = take();
        if (next.operation == nullptr) return false;
        if (next.operation->dispatch()) return true;
        const std::lock_guard lock{mutex_};
        next.operation->owner_ = std::move(next.owner);
        queue_.push_front(*next.operation);
        mailbox_->retry_soon();
        return false;
    }

    const std::shared_ptr<mailbox> mailbox_;
    std::mutex mutex_;
    unlinking_list<finished_operation, &finished_operation::in_queue_> queue_;
};

}  // namespace kurier::detail
