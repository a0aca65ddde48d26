#pragma once

#include <kurier/detail/util/prerequisites.hpp>

#include <memory>
#include <string>
#include <utility>

#include <kurier/delivery.hpp>
#include <kurier/detail/client/producer_calls.hpp>
#include <kurier/error.hpp>
#include <kurier/record.hpp>
#include <kurier/time.hpp>

namespace kurier {

/// A handle to any producer of plain bytes, for the files that only send. They need no Asio and no macro, and do not
/// depend on the producer's policies.
///
/// It owns nothing: the producer must outlive it, and must not be moved meanwhile. Copies are as cheap as two pointers,
/// and any thread that may call the producer may use one. A send costs two indirect calls more than the producer's own.
class producer_ref {
public:
    template <detail::producer_of_bytes Producer>
    producer_ref(Producer& producer) noexcept
        : producer_(std::addressof(producer)), calls_(&detail::calls_of<Producer>::table) {}

    /// As `basic_producer::send`. A `basic_async_producer` never blocks, so with one this is `try_send`.
    template <delivery_callback Callback>
    [[nodiscard]] error_code send(const record& given, Callback&& callback) const {
        return calls_->send(producer_, given, detail::source_of(std::forward<Callback>(callback)).erased());
    }

    [[nodiscard]] error_code send(const record& given) const { return send(given, detail::no_callback{}); }

    /// As `basic_async_producer::try_send`.
    template <delivery_callback Callback>
    [[nodiscard]] error_code try_send(const record& given, Callback&& callback) const {
        return calls_->try_send(producer_, given, detail::source_of(std::forward<Callback>(callback)).erased());
    }

    [[nodiscard]] error_code try_send(const record& given) const { return try_send(given, detail::no_callback{}); }

    /// As `basic_producer::flush`. With a `basic_async_producer` it returns `errc::would_deadlock`.
    [[nodiscard]] error_code flush(timeout limit = timeout::none()) const { return calls_->flush(producer_, limit); }

    /// As `basic_async_producer::last_cause`.
    std::string last_cause() const { return calls_->last_cause(producer_); }

private:
    void* producer_;
    const detail::producer_calls* calls_;
};

}  // namespace kurier
