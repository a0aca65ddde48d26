#pragma once

#include <kurier/detail/util/compile_mode.hpp>

#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/deferred.hpp>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <kurier/accumulator.hpp>
#include <kurier/detail/asio/producer_core.hpp>
#include <kurier/metadata.hpp>
#include <kurier/new_topic.hpp>
#include <kurier/owned_record.hpp>
#include <kurier/send_result.hpp>
#include <kurier/transaction.hpp>
#include <kurier/writer.hpp>

namespace kurier::detail {
struct producer_access;
}

namespace kurier::KURIER_MODE {

/// A producer on the caller's event loop. No call waits for the network or for room; at most one naps while another
/// thread has the producer's lock.
///
/// - **Threads.** Any thread may call it, unless the threading policy is `single_threaded`.
/// - **Callbacks** run on its executor, one at a time, and in send order within a partition.
/// - **`async_` calls** take any completion token, `deferred` by default. The handler is `void(error_code)` unless a
///   call says otherwise. It runs once, on its own executor, never inside the call. The producer must not be moved or
///   destroyed between making a deferred call and starting it.
/// - **Cancelling**, terminal or partial, gives up the wait with `asio::error::operation_aborted` and leaves the work.
///   Total cancellation works only for a send that still waits for room.
/// - **The loop** has work until `async_close` completes or the producer is destroyed, which completes all that is
///   pending with `asio::error::operation_aborted`. Policies and callbacks live until the loop has done that. If
///   the loop is destroyed first, callbacks run then, and handlers are destroyed without running, as Asio's are.
/// - **In a forked child** calls fail with `errc::forked`, or give an empty result if they have no error. If the
///   producer had a thread of its own, a handler without its own executor then runs inside the call.
template <class Policies>
class basic_async_producer {
    using deferred = boost::asio::deferred_t;
    using request = detail::call_request;

public:
    using executor_type = boost::asio::any_io_executor;
    using policies_type = Policies;
    using partitioner_type = typename Policies::partitioner;
    using compressor_type = typename Policies::compressor;
    using record_type = detail::record_of<Policies>;
    using owned_record_type = basic_owned_record<decltype(record_type::key), decltype(record_type::value)>;

    /// Copies the settings, and throws `config_error` if they are wrong. It starts to connect, and does not wait for
    /// that.
    basic_async_producer(executor_type executor, const config& settings, policy_set<Policies> policies = {})
        : core_(settings, std::move(policies), detail::callers_loop{std::move(executor)}) {}

    /// No other thread may be calling `other`, which can then only be destroyed.
    basic_async_producer(basic_async_producer&& other) noexcept = default;
    basic_async_producer& operator=(basic_async_producer&&) = delete;

    /// It does not wait, so records that were not delivered fail. Call `async_close` first.
    virtual ~basic_async_producer() { core_.end(); }

    executor_type get_executor() const noexcept { return core_.executor(); }

    /// Copies the record into its batch, or returns why not, such as `errc::buffer_full`. The record's bytes are not
    /// needed afterwards. If it was accepted, `callback(error_code, const delivery&)` runs exactly once, within
    /// delivery.timeout.ms; if not, the callback is left as it was. What a serializer or interceptor throws passes
    /// through.
    template <delivery_callback Callback>
    [[nodiscard, gnu::always_inline]] error_code try_send(const record_type& given, Callback&& callback) {
        return core_.try_send(given, std::forward<Callback>(callback));
    }

    /// Without a callback, a failure goes to `config::on_error`.
    [[nodiscard]] error_code try_send(const record_type& given) { return try_send(given, detail::no_callback{}); }

    /// `try_send` for each record in order, each with a copy of the callback. It stops at the first that is refused.
    template <delivery_callback Callback = detail::no_callback>
    send_result try_send_many(std::span<const record_type> records, const Callback& callback = {}) {
        return core_.try_send_many(records, callback);
    }

    /// `try_send` without a copy of a value of 8 KiB or more: it goes from where it is to the socket, and must not
    /// change until the producer has dropped its copy of `owner`. That happens on the executor, and can be after the
    /// callback. The value counts against buffer.memory. It is copied all the same if there is a codec, if the topic's
    /// partitions are not known yet, or if `owner` is null.
    template <delivery_callback Callback = detail::no_callback>
        requires std::same_as<typename Policies::value_serializer, bytes_serializer>
    [[nodiscard]] error_code try_send_shared(const record_type& given, const std::shared_ptr<const void>& owner,
                                             Callback&& callback = {}) {
        return core_.try_send_shared(given, owner, std::forward<Callback>(callback));
    }

    /// `try_send` for bytes that are to go as they are, past `on_send` and the serializers, whatever this producer's
    /// types: such as a `delivery::failed_record`, to a topic for dead letters. Bytes that lack a schema id
    /// wait for that of their new topic. It may throw `std::bad_alloc`.
    template <delivery_callback Callback = detail::no_callback>
    [[nodiscard]] error_code try_send_serialized(const owned_record& given, Callback&& callback = {}) {
        return core_.try_send_serialized(given, std::forward<Callback>(callback));
    }

    /// A wait-free way to send, for one thread. Its ring is taken from the buffer now. Throws `config_error` if rings
    /// would have more than half of that, and `boost::system::system_error` if records fill it. A `basic_producer`
    /// first waits
    /// for room, up to max.block.ms.
    [[nodiscard]] basic_writer<Policies> make_writer(const writer_options& options = {})
        requires std::same_as<typename Policies::threading, thread_safe>
    {
        return {core_.add_writer(options), core_.policies()};
    }

    [[nodiscard]] basic_writer<Policies> make_writer(std::size_t ring_bytes)
        requires std::same_as<typename Policies::threading, thread_safe>
    {
        return make_writer(writer_options{ring_bytes});
    }

    /// Waits for room, up to max.block.ms, and then for the outcome: `void(error_code, delivery)`. The record's bytes
    /// are borrowed until then. While it waits for room, it keeps a copy on the heap, outside buffer.memory. Cancelled
    /// then, the record is taken back; later it goes on, and the handler hears `possibly_written`.
    template <detail::token_for<delivery> Token = deferred>
    auto async_send(const record_type& given, Token&& token = {}) {
        return core_.async_send(given, std::forward<Token>(token));
    }

    /// The same for a record that owns its bytes.
    template <std::same_as<owned_record_type> Owned, detail::token_for<delivery> Token = deferred>
    auto async_send(Owned given, Token&& token = {}) {
        return core_.async_send(std::move(given), std::forward<Token>(token));
    }

    /// Like `try_send`, but waits for room, up to max.block.ms. It completes once the record is accepted; with an
    /// error, the callback never runs. Bytes are borrowed and copied as by `async_send`. It can be cancelled only while
    /// it waits.
    template <delivery_callback Callback, detail::token_for Token = deferred>
    auto async_enqueue(const record_type& given, Callback&& callback, Token&& token = {}) {
        return core_.async_enqueue(given, std::forward<Callback>(callback), std::forward<Token>(token));
    }

    /// The same for a record that owns its bytes.
    template <std::same_as<owned_record_type> Owned, delivery_callback Callback, detail::token_for Token = deferred>
    auto async_enqueue(Owned given, Callback&& callback, Token&& token = {}) {
        return core_.async_enqueue(std::move(given), std::forward<Callback>(callback), std::forward<Token>(token));
    }

    /// Completes when there is room for the last record, of any thread, that found none, or with
    /// `errc::closed`. It has no timeout, and reserves nothing.
    template <detail::token_for Token = deferred>
    auto async_wait_capacity(Token&& token = {}) {
        return core_.async_call({request::kind::capacity}, timeout::none(), std::forward<Token>(token));
    }

    /// Completes once a broker has described the cluster. Timeout and errors are those of `basic_producer::connect`.
    template <detail::token_for Token = deferred>
    auto async_connect(timeout limit, Token&& token = {}) {
        return core_.async_call({request::kind::connect}, limit, std::forward<Token>(token));
    }

    template <detail::token_for Token = deferred>
    auto async_connect(Token&& token = {}) {
        return async_connect(core_.max_block(), std::forward<Token>(token));
    }

    /// Completes with the topic's partitions: `void(error_code, std::vector<partition_info>)`. Timeout and errors are
    /// those of `basic_producer::partitions_for`.
    template <detail::token_for<std::vector<partition_info>> Token = deferred>
    auto async_partitions_for(std::string topic, timeout limit, Token&& token = {}) {
        return core_.async_partitions_for(std::move(topic), limit, std::forward<Token>(token));
    }

    template <detail::token_for<std::vector<partition_info>> Token = deferred>
    auto async_partitions_for(std::string topic, Token&& token = {}) {
        return async_partitions_for(std::move(topic), core_.max_block(), std::forward<Token>(token));
    }

    /// Completes once the cluster has created the topic. Timeout and errors are those of
    /// `basic_producer::create_topic`. Cancelled, it makes no further attempt.
    template <detail::token_for Token = deferred>
    auto async_create_topic(new_topic topic, timeout limit, Token&& token = {}) {
        return core_.async_call(request::create_topic(std::move(topic)), limit, std::forward<Token>(token));
    }

    template <detail::token_for Token = deferred>
    auto async_create_topic(new_topic topic, Token&& token = {}) {
        return async_create_topic(std::move(topic), core_.max_block(), std::forward<Token>(token));
    }

    /// Completes once the ids of a topic's schemas are known. Timeout and errors are those of
    /// `basic_producer::resolve_schemas`.
    template <detail::token_for Token = deferred>
        requires detail::uses_schemas<Policies>
    auto async_resolve_schemas(std::string topic, timeout limit, Token&& token = {}) {
        return core_.async_call(request::resolve_schemas(std::move(topic)), limit, std::forward<Token>(token));
    }

    template <detail::token_for Token = deferred>
        requires detail::uses_schemas<Policies>
    auto async_resolve_schemas(std::string topic, Token&& token = {}) {
        return async_resolve_schemas(std::move(topic), core_.max_block(), std::forward<Token>(token));
    }

    /// Completes after the callbacks and handlers of all earlier sends. Timeout and errors are those of
    /// `basic_producer::flush`.
    template <detail::token_for Token = deferred>
    auto async_flush(timeout limit, Token&& token = {}) {
        return core_.async_call({request::kind::flush}, limit, std::forward<Token>(token));
    }

    template <detail::token_for Token = deferred>
    auto async_flush(Token&& token = {}) {
        return async_flush(timeout::none(), std::forward<Token>(token));
    }

    /// Refuses later sends, flushes and disconnects, as `basic_producer::close` does. Cancelled, it goes on closing.
    template <detail::token_for Token = deferred>
    auto async_close(timeout limit, Token&& token = {}) {
        return core_.async_call({request::kind::close}, limit, std::forward<Token>(token));
    }

    template <detail::token_for Token = deferred>
    auto async_close(Token&& token = {}) {
        return async_close(core_.longest_close(), std::forward<Token>(token));
    }

    // Transactions. Meanings, timeouts and errors are those of the blocking calls in `basic_producer`. A call that
    // timed out or was cancelled goes on, and can be made again to wait for it.

    /// Claims transactional.id.
    template <detail::token_for Token = deferred>
    auto async_init_transactions(timeout limit, Token&& token = {}) {
        return core_.async_call(request::init(), limit, std::forward<Token>(token));
    }

    template <detail::token_for Token = deferred>
    auto async_init_transactions(Token&& token = {}) {
        return async_init_transactions(core_.max_block(), std::forward<Token>(token));
    }

    /// Opens a transaction, or returns an error that names the state which forbids it. It asks no broker, so it never
    /// waits.
    [[nodiscard]] error_code begin_transaction() { return core_.begin_transaction(); }

    /// How many times `begin_transaction` has succeeded, which tells one transaction from the next.
    std::uint64_t transactions_begun() const noexcept { return core_.transactions_begun(); }

    /// Has a consumer's offsets committed with the transaction.
    template <detail::token_for Token = deferred>
    auto async_send_offsets_to_transaction(std::vector<partition_offset> offsets, group_metadata group, timeout limit,
                                           Token&& token = {}) {
        return core_.async_call(request::send_offsets(std::move(offsets), std::move(group)), limit,
                                std::forward<Token>(token));
    }

    template <detail::token_for Token = deferred>
    auto async_send_offsets_to_transaction(std::vector<partition_offset> offsets, group_metadata group,
                                           Token&& token = {}) {
        return async_send_offsets_to_transaction(std::move(offsets), std::move(group), core_.max_block(),
                                                 std::forward<Token>(token));
    }

    /// Flushes and commits.
    template <detail::token_for Token = deferred>
    auto async_commit_transaction(timeout limit, Token&& token = {}) {
        return core_.async_call({request::kind::commit}, limit, std::forward<Token>(token));
    }

    template <detail::token_for Token = deferred>
    auto async_commit_transaction(Token&& token = {}) {
        return async_commit_transaction(core_.max_block(), std::forward<Token>(token));
    }

    /// Fails the records that were not sent yet, and aborts.
    template <detail::token_for Token = deferred>
    auto async_abort_transaction(timeout limit, Token&& token = {}) {
        return core_.async_call({request::kind::abort}, limit, std::forward<Token>(token));
    }

    template <detail::token_for Token = deferred>
    auto async_abort_transaction(Token&& token = {}) {
        return async_abort_transaction(core_.max_block(), std::forward<Token>(token));
    }

    /// Fails with `errc::purged` every record that is not in a request just now, of all topics or of one, and refuses
    /// the sends that wait for room. Returns how many that makes, at once; the callbacks follow. A request in
    /// flight gets its answer, but no retry. A record that has been sent before may be `possibly_written`. Later sends
    /// work as before, though a transaction must be aborted.
    std::size_t purge() noexcept { return core_.purge({}); }
    std::size_t purge(std::string_view topic) noexcept { return core_.purge({topic}); }

    /// The current snapshot, at once. It has the topics that are in use.
    kurier::cluster cluster() const { return core_.cluster(); }

    /// For listeners, all-topics mode and update requests; the producer makes the updates. It lives as long as the
    /// producer. Not for a forked child.
    kurier::metadata& metadata() const noexcept { return core_.metadata(); }

    /// A snapshot, at once. With thousands of partitions, its topics may be a moment older than its totals.
    producer_stats stats() const { return core_.stats(); }

    /// Why the last call that failed did so, in words, and empty if its error says all. A thread that has just been
    /// given an error hears of that one. With no such call since one that waited and succeeded, the newest error with
    /// a broker that is not over.
    std::string last_cause() const { return core_.last_cause(); }

    /// Has batches compressed on `executor`, up to `parallelism` at once, and no longer on the producer's own. That
    /// executor must keep running for as long as the producer has records.
    void compress_on(executor_type executor, std::size_t parallelism = 1)
        requires std::same_as<typename Policies::threading, thread_safe>
    {
        core_.compress_on(std::move(executor), parallelism);
    }

private:
    template <class>
    friend class basic_producer;
    friend struct detail::producer_access;

    // With a thread of its own. That is kept here, so that the producer is whole as either of its types.
    basic_async_producer(const config& settings, policy_set<Policies> policies)
        : core_(settings, std::move(policies), std::nullopt) {}

    detail::producer_core<Policies> core_;
};

using async_producer = basic_async_producer<default_policies>;

}  // namespace kurier::KURIER_MODE

#ifndef KURIER_SEPARATE_COMPILATION
#include <kurier/detail/asio/any_producer.ipp>
#endif
