#pragma once

#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/post.hpp>
#include <mutex>
#include <utility>

namespace kurier::detail {

/// Posts to an executor from threads that may outlive it.
class mailbox {
public:
    explicit mailbox(boost::asio::any_io_executor executor) noexcept : executor_(std::move(executor)) {}

    template <class Work>
    void post(Work work) {
        const std::lock_guard lock{mutex_};
        if (executor_) boost::asio::post(executor_, std::move(work));
    }

    /// From now on, what is posted is dropped.
    void close() noexcept {
        const std::lock_guard lock{mutex_};
        executor_ = nullptr;
    }

private:
    std::mutex mutex_;
    boost::asio::any_io_executor executor_;
};

}  // namespace kurier::detail
