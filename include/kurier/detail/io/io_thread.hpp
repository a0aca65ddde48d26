#pragma once

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <memory>
#include <thread>
#include <utility>

#include <kurier/detail/contain.hpp>
#include <kurier/detail/io/fork_detector.hpp>
#include <kurier/detail/io/polling.hpp>

namespace kurier::detail {

/// An event loop with a thread of its own. The destructor waits until the loop has run out of work.
class io_thread {
public:
    /// If `eager`, it polls between events that come close together.
    explicit io_thread(bool eager) : running_(std::make_unique<state>(eager)), id_(running_->thread.get_id()) {}

    io_thread(io_thread&&) noexcept = default;
    io_thread& operator=(io_thread&&) = delete;

    ~io_thread() {
        if (!running_) return;
        if (fork_.in_child()) {
            abandon(running_);
            return;
        }
        running_->work.reset();
        // Destroyed from one of its own handlers, it finishes by itself.
        is_current() ? running_->thread.detach() : running_->thread.join();
    }

    auto executor() const noexcept { return running_->loop->get_executor(); }
    const std::thread::id& id() const noexcept { return id_; }
    bool is_current() const noexcept { return id_ == std::this_thread::get_id(); }

private:
    static void run_eagerly(boost::asio::io_context& loop) {
        using clock = time_point::clock;
        polling plan;
        for (time_point now = clock::now(); loop.run_one() > 0;) {
            loop.poll();
            const time_point slept_at = std::exchange(now, clock::now());
            plan.on_woken(slept_at, now);
            while (plan.goes_on(now)) {
                if (loop.poll() > 0) {
                    plan.on_work(now = clock::now());
                } else {
                    std::this_thread::yield();
                    const time_point since = std::exchange(now, clock::now());
                    plan.on_yielded(since, now);
                }
            }
        }
    }

    struct state {
        explicit state(bool eager)
            : thread([kept = loop, eager] {
                  // It goes round again if a user's completion handler threw.
                  while (!contain([&] { eager ? run_eagerly(*kept) : void(kept->run()); })) {
                  }
              }) {}

        std::shared_ptr<boost::asio::io_context> loop = std::make_shared<boost::asio::io_context>(1);
        boost::asio::executor_work_guard<boost::asio::io_context::executor_type> work{loop->get_executor()};
        std::thread thread;
    };

    std::unique_ptr<state> running_;
    std::thread::id id_;
    fork_detector fork_;
};

}  // namespace kurier::detail
