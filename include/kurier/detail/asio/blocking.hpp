#pragma once

// How a thread waits for room, or for a call. Each keeps its own time, since a callback may be holding up the I/O
// thread, and neither takes memory.

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <string_view>
#include <thread>
#include <utility>

#include <kurier/detail/asio/handler_queue.hpp>
#include <kurier/detail/asio/latch.hpp>
#include <kurier/detail/client/call_list.hpp>

namespace kurier::detail {

struct blocking_wait {
    accumulator_core* core;
    const std::thread::id* io_thread;
    shared_text* cause = nullptr;  ///< Where to put that of a refusal.

    class waiting final : public when_full, send_waiter {
    public:
        explicit waiting(const blocking_wait& patience) noexcept
            : when_full(*patience.io_thread == std::this_thread::get_id() ? choice::would_deadlock : choice::wait),
              core_(*patience.core) {
            helps_to_compress = true;
        }

        send_waiter* enlist(std::string_view /*topic*/, const pending_record& pending) noexcept override {
            record = pending;
            return this;
        }

        failure wait() noexcept override {
            if (!finished_.wait_until(deadline) && !give_up()) finished_.wait_until(never);
            if (result) core_.store.tell(result);
            return result;
        }

    private:
        void finish() noexcept override { finished_.open(); }

        bool give_up() noexcept {
            const record_store::guard lock{core_.store};
            return core_.arrivals.waiting().give_up(*this);
        }

        accumulator_core& core_;
        latch finished_;
    };
};

/// For a producer whose executor has one thread.
class blocking_call final : call, finished_operation {
public:
    blocking_call(call_request request, call_list& calls, handler_queue& handlers) noexcept
        : call(std::move(request)), calls_(calls), handlers_(handlers) {}

    failure run(time_point until) noexcept {
        constexpr std::chrono::milliseconds grace{200};
        calls_.submit(*this);
        for (; !told_.wait_until(until == never ? never : until + grace); until = time_point::clock::now()) {
            failure held_up = because(errc::timed_out, [] { return "a callback holds up the I/O thread"; });
            if (calls_.cancel(*this, held_up)) return held_up;
            if (handlers_.withdraw(*this)) break;
        }
        return result_;
    }

private:
    void finish(const failure& result) noexcept override {
        result_ = result;
        if (handlers_.empty()) return told_.open();
        handlers_.push(*this, nullptr);
    }

    bool dispatch() noexcept override {
        told_.open();
        return true;
    }

    void discard() noexcept override { told_.open(); }

    call_list& calls_;
    handler_queue& handlers_;
    failure result_;
    latch told_;
};

}  // namespace kurier::detail
