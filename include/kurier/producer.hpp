#pragma once

#include <kurier/async_producer.hpp>
#include <kurier/detail/io/io_thread.hpp>

namespace kurier {

namespace detail {

// A base class, so that the thread starts before the producer and ends after it.
struct with_io_thread {
    explicit with_io_thread(const config& settings) : thread(settings.linger.count() == 0) {}
    with_io_thread(with_io_thread&&) noexcept = default;

    // A thread that compresses may hold the policies a moment longer, and they may refer to what the caller destroys
    // next.
    struct last_user {
        last_user() = default;
        last_user(last_user&&) noexcept = default;
        ~last_user() {
            while (!policies.expired()) std::this_thread::yield();
        }

        std::weak_ptr<void> policies;
    };

    last_user until_unused;
    io_thread thread;
};

}  // namespace detail

/// A producer with one I/O thread of its own, and calls that block. Any thread may call it.
///
/// Callbacks run on the I/O thread, one at a time, and in send order within a partition. There, a call that would have
/// to wait returns `errc::would_deadlock`. All of `basic_async_producer` works too, with `use_future` for instance.
template <class Policies>
class basic_producer : private detail::with_io_thread, public basic_async_producer<Policies> {
    static_assert(std::same_as<typename Policies::threading, thread_safe>,
                  "kurier: basic_producer has an I/O thread of its own, so single_threaded needs basic_async_producer");

    using base = basic_async_producer<Policies>;
    using kind = detail::call::kind;

public:
    using typename base::record_type;

    /// Throws `config_error`. It starts to connect, and does not wait for that.
    explicit basic_producer(const config& settings, policy_set<Policies> policies = {})
        : with_io_thread(settings), base(thread.executor(), thread.executor(), settings, std::move(policies)) {}

    basic_producer(basic_producer&&) noexcept = default;

    /// Closes within close.timeout.ms, and fails what is left.
    ~basic_producer() {
        if (!this->engine_ || this->forked() || thread.is_current()) return;
        until_unused.policies = this->state_;
        detail::contain([this] { close(this->core().store.settings.close_timeout); });
    }

    /// Copies the record into its batch, or returns why not. It waits only for room, up to max.block.ms, and then
    /// returns `errc::buffer_full`. If the record was accepted, `callback(error_code, const delivery&)` runs exactly
    /// once, within delivery.timeout.ms. When compression falls behind, a send helps with it.
    template <detail::delivery_callback Callback>
    [[gnu::always_inline]] error_code send(const record_type& given, Callback&& callback) {
        return this->send_with(given, std::forward<Callback>(callback), patience());
    }

    /// Without a callback, a failure goes to `config::on_error`.
    error_code send(const record_type& given) { return send(given, detail::no_callback{}); }

    /// Sends records in order, each with a copy of the callback, and stops at the first that is refused. They share
    /// locks and clock readings, which makes each cheaper.
    template <detail::delivery_callback Callback = detail::no_callback>
    send_result send_many(std::span<const record_type> records, const Callback& callback = {}) {
        return this->send_many_with(records, callback, patience());
    }

    /// Sends a record and waits for its outcome. It ends the linger of all batches, as `flush` does.
    delivery send_and_wait(const record_type& given, error_code& error) {
        detail::latch finished;
        delivery result;
        error_code outcome;
        error = thread.is_current() ? errc::would_deadlock : send(given, [&](error_code failure, const delivery& told) {
            outcome = failure;
            result = told;
            finished.open();
        });
        if (error) return detail::refused_delivery(error, given.topic, given.partition.value_or(-1));
        this->state_->records.flush();
        finished.wait_until(detail::never);
        error = outcome;
        return result;
    }

    /// Throws `boost::system::system_error`, with the cause in its text.
    delivery send_and_wait(const record_type& given) {
        error_code error;
        delivery result = send_and_wait(given, error);
        if (error) throw boost::system::system_error{error, std::string{result.cause()}};
        return result;
    }

    /// Waits until a broker has described the cluster, which proves the address and the credentials. A refusal by
    /// TLS or SASL ends it at once; an address that does not answer is tried until the timeout.
    error_code connect(timeout limit) { return wait_for({kind::connect}, limit); }
    error_code connect() { return connect(this->max_block()); }

    /// Waits for the topic's metadata. Later records for it go straight to their partitions.
    std::vector<partition_info> partitions_for(std::string_view topic, timeout limit, error_code& error) {
        error = wait_for({kind::find_topic, {}, std::string{topic}}, limit);
        return error ? std::vector<partition_info>{} : base::partitions_in(this->cluster(), topic);
    }

    std::vector<partition_info> partitions_for(std::string_view topic, error_code& error) {
        return partitions_for(topic, this->max_block(), error);
    }

    /// Throws `boost::system::system_error`, with the cause in its text.
    std::vector<partition_info> partitions_for(std::string_view topic, timeout limit) {
        error_code error;
        std::vector<partition_info> found = partitions_for(topic, limit, error);
        if (error) throw boost::system::system_error{error, this->last_cause()};
        return found;
    }

    std::vector<partition_info> partitions_for(std::string_view topic) {
        return partitions_for(topic, this->max_block());
    }

    /// Ends the linger, and waits until the callbacks of all records sent so far have run. Returns the error of the
    /// first record that failed since the last flush returned or the last transaction ended, or `errc::timed_out`.
    error_code flush(timeout limit = timeout::none()) { return wait_for({kind::flush}, limit); }

    /// Refuses further records, flushes, aborts an open transaction and disconnects. At the timeout, what is left
    /// fails with `errc::aborted`, and the result is `errc::timed_out`. By default every record has its time: the
    /// timeout is delivery.timeout.ms plus close.timeout.ms.
    error_code close(timeout limit) { return wait_for({kind::close}, limit); }
    error_code close() { return close(this->longest_close()); }

    // Transactions. Each call's timeout is max.block.ms unless given, and `remedy_for` says what to do about an error.

    /// Claims transactional.id, which fences its earlier holders and aborts what they left open.
    error_code init_transactions(timeout limit) { return wait_for({kind::init}, limit); }
    error_code init_transactions() { return init_transactions(this->max_block()); }

    /// Has a consumer's offsets committed with the transaction, or not at all.
    error_code send_offsets_to_transaction(std::vector<partition_offset> offsets, group_metadata group, timeout limit) {
        return wait_for({kind::send_offsets, {}, {}, {std::move(group), std::move(offsets)}}, limit);
    }

    error_code send_offsets_to_transaction(std::vector<partition_offset> offsets, group_metadata group) {
        return send_offsets_to_transaction(std::move(offsets), std::move(group), this->max_block());
    }

    /// Flushes and commits. It never succeeds if a record of the transaction failed.
    error_code commit_transaction(timeout limit) { return wait_for({kind::commit}, limit); }
    error_code commit_transaction() { return commit_transaction(this->max_block()); }

    /// Fails the records that were not sent yet, waits for the others, and aborts.
    error_code abort_transaction(timeout limit) { return wait_for({kind::abort}, limit); }
    error_code abort_transaction() { return abort_transaction(this->max_block()); }

private:
    detail::blocking_wait patience() const noexcept { return {&this->core(), &thread.id()}; }

    error_code wait_for(detail::call made, timeout limit) {
        if (this->forked()) return errc::forked;
        if (thread.is_current()) return errc::would_deadlock;
        detail::latch finished;
        error_code result;
        made.done = [&](error_code error) {
            result = error;
            finished.open();
        };
        const time_point deadline = made.deadline = limit.from(time_point::clock::now());
        detail::call_list& calls = this->engine_->sender().calls();
        const std::uint64_t id = calls.submit(std::move(made));
        // The I/O thread keeps the deadline, unless a callback holds it up.
        constexpr std::chrono::milliseconds grace{200};
        if (!finished.wait_until(deadline == detail::never ? deadline : deadline + grace) && calls.cancel(id))
            return errc::timed_out;
        finished.wait_until(detail::never);
        return result;
    }
};

using producer = basic_producer<default_policies>;

}  // namespace kurier
