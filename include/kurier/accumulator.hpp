#pragma once

#include <kurier/detail/util/compile_mode.hpp>

#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include <kurier/cluster.hpp>
#include <kurier/config.hpp>
#include <kurier/detail/client/appender.hpp>
#include <kurier/drained_batch.hpp>
#include <kurier/policies.hpp>
#include <kurier/stats.hpp>
#include <kurier/topic_partition.hpp>

namespace kurier::detail {
struct accumulator_access;
}  // namespace kurier::detail

namespace kurier::KURIER_MODE {

/// Turns records into batches, in a queue for each partition. It has no thread or socket, and is told the time.
///
/// Any thread may call `append`, `stats` and `purge`, unless the threading policy says otherwise. One thread drives it,
/// either through a `sender` or with the calls from `update` on. Callbacks run on that thread, never under a lock, and
/// in the destructor for what is left, with `errc::aborted`. Every drained batch must have been given back by then.
template <class Policies = default_policies>
class accumulator {
public:
    using record_type = detail::record_of<Policies>;

    /// Throws `config_error`. `seed` decides where keyless records start, and the jitter of retries.
    explicit accumulator(const config& settings, policy_set<Policies> policies = {}, std::uint64_t seed = 0)
        : appender_(settings, std::move(policies), seed) {}

    /// Runs the record through the policies and copies it into a batch, or returns why not, as a producer's `try_send`
    /// does. It never waits. If the record was accepted, `callback(error_code, const delivery&)` runs exactly once.
    template <delivery_callback Callback>
    [[nodiscard]] error_code append(const record_type& given, Callback&& callback, instant now) {
        const detail::fixed_clock clock{now};
        return appender_.append(given, detail::source_of(std::forward<Callback>(callback)), clock,
                                appender_.never_wait());
    }

    /// Without a callback, a failure goes to `config::on_error`.
    [[nodiscard]] error_code append(const record_type& given, instant now) {
        return append(given, detail::no_callback{}, now);
    }

    /// Without the time, the age of the oldest record is left at 0.
    producer_stats stats(time_point now = time_point::min()) { return core().stats(now); }

    /// As `basic_async_producer::purge`.
    std::size_t purge() noexcept { return core().purge({}); }
    std::size_t purge(std::string_view topic) noexcept { return core().purge({topic}); }

    /// Takes in partitions and leaders. Records that waited for them move on to their partitions.
    void update(const cluster& snapshot, time_point now) { core().update(snapshot, now); }

    /// With idempotence, nothing is ready until this is set.
    void set_producer_id(std::int64_t id, std::int16_t epoch) { core().set_producer_id(id, epoch); }

    /// Compresses the batches that are full, and says which brokers have one to send.
    readiness ready(time_point now) { return core().ready(now); }

    /// The batches for one request: one from each partition, up to `max_bytes` in all, partitions taking turns. The
    /// first is taken whatever its size.
    std::vector<drained_batch> drain(std::int32_t node_id, std::size_t max_bytes, time_point now) {
        return core().drain(node_id, max_bytes, now);
    }

    // These three give a batch back. If it has expired or was aborted meanwhile, they only free it.

    /// The broker acknowledged the batch.
    void complete(const drained_batch& sent, std::int64_t base_offset, time_point now) {
        core().complete(sent, base_offset, now);
    }

    /// Its records fail, as possibly written.
    void fail(const drained_batch& sent, error_code error, std::string cause) {
        core().fail(sent, error, std::move(cause));
    }

    /// It goes again, in its old place and with its old sequence, after a backoff and if retries are left.
    void reenqueue(const drained_batch& sent, error_code error, std::string cause, time_point now) {
        core().reenqueue(sent, error, std::move(cause), now);
    }

    /// A muted partition takes records, but hands out no batch. One that is not known is left alone.
    void mute(const topic_partition& which, bool muted = true) { core().mute(which, muted); }

    /// Fails the records that are older than delivery.timeout.ms. It also asks a schema registry for the ids that
    /// records lack, and takes in its answers.
    void expire(time_point now) { core().expire(now); }

    /// Ends the linger of the records that there are now. It does not wait.
    void flush() { core().flush(); }

    /// Fails every record that has no outcome yet. Later ones are accepted as before.
    void abort(error_code error = errc::aborted) { core().abort(error); }

    /// Runs the callbacks of the records that have an outcome. True if no other records are left.
    bool report(time_point now) { return core().report(now); }

private:
    friend struct detail::accumulator_access;

    detail::any_accumulator& core() noexcept { return appender_.records(); }

    detail::appender<Policies> appender_;
};

}  // namespace kurier::KURIER_MODE

#ifndef KURIER_SEPARATE_COMPILATION
#include <kurier/detail/client/any_accumulator.ipp>
#endif
