#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <utility>

#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/dispatch.hpp>
#include <boost/asio/execution/blocking.hpp>
#include <boost/asio/execution/context.hpp>
#include <boost/asio/post.hpp>

#include <kurier/detail/util/intrusive.hpp>
#include <kurier/detail/util/invoke_noexcept.hpp>

namespace kurier::detail {

namespace asio = boost::asio;

/// Runs handlers on another executor, one at a time. It stands in for `asio::strand`, which is too large for an
/// `any_io_executor` to hold without the heap, so that each socket operation would allocate where nothing may throw.
///
/// Without memory, a post throws. A completion handler is destroyed without running, and `on_dropped` is called.
class serial_executor {
public:
    // No constructor, since then whether this can be copied would depend on whether it is an executor.
    static serial_executor over(asio::any_io_executor inner, std::function<void()> on_dropped) {
        serial_executor made;
        made.queue_ = std::make_shared<queue>(std::move(inner), std::move(on_dropped));
        return made;
    }

    template <class Work>
    void execute(Work work) const {
        const auto entry = [&] {
            return [into = queue_, made = std::make_unique<task_of<Work>>(std::move(work))]() mutable {
                into->run(std::move(made));
            };
        };
        if (posts_) {
            asio::post(queue_->inner, entry());
        } else if (const auto kept = queue_; !invoke_noexcept([&] { asio::dispatch(kept->inner, entry()); })) {
            kept->on_dropped();
        }
    }

    asio::execution_context& query(asio::execution::context_t property) const noexcept {
        return asio::query(queue_->inner, property);
    }

    asio::execution::blocking_t query(asio::execution::blocking_t /*property*/) const noexcept {
        return posts_ ? asio::execution::blocking_t{asio::execution::blocking.never}
                      : asio::execution::blocking.possibly;
    }

    serial_executor require(asio::execution::blocking_t::never_t /*property*/) const noexcept {
        serial_executor posting = *this;
        posting.posts_ = true;
        return posting;
    }

    friend bool operator==(const serial_executor&, const serial_executor&) noexcept = default;

private:
    serial_executor() = default;

    struct task {
        virtual ~task() = default;
        virtual void run() noexcept = 0;

        unlinking_hook in_queue;
    };

    template <class Work>
    struct task_of final : task {
        explicit task_of(Work&& given) : work(std::move(given)) {}
        void run() noexcept override { invoke_noexcept(work); }

        Work work;
    };

    // The thread that finds it free runs all that others add meanwhile.
    class queue {
    public:
        queue(asio::any_io_executor given, std::function<void()> tell) noexcept
            : inner(std::move(given)), on_dropped(std::move(tell)) {}

        void run(std::unique_ptr<task> next) noexcept {
            {
                const std::lock_guard lock{mutex_};
                if (std::exchange(running_, true)) {
                    waiting_.push_back(*next.release());
                    return;
                }
            }
            for (; next; next = take()) {
                next->run();
                next.reset();
            }
        }

        const asio::any_io_executor inner;
        const std::function<void()> on_dropped;

    private:
        std::unique_ptr<task> take() noexcept {
            const std::lock_guard lock{mutex_};
            running_ = !waiting_.empty();
            if (!running_) return nullptr;
            std::unique_ptr<task> first{&waiting_.front()};
            waiting_.pop_front();
            return first;
        }

        std::mutex mutex_;
        unlinking_list<task, &task::in_queue> waiting_;
        bool running_ = false;
    };

    std::shared_ptr<queue> queue_;
    bool posts_ = false;
};

}  // namespace kurier::detail
