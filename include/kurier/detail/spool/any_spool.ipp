#pragma once

#include <boost/asio/error.hpp>
#include <boost/system/system_error.hpp>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include <kurier/detail/spool/spool_parts.hpp>
#include <kurier/detail/util/compile_mode.hpp>
#include <kurier/detail/util/warn.hpp>

namespace kurier::detail {

inline std::shared_ptr<spool_parts> open_spool(any_producer& producer, const spool_options& options,
                                               std::unique_ptr<buffer_pool> pool, outcome_handler interceptors) {
    try {
        check_spool_settings(producer.shared().settings(), options);
        return std::make_shared<spool_parts>(producer, options, std::move(pool), std::move(interceptors));
    } catch (const spool_error& error) {
        producer.end();
        throw boost::system::system_error{error.why.error, error.what()};
    } catch (...) {
        producer.end();
        throw;
    }
}

KURIER_INLINE any_spool::any_spool(any_producer& producer, const spool_options& options,
                                   std::unique_ptr<buffer_pool> pool, outcome_handler interceptors)
    : producer_(producer), parts_(open_spool(producer, options, std::move(pool), std::move(interceptors))) {
    fast_ = {&parts_->store.ring, parts_->checks.plain_bytes(), parts_->checks.places_all_keys()};
}

KURIER_INLINE void any_spool::start() noexcept { producer_.attach(parts_->drain); }

KURIER_INLINE void any_spool::end() noexcept {
    if (producer_.forked()) {
        leak(parts_);
    } else {
        BOOST_ASSERT_MSG(!producer_.on_io_thread(), "a spool cannot be destroyed from one of its own handlers");
        const failure result = parts_->close();
        if (result) warn(parts_->shared.settings().log, view_of(result.cause));
    }
    producer_.end();
}

KURIER_INLINE any_spool::~any_spool() = default;

KURIER_INLINE void any_spool::wake_disk() noexcept { parts_->store.signals.disk.raise(); }

KURIER_INLINE error_code any_spool::append_slowly(entry_fields fields, incoming_record& record, bool has_timestamp,
                                                  bool may_wait) noexcept {
    if (producer_.forked()) return errc::forked;
    failure refusal{errc::out_of_memory};
    invoke_noexcept([&] { refusal = parts_->append(fields, record, has_timestamp, may_wait, fast_.clock); });
    if (!refusal) return {};

    ++parts_->refused_appends;
    if (parts_->interceptors)
        invoke_noexcept([&] { parts_->interceptors(refusal.error, refused_delivery(refusal, fields.topic, record)); });
    return producer_.with_cause(refusal);
}

KURIER_INLINE std::optional<std::string> any_spool::checkpoint() const {
    return producer_.forked() ? std::nullopt : parts_->store.ring.head().checkpoint;
}

KURIER_INLINE spool_stats any_spool::stats() const {
    if (producer_.forked()) return {};
    spool_stats all = parts_->store.stats();
    all.producer = producer_.stats();
    all.refused_appends = parts_->refused_appends;
    return all;
}

KURIER_INLINE error_code any_spool::sync() noexcept {
    if (producer_.forked()) return errc::forked;
    return producer_.with_cause(parts_->wait_for(parts_->store.writer.sync_waits(), timeout::none()));
}

KURIER_INLINE error_code any_spool::flush(timeout limit) noexcept {
    if (producer_.forked()) return errc::forked;
    return producer_.with_cause(producer_.on_io_thread() ? failure{errc::would_deadlock}
                                                         : parts_->wait_for(parts_->store.flush_waits, limit));
}

KURIER_INLINE error_code any_spool::close() noexcept {
    if (producer_.forked()) return errc::forked;
    return producer_.with_cause(producer_.on_io_thread() ? failure{errc::would_deadlock} : parts_->close());
}

/// Cancelling gives up the wait, and leaves the work.
inline void start_spool_wait(const std::shared_ptr<spool_parts>& parts, wait_list& list, timeout limit,
                             const std::shared_ptr<async_operation<>>& operation) {
    // The canceller must be there before the operation can complete.
    const auto begun = std::make_shared<std::weak_ptr<spool_wait>>();
    if (operation->cancellable()) {
        operation->on_cancel([&list, &own = *operation, weak = std::weak_ptr{parts}, begun](bool may_leave_work) {
            const auto alive = weak.lock();
            const auto wait = begun->lock();
            if (may_leave_work && alive && wait && list.cancel(wait)) own.complete({asio::error::operation_aborted});
        });
    }
    *begun = parts->begin_wait(list, limit, [operation](const failure& result) { operation->complete(result); });
}

KURIER_INLINE void any_spool::start_sync(const std::shared_ptr<async_operation<>>& operation) {
    start_spool_wait(parts_, parts_->store.writer.sync_waits(), timeout::none(), operation);
}

KURIER_INLINE void any_spool::start_flush(const std::shared_ptr<async_operation<>>& operation, timeout limit) {
    start_spool_wait(parts_, parts_->store.flush_waits, limit, operation);
}

KURIER_INLINE void any_spool::start_close(const std::shared_ptr<async_operation<>>& operation) {
    parts_->begin_close();
    start_spool_wait(parts_, parts_->close_waits, timeout::none(), operation);
}

}  // namespace kurier::detail
