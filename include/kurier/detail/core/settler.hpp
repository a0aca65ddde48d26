#pragma once

#include <kurier/detail/core/error_traits.hpp>
#include <kurier/detail/core/recut.hpp>
#include <kurier/detail/core/sequencer.hpp>
#include <kurier/detail/wire/produce_messages.hpp>

namespace kurier::detail {

/// One sending of a batch. It owns a share of the batch, whose bytes therefore outlive the write.
struct attempt {
    batch* source;
    std::uint32_t number;
    batch_header header;

    /// False once the batch has expired or was taken back.
    bool current() const noexcept { return source->state == batch::stage::in_flight && source->attempts == number; }
};

/// Decides what becomes of batches: reported, sent again, cut up or expired. Under the lock.
class settler {
public:
    settler(record_store& store, sequencer& sequences) noexcept : store_(store), sequencer_(sequences) {}

    void succeed(batch& sent, outcome result, time_point now) {
        partition_state& partition = *sent.partition;
        if (partition.queue.front() == &sent) {
            sequencer::confirm(partition, now);
            partition.last_trouble = {};
        }
        store_.tally(partition, [&](traffic_stats& sum) {
            sum.records += sent.count;
            sum.batches += 1;
            sum.sent_bytes += sent.wire_bytes();
            sum.uncompressed_bytes += batch_header_bytes + sent.raw_bytes;
            sum.queue_time += sent.first_sent - sent.created;
        });
        conclude(sent, std::move(result));
        report_finished(partition);
    }

    void fail(batch& any, const failure& why) {
        partition_state& partition = *any.partition;
        give_up(any, why);
        report_finished(partition);
    }

    /// Fails those of a partition's batches that `chosen` picks.
    template <class Predicate>
    void fail_each(partition_state& partition, const failure& why, Predicate chosen) {
        if (partition.queue.empty()) return;
        for (batch* each : partition.queue) {
            if (each->state != batch::stage::done && chosen(*each)) give_up(*each, why);
        }
        report_finished(partition);
    }

    void fail_all(partition_state& partition, const failure& why) {
        fail_each(partition, why, [](const batch&) { return true; });
    }

    /// The attempt went wrong in a way that another may not.
    void retry(batch& sent, const failure& why, bool maybe_written, time_point now) {
        partition_state& partition = *sent.partition;
        store_.note(partition.last_trouble, why.cause);
        take_back(sent, maybe_written);
        if (++sent.failures > static_cast<std::uint32_t>(store_.settings.retries)) return fail(sent, why);
        const backoff wait{store_.settings.retry_backoff, store_.settings.retry_backoff_max};
        if (partition.retry_at <= now) partition.retry_at = wait.after_failures(now, sent.failures, store_.random);
    }

    /// Stops waiting for the replies to a partition's batches, which go again.
    void recall(partition_state& partition) {
        for (auto each = partition.queue.begin(); partition.in_flight > 0; ++each) {
            if ((*each)->state == batch::stage::in_flight) take_back(**each, true);
        }
    }

    void on_reply(batch& sent, const produce_reply_partition& reply, const node& broker, time_point now) {
        using enum broker_errc;
        if (reply.error == none || reply.error == duplicate_sequence_number)
            return succeed(sent, acknowledgement(sent, reply), now);

        const std::string from = to_string(broker) + " answered " + sent.partition->name() + " with ";
        const failure why = because(reply.error, from + describe(reply.error, reply.message));
        const error_traits traits = traits_of(reply.error);
        // With acks=1 a broker that is not the leader has appended nothing.
        const bool maybe_written =
            traits.maybe_written && (reply.error != not_leader_or_follower || store_.settings.acks == acks::all);
        const bool out_of_sequence =
            sequencer_.enabled() && (reply.error == out_of_order_sequence_number || reply.error == unknown_producer_id);
        if (out_of_sequence) return on_out_of_sequence(sent, reply, why, now);

        store_.notices.push_back({log_level::warning, describe(reply.error) + to_string(broker), *why.cause});
        store_.wants_metadata = store_.wants_metadata || traits.refresh;
        // Old brokers say CORRUPT_MESSAGE of a null key on a compacted topic, which no retry mends.
        if (traits.retry && (reply.error != corrupt_message || ++sent.corruptions < 4))
            return retry(sent, why, maybe_written, now);

        take_back(sent, maybe_written);
        if ((reply.error == message_too_large || reply.error == record_list_too_large) && sent.count > 1)
            return mark_for_split(sent, why, now);
        if (!sent.maybe_written && mark_bad_records(sent, reply, from)) return;
        fail(sent, why);
    }

    /// Fails the batches whose time is up.
    void sweep(time_point now) {
        if (now < store_.next_sweep) return;
        time_point next = never;
        store_.each_queue([&](partition_state& partition) {
            while (!partition.queue.empty() && !partition.first_is_done() &&
                   store_.deadline_of(*partition.queue.front()) <= now) {
                fail(*partition.queue.front(), {errc::delivery_timeout, cause_for(partition)});
            }
            if (const batch* open = partition.open(); open != nullptr && store_.stale_at(*open) <= now) {
                store_.seal(partition);
                store_.schedule(partition);
            }
            if (partition.open() != nullptr) next = std::min(next, store_.stale_at(*partition.open()));
            if (!partition.queue.empty()) next = std::min(next, store_.deadline_of(*partition.queue.front()));
        });
        // A sweep visits every partition, so with very many it is not repeated at once.
        store_.next_sweep =
            std::max(next, after(now, std::chrono::microseconds{store_.topics.size() > 100 ? 2000 : 0}));
    }

    /// The last thing that kept a partition's records from being delivered.
    shared_text cause_for(const partition_state& partition) const {
        const bool led = partition.leader != nullptr && partition.leader != &store_.leaderless;
        const bool needs_cluster =
            !led || (sequencer_.enabled() && !sequencer_.identity().valid()) || store_.transaction.enabled();
        const trouble* newest = &partition.last_trouble;
        for (const trouble* other :
             {&std::as_const(partition.topic->last_trouble), led ? &partition.leader->last_trouble : newest,
              needs_cluster ? &store_.cluster_trouble : newest}) {
            if (other->order > newest->order) newest = other;
        }
        if (newest->text) return newest->text;
        if (led) return share(to_string(partition.leader->broker) + " has not answered for " + partition.name());
        return share(partition.name() +
                     (partition.index < 0 ? " is not in the cluster's metadata yet" : " has no leader"));
    }

private:
    static outcome acknowledgement(const batch& sent, const produce_reply_partition& reply) noexcept {
        const bool has_offset =
            reply.error == broker_errc::none && reply.base_offset >= 0 && reply.base_offset < INT64_MAX - INT32_MAX;
        // For a duplicate the broker gives the batch's own timestamp, whatever the topic's kind of time.
        const bool echoed = sent.attempts > 1 && reply.append_time_ms == sent.max_timestamp;
        return {{}, persistence::written, has_offset ? reply.base_offset : -1, echoed ? -1 : reply.append_time_ms};
    }

    void take_back(batch& sent, bool maybe_written) noexcept {
        partition_state& partition = *sent.partition;
        --partition.in_flight;
        sent.state = batch::stage::packed;
        if (maybe_written) sent.maybe_written = sent.in_doubt = true;
        sequencer::doubt(partition);
        store_.schedule(partition);
    }

    void give_up(batch& any, const failure& why) noexcept {
        if (any.state == batch::stage::in_flight) any.maybe_written = any.in_doubt = true;
        sequencer::doubt(*any.partition);
        store_.doom_transaction(why);
        conclude(any, {why, any.maybe_written ? persistence::possibly_written : persistence::not_written});
    }

    static void conclude(batch& any, outcome result) noexcept {
        if (any.state == batch::stage::in_flight) --any.partition->in_flight;
        if (any.state == batch::stage::open) any.partition->open() = nullptr;
        any.state = batch::stage::done;
        any.result = std::move(result);
    }

    // Staged records are newer than all in their topic's partitions, so they are reported after those.
    void report_finished(partition_state& partition) {
        topic_state& topic = *partition.topic;
        if (partition.index >= 0) report_front(partition);
        const auto drained = [](const auto& each) { return each->queue.empty(); };
        if (topic.staging.first_is_done() && std::ranges::all_of(topic.partitions, drained))
            report_front(topic.staging);
    }

    // Outcomes are reported from the front only, which keeps callbacks in send order.
    void report_front(partition_state& partition) {
        while (partition.first_is_done()) {
            batch& first = *partition.queue.front();
            if (!sequencer_.retire(partition, first)) {
                on_loss(partition, "offset " + std::to_string(first.result.base_offset) + " was given out again");
            }
            outcome result = first.result;
            std::uint32_t reported = 0;
            for (const rejection& gone : first.removed) {
                store_.complete(first, gone.position - reported, result);
                if (result.base_offset >= 0) result.base_offset += gone.position - reported;
                store_.complete(first, 1, {gone.why});
                reported = gone.position + 1;
            }
            store_.complete(first, first.count + static_cast<std::uint32_t>(first.removed.size()) - reported, result);
            store_.pop(partition);
        }
        if (partition.queue.size() > partition.in_flight)
            store_.schedule(partition, store_.ready_at(*partition.queue[partition.in_flight]));
    }

    void on_out_of_sequence(batch& sent, const produce_reply_partition& reply, const failure& why, time_point now) {
        partition_state& partition = *sent.partition;
        if (partition.queue.front() != &sent) return take_back(sent, false);  // It followed a batch that failed.
        const bool forgotten = reply.error == broker_errc::unknown_producer_id;
        if (forgotten && reply.log_start_offset < 0 && sent.in_doubt) return retry(sent, why, false, now);  // Mid-move.
        if (sent.in_doubt || store_.transaction.enabled()) {
            take_back(sent, false);
            return fail(sent, why);
        }
        const bool explained = partition.gap_possible || partition.gap_certain;
        sent.must_renumber = true;
        if (explained) return take_back(sent, false);
        store_.notices.push_back(
            {log_level::warning, describe(reply.error), *why.cause + "; going on under a new epoch"});
        if (!forgotten && sent.sequence > 0) on_loss(partition, *why.cause);
        retry(sent, why, false, now);
    }

    void on_loss(partition_state& partition, const std::string& evidence) {
        const failure why =
            because(errc::records_lost, to_string(partition.leader->broker) + " lost acknowledged records of " +
                                            partition.name() + ": " + evidence);
        partition.next_offset = -1;
        store_.notices.push_back({log_level::error, partition.name(), *why.cause, why.error,
                                  delivery_access::make(partition.topic->shared_name, partition.index,
                                                        persistence::possibly_written, why.cause)});
        if (store_.settings.stop_on_data_loss) store_.stop(why);
    }

    void mark_for_split(batch& sent, const failure& why, time_point now) noexcept {
        topic_state& topic = *sent.partition->topic;
        store_.note(sent.partition->last_trouble, why.cause);
        sent.must_split = true;
        topic.batch_limit = std::min(topic.batch_limit, sent.raw_bytes / 2);
        topic.batch_limit_until = after(now, store_.settings.metadata_max_age);
    }

    // True if some records remain, to be sent again without those that the broker named.
    bool mark_bad_records(batch& sent, const produce_reply_partition& reply, const std::string& from) const {
        for (const record_error& named : reply.record_errors) {
            if (named.index < 0 || static_cast<std::uint32_t>(named.index) >= sent.count) continue;
            sent.to_remove.push_back({static_cast<std::uint32_t>(named.index),
                                      because(reply.error, from + describe(reply.error, named.message))});
        }
        std::ranges::sort(sent.to_remove, {}, &rejection::position);
        sent.to_remove.erase(std::ranges::unique(sent.to_remove, {}, &rejection::position).begin(),
                             sent.to_remove.end());
        if (sent.to_remove.empty()) return false;
        if (sent.to_remove.size() < sent.count && !store_.transaction.enabled()) {
            sent.must_renumber = sent.sequenced();
            return true;
        }
        sent.removed = all_rejections(sent);
        sent.count -= static_cast<std::uint32_t>(sent.to_remove.size());
        return false;
    }

    record_store& store_;
    sequencer& sequencer_;
};

}  // namespace kurier::detail
