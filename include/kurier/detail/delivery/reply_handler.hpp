#pragma once

#include <algorithm>
#include <boost/assert.hpp>
#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include <kurier/detail/delivery/batch_outcomes.hpp>
#include <kurier/detail/delivery/batch_splitter.hpp>
#include <kurier/detail/wire/error_traits.hpp>
#include <kurier/detail/wire/produce_messages.hpp>

namespace kurier::detail {

constexpr bool acknowledges(const produce_reply_partition& reply) noexcept {
    return reply.error == broker_errc::none || reply.error == broker_errc::duplicate_sequence_number;
}

/// Decides what a broker's answer for a batch means: written, to be sent again, to be split, or failed.
class reply_handler {
public:
    explicit reply_handler(locked& state) noexcept : state_(state) {}

    void on_reply(batch& sent, const produce_reply_partition& reply, const node& broker, time_point now) {
        BOOST_ASSERT(sent.in_flight());
        if (!acknowledges(reply)) {
            on_error(sent, reply, broker, now);
        } else if (taken_for_another(sent, reply)) {
            on_id_shared(*sent.partition);
        } else {
            if (reply.error == broker_errc::none && (sent.attempts == 1 || reply.append_time_ms < 0))
                sent.partition->topic->has_create_time = reply.append_time_ms < 0;
            outcomes_.succeed(sent, acknowledgement(sent, reply), now);
        }
    }

    /// A leader that was given up has acknowledged the batch after all.
    void on_late_success(batch& sent, const produce_reply_partition& reply, time_point now) noexcept {
        if (taken_for_another(sent, reply)) return;
        partition_state& partition = *sent.partition;
        outcomes_.succeed(sent, acknowledgement(sent, reply), now);
        sequencer::unconfirm(partition);  // The present leader has confirmed nothing.
        state_.brokers().schedule(partition);
    }

private:
    // For a duplicate the broker gives the timestamp of the batch that it has. If that is not ours, the id is not.
    static bool taken_for_another(const batch& sent, const produce_reply_partition& reply) noexcept {
        return sent.log_unproven && sent.in_doubt && sent.partition->topic->has_create_time &&
               reply.append_time_ms >= 0 && reply.append_time_ms != sent.max_timestamp;
    }

    void on_id_shared(partition_state& partition) noexcept {
        outcomes_.recall(partition);
        partition.next_offset = -1;
        outcomes_.disown(partition, text_of([&] {
                             return "the cluster may be a new one, where another producer has written to " +
                                    partition.name() + " under this one's id";
                         }));
    }

    static outcome acknowledgement(const batch& sent, const produce_reply_partition& reply) noexcept {
        const bool has_offset =
            reply.error == broker_errc::none && reply.base_offset >= 0 && reply.base_offset < INT64_MAX - INT32_MAX;
        // For a duplicate the broker gives the batch's own timestamp, whatever the topic's kind of time.
        const bool echoed = sent.attempts > 1 && reply.append_time_ms == sent.max_timestamp;
        return {{}, persistence::written, has_offset ? reply.base_offset : -1, echoed ? -1 : reply.append_time_ms};
    }

    void on_error(batch& sent, const produce_reply_partition& reply, const node& broker, time_point now) {
        using enum broker_errc;
        const std::string from = to_string(broker) + " answered " + sent.partition->name() + " with ";
        const failure why = because(reply.error, from + describe(reply.error, reply.message));
        const error_traits traits = traits_of(reply.error);
        // With acks=1 a broker that is not the leader has appended nothing.
        const bool maybe_written =
            traits.maybe_written && (reply.error != not_leader_or_follower || state_.settings().acks == acks::all);
        const persistence attempt = maybe_written ? persistence::possibly_written : persistence::not_written;
        // Without transactions nobody fences us, so a higher epoch is that of a stranger who has our id.
        const bool out_of_sequence = reply.error == out_of_order_sequence_number ||
                                     reply.error == unknown_producer_id ||
                                     (reply.error == invalid_producer_epoch && !state_.transactional());
        if (out_of_sequence && sequencer_.enabled()) {
            state_.outbox().debug(sent, [&] { return "is out of sequence: " + why.words(); });
            on_out_of_sequence(sent, reply, why, now);
            return;
        }

        state_.outbox().log(
            log_level::warning, [&] { return describe(reply.error) + to_string(broker); }, why.cause);
        if (traits.refresh) state_.metadata().mark_stale();
        // Old brokers say CORRUPT_MESSAGE of a null key on a compacted topic, which no retry mends.
        if (reply.error == corrupt_message) ++sent.corruptions;
        if (traits.retry && (reply.error != corrupt_message || sent.corruptions < 4)) {
            state_.memory().set_failing(*sent.partition, true);
            if (traits.refresh && !settings_of(sent).leader_changes_use_retries) {
                outcomes_.retry_uncounted(sent, why, attempt, now);
            } else {
                outcomes_.retry(sent, why, attempt, now);
            }
            return;
        }

        outcomes_.take_back(sent, attempt);
        if ((reply.error == message_too_large || reply.error == record_list_too_large) && sent.count > 1) {
            mark_for_split(sent, why, now);
            return;
        }
        if (!sent.maybe_written && mark_bad_records(sent, reply, from)) return;
        outcomes_.fail(sent, why);
    }

    void on_out_of_sequence(batch& sent, const produce_reply_partition& reply, const failure& why,
                            time_point now) noexcept {
        partition_state& partition = *sent.partition;
        if (partition.queue.front() != &sent) {
            outcomes_.take_back(sent, persistence::not_written);  // It followed a batch that failed.
            return;
        }
        const bool forgotten = reply.error == broker_errc::unknown_producer_id;
        const bool fenced = reply.error == broker_errc::invalid_producer_epoch;
        if (forgotten && reply.log_start_offset < 0 && sent.in_doubt) {
            outcomes_.retry(sent, why, persistence::not_written, now);  // Mid-move.
            return;
        }
        const bool explained = !fenced && (partition.gap_possible || partition.gap_certain);
        if (!forgotten && !explained && sent.identity.id == state_.identity().get().id) sequencer_.give_up_identity();
        if (sent.in_doubt || state_.transactional()) {
            outcomes_.take_back(sent, persistence::not_written);
            outcomes_.fail(sent, why);
            return;
        }
        sent.must_renumber = true;
        if (explained) {
            outcomes_.take_back(sent, persistence::not_written);
            return;
        }
        state_.outbox().log(log_level::warning, "sequence",
                            text_of([&] { return why.words() + "; going on from sequence 0"; }));
        if (!forgotten && !fenced && sent.sequence > partition.disorder_until && !sequencer::overtaken(sent))
            loss_detector{state_}.on_evidence(sent, why.cause);
        outcomes_.retry_uncounted(sent, why, persistence::not_written, now);
    }

    void mark_for_split(batch& sent, const failure& why, time_point now) noexcept {
        topic_state& topic = *sent.partition->topic;
        state_.causes().note(sent.partition->last_error, why.cause);
        state_.outbox().debug(sent, [&] { return "is split and retried: " + why.words(); });
        sent.must_split = true;
        topic.batch_limit = std::min(topic.batch_limit, sent.raw_bytes / 2);
        topic.batch_limit_until = after(now, state_.settings().metadata_max_age);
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
        if (bad.size() < sent.count && !state_.transactional()) {
            state_.outbox().debug(sent, [&] {
                return "is retried without " + std::to_string(bad.size()) + " bad records: " + bad.front().why.words();
            });
            sent.to_remove = std::move(bad);
            sent.must_renumber = sent.sequenced();
            return true;
        }
        sent.removed = all_rejections(sent, bad);
        sent.count -= static_cast<std::uint32_t>(bad.size());
        return false;
    }

    locked& state_;
    batch_outcomes outcomes_{state_};
    sequencer sequencer_{state_};
};

}  // namespace kurier::detail
