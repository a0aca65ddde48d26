#pragma once

#include <boost/asio/steady_timer.hpp>
#include <map>
#include <set>
#include <thread>

#include <kurier/detail/core/sender_core.hpp>
#include <kurier/detail/io/link.hpp>
#include <kurier/detail/io/lookup.hpp>
#include <kurier/detail/io/mailbox.hpp>

namespace kurier::detail {

/// Runs a sender on an Asio executor, which must run one handler at a time: sockets, one timer, and the real clock.
class engine final : public network, public link_listener, public std::enable_shared_from_this<engine> {
public:
    using stream_factory = std::function<std::unique_ptr<stream>(const asio::any_io_executor&)>;

    static std::shared_ptr<engine> start(asio::any_io_executor executor, std::shared_ptr<accumulator_core> records,
                                         std::unique_ptr<sasl_mechanism> mechanism, stream_factory open_stream,
                                         std::uint64_t seed) {
        auto made = std::make_shared<engine>(std::move(executor), std::move(records), std::move(open_stream));
        const std::function<void()> wake = [box = made->mailbox_, weak = made->weak_from_this()] {
            box->post([weak] {
                if (const auto self = weak.lock()) self->take_turn();
            });
        };
        made->sender_ = std::make_unique<sender_core>(*made->records_, *made, std::move(mechanism), wake, seed);
        wake();
        return made;
    }

    engine(asio::any_io_executor executor, std::shared_ptr<accumulator_core> records, stream_factory open_stream)
        : executor_(std::move(executor)),
          mailbox_(std::make_shared<mailbox>(executor_)),
          timer_(executor_),
          records_(std::move(records)),
          open_stream_(std::move(open_stream)) {}

    sender_core& sender() noexcept { return *sender_; }

    /// The owner's last call: all pending work ends as aborted, on the executor.
    void abandon() {
        mailbox_->close();
        sender_->abort(asio::error::operation_aborted);
        asio::post(executor_, [self = shared_from_this()] { self->take_turn(); });
    }

    // Names are looked up on a thread of their own, which nobody waits for, since a look-up cannot be cancelled.
    void connect(connection_id id, const node& broker) override {
        resolving_.insert(id);
        const auto resolve = [box = mailbox_, weak = weak_from_this(), id, broker](bool numeric_only) {
            lookup_result found = look_up(broker.host, broker.port, numeric_only);
            if (numeric_only && found.addresses.empty()) return false;
            box->post([weak, id, host = broker.host, found = std::move(found)]() mutable {
                if (const auto self = weak.lock()) self->on_resolved(id, host, std::move(found));
            });
            return true;
        };
        // If no thread can be started, the connection's deadline ends the attempt.
        if (!resolve(true)) contain([&] { std::thread{[resolve] { contain([&] { resolve(false); }); }}.detach(); });
    }

    void write(connection_id id, std::span<const byte_span> pieces) override { links_.at(id).lock()->write(pieces); }

    void close(connection_id id) override {
        resolving_.erase(id);
        const auto entry = links_.extract(id);
        const std::shared_ptr<link> closing = entry ? entry.mapped().lock() : nullptr;
        if (!closing) return;
        if (const std::string* host = closing->dialling()) ++unanswered_[*host];
        closing->close();
    }

    void on_connected(connection_id id) override {
        then_turn([&] { sender_->on_connected(id); });
    }

    void on_received(connection_id id, byte_span bytes) override {
        then_turn([&] { sender_->on_received(id, bytes, time_point::clock::now()); });
    }

    void on_written(connection_id id) override {
        then_turn([&] { sender_->on_written(id, time_point::clock::now()); });
    }

    void on_disconnected(connection_id id, error_code error, std::string_view cause) override {
        then_turn([&] { sender_->on_disconnected(id, error, cause, time_point::clock::now()); });
    }

private:
    void on_resolved(connection_id id, const std::string& host, lookup_result found) {
        if (resolving_.erase(id) == 0) return;
        if (found.addresses.empty()) return on_disconnected(id, errc::connection_failed, found.problem);
        // An address that swallowed an earlier attempt's whole time is not tried first again.
        if (const auto skips = unanswered_.find(host); skips != unanswered_.end()) {
            std::ranges::rotate(found.addresses, found.addresses.begin() + static_cast<std::ptrdiff_t>(
                                                                               skips->second % found.addresses.size()));
        }
        try {
            const auto opened =
                std::make_shared<link>(id, host, open_stream_(executor_), records_->store.settings, shared_from_this());
            links_.emplace(id, opened);
            opened->connect(std::move(found.addresses));
        } catch (const std::exception& problem) {
            on_disconnected(id, errc::connection_failed, problem.what());
        }
    }

    void take_turn() {
        then_turn([] {});
    }

    // Users' code is contained where it is called, so what arrives here is a failure to allocate.
    template <class Event>
    void then_turn(Event event) {
        time_point next = at_once;
        const bool survived = contain([&] {
            event();
            next = sender_->poll(instant::now());
        });
        if (!survived) sender_->abort(errc::out_of_memory);
        plan_turn(next);
    }

    // The timer is only ever moved forward, since a turn too many costs less than a system call for each.
    void plan_turn(time_point when) {
        if (sender_->closed()) timer_.cancel();
        if (when == at_once) {
            if (std::exchange(turn_posted_, true)) return;
            asio::post(executor_, [self = shared_from_this()] {
                self->turn_posted_ = false;
                self->take_turn();
            });
        } else if (when < armed_for_ && !sender_->closed()) {
            timer_.expires_at(armed_for_ = when);
            timer_.async_wait([self = shared_from_this(), when](error_code error) {
                if (error || self->armed_for_ != when) return;
                self->armed_for_ = never;
                self->take_turn();
            });
        }
    }

    asio::any_io_executor executor_;
    std::shared_ptr<mailbox> mailbox_;
    asio::steady_timer timer_;
    std::shared_ptr<accumulator_core> records_;
    stream_factory open_stream_;
    std::unique_ptr<sender_core> sender_;
    std::set<connection_id> resolving_;
    std::map<connection_id, std::weak_ptr<link>> links_;
    std::map<std::string, std::size_t> unanswered_;
    time_point armed_for_ = never;
    bool turn_posted_ = false;
};

}  // namespace kurier::detail
