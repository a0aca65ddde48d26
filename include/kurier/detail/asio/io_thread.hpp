#pragma once

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <chrono>
#include <functional>
#include <memory>
#include <thread>
#include <utility>

#include <kurier/detail/asio/latch.hpp>
#include <kurier/detail/asio/spin_plan.hpp>
#include <kurier/detail/util/invoke_noexcept.hpp>
#include <kurier/detail/util/start_thread.hpp>

namespace kurier::detail {

/// An event loop with a thread of its own.
class io_thread {
public:
    /// With a `plan`, which only its handlers may touch, it spins between events that come close together.
    explicit io_thread(const std::shared_ptr<spin_plan>& plan)
        : plan_(plan),
          thread_(start_thread("kurier-io", [kept = shared_, plan] { run(*kept, plan.get()); })),
          id_(thread_.get_id()) {}

    io_thread(const io_thread&) = delete;
    io_thread& operator=(const io_thread&) = delete;

    /// Destroyed from one of its own handlers, it finishes by itself.
    ~io_thread() {
        if (!thread_.joinable()) return;
        work_.reset();
        if (is_current()) {
            thread_.detach();
        } else {
            thread_.join();
        }
    }

    auto executor() const noexcept { return shared_->loop.get_executor(); }
    const std::shared_ptr<spin_plan>& plan() const noexcept { return plan_; }
    bool is_current() const noexcept { return id_ == std::this_thread::get_id(); }

    /// Has the thread call `work` once its loop has ended.
    void at_end(std::function<void()> work) noexcept { shared_->last_work = std::move(work); }

    /// Waits for the loop to run out of work. What is left at the deadline, such as a user's timer, is dropped.
    void join_by(time_point deadline) noexcept {
        work_.reset();
        if (!shared_->ended.wait_until(deadline)) shared_->loop.stop();
        thread_.join();
    }

    /// After `join_by`. The handlers that this destroys are the loop's, so the caller counts as its thread from now on.
    void destroy_loop() noexcept {
        id_ = std::this_thread::get_id();
        shared_.reset();
    }

private:
    struct loop_state {
        boost::asio::io_context loop{1};
        std::function<void()> last_work;
        latch ended;
    };

    // It goes round again if a user's completion handler threw.
    template <class Work>
    static void until_it_returns(const Work& work) noexcept {
        while (true) {
            if (invoke_noexcept(work)) return;
        }
    }

    static void run(loop_state& state, spin_plan* plan) {
        const auto run_loop = [&] {
            if (plan != nullptr) {
                run_eagerly(state.loop, *plan);
            } else {
                state.loop.run();
            }
        };
        until_it_returns(run_loop);
        if (state.last_work) finish(state);
        state.ended.open();
    }

    // The last work may have handed handlers to the loop, and those may add others for ever.
    static void finish(loop_state& state) {
        using clock = time_point::clock;
        constexpr std::chrono::milliseconds grace{200};
        until_it_returns(state.last_work);
        const time_point until = clock::now() + grace;
        state.loop.restart();
        bool more = true;
        while (more && clock::now() < until) invoke_noexcept([&] { more = state.loop.poll_one() > 0; });
    }

    static void run_eagerly(boost::asio::io_context& loop, spin_plan& plan) {
        using clock = time_point::clock;
        for (time_point now = clock::now(); loop.run_one() > 0;) {
            if (!plan.wanted()) continue;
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

    std::shared_ptr<loop_state> shared_ = std::make_shared<loop_state>();
    boost::asio::executor_work_guard<boost::asio::io_context::executor_type> work_{shared_->loop.get_executor()};
    const std::shared_ptr<spin_plan> plan_;
    std::thread thread_;
    std::thread::id id_;
};

}  // namespace kurier::detail
