#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include <kurier/detail/asio/initiation.hpp>
#include <kurier/detail/client/appender.hpp>
#include <kurier/detail/client/with_view.hpp>

namespace kurier::detail {

/// A producer with the calls that depend on the type of a policy, a callback or a completion token.
template <class Policies>
class producer_core final : public any_producer {
public:
    using record_type = record_of<Policies>;

    /// Without a `loop` it has a thread of its own.
    producer_core(const config& settings, policy_set<Policies> policies, std::optional<callers_loop> loop)
        : producer_core(std::make_shared<appender<Policies>>(settings, std::move(policies), fresh_seed()), settings,
                        std::move(loop)) {}

    template <class Callback>
    [[gnu::always_inline]] error_code try_send(const record_type& given, Callback&& callback) {
        return append(given, source_of(std::forward<Callback>(callback)), appender_->never_wait());
    }

    template <class Callback>
    [[gnu::always_inline]] error_code send(const record_type& given, Callback&& callback) {
        return append(given, source_of(std::forward<Callback>(callback)), wait_for_room());
    }

    template <class Callback>
    error_code try_send_shared(const record_type& given, const std::shared_ptr<const void>& owner,
                               Callback&& callback) {
        if (forked()) return errc::forked;
        return appender_->append_shared(given, owner, source_of(std::forward<Callback>(callback)), clock(),
                                        appender_->never_wait());
    }

    template <class Callback>
    error_code send_shared(const record_type& given, const std::shared_ptr<const void>& owner, Callback&& callback) {
        if (forked()) return errc::forked;
        return appender_->append_shared(given, owner, source_of(std::forward<Callback>(callback)), clock(),
                                        wait_for_room());
    }

    template <class Callback>
    error_code try_send_serialized(const owned_record& given, Callback&& callback) {
        if (forked()) return errc::forked;
        error_code refusal;
        with_view(given, [&](const record& view) {
            refusal = appender_->try_append_serialized(view, ids_lacked_in(given),
                                                       source_of(std::forward<Callback>(callback)), clock());
        });
        return refusal;
    }

    policy_set<Policies>& policies() noexcept { return appender_->policies(); }

    template <class Callback>
    send_result try_send_many(std::span<const record_type> records, const Callback& callback) {
        if (forked()) return {.error = errc::forked};
        return appender_->append_many(records, source_of(callback), clock(), appender_->never_wait());
    }

    template <class Callback>
    send_result send_many(std::span<const record_type> records, const Callback& callback) {
        if (forked()) return {.error = errc::forked};
        return appender_->append_many(records, source_of(callback), clock(), wait_for_room());
    }

    delivery send_and_wait(const record_type& given, error_code& error) {
        const auto with_callback = [&](callback_source callback, const slow_path_of_call& slow_path) {
            return append(given, callback, slow_path);
        };
        return any_producer::send_and_wait(with_callback, given.topic, given.partition.value_or(-1), error);
    }

    /// `Record` is borrowed or owned.
    template <class Record, class Token>
    auto async_send(Record&& given, Token&& token) {
        const auto start = [this](const std::shared_ptr<async_operation<delivery>>& operation,
                                  const std::decay_t<Record>& item) {
            start_append(operation, item, complete_send{operation});
        };
        return initiate<delivery>(*this, start, std::forward<Token>(token), std::forward<Record>(given));
    }

    template <class Record, class Callback, class Token>
    auto async_enqueue(Record&& given, Callback&& callback, Token&& token) {
        const auto start = [this](const std::shared_ptr<async_operation<>>& operation, const std::decay_t<Record>& item,
                                  std::decay_t<Callback> own) { start_append(operation, item, std::move(own)); };
        return initiate<>(*this, start, std::forward<Token>(token), std::forward<Record>(given),
                          std::forward<Callback>(callback));
    }

    template <class Token>
    auto async_call(call_request request, timeout limit, Token&& token) {
        return initiate<>(*this, std::bind_front(&any_producer::start_call, this), std::forward<Token>(token),
                          std::move(request), limit);
    }

    template <class Token>
    auto async_partitions_for(std::string topic, timeout limit, Token&& token) {
        return initiate<std::vector<partition_info>>(*this, std::bind_front(&any_producer::start_partitions_for, this),
                                                     std::forward<Token>(token), std::move(topic), limit);
    }

private:
    // The callback of an `async_send`.
    struct complete_send {
        void operator()(error_code error, const delivery& outcome) const noexcept {
            if (error) {
                fail_send(*operation, error, outcome);
            } else {
                operation->complete({}, outcome);
            }
        }

        std::shared_ptr<async_operation<delivery>> operation;
    };

    producer_core(const std::shared_ptr<appender<Policies>>& made, const config& settings,
                  std::optional<callers_loop> loop)
        : any_producer({{made, &made->records()},
                        made->policies().authenticator.mechanism(settings),
                        transport_access::streams(made->policies().transport),
                        appender<Policies>::thread_safe},
                       std::move(loop)),
          appender_(made.get()) {}

    auto wait_for_room() noexcept {
        return [this](slow_append slow) { return append_or_wait(std::move(slow)).error; };
    }

    template <class Source, class SlowPath>
    [[gnu::always_inline]] error_code append(const record_type& given, const Source& callback, SlowPath&& slow_path) {
        if (forked()) [[unlikely]]
            return errc::forked;
        return appender_->append(given, callback, clock(), slow_path);
    }

    template <class Operation, class Record, class Callback>
    void start_append(const std::shared_ptr<Operation>& operation, const Record& given, Callback&& callback) {
        async_append attempt{*this, operation, given.topic, given.partition.value_or(-1)};
        // Any refusal comes from the slow path, so `attempt` knows of it.
        with_view(given, [&](const record_type& view) {
            appender_->append(view, source_of(std::forward<Callback>(callback)), clock(), attempt);
        });
        attempt.finish();
    }

    appender<Policies>* appender_;  // The base owns it.
};

}  // namespace kurier::detail
