#pragma once

#include <kurier/detail/util/compile_mode.hpp>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <kurier/accumulator.hpp>
#include <kurier/detail/client/any_sender.hpp>
#include <kurier/metadata.hpp>
#include <kurier/network.hpp>
#include <kurier/transaction.hpp>

namespace kurier::KURIER_MODE {

/// Turns an accumulator's batches into requests and the replies into outcomes: metadata, connections, SASL, retries
/// and transactions. It has no socket and no clock. It asks a `network` to do things, and is told the results.
///
/// One thread at a time calls `poll` and the `on_` functions; callbacks and completions run inside `poll`. Call
/// `poll` once at the start, after every `on_` function, after `wake` was called, and at the time it last returned.
/// An accumulator has one sender at a time. It and the network must outlive the sender, and the network must have
/// finished its writes. Destroying the sender ends its calls with `errc::aborted`, and leaves the records in the
/// accumulator.
template <class Policies = default_policies>
class sender {
    using kind = detail::call_request::kind;

public:
    using completion = std::function<void(error_code)>;

    /// `wake` is called from any thread when a `poll` is needed early; it must only arrange for one. Throws
    /// `config_error` if the authenticator cannot do what the settings ask.
    sender(accumulator<Policies>& records, network& net, std::function<void()> wake = {}, std::uint64_t seed = 0)
        : sender(detail::accumulator_access::appender(records), net, std::move(wake), seed) {}

    /// Lets the sender see how long callbacks take. It then runs slow ones a few at a time, and after it has been held
    /// up, waits 2 ms for what has arrived before it judges a deadline. `clock` must agree with the times it is told.
    void use_clock(std::function<time_point()> clock) { core_.use_clock(std::move(clock)); }

    /// Does all that is due. Returns when to call it next, which may have passed already, or `time_point::max()`.
    time_point poll(instant now) { return core_.poll(now); }

    /// Answers `network::connect`.
    void on_connected(connection_id id) { core_.on_connected(id); }

    /// Answers `network::write`: its pieces are needed no more.
    void on_written(connection_id id, time_point now) { core_.on_written(id, now); }

    /// Bytes as they arrive, cut anywhere. They are not needed after the call.
    void on_received(connection_id id, std::span<const std::byte> bytes, time_point now) {
        core_.on_received(id, bytes, now);
    }

    /// The connection failed or was closed by the peer. An `errc` other than `connection_failed`, such as
    /// `tls_unknown_ca`, says that another try is pointless, and fails the broker's records.
    void on_disconnected(connection_id id, error_code error, std::string_view cause, time_point now) {
        core_.on_disconnected(id, error, cause, now);
    }

    /// Whether a `close` or `abort` has finished.
    bool closed() const noexcept { return core_.closed(); }

    // From here on, any thread may call, unless the threading policy says otherwise. Each call with a `completion` runs
    // it once, inside a later `poll`, with `errc::timed_out` at its deadline, and cannot be cancelled.

    /// It lives as long as the sender, which keeps it up to date.
    kurier::metadata& metadata() noexcept { return core_.metadata(); }

    /// As `basic_async_producer::last_cause`.
    std::string last_cause() { return core_.last_cause(); }

    /// As `basic_producer::connect`.
    void connect(time_point deadline, completion done) { core_.submit({kind::connect}, deadline, std::move(done)); }

    /// As `basic_producer::partitions_for`. The partitions are then in `metadata()`.
    void wait_for_topic(std::string topic, time_point deadline, completion done) {
        core_.submit(detail::call_request::find_topic(std::move(topic)), deadline, std::move(done));
    }

    /// As `basic_producer::create_topic`.
    void create_topic(new_topic topic, time_point deadline, completion done) {
        core_.submit(detail::call_request::create_topic(std::move(topic)), deadline, std::move(done));
    }

    /// As `basic_async_producer::async_wait_capacity`.
    void wait_capacity(time_point deadline, completion done) {
        core_.submit({kind::capacity}, deadline, std::move(done));
    }

    /// As `basic_producer::flush`.
    void flush(time_point deadline, completion done) { core_.submit({kind::flush}, deadline, std::move(done)); }

    /// As `basic_producer::close`.
    void close(time_point deadline, completion done) { core_.submit({kind::close}, deadline, std::move(done)); }

    /// Closes without waiting: the next `poll` fails all that is left with `errc::aborted`.
    void abort() noexcept { core_.abort(); }

    // Transactions, as in `basic_producer`.

    void init_transactions(time_point deadline, completion done) {
        core_.submit(detail::call_request::init(), deadline, std::move(done));
    }

    [[nodiscard]] error_code begin_transaction() { return core_.begin_transaction(); }

    void send_offsets_to_transaction(std::vector<partition_offset> offsets, group_metadata group, time_point deadline,
                                     completion done) {
        core_.submit(detail::call_request::send_offsets(std::move(offsets), std::move(group)), deadline,
                     std::move(done));
    }

    void commit_transaction(time_point deadline, completion done) {
        core_.submit({kind::commit}, deadline, std::move(done));
    }

    void abort_transaction(time_point deadline, completion done) {
        core_.submit({kind::abort}, deadline, std::move(done));
    }

private:
    sender(detail::appender<Policies>& from, network& net, std::function<void()> wake, std::uint64_t seed)
        : core_(from.records(), net, from.policies().authenticator.mechanism(from.records().settings()),
                std::move(wake), seed) {}

    detail::any_sender core_;
};

}  // namespace kurier::KURIER_MODE

#ifndef KURIER_SEPARATE_COMPILATION
#include <kurier/detail/client/any_sender.ipp>
#endif
