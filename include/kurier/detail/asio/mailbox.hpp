#pragma once

#include <array>
#include <chrono>
#include <cstddef>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>

#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/bind_allocator.hpp>
#include <boost/asio/bind_executor.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/system_executor.hpp>

#include <kurier/detail/asio/fork_detector.hpp>
#include <kurier/detail/util/invoke_noexcept.hpp>
#include <kurier/error.hpp>

namespace kurier::detail {

namespace asio = boost::asio;

/// Posts to a producer's executor, from threads that may outlive it. Posting takes memory, so where that fails a timer
/// that needs none has `on_retry` called a little later. In a forked child, none of it runs.
class mailbox : public std::enable_shared_from_this<mailbox> {
public:
    /// `serial` is `executor`, or a `serial_executor` over it.
    mailbox(asio::any_io_executor executor, const asio::any_io_executor& serial)
        : executor_(std::move(executor)), serial_(serial), timer_(serial) {}

    /// Before any other call. If the two executors differ, `on_retry` runs outside both, and must not throw.
    void open(std::function<void()> on_retry) {
        on_retry_ = std::move(on_retry);
        // Asio's list of timers grows as they are set, so this makes room in it for this one and the engine's.
        asio::steady_timer other{serial_, asio::steady_timer::time_point::max()};
        other.async_wait([](error_code /*cancelled*/) {});
        timer_->expires_at(asio::steady_timer::time_point::max());
        timer_->async_wait([](error_code /*cancelled*/) {});
        timer_->cancel();
    }

    bool in_child() const noexcept { return fork_.in_child(); }

    template <class Work>
    void post(Work work) noexcept {
        post_to(executor_, std::move(work));
    }

    /// False if the work was dropped.
    template <class Work>
    bool post_serial(Work work) noexcept {
        return post_to(serial_, std::move(work));
    }

    void retry_soon() noexcept {
        if (in_child()) return;
        const std::lock_guard lock{mutex_};
        set_timer();
    }

    /// The executor is about to be destroyed. From now on, what is posted is dropped.
    void close() noexcept {
        const std::lock_guard lock{mutex_};
        timer_.reset();
        executor_ = serial_ = nullptr;
    }

private:
    struct alignas(std::max_align_t) timer_room : std::array<std::byte, 512> {};

    // Asio frees a wait's memory before it runs the handler, and there is one wait at a time.
    template <class T>
    struct room_allocator {
        using value_type = T;

        explicit room_allocator(timer_room* given) noexcept : room(given) {}
        template <class U>
        room_allocator(const room_allocator<U>& other) noexcept : room(other.room) {}

        T* allocate(std::size_t /*one*/) const noexcept {
            static_assert(sizeof(T) <= sizeof(timer_room));
            return reinterpret_cast<T*>(room->data());
        }
        void deallocate(T* /*object*/, std::size_t /*one*/) const noexcept {}
        friend bool operator==(const room_allocator&, const room_allocator&) = default;

        timer_room* room;
    };

    template <class Work>
    auto only_in_parent(Work work) {
        return [self = shared_from_this(), work = std::move(work)]() mutable {
            if (!self->in_child()) work();
        };
    }

    template <class Work>
    bool post_to(const asio::any_io_executor& executor, Work work) noexcept {
        const std::lock_guard lock{mutex_};
        const bool posted = timer_ && invoke_noexcept([&] { asio::post(executor, only_in_parent(std::move(work))); });
        if (!posted) set_timer();
        return posted;
    }

    void set_timer() noexcept {
        if (!timer_ || timer_set_) return;
        timer_set_ = invoke_noexcept([this] {
            timer_->expires_after(std::chrono::milliseconds{5});
            auto handler = asio::bind_allocator(room_allocator<std::byte>{&room_},
                                                [self = shared_from_this()](error_code) { self->on_timer(); });
            if (serial_ == executor_) {
                timer_->async_wait(std::move(handler));
                return;
            }
            timer_->async_wait(asio::bind_executor(asio::system_executor{}, std::move(handler)));  // Runs it in place.
        });
    }

    void on_timer() {
        if (in_child()) return;
        {
            const std::lock_guard lock{mutex_};
            timer_set_ = false;
        }
        on_retry_();
    }

    fork_detector fork_;
    std::mutex mutex_;
    asio::any_io_executor executor_;
    asio::any_io_executor serial_;
    timer_room room_{};
    std::optional<asio::steady_timer> timer_;
    bool timer_set_ = false;
    std::function<void()> on_retry_;
};

}  // namespace kurier::detail
