#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <memory>
#include <utility>

#include <kurier/detail/delivery/reporter.hpp>
#include <kurier/detail/spool/queue_survey.hpp>
#include <kurier/detail/spool/spool_outcomes.hpp>

namespace kurier::detail {

// A spool writes each record once by three rules.
//
// 1. A batch's intent is synced before the batch is sent. Until it is acknowledged, it is only ever repeated as it is,
//    or given up and reported.
// 2. A partition has one batch in doubt, since a broker that has restarted remembers only one. Batches are as large as
//    a request instead.
// 3. No new batch goes under the producer id of an earlier run, or one whose last batch was given up. The broker
//    compares only numbers, and would acknowledge new records without writing them.

/// Numbers a spool's batches, and sends them.
class spool_sender {
public:
    spool_sender(shared_state& shared, backlog& records, spool_topics& topics, buffer_pool& pool,
                 std::chrono::milliseconds id_expiration) noexcept
        : shared_(shared),
          backlog_(records),
          topics_(topics),
          encoder_(shared, records, pool),
          id_expiration_(id_expiration) {}

    /// Takes in the answers that have come. Returns whether any batch is still in flight.
    bool take_answers(time_point now) {
        bool any_left = false;
        topics_.each_with_records([&](spool_topic& topic) {
            for (auto& [partition, each] : topic.queues) {
                const std::list<stored_batch>& front = each.records().front;
                const spool_attempt* const attempt = front.empty() ? nullptr : front.front().attempt.get();
                if (attempt != nullptr && (attempt->reply || attempt->unanswered)) {
                    spool_outcomes{shared_, backlog_, topic, each, now}.on_attempt_over();
                } else if (attempt != nullptr) {
                    any_left = true;
                }
            }
        });
        return any_left;
    }

    void send(network_client& client, poll_context& timing, const clock_function& clock) {
        queue_survey survey{shared_, topics_, client, timing};
        for (const queue_survey::target& each : survey.to_refuse) {
            if (backlog_.first_batch(each.queue->records(), each.topic->batch_limit) != nullptr)
                outcomes_of(each, timing).refuse_all(each.hopeless);
            timing.wake_by(at_once);
        }

        cluster_ = crc32c(as_bytes(client.context().proof.cluster_id.value_or("")));
        has_unsaved_intents_ = false;
        bool runs_dry = false;
        for (auto& [id, work] : survey.by_broker) {
            const session* const open = client.session_to(work.broker);
            if (open == nullptr) client.connect(work.broker, timing);
            if (open != nullptr && open->foreign()) shared_.lock().metadata().mark_stale();
            if (open == nullptr || !open->ready() || open->foreign()) work.targets.clear();
            // Intents take a sync, so the next are made together, once some connection has only retries to send.
            runs_dry = runs_dry || (!work.targets.empty() && open->can_send(timing.now()) &&
                                    std::ranges::none_of(work.targets, is_next));
        }
        for (auto& [id, work] : survey.by_broker) {
            std::erase_if(work.targets, [&](const queue_survey::target& each) {
                return !(runs_dry || has_intent(each)) || !prepare(each, timing);
            });
        }
        if (has_unsaved_intents_) backlog_.save();
        if (clock) timing.advance_to(clock());

        for (auto& [id, work] : survey.by_broker) {
            session* const open = client.session_to(work.broker);
            if (!work.targets.empty() && open->can_send(timing.now())) send_request(*open, work, timing);
        }
    }

private:
    static bool has_intent(const queue_survey::target& to) noexcept {
        const std::list<stored_batch>& front = to.queue->records().front;
        return !front.empty() && front.front().intent;
    }

    static bool is_next(const queue_survey::target& to) noexcept { return has_intent(to) && to.queue->failures == 0; }

    spool_outcomes outcomes_of(const queue_survey::target& to, const poll_context& timing) noexcept {
        return {shared_, backlog_, *to.topic, *to.queue, timing.now()};
    }

    // Gives the queue's first batch an intent that holds on this cluster. False if that must wait.
    bool prepare(const queue_survey::target& to, poll_context& timing) {
        record_queue& records = to.queue->records();
        stored_batch* batch = backlog_.first_batch(records, to.topic->batch_limit);
        if (batch != nullptr && batch->intent) {
            const uuid& old_id = batch->intent->topic_id;
            const bool same_topic = old_id == to.topic_id || old_id == uuid{} || to.topic_id == uuid{};
            if (same_topic && batch->intent->cluster == cluster_) return true;
            batch_edits{backlog_, *to.queue->named}.renumber("the topic or the cluster is a new one");
        }
        if (batch != nullptr && batch->count > 1 && batch->extents.total_bytes() > to.topic->batch_limit) {
            batch_edits{backlog_, *to.queue->named}.split(to.topic->batch_limit, UINT32_MAX, {});
            batch = backlog_.first_batch(records, to.topic->batch_limit);
        }
        if (batch == nullptr || !choose_identity(*to.queue, *batch)) return false;

        const producer_identity& identity = to.queue->identity;
        const auto sequence = static_cast<std::int32_t>(identity.valid() ? to.queue->next_sequence : -1);
        batch->intent = {identity, sequence, to.topic_id, cluster_, std::max<std::int64_t>(wall_ms(timing), 0)};
        has_unsaved_intents_ = true;
        return true;
    }

    // Kafka lets sequences go round, but not every broker does.
    bool choose_identity(tracked_queue& queue, const stored_batch& batch) {
        if (!shared_.settings().idempotent()) return true;
        locked state = shared_.lock();
        const producer_identity current = state.identity().get();
        if (!current.valid()) return false;
        if (current == queue.spent || (current == queue.identity && queue.next_sequence + batch.count > INT32_MAX)) {
            sequencer{state}.give_up_identity();
            return false;
        }
        if (std::exchange(queue.identity, current) != current) queue.next_sequence = 0;
        return true;
    }

    // The queues take turns, or a request that is always full could pass some over for ever.
    void send_request(session& open, queue_survey::broker_work& work, poll_context& timing) {
        std::ranges::sort(work.targets, {}, [](const queue_survey::target& each) {
            return std::pair{each.queue->sent_at, each.queue->records().first_number()};
        });
        const bool by_name =
            std::ranges::any_of(work.targets, [](const auto& each) { return each.topic_id == uuid{}; });
        const std::optional<std::int16_t> version =
            open.version(produce_api, by_name ? first_produce_by_id - 1 : produce_api.max);
        if (!version) {
            open.connection.close_refused(errc::unsupported_broker, "offers no version of Produce that fits",
                                          timing.now());
            timing.wake_by(at_once);
            return;
        }

        const auto request = std::make_shared<spool_exchange>(shared_);
        for (const queue_survey::target& each : work.targets) {
            const stored_batch& batch = each.queue->records().front.front();
            if (!request->empty() &&
                request->size_bytes() + batch.extents.total_bytes() + 512 > backlog_.store().plan.batch_bytes)
                break;
            add(*request, each, work.broker, timing);
        }
        if (request->empty()) return;
        open.connection.send(request->request(timing.now()), *version, request, timing.now());
        timing.wake_by(at_once);  // For those that it had no room for, or that have no intent yet.
    }

    void add(spool_exchange& request, const queue_survey::target& to, const node& broker, poll_context& timing) {
        using fault = encoded_batch::fault;
        stored_batch& batch = to.queue->records().front.front();
        encoded_batch encoded = encoder_.encode(batch, to.topic->settings->compressor);
        if (encoded.size_bytes > shared_.settings().max_request_bytes && !batch.in_doubt)
            encoded.problem = fault::too_large;
        if (encoded.problem != fault::none) {
            if (encoded.problem == fault::damaged)
                batch_edits{backlog_, *to.queue->named}.split(SIZE_MAX, UINT32_MAX,
                                                              "others in their batch are damaged");
            if (encoded.problem == fault::too_large) {
                outcomes_of(to, timing)
                    .on_too_large(
                        because(errc::record_too_large,
                                std::string{"the record exceeds max.request.size, or half of buffer.memory"}));
            }
            timing.wake_by(encoded.problem == fault::no_memory ? timing.now() + std::chrono::milliseconds{5} : at_once);
            return;
        }

        if (batch.in_doubt) on_repeat(to.queue->named->first, batch, encoded.max_timestamp, wall_ms(timing));
        to.queue->spent = batch.intent->identity;
        to.queue->sent_at = timing.now();
        batch.attempt = std::make_shared<spool_attempt>(
            spool_attempt{std::string{to.topic->name}, to.topic_id, to.queue->partition(), broker, encoded.size_bytes,
                          encoded.plain_bytes, encoded.max_timestamp, std::move(encoded.timestamps)});
        request.add(batch.attempt, std::move(encoded));
    }

    // A broker forgets a producer by the age of its last batch's timestamps, and never says that it has. The margin is
    // for the two clocks, and for the way there.
    void on_repeat(const queue_key& key, stored_batch& batch, std::int64_t max_timestamp, std::int64_t now_ms) {
        spool_reports& reports = backlog_.reports();
        reports.on_repeated(batch.count);
        const bool has_id = batch.intent->identity.valid();
        const std::int64_t age_ms = now_ms - std::min(max_timestamp, batch.intent->numbered_at);
        if (has_id && age_ms < id_expiration_.count() / 10 * 9) return;
        reports.on_possibly_doubled(
            key, batch.count,
            has_id ? "their batch had no clear answer, and is so old that the broker may have forgotten it"
                   : "their batch had no clear answer, and idempotence is off");
    }

    static std::int64_t wall_ms(const poll_context& timing) noexcept {
        return timing.clock().wall.time_since_epoch().count();
    }

    shared_state& shared_;
    backlog& backlog_;
    spool_topics& topics_;
    batch_encoder encoder_;
    const std::chrono::milliseconds id_expiration_;
    std::uint32_t cluster_ = 0;
    bool has_unsaved_intents_ = false;
};

}  // namespace kurier::detail
