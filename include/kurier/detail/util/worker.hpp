#pragma once

#include <cstddef>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <utility>

#include <kurier/detail/util/invoke_noexcept.hpp>
#include <kurier/detail/util/start_thread.hpp>

namespace kurier::detail {

/// Runs jobs that may wait for the network, in order, on threads that live only while there are some. Nothing ever
/// waits for those, so a job owns all that it touches.
class worker {
public:
    /// `name` is that of `start_thread`.
    explicit worker(const char* name = "kurier-sign-in", std::size_t most_threads = 1)
        : name_(name), most_threads_(most_threads) {}
    worker(const worker&) = delete;
    worker& operator=(const worker&) = delete;

    /// Drops the jobs that have not begun.
    ~worker() {
        const std::lock_guard lock{queue_->mutex};
        queue_->jobs.clear();
    }

    /// Throws if no thread can be started. What a job throws is dropped.
    void post(std::function<void()> job) {
        const std::lock_guard lock{queue_->mutex};
        if (queue_->threads < most_threads_) {
            start_thread(name_, [work = queue_] { work->run(); }).detach();
            ++queue_->threads;
        }
        queue_->jobs.push_back(std::move(job));
    }

private:
    struct queue {
        std::mutex mutex;
        std::deque<std::function<void()>> jobs;
        std::size_t threads = 0;

        /// Null tells the thread to end.
        std::function<void()> take() {
            const std::lock_guard lock{mutex};
            if (jobs.empty()) {
                --threads;
                return nullptr;
            }
            std::function<void()> job = std::move(jobs.front());
            jobs.pop_front();
            return job;
        }

        void run() {
            while (const std::function<void()> job = take()) invoke_noexcept(job);
        }
    };

    const char* name_;
    std::size_t most_threads_;
    std::shared_ptr<queue> queue_ = std::make_shared<queue>();
};

}  // namespace kurier::detail
