#pragma once

#include <map>
#include <vector>

#include <kurier/detail/delivery/batch_splitter.hpp>
#include <kurier/detail/delivery/sequencer.hpp>
#include <kurier/detail/wire/error_traits.hpp>
#include <kurier/detail/wire/produce_messages.hpp>

namespace kurier::detail {

/// One sending of a batch. It owns a share of the batch, whose bytes therefore outlive the write.
struct attempt {
    batch* source;
    std::uint32_t number;
    batch_header header;

    /// False once the batch has expired or was taken back.
    bool current() const noexcept { return source->state == batch::stage::in_flight && source->attempts == number; }

    /// Whether it was taken back, but an acknowledgement of it would still be one of the batch as it is now.
    bool superseded() const noexcept {
        const bool unsettled = source->state == batch::stage::packed || source->state == batch::stage::in_flight;
        return unsettled && !current() && source->sequenced() && source->to_remove.empty() &&
               source->identity == producer_identity{header.producer_id, header.producer_epoch} &&
               static_cast<std::int32_t>(source->sequence & INT32_MAX) == header.base_sequence;
    }
};

constexpr bool acknowledges(const produce_reply_partition& reply) noexcept {
    return reply.error == broker_errc::none || reply.error == broker_errc::duplicate_sequence_number;
}

/// Decides what becomes of batches: reported, sent again, cut up or expired. Under the lock.
class settler {
public:
    settler(record_store& store, sequencer& sequences) noexcept : store_(store), sequencer_(sequences) {}

    void succeed(batch& sent, outcome result, time_point now) noexcept {
        partition_state& partition = *sent.partition;
        if (partition.queue.front() == &sent) {
            sequencer::confirm(partition, now);
            store_.causes.resolve(partition.last_trouble);
            store_.set_failing(partition, false);
        }
        sequencer::on_acknowledged(partition, sent);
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

    void fail(batch& any, const failure& why) noexcept {
        partition_state& partition = *any.partition;
        give_up(any, why);
        report_finished(partition);
    }

    /// Fails those of a partition's batches that `chosen` picks.
    template <class Predicate>
    void fail_each(partition_state& partition, const failure& why, Predicate chosen) noexcept {
        if (partition.queue.empty()) return;
        for (batch* each : partition.queue) {
            if (each->state != batch::stage::done && chosen(*each)) give_up(*each, why);
        }
        report_finished(partition);
    }

    void fail_all(partition_state& partition, const failure& why) noexcept {
        fail_each(partition, why, [](const batch&) { return true; });
    }

    /// No batch may go under the old producer id. One in doubt may be in the log, and would be doubled under a new id.
    void disown(partition_state& partition, const shared_text& cause) noexcept {
        const bool transactional = store_.transaction.enabled();
        fail_each(partition, {broker_errc::unknown_producer_id, cause},
                  [&](const batch& each) { return each.sequenced() && (each.in_doubt || transactional); });
        partition.gap_certain = partition.gap_certain || !transactional;
    }

    /// The attempt went wrong in a way that another may not.
    void retry(batch& sent, const failure& why, bool maybe_written, time_point now, bool counted = true) noexcept {
        partition_state& partition = *sent.partition;
        store_.causes.note(partition.last_trouble, why.cause);
        take_back(sent, maybe_written);
        ++sent.failures;
        if (counted && ++sent.retries_used > static_cast<std::uint32_t>(store_.settings.retries))
            return fail(sent, why);
        const backoff wait{store_.settings.retry_backoff, store_.settings.retry_backoff_max};
        if (partition.retry_at <= now) partition.retry_at = wait.after_failures(now, sent.failures, store_.random);
    }

    /// The batch is in flight no more, and goes again.
    void take_back(batch& sent, bool maybe_written) noexcept {
        partition_state& partition = *sent.partition;
        --partition.in_flight;
        sent.state = batch::stage::packed;
        if (maybe_written) sent.maybe_written = sent.in_doubt = true;
        sequencer::doubt(partition);
        store_.schedule(partition);
    }

    /// Stops waiting for the replies to a partition's batches, which go again.
    void recall(partition_state& partition) noexcept {
        for (auto each = partition.queue.begin(); partition.in_flight > 0; ++each) {
            if ((*each)->state == batch::stage::in_flight) take_back(**each, true);
        }
    }

    void on_reply(batch& sent, const produce_reply_partition& reply, const node& broker, time_point now) {
        using enum broker_errc;
        if (acknowledges(reply)) {
            if (taken_for_another(sent, reply)) return on_stranger(*sent.partition);
            if (reply.error == none && (sent.attempts == 1 || reply.append_time_ms < 0))
                sent.partition->topic->has_create_time = reply.append_time_ms < 0;
            return succeed(sent, acknowledgement(sent, reply), now);
        }

        const std::string from = to_string(broker) + " answered " + sent.partition->name() + " with ";
        const failure why = because(reply.error, from + describe(reply.error, reply.message));
        const error_traits traits = traits_of(reply.error);
        // With acks=1 a broker that is not the leader has appended nothing.
        const bool maybe_written =
            traits.maybe_written && (reply.error != not_leader_or_follower || store_.settings.acks == acks::all);
        // Without transactions nobody fences us, so a higher epoch is that of a stranger who has our id.
        const bool out_of_sequence = reply.error == out_of_order_sequence_number ||
                                     reply.error == unknown_producer_id ||
                                     (reply.error == invalid_producer_epoch && !store_.transaction.enabled());
        if (out_of_sequence && sequencer_.enabled()) return on_out_of_sequence(sent, reply, why, now);

        store_.log(
            log_level::warning, [&] { return describe(reply.error) + to_string(broker); }, why.cause);
        store_.wants_metadata = store_.wants_metadata || traits.refresh;
        // Old brokers say CORRUPT_MESSAGE of a null key on a compacted topic, which no retry mends.
        if (traits.retry && (reply.error != corrupt_message || ++sent.corruptions < 4)) {
            store_.set_failing(*sent.partition, true);
            return retry(sent, why, maybe_written, now, !traits.refresh || store_.settings.leader_changes_use_retries);
        }

        take_back(sent, maybe_written);
        if ((reply.error == message_too_large || reply.error == record_list_too_large) && sent.count > 1)
            return mark_for_split(sent, why, now);
        if (!sent.maybe_written && mark_bad_records(sent, reply, from)) return;
        fail(sent, why);
    }

    /// A leader that was given up has acknowledged the batch after all.
    void on_late_success(batch& sent, const produce_reply_partition& reply, time_point now) noexcept {
        if (taken_for_another(sent, reply)) return;
        partition_state& partition = *sent.partition;
        succeed(sent, acknowledgement(sent, reply), now);
        sequencer::doubt(partition);  // The present leader has confirmed nothing.
        store_.schedule(partition);
    }

    /// Fails the batches whose time is up. False if it has left some for another call, to keep the lock short.
    bool sweep(time_point now) noexcept {
        constexpr int most_partitions = 1000;
        for (int swept = 0; swept < most_partitions; ++swept) {
            auto* const partition = store_.timeouts.take_due<partition_state>(now);
            if (partition == nullptr) return true;
            expire(*partition, now);
        }
        return false;
    }

    /// The last thing that kept a partition's records from being delivered.
    shared_text cause_for(const partition_state& partition) const noexcept {
        const bool needs_cluster =
            (sequencer_.enabled() && !sequencer_.identity().valid()) || store_.transaction.enabled();
        if (shared_text trouble = store_.trouble_of(partition, needs_cluster)) return trouble;
        return text_of([&] {
            if (store_.led(partition))
                return to_string(partition.leader->broker) + " has not answered for " + partition.name();
            const bool known = partition.index >= 0 && partition.index < partition.topic->partition_count;
            return partition.name() + (known ? " has no leader" : " is not in the cluster's metadata yet");
        });
    }

    /// The same for the records that have waited longest, or null if none wait.
    shared_text cause_of_delay() const noexcept {
        const partition_state* oldest = nullptr;
        store_.timeouts.each<partition_state>([&](const partition_state& each) {
            if (!each.queue.empty() &&
                (oldest == nullptr || each.queue.front()->created < oldest->queue.front()->created))
                oldest = &each;
        });
        return oldest != nullptr ? cause_for(*oldest) : nullptr;
    }

    bool suspects_losses() const noexcept { return topics_with_evidence_ > 0; }

    /// Metadata has shown whether the topic's log is a new one, which explains what looked like a loss.
    void judge_losses(topic_state& topic, std::uint64_t query, bool new_log) noexcept {
        if (!topic.loss_seen_after) return;
        if (!new_log && query <= *topic.loss_seen_after) return store_.ask_about(topic);
        topic.loss_seen_after.reset();
        --topic.users;
        --topics_with_evidence_;
        if (new_log) on_log_gone(topic);
        for (const auto& partition : topic.partitions) {
            const shared_text evidence = std::exchange(partition->loss_evidence, nullptr);
            if (!evidence) continue;
            if (!new_log) report_loss(*partition, evidence);
            partition->transaction_written = sequencer_.transaction_number;
        }
    }

    /// A transaction cannot commit whole if it may have written to a log that is gone.
    void on_log_gone(const topic_state& topic) noexcept {
        const auto written = [this](const auto& each) { return written_in_transaction(*each); };
        if (std::ranges::none_of(topic.partitions, written)) return;
        store_.doom_transaction(because(errc::transaction_failed, [&] {
            return "topic " + std::string{topic.name} + " was deleted, maybe with records of this transaction";
        }));
    }

private:
    bool written_in_transaction(const partition_state& partition) const noexcept {
        return partition.transaction_written == sequencer_.transaction_number;
    }

    // For a duplicate the broker gives the timestamp of the batch that it has. If that is not ours, the id is not.
    static bool taken_for_another(const batch& sent, const produce_reply_partition& reply) noexcept {
        return sent.log_unproven && sent.in_doubt && sent.partition->topic->has_create_time &&
               reply.append_time_ms >= 0 && reply.append_time_ms != sent.max_timestamp;
    }

    void on_stranger(partition_state& partition) noexcept {
        recall(partition);
        partition.next_offset = -1;
        disown(partition, text_of([&] {
                   return "the cluster may be a new one, where another producer has written to " + partition.name() +
                          " under this one's id";
               }));
    }

    static outcome acknowledgement(const batch& sent, const produce_reply_partition& reply) noexcept {
        const bool has_offset =
            reply.error == broker_errc::none && reply.base_offset >= 0 && reply.base_offset < INT64_MAX - INT32_MAX;
        // For a duplicate the broker gives the batch's own timestamp, whatever the topic's kind of time.
        const bool echoed = sent.attempts > 1 && reply.append_time_ms == sent.max_timestamp;
        return {{}, persistence::written, has_offset ? reply.base_offset : -1, echoed ? -1 : reply.append_time_ms};
    }

    void expire(partition_state& partition, time_point now) noexcept {
        const auto late = [&](const batch& each) { return store_.deadline_of(each) <= now; };
        const auto first_unsettled = [&] {
            const auto found = std::ranges::find_if(
                partition.queue, [](const batch* each) { return each->state != batch::stage::done; });
            return found != partition.queue.end() ? *found : nullptr;
        };
        if (const batch* first = first_unsettled(); first != nullptr && late(*first)) {
            const failure why{errc::delivery_timeout, cause_for(partition)};
            for (batch* each : partition.queue) {
                if (each->state == batch::stage::done) continue;
                if (!late(*each)) break;
                give_up(*each, why);
            }
            report_finished(partition);
        }
        if (const batch* open = partition.open(); open != nullptr && store_.stale_at(*open) <= now) {
            store_.seal(partition);
            store_.schedule(partition);
        }
        if (partition.open() != nullptr) store_.timeouts.add(partition, store_.stale_at(*partition.open()));
        if (const batch* first = first_unsettled()) store_.timeouts.add(partition, store_.deadline_of(*first));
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
    void report_finished(partition_state& partition) noexcept {
        topic_state& topic = *partition.topic;
        if (partition.index >= 0) report_front(partition);
        if (!topic.staging.first_is_done()) return;
        bool drained = true;
        topic.each_queue(
            [&](const partition_state& each) { drained = drained && (each.index < 0 || each.queue.empty()); });
        if (!drained) return;
        report_front(topic.staging);
        topic.update_direct();
    }

    // Outcomes are reported from the front only, which keeps callbacks in send order.
    void report_front(partition_state& partition) noexcept {
        while (partition.first_is_done()) {
            batch& first = store_.pop(partition);
            if (!sequencer_.retire(partition, first)) {
                on_loss(first, text_of([&] {
                            return "offset " + std::to_string(first.result.base_offset) + " was given out again";
                        }));
            }
            if (!first.result.failed) {
                partition.topic->transaction_written = sequencer_.transaction_number;
                if (!partition.loss_evidence) partition.transaction_written = sequencer_.transaction_number;
            }
            store_.complete(first);
        }
        if (partition.queue.size() > partition.in_flight)
            store_.schedule(partition, store_.ready_at(*partition.queue[partition.in_flight]));
    }

    void on_out_of_sequence(batch& sent, const produce_reply_partition& reply, const failure& why,
                            time_point now) noexcept {
        partition_state& partition = *sent.partition;
        if (partition.queue.front() != &sent) return take_back(sent, false);  // It followed a batch that failed.
        const bool forgotten = reply.error == broker_errc::unknown_producer_id;
        const bool fenced = reply.error == broker_errc::invalid_producer_epoch;
        if (forgotten && reply.log_start_offset < 0 && sent.in_doubt) return retry(sent, why, false, now);  // Mid-move.
        const bool explained = !fenced && (partition.gap_possible || partition.gap_certain);
        if (!forgotten && !explained && sent.identity.id == sequencer_.identity().id) sequencer_.give_up_identity();
        if (sent.in_doubt || store_.transaction.enabled()) {
            take_back(sent, false);
            return fail(sent, why);
        }
        sent.must_renumber = true;
        if (explained) return take_back(sent, false);
        store_.log(log_level::warning, "sequence", text_of([&] { return why.words() + "; going on from sequence 0"; }));
        if (!forgotten && !fenced && sent.sequence > partition.disorder_until && !sequencer::overtaken(sent))
            on_loss(sent, why.cause);
        retry(sent, why, false, now, false);
    }

    // A batch that named its topic may have reached a newer one of that name, which only metadata can tell.
    void on_loss(const batch& witness, const shared_text& evidence) noexcept {
        partition_state& partition = *witness.partition;
        topic_state& topic = *partition.topic;
        partition.next_offset = -1;
        const shared_text words = text_of([&] {
            return (store_.led(partition) ? to_string(partition.leader->broker) : "a broker") +
                   " lost acknowledged records of " + partition.name() + ": " + std::string{view_of(evidence)};
        });
        if (!witness.sent_by_name || topic.id == uuid{}) return report_loss(partition, words);
        partition.loss_evidence = words ? words : topic.shared_name;
        if (!std::exchange(topic.loss_seen_after, store_.metadata_queries)) {
            ++topic.users;
            ++topics_with_evidence_;
        }
        store_.ask_about(topic);
    }

    void report_loss(const partition_state& partition, const shared_text& cause) noexcept {
        const failure why{errc::records_lost, cause};
        const delivery about =
            delivery_access::make(partition.topic->shared_name, partition.index, persistence::possibly_written, cause);
        if (!invoke_noexcept([&] { store_.notices.push_back({log_level::error, {}, {}, why.error, about}); }))
            store_.unnoted_loss = true;
        sequencer_.give_up_identity();
        if (written_in_transaction(partition)) store_.doom_transaction(why);
        store_.nudge();
        if (store_.settings.stop_on_data_loss) store_.stop(why);
    }

    void mark_for_split(batch& sent, const failure& why, time_point now) noexcept {
        topic_state& topic = *sent.partition->topic;
        store_.causes.note(sent.partition->last_trouble, why.cause);
        sent.must_split = true;
        topic.batch_limit = std::min(topic.batch_limit, sent.raw_bytes / 2);
        topic.batch_limit_until = after(now, store_.settings.metadata_max_age);
    }

    // True if some records remain, to be sent again without those that the broker named.
    bool mark_bad_records(batch& sent, const produce_reply_partition& reply, const std::string& from) const {
        std::map<std::uint32_t, const record_error*> named;
        for (const record_error& each : reply.record_errors) {
            if (each.index >= 0 && std::cmp_less(each.index, sent.count))
                named.emplace(static_cast<std::uint32_t>(each.index), &each);
        }
        if (named.empty()) return false;
        std::vector<rejection> bad;
        bad.reserve(named.size());
        for (const auto& [position, told] : named)
            bad.push_back({position, because(reply.error, from + describe(reply.error, told->message))});
        if (bad.size() < sent.count && !store_.transaction.enabled()) {
            sent.to_remove = std::move(bad);
            sent.must_renumber = sent.sequenced();
            return true;
        }
        sent.removed = all_rejections(sent, bad);
        sent.count -= static_cast<std::uint32_t>(bad.size());
        return false;
    }

    record_store& store_;
    sequencer& sequencer_;
    std::size_t topics_with_evidence_ = 0;
};

}  // namespace kurier::detail
