#pragma once

#include <algorithm>
#include <boost/asio/associated_cancellation_slot.hpp>
#include <boost/asio/associated_executor.hpp>
#include <boost/asio/dispatch.hpp>
#include <boost/asio/error.hpp>
#include <boost/asio/executor_work_guard.hpp>
#include <cstddef>
#include <functional>
#include <memory>
#include <utility>
#include <vector>

#include <kurier/detail/asio/connect_attempt.hpp>
#include <kurier/detail/asio/lookup.hpp>

namespace kurier::detail {

/// A `connect_request::async_dial`: it looks up a name, and tries its addresses in turn. Its attempt owns it.
class dial_operation : public std::enable_shared_from_this<dial_operation> {
public:
    template <class Handler>
    static void start(const std::shared_ptr<connect_attempt>& attempt, const address& to, Handler handler) {
        const auto made = std::make_shared<dial_operation>(attempt);
        auto slot = asio::get_associated_cancellation_slot(handler);
        auto work = asio::make_work_guard(handler, attempt->socket().get_executor());
        made->done_ = [slot, work, kept = std::make_shared<Handler>(std::move(handler))](error_code error) mutable {
            slot.clear();
            asio::dispatch(work.get_executor(), [own = std::move(*kept), error]() mutable { std::move(own)(error); });
        };
        made->look_up(to);
        if (slot.is_connected()) slot.assign(made->canceller());
    }

    explicit dial_operation(std::shared_ptr<connect_attempt> attempt) noexcept : attempt_(std::move(attempt)) {}

private:
    void look_up(const address& to) {
        attempt_->on_end([self = shared_from_this()] { self->finish(asio::error::operation_aborted); });
        if (attempt_->ended()) return;
        attempt_->set_dialled(host_and_port(to));
        look_up_soon(to, attempt_->order().box, [weak = weak_from_this()](lookup_result found) {
            if (const auto self = weak.lock()) self->on_resolved(std::move(found.addresses));
        });
    }

    std::function<void(asio::cancellation_type)> canceller() {
        return [weak = weak_from_this(), box = attempt_->order().box](asio::cancellation_type kind) {
            if ((kind & asio::cancellation_type::terminal) == asio::cancellation_type::none) return;
            box->post_serial([weak] {
                if (const auto self = weak.lock()) self->cancel();
            });
        };
    }

    void cancel() {
        if (!waits()) return;
        close_socket();
        finish(asio::error::operation_aborted);
    }

    void on_resolved(std::vector<asio::ip::tcp::endpoint> found) {
        if (!waits()) return;
        error_code not_open;
        const asio::ip::tcp family = attempt_->socket().local_endpoint(not_open).protocol();
        if (!not_open) std::erase_if(found, [&](const auto& each) { return each.protocol() != family; });
        if (found.empty()) {
            finish(asio::error::host_not_found);
            return;
        }
        // An address that stays silent takes the whole of an attempt, so the next begins with another.
        const auto first = static_cast<std::ptrdiff_t>(attempt_->order().failures % found.size());
        std::ranges::rotate(found, found.begin() + first);
        // To try a second would take a new socket, without what the connector has done to this one.
        if (!not_open) found.resize(1);
        addresses_ = std::move(found);
        try_next_address();
    }

    void try_next_address() {
        const asio::ip::tcp::endpoint& next = addresses_[tried_++];
        asio::ip::tcp::socket& socket = attempt_->socket();
        error_code ignored;  // It is open already, or this shows again in the connect.
        socket.open(next.protocol(), ignored);
        attempt_->order().options.apply_to(socket);
        socket.async_connect(next, [self = shared_from_this()](error_code error) { self->on_dialled(error); });
    }

    void on_dialled(error_code error) {
        if (!waits()) return;
        if (error) close_socket();
        if (error && tried_ < addresses_.size()) {
            try_next_address();
        } else {
            finish(error);
        }
    }

    bool waits() const noexcept { return done_ && !attempt_->ended(); }

    void close_socket() noexcept {
        error_code ignored;
        attempt_->socket().close(ignored);
    }

    void finish(error_code error) {
        if (const auto done = std::exchange(done_, nullptr)) done(error);
    }

    const std::shared_ptr<connect_attempt> attempt_;
    std::function<void(error_code)> done_;
    std::vector<asio::ip::tcp::endpoint> addresses_;
    std::size_t tried_ = 0;
};

}  // namespace kurier::detail
