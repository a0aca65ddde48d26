#pragma once

#include <concepts>
#include <tuple>
#include <utility>

#include <kurier/config_fields.hpp>
#include <kurier/delivery.hpp>
#include <kurier/detail/config/policy_traits.hpp>
#include <kurier/detail/util/invoke_noexcept.hpp>
#include <kurier/send_context.hpp>

namespace kurier {

/// An interceptor has one or both of these, which may run on several threads at once:
///
/// - `on_send(record_type&, send_context&)` may change the record before it is serialized. It runs on the sending
///   thread, and what it throws reaches the caller of `send`.
/// - `on_outcome(error_code, const delivery&)` sees every outcome, before the record's callback does. For a record
///   that `send` refuses it runs on the sending thread.
///
/// Optional: `configure(const config&)`.
template <class T, class Record = record>
concept interceptor = std::move_constructible<T> && (detail::sees_sends<T, Record> || detail::sees_outcomes<T>);

/// The `interceptors` policy: several interceptors, called in order. An empty chain costs nothing.
template <class... Interceptors>
class interceptor_chain {
public:
    interceptor_chain() = default;

    interceptor_chain(Interceptors... each)
        requires(sizeof...(Interceptors) > 0)
        : interceptors_(std::move(each)...) {}

    /// Configures those that have `configure`. What one throws reaches the producer's constructor.
    void configure(const config& settings) {
        std::apply([&](auto&... one) { (detail::configure(one, settings), ...); }, interceptors_);
    }

    /// If one throws, those behind it are not called.
    template <class Record>
        requires(detail::sees_sends<Interceptors, Record> || ...)
    void on_send(Record& item, send_context& context) {
        const auto pass = [&]<class One>(One& one) {
            if constexpr (detail::sees_sends<One, Record>) one.on_send(item, context);
        };
        std::apply([&](auto&... one) { (pass(one), ...); }, interceptors_);
    }

    /// What one throws is dropped, and those behind it are still called.
    void on_outcome(error_code error, const delivery& outcome)
        requires(detail::sees_outcomes<Interceptors> || ...)
    {
        const auto pass = [&]<class One>(One& one) {
            if constexpr (detail::sees_outcomes<One>) detail::invoke_noexcept([&] { one.on_outcome(error, outcome); });
        };
        std::apply([&](auto&... one) { (pass(one), ...); }, interceptors_);
    }

private:
    std::tuple<Interceptors...> interceptors_;
};

}  // namespace kurier
