#pragma once

#include <kurier/detail/requests/topic_creation.ipp>
#include <kurier/detail/util/compile_mode.hpp>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include <kurier/detail/client/any_sender.hpp>
#include <kurier/detail/client/sender_core.hpp>
#include <kurier/detail/txn/transaction_requests.ipp>

namespace kurier::detail {

KURIER_INLINE any_sender::any_sender(any_accumulator& records, network& net, std::unique_ptr<sasl_mechanism> mechanism,
                                     std::function<void()> wake, std::uint64_t seed)
    : core_(std::make_unique<sender_core>(records.core(), net, std::move(mechanism), std::move(wake), seed)) {}

KURIER_INLINE any_sender::~any_sender() = default;

KURIER_INLINE void any_sender::use_clock(std::function<time_point()> clock) noexcept {
    core_->use_clock(std::move(clock));
}

KURIER_INLINE time_point any_sender::poll(instant now) noexcept { return core_->poll(now); }

KURIER_INLINE void any_sender::on_connected(connection_id id) noexcept { core_->on_connected(id); }

KURIER_INLINE void any_sender::on_written(connection_id id, time_point now) noexcept { core_->on_written(id, now); }

KURIER_INLINE void any_sender::on_received(connection_id id, std::span<const std::byte> bytes,
                                           time_point now) noexcept {
    core_->on_received(id, bytes, now);
}

KURIER_INLINE void any_sender::on_disconnected(connection_id id, error_code error, std::string_view cause,
                                               time_point now) noexcept {
    core_->on_disconnected(id, error, cause, now);
}

KURIER_INLINE bool any_sender::closed() const noexcept { return core_->closed(); }

KURIER_INLINE kurier::metadata& any_sender::metadata() noexcept { return core_->metadata(); }

KURIER_INLINE std::string any_sender::last_cause() { return core_->last_cause(); }

KURIER_INLINE void any_sender::submit(call_request request, time_point deadline, std::function<void(error_code)> done) {
    auto tell = [done = std::move(done)](const failure& result) { done(result.error); };
    core_->calls().submit(std::make_shared<owned_call>(std::move(request), deadline, std::move(tell)));
}

KURIER_INLINE error_code any_sender::begin_transaction() noexcept { return core_->calls().begin_transaction(); }

KURIER_INLINE void any_sender::abort() noexcept { core_->abort(errc::aborted); }

}  // namespace kurier::detail
