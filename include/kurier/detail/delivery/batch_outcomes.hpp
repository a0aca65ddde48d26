#pragma once

#include <boost/assert.hpp>
#include <cstdint>
#include <string>
#include <utility>

#include <kurier/detail/buffer/complete_batch.hpp>
#include <kurier/detail/delivery/loss_detector.hpp>
#include <kurier/detail/delivery/sequencer.hpp>

namespace kurier::detail {

/// Gives batches their outcome or another try, and passes those that have an outcome on in order.
class batch_outcomes {
public:
    explicit batch_outcomes(locked& state) noexcept : state_(state) {}

    void succeed(batch& sent, outcome result, time_point now) noexcept {
        partition_state& partition = *sent.partition;
        if (partition.queue.front() == &sent) {
            sequencer::confirm(partition, now);
            state_.causes().resolve(partition.last_error);
            state_.memory().set_failing(partition, false);
        }
        sequencer::on_acknowledged(partition, sent);
        state_.traffic().count(partition, [&](traffic_stats& sum) {
            sum.records += sent.count;
            sum.batches += 1;
            sum.sent_bytes += sent.wire_bytes();
            sum.uncompressed_bytes += batch_header_bytes + sent.raw_bytes;
            sum.queue_time += sent.first_sent - sent.created;
        });
        set_outcome(sent, std::move(result));
        report_finished(partition);
    }

    void fail(batch& any, const failure& why) noexcept {
        partition_state& partition = *any.partition;
        set_failed(any, why);
        report_finished(partition);
    }

    /// Fails those of a partition's batches that `chosen` picks.
    template <class Predicate>
    void fail_each(partition_state& partition, const failure& why, Predicate chosen) noexcept {
        if (partition.queue.empty()) return;
        for (batch* each : partition.queue) {
            if (!each->done() && chosen(*each)) set_failed(*each, why);
        }
        report_finished(partition);
    }

    /// Fails a partition's batches from the front, for as long as `chosen` picks them.
    template <class Predicate>
    void fail_while(partition_state& partition, const failure& why, Predicate chosen) noexcept {
        for (batch* each : partition.queue) {
            if (each->done()) continue;
            if (!chosen(*each)) break;
            set_failed(*each, why);
        }
        report_finished(partition);
    }

    void fail_all(partition_state& partition, const failure& why) noexcept {
        fail_each(partition, why, [](const batch&) { return true; });
    }

    /// No batch may go under the old producer id. One in doubt may be in the log, and would be doubled under a new id.
    void disown(partition_state& partition, const shared_text& cause) noexcept {
        const bool transactional = state_.transactional();
        fail_each(partition, {broker_errc::unknown_producer_id, cause},
                  [&](const batch& each) { return each.sequenced() && (each.in_doubt || transactional); });
        partition.gap_certain = partition.gap_certain || !transactional;
    }

    /// The attempt went wrong in a way that another may not. It uses up one of `retries`.
    void retry(batch& sent, const failure& why, persistence attempt, time_point now) noexcept {
        if (sent.retries_used < static_cast<std::uint32_t>(settings_of(sent).retries)) {
            ++sent.retries_used;
            retry_uncounted(sent, why, attempt, now);
            return;
        }
        state_.causes().note(sent.partition->last_error, why.cause);
        take_back(sent, attempt);
        fail(sent, why);
    }

    void retry_uncounted(batch& sent, const failure& why, persistence attempt, time_point now) noexcept {
        partition_state& partition = *sent.partition;
        state_.causes().note(partition.last_error, why.cause);
        take_back(sent, attempt);
        ++sent.failures;
        const backoff wait{state_.settings().retry_backoff, state_.settings().retry_backoff_max};
        if (partition.retry_at <= now) partition.retry_at = wait.after_failures(now, sent.failures, state_.random());
        state_.outbox().debug(sent, [&] {
            const auto left = std::chrono::ceil<std::chrono::milliseconds>(partition.retry_at - now);
            return "is retried in " + std::to_string(left.count()) + " ms, after attempt " +
                   std::to_string(sent.attempts) + ": " + why.words();
        });
    }

    /// The batch is in flight no more, and goes again.
    void take_back(batch& sent, persistence attempt) noexcept {
        partition_state& partition = *sent.partition;
        BOOST_ASSERT(sent.in_flight() && partition.in_flight > 0);
        --partition.in_flight;
        sent.move_to(batch::stage::packed);
        if (attempt != persistence::not_written) sent.maybe_written = sent.in_doubt = true;
        sequencer::unconfirm(partition);
        state_.brokers().schedule(partition);
        if (!sent.purged) return;
        partition.has_purged = true;  // The caller is not done with it yet.
        state_.batches().watch(partition, at_once);
    }

    /// Stops waiting for the replies to a partition's batches, which go again.
    void recall(partition_state& partition) noexcept {
        for (auto* each = partition.queue.begin(); partition.in_flight > 0; ++each) {
            BOOST_ASSERT(each != partition.queue.end());
            if (!(*each)->in_flight()) continue;
            state_.outbox().debug(**each, [] { return "is retried: its leader or its log has changed"; });
            take_back(**each, persistence::possibly_written);
        }
    }

private:
    void set_failed(batch& any, const failure& why) noexcept {
        if (any.in_flight()) any.maybe_written = any.in_doubt = true;
        sequencer::unconfirm(*any.partition);
        state_.status().fail_transaction(why);
        set_outcome(any, {why, any.maybe_written ? persistence::possibly_written : persistence::not_written});
        state_.outbox().debug(any, [&] {
            return "fails as " + std::string{to_string(any.result.state)} + " with " + why.error.message() + ": " +
                   why.words();
        });
    }

    static void set_outcome(batch& any, outcome result) noexcept {
        BOOST_ASSERT(!any.done());
        if (any.in_flight()) --any.partition->in_flight;
        if (any.state == batch::stage::open) any.partition->set_open(nullptr);
        any.move_to(batch::stage::done);
        any.result = std::move(result);
    }

    // Staged records are newer than all in their topic's partitions, so they are reported after those.
    void report_finished(partition_state& partition) noexcept {
        topic_state& topic = *partition.topic;
        if (!partition.staging()) report_front(partition);
        if (!topic.staging.first_is_done()) return;
        bool drained = true;
        topic.each_queue(
            [&](const partition_state& each) { drained = drained && (each.staging() || each.queue.empty()); });
        if (!drained) return;
        report_front(topic.staging);
        topic.update_direct();
    }

    // Outcomes are reported from the front only, which keeps callbacks in send order.
    void report_front(partition_state& partition) noexcept {
        while (partition.first_is_done()) {
            batch& first = batch_store::pop(partition);
            if (!sequencer{state_}.retire(partition, first)) {
                const auto evidence = [&] {
                    return "offset " + std::to_string(first.result.base_offset) + " was given out again";
                };
                loss_detector{state_}.on_evidence(first, text_of(evidence));
            }
            if (!first.result.failed) {
                partition.topic->transaction_written = state_.transaction().number();
                if (!partition.loss_evidence) partition.transaction_written = state_.transaction().number();
            }
            complete_batch(state_, first);
        }
        if (partition.has_unsent())
            state_.brokers().schedule(partition, state_.brokers().ready_at(*partition.queue[partition.in_flight]));
    }

    locked& state_;
};

}  // namespace kurier::detail
