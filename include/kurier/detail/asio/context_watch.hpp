#pragma once

#include <unistd.h>

#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/execution/context.hpp>
#include <boost/asio/execution_context.hpp>
#include <boost/asio/query.hpp>

namespace kurier::detail {

class context_listener {
public:
    /// No handler of the context will run any more, and its executors are about to dangle.
    virtual void on_context_end() noexcept = 0;
    /// This is a forked child that goes on with the context. The sockets are the parent's.
    virtual void on_fork() noexcept = 0;

protected:
    ~context_listener() = default;
};

/// Tells producers that their `io_context` is being forked or destroyed. A handler that waits for one may be what owns
/// it, as a coroutine is, and then nothing else would ever end the two.
class context_watch final : public boost::asio::execution_context::service {
public:
    using key_type = context_watch;

    explicit context_watch(boost::asio::execution_context& owner) : service(owner) {}

    /// Call it once a timer exists, so that this service ends before those that timers and sockets need.
    static void add(const boost::asio::any_io_executor& executor, std::weak_ptr<context_listener> listener) {
        auto& watch =
            boost::asio::use_service<context_watch>(boost::asio::query(executor, boost::asio::execution::context));
        const std::lock_guard lock{watch.mutex_};
        std::erase_if(watch.entries_, [](const entry& each) { return each.listener.expired(); });
        watch.entries_.push_back({std::move(listener), ::getpid()});
    }

private:
    struct entry {
        std::weak_ptr<context_listener> listener;
        pid_t process;  // A forked child leaves its parent's producers alone.
    };

    void notify_fork(boost::asio::execution_context::fork_event event) override {
        if (event != boost::asio::execution_context::fork_child) return;
        for (const entry& each : entries_) {
            if (const auto listener = each.listener.lock()) listener->on_fork();
        }
    }

    void shutdown() override {
        for (const entry& each : std::exchange(entries_, {})) {
            const auto listener = each.listener.lock();
            if (listener && each.process == ::getpid()) listener->on_context_end();
        }
    }

    std::mutex mutex_;
    std::vector<entry> entries_;
};

}  // namespace kurier::detail
