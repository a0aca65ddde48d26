#pragma once

// The two ways in which a send waits for room: by blocking its thread, or parked on the heap.

#include <boost/asio/error.hpp>
#include <condition_variable>
#include <mutex>
#include <thread>

#include <kurier/detail/core/accumulator_core.hpp>

namespace kurier::detail {

/// Lets one thread wait for another, once. The waiter may destroy it as soon as it returns.
class latch {
public:
    void open() noexcept {
        const std::lock_guard lock{mutex_};
        open_ = true;
        opened_.notify_one();
    }

    bool wait_until(time_point deadline) {
        std::unique_lock lock{mutex_};
        while (!open_ && deadline == never) opened_.wait(lock);
        return open_ || opened_.wait_until(lock, deadline, [&] { return open_; });
    }

private:
    std::mutex mutex_;
    std::condition_variable opened_;
    bool open_ = false;
};

inline bool withdraw(accumulator_core& core, send_waiter& waiter) noexcept {
    const record_store::guard lock{core.store};
    return core.arrivals.withdraw(waiter);
}

struct blocking_wait {
    static constexpr bool may_work = true;

    accumulator_core* core;
    const std::thread::id* io_thread;

    class waiting final : send_waiter {
    public:
        explicit waiting(const blocking_wait& patience) noexcept
            : core_(*patience.core), on_io_thread_(*patience.io_thread == std::this_thread::get_id()) {}

        send_waiter* enlist(std::string_view /*topic*/, const pending_record& pending) noexcept {
            record = pending;
            return on_io_thread_ ? nullptr : this;
        }

        // It keeps its own time, since a callback may be holding up the I/O thread.
        error_code wait() {
            if (on_io_thread_) return errc::would_deadlock;
            const time_point limit = after(time_point::clock::now(), core_.store.settings.max_block);
            if (!finished_.wait_until(limit) && withdraw(core_, *this)) return errc::buffer_full;
            finished_.wait_until(never);
            return result;
        }

    private:
        void finish() noexcept override { finished_.open(); }

        accumulator_core& core_;
        const bool on_io_thread_;
        latch finished_;
    };
};

/// A send that waits on the heap, with a copy of its record. It owns itself while it is in line.
class parked_send : public send_waiter, public std::enable_shared_from_this<parked_send> {
public:
    using completion = std::function<void(error_code, const delivery&)>;

    parked_send(accumulator_core& core, std::string_view topic, const pending_record& pending)
        : core_(core), topic_(topic), payload_(pending.payload_bytes) {
        pending.store(payload_.data());
        record = pending;
        record.use_encoded(payload_);
        deadline = after(time_point::clock::now(), core.store.settings.max_block);
    }

    virtual ~parked_send() = default;

    /// `done` hears whether the record was accepted.
    void stay(completion done) {
        done_ = std::move(done);
        self_ = shared_from_this();
    }

    /// True if it was still in line.
    bool leave() noexcept {
        if (!withdraw(core_, *this)) return false;
        core_.reports.on_refused(boost::asio::error::operation_aborted, topic_, record.partition);
        self_.reset();
        return true;
    }

    void finish() noexcept override {
        const std::shared_ptr<parked_send> last = std::move(self_);
        if (result) core_.reports.on_refused(result, topic_, record.partition);
        contain([&] { done_(result, result ? refused_delivery(result, topic_, record.partition) : delivery{}); });
    }

private:
    accumulator_core& core_;
    std::string topic_;
    std::vector<std::byte> payload_;
    completion done_;
    std::shared_ptr<parked_send> self_;
};

/// `park(send)` is called, under the lock, if the record has to wait. It gives the completion.
template <class Callback, class Park>
struct parking_wait {
    static constexpr bool may_work = false;

    accumulator_core* core;
    Callback* callback;
    Park park;

    class waiting {
    public:
        explicit waiting(parking_wait& patience) noexcept : patience_(patience) {}

        send_waiter* enlist(std::string_view topic, const pending_record& pending) {
            const auto send =
                std::make_shared<with_callback>(*patience_.core, topic, pending, std::move(*patience_.callback));
            send->stay(patience_.park(std::weak_ptr<parked_send>{send}));
            return send.get();
        }

        static error_code wait() noexcept { return {}; }

    private:
        parking_wait& patience_;
    };

    struct with_callback final : parked_send {
        with_callback(accumulator_core& into, std::string_view topic, const pending_record& pending, Callback&& given)
            : parked_send(into, topic, pending), kept(std::move(given)) {
            record.callback = callback_source::of<Callback>(kept);
        }

        Callback kept;
    };
};

}  // namespace kurier::detail
