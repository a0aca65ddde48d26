#pragma once

// How a thread waits for room, or for a call. Each keeps its own time, since a callback may be holding up the I/O
// thread, and neither takes memory.

#include <chrono>
#include <string_view>
#include <utility>

#include <kurier/detail/asio/handler_queue.hpp>
#include <kurier/detail/asio/latch.hpp>
#include <kurier/detail/client/accumulator_core.hpp>
#include <kurier/detail/client/call_list.hpp>

namespace kurier::detail {

class blocking_wait final : public wait_strategy, waiting_send {
public:
    blocking_wait(shared_state& shared, bool on_io_thread) noexcept : shared_(shared), on_io_thread_(on_io_thread) {}

    error_code refusal() const noexcept override { return on_io_thread_ ? errc::would_deadlock : error_code{}; }
    bool helps_to_compress() const noexcept override { return true; }

    waiting_send* make_waiting_send(std::string_view /*topic*/, const incoming_record& given) noexcept override {
        record = given;
        return this;
    }

    failure wait() noexcept override {
        const bool finished = finished_.wait_until(deadline);
        if (!finished && !time_out()) finished_.wait_until(never);
        if (result) shared_.lock().causes().set_for_thread(result);
        return result;
    }

private:
    void finish() noexcept override { finished_.open(); }

    bool time_out() noexcept {
        locked state = shared_.lock();
        return pending_records{state}.time_out(*this);
    }

    shared_state& shared_;
    const bool on_io_thread_;
    latch finished_;
};

/// A writer's ring stands in line for room as a send does.
class blocking_ring final : buffer_pool::waiter {
public:
    static buffer wait_for(shared_state& shared, std::size_t size_bytes) noexcept {
        locked before = shared.lock();
        blocking_ring ring{before.memory(), size_bytes};
        before.memory().enlist(ring);
        before.brokers().skip_linger();
        before.request_poll();
        before.unlock();

        ring.taken_.wait_until(after(time_point::clock::now(), shared.settings().max_block));
        locked state = shared.lock();
        ring.unlink();
        state.request_poll();
        return std::move(ring.bytes_);
    }

private:
    blocking_ring(memory_budget& memory, std::size_t size_bytes) noexcept : memory_(memory), size_bytes_(size_bytes) {}

    turn take_turn() override {
        bytes_ = memory_.acquire_ring(size_bytes_);
        if (!bytes_) return turn::starved;
        taken_.open();
        return turn::done;
    }

    memory_budget& memory_;
    const std::size_t size_bytes_;
    buffer bytes_;
    latch taken_;
};

/// For a producer whose executor has one thread.
class blocking_call final : call, finished_operation {
public:
    blocking_call(call_request request, time_point deadline, call_list& calls, handler_queue& handlers) noexcept
        : call(std::move(request), deadline), until_(deadline), calls_(calls), handlers_(handlers) {}

    failure run() noexcept {
        constexpr std::chrono::milliseconds grace{200};
        calls_.submit(*this);
        while (!finished_.wait_until(until_ == never ? never : until_ + grace)) {
            failure held_up = because(errc::timed_out, [] { return "a callback holds up the I/O thread"; });
            if (calls_.cancel(*this, held_up)) return held_up;
            if (handlers_.withdraw(*this)) break;
            until_ = time_point::clock::now();
        }
        return result_;
    }

private:
    void finish(const failure& result) noexcept override {
        result_ = result;
        if (handlers_.empty()) {
            finished_.open();
            return;
        }
        handlers_.push(*this, nullptr);
    }

    bool dispatch() noexcept override {
        finished_.open();
        return true;
    }

    void discard() noexcept override { finished_.open(); }

    time_point until_;
    call_list& calls_;
    handler_queue& handlers_;
    failure result_;
    latch finished_;
};

}  // namespace kurier::detail
