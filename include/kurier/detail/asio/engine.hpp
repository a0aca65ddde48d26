#pragma once

#include <atomic>
#include <boost/asio/io_context.hpp>
#include <boost/asio/steady_timer.hpp>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <string_view>
#include <thread>
#include <utility>

#include <kurier/detail/asio/any_producer.hpp>
#include <kurier/detail/asio/context_watch.hpp>
#include <kurier/detail/asio/handler_queue.hpp>
#include <kurier/detail/asio/socket_network.hpp>
#include <kurier/detail/asio/spin_plan.hpp>
#include <kurier/detail/client/sender_core.hpp>

namespace kurier::detail {

/// Runs a sender on an Asio executor: sockets, one timer, and the real clock.
class engine final : public socket_listener, public context_listener, public std::enable_shared_from_this<engine> {
public:
    /// `make_serial` is null if `executor` is an `io_context` that runs one handler at a time.
    static std::shared_ptr<engine> start(const asio::any_io_executor& executor,
                                         decltype(callers_loop::make_serial) make_serial,
                                         std::shared_ptr<accumulator_core> records,
                                         std::unique_ptr<sasl_mechanism> mechanism,
                                         std::shared_ptr<stream_factory> streams, std::shared_ptr<spin_plan> spin,
                                         std::uint64_t seed) {
        const bool direct = make_serial == nullptr;
        const auto owner = std::make_shared<std::weak_ptr<engine>>();
        const auto on_dropped = [owner] {
            if (const auto self = owner->lock()) self->on_dropped();
        };
        const asio::any_io_executor serial = direct ? executor : make_serial(executor, on_dropped);
        auto made = std::make_shared<engine>(executor, serial, std::move(records), std::move(streams));
        const std::weak_ptr<engine> weak = made;
        *owner = weak;
        made->spin_ = std::move(spin);
        made->sockets_.start(weak);
        made->mailbox_->open([weak, direct] {
            if (const auto self = weak.lock()) self->on_retry(direct);
        });
        // The sender lets go of this before the engine ends.
        const auto wake = [box = made->mailbox_.get(), weak] { post_poll(*box, weak); };
        made->sender_.emplace(*made->records_, made->sockets_, std::move(mechanism), wake, seed);
        made->sender_->use_clock([] { return time_point::clock::now(); });
        context_watch::add(executor, weak);
        wake();
        return made;
    }

    engine(const asio::any_io_executor& executor, const asio::any_io_executor& serial,
           std::shared_ptr<accumulator_core> records, std::shared_ptr<stream_factory> streams)
        : records_(std::move(records)),
          mailbox_(std::make_shared<mailbox>(executor, serial)),
          handlers_(std::make_shared<handler_queue>(
              mailbox_,
              [weak = std::weak_ptr{records_}](const failure& result, std::thread::id to) {
                  if (const auto core = weak.lock()) core->shared().lock().causes().set_for_thread(result, to);
              })),
          timer_(serial),
          sockets_(serial, mailbox_, std::move(streams), records_->shared().settings()) {}

    engine(const engine&) = delete;
    engine& operator=(const engine&) = delete;

    // A thread that looks up a name may keep the mailbox for longer than the executor lives.
    ~engine() { mailbox_->close(); }

    sender_core& sender() noexcept { return *sender_; }
    const std::shared_ptr<handler_queue>& handlers() const noexcept { return handlers_; }

    /// From then on, a handler has nowhere to run.
    bool context_ended() const noexcept { return context_ended_; }

    /// The owner's last call: all pending work ends as aborted, on the executor.
    void abort() noexcept {
        {
            const std::lock_guard lock{mutex_};
            if (context_ended_) return;
            until_last_poll_ = shared_from_this();
        }
        sender_->abort(asio::error::operation_aborted);
        post_poll(*mailbox_, weak_from_this());
    }

    /// Does what `abort` has left to do, for an executor that runs no more.
    void finish() {
        poll();
        handlers_->run_all();
    }

    void on_context_end() noexcept override {
        {
            const std::lock_guard lock{mutex_};
            context_ended_ = true;
            until_last_poll_.reset();
        }
        mailbox_->close();
        sender_->abort(asio::error::operation_aborted);
        sender_->poll(instant::now());
        timer_.reset();
        sockets_.let_go_of_executor();
        handlers_->discard_all();
    }

    void on_fork() noexcept override {
        sockets_.on_fork();
        invoke_noexcept([this] { timer_->cancel(); });
    }

    void on_connected(connection_id id) noexcept override {
        on_event([&] { sender_->on_connected(id); });
    }

    void on_received(connection_id id, byte_span bytes) noexcept override {
        on_event([&] { sender_->on_received(id, bytes, time_point::clock::now()); });
    }

    void on_written(connection_id id) noexcept override {
        on_event([&] {
            sockets_.on_written(id);
            sender_->on_written(id, time_point::clock::now());
        });
    }

    void on_disconnected(connection_id id, error_code error, std::string_view cause) noexcept override {
        on_event([&] { sender_->on_disconnected(id, error, cause, time_point::clock::now()); });
    }

    void on_lost() noexcept override {
        sockets_lost_ = true;
        mailbox_->retry_soon();
    }

private:
    // A handler is destroyed without running if there is no memory to pass it to a `serial_executor`.
    class timer_handler {
    public:
        timer_handler(std::shared_ptr<engine> owner, time_point when) noexcept
            : owner_(std::move(owner)), when_(when) {}
        timer_handler(timer_handler&&) noexcept = default;
        timer_handler& operator=(timer_handler&&) = delete;

        ~timer_handler() {
            if (!owner_) return;
            owner_->timer_lost_ = true;
            owner_->mailbox_->retry_soon();
        }

        void operator()(error_code error) noexcept {
            const std::shared_ptr<engine> owner = std::move(owner_);
            if (error || owner->armed_for_ != when_) return;
            owner->on_event([&] { owner->armed_for_ = never; });
        }

    private:
        std::shared_ptr<engine> owner_;
        time_point when_;
    };

    static void post_poll(mailbox& box, const std::weak_ptr<engine>& weak) noexcept {
        box.post_serial([weak] {
            const auto self = weak.lock();
            if (!self) return;
            self->poll_posted_ = false;
            self->poll();
        });
    }

    // Something could not be posted: a poll, or a handler. If this runs on the executor itself, neither needs to be.
    void on_retry(bool direct) {
        if (direct) {
            poll_posted_ = false;
            finish();
        } else {
            post_poll(*mailbox_, weak_from_this());
            handlers_->post_again();
        }
    }

    // Nothing tells which socket's handler it was.
    void on_dropped() noexcept {
        handler_dropped_ = true;
        mailbox_->retry_soon();
    }

    // A forked child that runs the loop must not send the parent's records.
    template <class Note>
    void on_event(Note note) noexcept {
        if (mailbox_->in_child()) return;
        note();
        poll();
    }

    void poll() noexcept {
        if (handler_dropped_ && handler_dropped_.exchange(false)) sockets_.each_socket(&broker_socket::break_off);
        if (sockets_lost_ && sockets_lost_.exchange(false)) sockets_.report_lost(*this);
        if (timer_lost_ && timer_lost_.exchange(false)) armed_for_ = never;
        const time_point next = sender_->poll(instant::now());
        if (spin_) spin_->set_one_at_a_time(sender_->one_at_a_time());
        if (sender_->closed()) wind_down();
        if (next == at_once || (next < armed_for_ && next <= time_point::clock::now())) {
            if (!std::exchange(poll_posted_, true)) post_poll(*mailbox_, weak_from_this());
        } else if (next < armed_for_ && !sender_->closed()) {
            set_timer(next);
        }
    }

    // The timer is only ever set earlier, since a poll too many costs less than a system call for each.
    void set_timer(time_point when) noexcept {
        invoke_noexcept([&] {
            timer_handler handler{shared_from_this(), when};
            armed_for_ = when;
            timer_->expires_at(when);
            timer_->async_wait(std::move(handler));
        });
    }

    // Whoever calls a poll owns a share of the engine, so it outlives this. It stays while handlers are queued, in
    // case one must be tried again, or discarded with its context.
    void wind_down() noexcept {
        invoke_noexcept([this] { timer_->cancel(); });
        const std::lock_guard lock{mutex_};
        if (!until_last_poll_) return;
        if (handlers_->empty()) {
            until_last_poll_.reset();
            return;
        }
        if (!std::exchange(poll_posted_, true)) post_poll(*mailbox_, weak_from_this());
    }

    const std::shared_ptr<accumulator_core> records_;
    const std::shared_ptr<mailbox> mailbox_;
    const std::shared_ptr<handler_queue> handlers_;
    std::optional<asio::steady_timer> timer_;
    socket_network sockets_;
    std::optional<sender_core> sender_;
    std::shared_ptr<spin_plan> spin_;  // Of the thread, if it is ours and may spin.
    time_point armed_for_ = never;
    bool poll_posted_ = false;
    std::atomic<bool> sockets_lost_{false};
    std::atomic<bool> timer_lost_{false};
    std::atomic<bool> handler_dropped_{false};

    std::mutex mutex_;
    std::shared_ptr<engine> until_last_poll_;
    std::atomic<bool> context_ended_{false};
};

}  // namespace kurier::detail
