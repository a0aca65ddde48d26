#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <utility>

#include <kurier/detail/delivery/reply_handler.hpp>
#include <kurier/detail/spool/batch_edits.hpp>
#include <kurier/detail/spool/spool_exchange.hpp>
#include <kurier/detail/spool/spool_topics.hpp>

namespace kurier::detail {

/// Decides what the end of an attempt means for a queue's first batch: delivered, to be sent again as it is or under
/// new numbers, to be split, or refused. Only what is wrong with a record itself refuses it; all else may be mended.
class spool_outcomes {
public:
    spool_outcomes(shared_state& shared, backlog& records, spool_topic& topic, tracked_queue& queue,
                   time_point now) noexcept
        : shared_(shared),
          backlog_(records),
          topic_(topic),
          queue_(queue),
          batch_(queue.records().front.front()),
          edits_(records, *queue.named),
          now_(now) {}

    void on_attempt_over() {
        const std::shared_ptr<spool_attempt> attempt = std::exchange(batch_.attempt, nullptr);
        if (!attempt->reply) {
            batch_.maybe_written = batch_.in_doubt = true;
            retry_later(attempt->unanswered);
        } else if (acknowledges(*attempt->reply)) {
            on_acknowledged(*attempt);
        } else {
            on_error(*attempt->reply,
                     to_string(attempt->broker) + " answered " + queue_.named->first.name() + " with ");
        }
    }

    void on_too_large(const failure& why) {
        if (batch_.count == 1) {
            refuse_all(why);
            return;
        }
        topic_.batch_limit = std::min<std::size_t>(topic_.batch_limit, batch_.extents.total_bytes() / 2);
        topic_.batch_limit_until = after(now_, shared_.settings().metadata_max_age);
        edits_.split(topic_.batch_limit, UINT32_MAX, "their batch had to be split");
    }

    void refuse_all(const failure& why) {
        count_failed(batch_.count);
        edits_.refuse_all(why);
    }

private:
    void on_acknowledged(const spool_attempt& attempt) {
        if (batch_.intent->identity == queue_.identity) {
            queue_.next_sequence = std::int64_t{batch_.intent->sequence} + batch_.count;
            queue_.spent = {};
        }
        queue_.failures = queue_.corruptions = 0;
        queue_.troubled_since = never;
        with_partition([&](locked& state, partition_state& partition) {
            state.causes().resolve(partition.last_error);
            state.traffic().count(partition, [&](traffic_stats& sum) {
                sum.records += batch_.count;
                sum.batches += 1;
                sum.sent_bytes += attempt.sent_bytes;
                sum.uncompressed_bytes += attempt.plain_bytes;
            });
        });
        if (backlog_.reports().sees_deliveries()) tell_interceptors(attempt);
        backlog_.pop_first(queue_.records());
    }

    void tell_interceptors(const spool_attempt& attempt) {
        const produce_reply_partition& reply = *attempt.reply;
        const bool has_offset =
            reply.error == broker_errc::none && reply.base_offset >= 0 && reply.base_offset < INT64_MAX - INT32_MAX;
        std::int64_t offset = reply.base_offset;
        // For a duplicate the broker gives the batch's own timestamp, whatever the topic's kind of time.
        const bool has_append_time =
            reply.append_time_ms >= 0 && (!batch_.in_doubt || reply.append_time_ms != attempt.max_timestamp);
        delivery outcome =
            delivery_access::make(share(attempt.topic), attempt.partition, persistence::written, nullptr);
        for (const std::int64_t given : attempt.timestamps) {
            if (has_offset) delivery_access::offset(outcome) = offset++;
            delivery_access::time(outcome) =
                timestamp{std::chrono::milliseconds{has_append_time ? reply.append_time_ms : given}};
            backlog_.reports().on_delivered(outcome);
        }
    }

    void on_error(const produce_reply_partition& reply, const std::string& from) {
        using enum broker_errc;
        const failure why = because(reply.error, from + describe(reply.error, reply.message));
        const error_traits traits = traits_of(reply.error);
        backlog_.reports().log(log_level::warning, describe(reply.error) + topic_.held->own_name, why.words());
        if (traits.maybe_written) batch_.maybe_written = batch_.in_doubt = true;
        if (traits.refresh) shared_.lock().metadata().mark_stale();

        if (reply.error == out_of_order_sequence_number || reply.error == unknown_producer_id ||
            reply.error == invalid_producer_epoch) {
            edits_.renumber(why.words());
            retry_later(why);
            return;
        }
        if (!batch_.in_doubt && batch_.intent->identity == queue_.identity)
            queue_.spent = {};  // Its numbers were never used.

        // Old brokers say CORRUPT_MESSAGE of a null key on a compacted topic, which no retry mends.
        const bool corrupt = reply.error == corrupt_message && ++queue_.corruptions >= 4;
        if (reply.error == message_too_large || reply.error == record_list_too_large) {
            on_too_large(why);
        } else if (reply.error == invalid_record || reply.error == invalid_timestamp || corrupt) {
            on_bad_records(reply, from, why);
        } else if (reply.error == invalid_topic_exception) {
            refuse_all(why);
        } else {
            retry_later(why);
        }
    }

    // A broker that does not name them is asked about each half.
    void on_bad_records(const produce_reply_partition& reply, const std::string& from, const failure& why) {
        if (backlog_.read(batch_, [](const entry& /*record*/) {}) < batch_.count) {  // The broker's indexes are off.
            edits_.split(SIZE_MAX, UINT32_MAX, "others in their batch are damaged");
            return;
        }

        // Each record's own words would take more room than the records.
        constexpr std::size_t most_with_own_words = 8;
        const bool few = reply.record_errors.size() <= most_with_own_words;
        std::map<std::uint32_t, failure> named;
        for (const record_error& each : reply.record_errors) {
            if (each.index >= 0 && std::cmp_less(each.index, batch_.count))
                named.emplace(static_cast<std::uint32_t>(each.index),
                              few ? because(reply.error, from + describe(reply.error, each.message)) : why);
        }
        if (named.size() == batch_.count || batch_.count == 1)
            batch_.reported_as_doubled = true;  // None is sent again.
        if (batch_.count == 1) named.try_emplace(0, why);
        if (named.empty()) {
            edits_.split(SIZE_MAX, (batch_.count + 1) / 2, "the broker has refused others in their batch");
            return;
        }
        count_failed(named.size());
        edits_.refuse([&named](std::uint32_t index) {
            const auto found = named.find(index);
            return found != named.end() ? found->second : failure{};
        });
    }

    void retry_later(const failure& why) {
        const backoff wait{shared_.settings().retry_backoff, shared_.settings().retry_backoff_max};
        queue_.retry_at = wait.after_failures(now_, ++queue_.failures, shared_.lock().random());
        with_partition([&](locked& state, partition_state& partition) {
            state.causes().note(partition.last_error, why.cause);
            state.traffic().count(partition, [](traffic_stats& sum) { ++sum.retries; });
        });
    }

    void count_failed(std::size_t records) noexcept { shared_.lock().traffic().count_failed(topic_.held, records); }

    template <class Visit>
    void with_partition(Visit visit) {
        locked state = shared_.lock();
        topic_state& known = *topic_.held;
        const bool listed = queue_.partition() >= 0 && queue_.partition() < std::ssize(known.partitions);
        visit(state, listed ? known.partition(queue_.partition()) : known.staging);
    }

    shared_state& shared_;
    backlog& backlog_;
    spool_topic& topic_;
    tracked_queue& queue_;
    stored_batch& batch_;
    batch_edits edits_;
    const time_point now_;
};

}  // namespace kurier::detail
