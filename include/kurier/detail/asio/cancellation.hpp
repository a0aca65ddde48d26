#pragma once

// What cancelling does to a call, and to a send. An operation owns its canceller, which may therefore refer to it.

#include <boost/asio/error.hpp>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include <kurier/detail/asio/async_operation.hpp>
#include <kurier/detail/asio/engine.hpp>
#include <kurier/detail/client/async_waiting_send.hpp>

namespace kurier::detail {

/// Makes a call whose `done` is to complete the operation. Cancelling gives up the wait, and leaves the work.
template <class... Results>
void submit(const std::shared_ptr<engine>& to, call_request request, timeout limit,
            async_operation<Results...>& operation, owned_call::completion done) {
    const auto made =
        std::make_shared<owned_call>(std::move(request), limit.from(time_point::clock::now()), std::move(done));
    if (operation.cancellable()) {
        operation.on_cancel([&operation, weak = std::weak_ptr{to}, listed = std::weak_ptr{made}](bool may_leave_work) {
            const auto alive = weak.lock();
            const auto call = listed.lock();
            if (!may_leave_work || !alive || !call || !alive->sender().calls().cancel(*call, {})) return;
            call->keep_alive(nullptr);
            operation.complete({asio::error::operation_aborted}, Results{}...);
        });
    }
    to->sender().calls().submit(made);
}

/// Returns null if the send cannot be cancelled. One that completes with a `delivery` may leave its record to go on.
template <class... Results>
send_ticket* allow_cancelling(const std::shared_ptr<engine>& at, std::string_view topic, std::int32_t partition,
                              async_operation<Results...>& operation) {
    if (!operation.cancellable()) return nullptr;
    const auto ticket =
        std::make_shared<send_ticket>(send_ticket{std::string{topic.substr(0, longest_topic_name)}, partition});
    operation.on_cancel([&operation, weak = std::weak_ptr{at}, ticket](bool may_leave_work) {
        const error_code cancelled = asio::error::operation_aborted;
        const auto alive = weak.lock();
        if (!alive) return;
        if (const std::optional<delivery> outcome = ticket->cancel(cancelled, may_leave_work && sizeof...(Results) > 0))
            operation.complete({cancelled}, Results{*outcome}...);
    });
    return ticket.get();
}

}  // namespace kurier::detail
