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
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>

#include <kurier/detail/contain.hpp>
#include <kurier/error.hpp>

namespace kurier::detail {

namespace asio = boost::asio;

/// Posts to a producer's executor, from threads that may outlive it. Posting takes memory, so where that fails a timer
/// that needs none has `on_retry` called a little later.
class mailbox : public std::enable_shared_from_this<mailbox> {
public:
    /// `serial` is `executor`, or a strand over it.
    mailbox(const asio::any_io_executor& executor, asio::any_io_executor serial)
        : executor_(executor), serial_(std::move(serial)), timer_(executor) {}

    /// Before any other call. `on_retry` runs on the executor, outside the strand.
    void open(std::function<void()> on_retry) {
        on_retry_ = std::move(on_retry);
        // Asio's list of timers grows as they are set, so this makes room in it for this one and the engine's.
        asio::steady_timer other{executor_, asio::steady_timer::time_point::max()};
        other.async_wait([](error_code /*cancelled*/) {});
        timer_->expires_at(asio::steady_timer::time_point::max());
        timer_->async_wait([](error_code /*cancelled*/) {});
        timer_->cancel();
    }

    template <class Work>
    void post(Work work) noexcept {
        post_to(executor_, std::move(work));
    }

    template <class Work>
    void post_serial(Work work) noexcept {
        post_to(serial_, std::move(work));
    }

    void retry_soon() noexcept {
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
    void post_to(const asio::any_io_executor& executor, Work work) noexcept {
        const std::lock_guard lock{mutex_};
        if (timer_ && !contain([&] { asio::post(executor, std::move(work)); })) set_timer();
    }

    void set_timer() noexcept {
        if (!timer_ || timer_set_) return;
        timer_set_ = contain([this] {
            timer_->expires_after(std::chrono::milliseconds{5});
            timer_->async_wait(asio::bind_allocator(room_allocator<std::byte>{&room_},
                                                    [self = shared_from_this()](error_code) { self->on_timer(); }));
        });
    }

    void on_timer() {
        {
            const std::lock_guard lock{mutex_};
            timer_set_ = false;
        }
        on_retry_();
    }

    std::mutex mutex_;
    asio::any_io_executor executor_;
    asio::any_io_executor serial_;
    timer_room room_{};
    std::optional<asio::steady_timer> timer_;
    bool timer_set_ = false;
    std::function<void()> on_retry_;
};

}  // namespace kurier::detail
