#pragma once

#include <kurier/detail/util/compile_mode.hpp>

#include <concepts>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include <kurier/async_producer.hpp>
#include <kurier/detail/spool/spool_core.hpp>
#include <kurier/spool_options.hpp>
#include <kurier/spool_stats.hpp>

namespace kurier::KURIER_MODE {

/// A producer whose buffer is a directory. A record that it has accepted reaches Kafka once, and in order within its
/// partition, through outages of any length and through crashes. Any thread may call it.
///
/// It has three threads of its own. Handlers run on the one that talks to brokers. There, `flush` and `close` return
/// `errc::would_deadlock`, and the spool must not be destroyed.
template <class Policies>
class basic_spool {
    static_assert(std::same_as<typename Policies::threading, thread_safe>,
                  "kurier: a spool has threads of its own, so it cannot be single_threaded");

    using deferred = boost::asio::deferred_t;

public:
    using record_type = detail::record_of<Policies>;

    /// Opens the directory, recovers what an earlier run has left there, and starts to send that. It needs no broker.
    /// Throws `config_error` for the settings and the options, and `boost::system::system_error` for the directory:
    /// `errc::spool_locked`, `errc::spool_too_new`, `errc::disk_full` or `errc::disk_failed`.
    basic_spool(const config& settings, const spool_options& options, policy_set<Policies> policies = {})
        : core_(std::make_unique<detail::spool_core<Policies>>(settings, options, std::move(policies))) {
        core_->spool.start();
    }

    /// `other` can then only be destroyed.
    basic_spool(basic_spool&& other) noexcept = default;
    basic_spool& operator=(basic_spool&&) = delete;

    ~basic_spool() {
        if (core_) core_->spool.end();
    }

    /// Stores a record. Once this has returned with no error, the record survives the process being killed. A
    /// `checkpoint` of up to 1,024 bytes is stored with it, atomically.
    ///
    /// A spool or a disk that is full refuses at once. This waits, up to max.block.ms, only while the disk is behind,
    /// and for a schema id that is not known yet. What a serializer or interceptor throws passes through.
    [[nodiscard, gnu::always_inline]] error_code append(const record_type& given,
                                                        bytes_view checkpoint = std::nullopt) {
        return core_->append(given, checkpoint, true);
    }

    /// The same for an event loop. Where `append` would wait, this returns `errc::buffer_full`, and there is room again
    /// after `async_sync`; or `errc::schema_id_unknown`.
    [[nodiscard, gnu::always_inline]] error_code try_append(const record_type& given,
                                                            bytes_view checkpoint = std::nullopt) {
        return core_->append(given, checkpoint, false);
    }

    /// `append` for bytes that are to go as they are, past `on_send` and the serializers, such as a refused record.
    [[nodiscard]] error_code append_serialized(const owned_record& given, bytes_view checkpoint = std::nullopt) {
        error_code refusal;
        detail::with_view(given, [&](const record& view) {
            const detail::id_set lacks = detail::uses_schemas<Policies> ? detail::ids_lacked_in(given) : 0;
            refusal = core_->append_serialized(detail::record_with_schemas<bytes_view>{view, lacks}, checkpoint, true);
        });
        return refusal;
    }

    /// The last checkpoint that was given, in this run or with a record that has survived from an earlier one. It stays
    /// after its record is delivered.
    std::optional<std::string> checkpoint() const { return core_->spool.checkpoint(); }

    /// Waits until all records so far would survive a power cut.
    [[nodiscard]] error_code sync() { return core_->spool.sync(); }

    /// Waits until Kafka has all records so far, those of earlier runs too. Returns `errc::timed_out`, which drops
    /// nothing, or the first failure since the last flush: a refusal, or the loss of a record that this spool has
    /// appended.
    [[nodiscard]] error_code flush(timeout limit = timeout::none()) { return core_->spool.flush(limit); }

    /// Refuses further appends, syncs, gives the requests in flight a second, and unlocks the directory. What Kafka
    /// lacks stays there for the next run: `flush` first to wait for it. The destructor does this too.
    [[nodiscard]] error_code close() { return core_->spool.close(); }

    /// These complete with an `error_code`, as the calls above return it. Cancelling gives up only the wait.
    template <detail::token_for Token = deferred>
    auto async_sync(Token&& token = {}) {
        return detail::initiate<>(core_->producer, std::bind_front(&detail::any_spool::start_sync, &core_->spool),
                                  std::forward<Token>(token));
    }

    template <detail::token_for Token = deferred>
    auto async_flush(timeout limit, Token&& token = {}) {
        return detail::initiate<>(core_->producer, std::bind_front(&detail::any_spool::start_flush, &core_->spool),
                                  std::forward<Token>(token), limit);
    }

    template <detail::token_for Token = deferred>
    auto async_flush(Token&& token = {}) {
        return async_flush(timeout::none(), std::forward<Token>(token));
    }

    /// Appends may still succeed until it completes, and are then synced too.
    template <detail::token_for Token = deferred>
    auto async_close(Token&& token = {}) {
        return detail::initiate<>(core_->producer, std::bind_front(&detail::any_spool::start_close, &core_->spool),
                                  std::forward<Token>(token));
    }

    /// As the producer's calls, which wait for max.block.ms.
    [[nodiscard]] error_code resolve_schemas(std::string_view topic)
        requires detail::uses_schemas<Policies>
    {
        return core_->producer.call(detail::call_request::resolve_schemas(std::string{topic}),
                                    core_->producer.max_block());
    }

    template <detail::token_for Token = deferred>
        requires detail::uses_schemas<Policies>
    auto async_resolve_schemas(std::string topic, Token&& token = {}) {
        return core_->producer.async_call(detail::call_request::resolve_schemas(std::move(topic)),
                                          core_->producer.max_block(), std::forward<Token>(token));
    }

    spool_stats stats() const { return core_->spool.stats(); }

    /// The cause, in words, of the error that this thread was just given, or else the last thing that went wrong.
    std::string last_cause() const { return core_->producer.last_cause(); }

private:
    std::unique_ptr<detail::spool_core<Policies>> core_;
};

using spool = basic_spool<default_policies>;

}  // namespace kurier::KURIER_MODE

#ifndef KURIER_SEPARATE_COMPILATION
#include <kurier/detail/spool/any_spool.ipp>
#endif
