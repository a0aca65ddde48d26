#pragma once

#include <boost/system/system_error.hpp>
#include <concepts>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <kurier/async_producer.hpp>

namespace kurier::KURIER_MODE {

/// A producer with one I/O thread of its own, and calls that block. Any thread may call it.
///
/// Callbacks run on the I/O thread, one at a time, and in send order within a partition. There, a call that would have
/// to wait returns `errc::would_deadlock`. A call that has waited for its timeout returns `errc::timed_out`, and
/// `last_cause` says what it was waiting for. Blocking calls cannot be cancelled. All of `basic_async_producer` works
/// too, with `use_future` for instance.
template <class Policies>
class basic_producer : public basic_async_producer<Policies> {
    static_assert(std::same_as<typename Policies::threading, thread_safe>,
                  "kurier: basic_producer has an I/O thread of its own, so single_threaded needs basic_async_producer");

    using base = basic_async_producer<Policies>;
    using base::core_;
    friend struct detail::producer_access;
    using request = detail::call_request;

public:
    using typename base::record_type;

    /// Copies the settings, and throws `config_error` if they are wrong. It starts to connect, and does not wait for
    /// that.
    explicit basic_producer(const config& settings, policy_set<Policies> policies = {})
        : base(settings, std::move(policies)) {}

    /// No other thread may be calling `other`, which can then only be destroyed.
    basic_producer(basic_producer&& other) noexcept = default;

    /// Closes within close.timeout.ms, and fails what is left. Callbacks may use the producer meanwhile.
    ~basic_producer() override { core_.end(); }

    /// Copies the record into its batch, or returns why not. The record's bytes are not needed afterwards. It waits
    /// only for room, up to max.block.ms, and then returns `errc::buffer_full`, or in a transaction
    /// `errc::transaction_failed`. When compression falls behind, it helps with that.
    ///
    /// If the record was accepted, `callback(error_code, const delivery&)` runs exactly once, within
    /// delivery.timeout.ms; if not, the callback is left as it was. What a serializer or interceptor throws passes
    /// through.
    template <delivery_callback Callback>
    [[nodiscard, gnu::always_inline]] error_code send(const record_type& given, Callback&& callback) {
        return core_.send(given, std::forward<Callback>(callback));
    }

    /// Without a callback, a failure goes to `config::on_error`.
    [[nodiscard]] error_code send(const record_type& given) { return send(given, detail::no_callback{}); }

    /// `try_send_shared`, but it waits for room as `send` does.
    template <delivery_callback Callback = detail::no_callback>
        requires std::same_as<typename Policies::value_serializer, bytes_serializer>
    [[nodiscard]] error_code send_shared(const record_type& given, const std::shared_ptr<const void>& owner,
                                         Callback&& callback = {}) {
        return core_.send_shared(given, owner, std::forward<Callback>(callback));
    }

    /// Sends records in order, each with a copy of the callback, and stops at the first that is refused. They share
    /// locks and clock readings, which makes each cheaper.
    template <delivery_callback Callback = detail::no_callback>
    send_result send_many(std::span<const record_type> records, const Callback& callback = {}) {
        return core_.send_many(records, callback);
    }

    /// Sends a record and waits for its outcome, for at most max.block.ms and delivery.timeout.ms. It ends the linger
    /// of all batches, as `flush` does.
    delivery send_and_wait(const record_type& given, error_code& error) { return core_.send_and_wait(given, error); }

    /// Throws `boost::system::system_error`, with the cause in its text.
    delivery send_and_wait(const record_type& given) {
        error_code error;
        delivery result = send_and_wait(given, error);
        if (error) throw boost::system::system_error{error, std::string{result.cause()}};
        return result;
    }

    /// Waits until a broker has described the cluster, which proves the address and the credentials. A refusal by
    /// TLS or SASL ends it at once; an address that does not answer is tried until the timeout, by default
    /// max.block.ms.
    [[nodiscard]] error_code connect(timeout limit) { return core_.call({request::kind::connect}, limit); }
    [[nodiscard]] error_code connect() { return connect(core_.max_block()); }

    /// Waits for the topic's metadata, by default for max.block.ms. Later records for it go straight to their
    /// partitions. A topic that does not exist is waited for, up to topic.metadata.propagation.max.ms if that is set;
    /// one that an ACL denies ends the call at once.
    std::vector<partition_info> partitions_for(std::string_view topic, timeout limit, error_code& error) {
        return core_.partitions_for(topic, limit, error);
    }

    std::vector<partition_info> partitions_for(std::string_view topic, error_code& error) {
        return partitions_for(topic, core_.max_block(), error);
    }

    /// Throws `boost::system::system_error`, with the cause in its text.
    std::vector<partition_info> partitions_for(std::string_view topic, timeout limit) {
        error_code error;
        std::vector<partition_info> found = partitions_for(topic, limit, error);
        if (error) throw boost::system::system_error{error, this->last_cause()};
        return found;
    }

    std::vector<partition_info> partitions_for(std::string_view topic) {
        return partitions_for(topic, core_.max_block());
    }

    /// Has the cluster create a topic, and waits for that, by default for max.block.ms. If the topic is there already,
    /// whatever its partitions and settings, the result is `broker_errc::topic_already_exists`. After
    /// `errc::timed_out` it may have been created or not, and the call can be made again.
    [[nodiscard]] error_code create_topic(new_topic topic, timeout limit) {
        return core_.call(request::create_topic(std::move(topic)), limit);
    }
    [[nodiscard]] error_code create_topic(new_topic topic) { return create_topic(std::move(topic), core_.max_block()); }

    /// Waits until the schema registry has given the ids of the key's and the value's schemas for a topic, by default
    /// for max.block.ms. A refusal ends it at once, with the error that the topic's records would get. It needs no
    /// broker, and sends do not need it.
    [[nodiscard]] error_code resolve_schemas(std::string_view topic, timeout limit)
        requires detail::uses_schemas<Policies>
    {
        return core_.call(request::resolve_schemas(std::string{topic}), limit);
    }

    [[nodiscard]] error_code resolve_schemas(std::string_view topic)
        requires detail::uses_schemas<Policies>
    {
        return resolve_schemas(topic, core_.max_block());
    }

    /// Ends the linger, and waits until the callbacks of all records sent so far have run, also of sends that still
    /// wait for room. Returns the error of such a send if it finds none, that of the first record that failed
    /// since the last flush returned or the last transaction ended, or `errc::timed_out`.
    [[nodiscard]] error_code flush(timeout limit = timeout::none()) {
        return core_.call({request::kind::flush}, limit);
    }

    /// Refuses further sends, flushes those that began before, aborts an open transaction and disconnects. It still
    /// takes, and waits for, what the callback of one of those sends as a dead letter if it fails. At the timeout,
    /// what is left fails with `errc::aborted`, and the result is `errc::timed_out`. By default every record has its
    /// time: the timeout is the sum of max.block.ms, delivery.timeout.ms and close.timeout.ms.
    [[nodiscard]] error_code close(timeout limit) { return core_.call({request::kind::close}, limit); }
    [[nodiscard]] error_code close() { return close(core_.longest_close()); }

    // Transactions. Each call's timeout is max.block.ms unless given, and `remedy_for` says what to do about an error.

    /// Claims transactional.id, which fences its earlier holders and aborts what they left open.
    [[nodiscard]] error_code init_transactions(timeout limit) { return core_.call(request::init(), limit); }
    [[nodiscard]] error_code init_transactions() { return init_transactions(core_.max_block()); }

    /// Has a consumer's offsets committed with the transaction, or not at all.
    [[nodiscard]] error_code send_offsets_to_transaction(std::vector<partition_offset> offsets, group_metadata group,
                                                         timeout limit) {
        return core_.call(request::send_offsets(std::move(offsets), std::move(group)), limit);
    }

    [[nodiscard]] error_code send_offsets_to_transaction(std::vector<partition_offset> offsets, group_metadata group) {
        return send_offsets_to_transaction(std::move(offsets), std::move(group), core_.max_block());
    }

    /// Flushes and commits. It never succeeds if a record of the transaction failed.
    [[nodiscard]] error_code commit_transaction(timeout limit) { return core_.call({request::kind::commit}, limit); }
    [[nodiscard]] error_code commit_transaction() { return commit_transaction(core_.max_block()); }

    /// Fails the records that were not sent yet, waits for the others, and aborts.
    [[nodiscard]] error_code abort_transaction(timeout limit) { return core_.call({request::kind::abort}, limit); }
    [[nodiscard]] error_code abort_transaction() { return abort_transaction(core_.max_block()); }
};

using producer = basic_producer<default_policies>;

}  // namespace kurier::KURIER_MODE
