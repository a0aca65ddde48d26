#pragma once

#include <pthread.h>

#include <csignal>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>
#include <utility>

#include <kurier/detail/util/invoke_noexcept.hpp>

namespace kurier::detail {

/// Runs jobs that may wait for the network, in order, on a thread that lives only while there are some. Nothing ever
/// waits for that thread, so a job owns all that it touches.
class worker {
public:
    worker() = default;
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
        if (!queue_->running) std::thread{run, queue_}.detach();
        queue_->running = true;
        queue_->jobs.push_back(std::move(job));
    }

private:
    struct queue {
        std::mutex mutex;
        std::deque<std::function<void()>> jobs;
        bool running = false;

        /// Null tells the thread to end.
        std::function<void()> take() {
            const std::lock_guard lock{mutex};
            running = !jobs.empty();
            if (!running) return nullptr;
            std::function<void()> job = std::move(jobs.front());
            jobs.pop_front();
            return job;
        }
    };

    static void run(const std::shared_ptr<queue>& work) {
        // The program's signals are for its own threads, and a library's SIGPIPE is for nobody.
        sigset_t all;
        sigfillset(&all);
        pthread_sigmask(SIG_BLOCK, &all, nullptr);
        while (const std::function<void()> job = work->take()) invoke_noexcept(job);
    }

    std::shared_ptr<queue> queue_ = std::make_shared<queue>();
};

}  // namespace kurier::detail
