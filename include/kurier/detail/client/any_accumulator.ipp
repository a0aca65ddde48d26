#pragma once

#include <kurier/detail/client/stats_collector.hpp>
#include <kurier/detail/util/compile_mode.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include <kurier/detail/buffer/send_state.ipp>
#include <kurier/detail/client/accumulator_core.hpp>
#include <kurier/detail/client/any_accumulator.hpp>
#include <kurier/detail/delivery/leader_tracker.hpp>

namespace kurier::detail {

KURIER_INLINE any_accumulator::any_accumulator(const config& settings, erased_policies policies, std::uint64_t seed)
    : core_(std::make_unique<accumulator_core>(settings, std::move(policies), seed)), sending_(core_->shared()) {}

KURIER_INLINE any_accumulator::~any_accumulator() = default;

KURIER_INLINE const config& any_accumulator::settings() const noexcept { return core_->shared().settings(); }

KURIER_INLINE error_code any_accumulator::append_or_refuse(slow_append send) noexcept {
    if (core_->shared().try_blank(send)) return {};
    never_wait strategy;
    return core_->append(std::move(send), strategy).error;
}

KURIER_INLINE producer_stats any_accumulator::stats(time_point now) {
    return stats_collector{core_->shared(), now}.collect();
}

KURIER_INLINE std::size_t any_accumulator::purge(const topic_filter& which) noexcept {
    locked state = core_->shared().lock();
    return pending_records{state}.purge(which);
}

KURIER_INLINE void any_accumulator::update(const cluster& snapshot, time_point now) {
    const std::vector<std::string> names = snapshot.topics();
    locked state = core_->shared().lock();
    state.brokers().update(snapshot, now);
    for (const std::string& name : names) {
        if (state.topics().find(name) == nullptr) state.topics().add(name, now);
    }
    const metadata_source source{"the cluster", now, 0, state.metadata().cluster_doubts()};
    state.each_topic([&](topic_state& topic) {
        if (const topic_info* info = snapshot.find_topic(topic.name))
            leader_tracker{state}.update_topic(topic, *info, source, now);
    });
    pending_records{state}.use_room(now);
}

KURIER_INLINE void any_accumulator::set_producer_id(std::int64_t id, std::int16_t epoch) {
    locked state = core_->shared().lock();
    sequencer{state}.set_identity({id, epoch});
}

KURIER_INLINE readiness any_accumulator::ready(time_point now) {
    batch_compressor{core_->shared()}.compress_up_to();
    locked state = core_->shared().lock();
    readiness found{.next = pending_records{state}.next_deadline()};
    // Nothing wakes a caller who drives it by hand when the registry answers.
    if (state.ids() != nullptr && state.ids()->busy())
        found.next = std::min(found.next, now + std::chrono::milliseconds{5});
    state.brokers().each([&](broker_queue& broker) {
        if (core_->selector().ready(state, broker, now)) {
            found.nodes.push_back(broker.node.id);
        } else {
            found.next = std::min(found.next, broker.due);
        }
    });
    state.each_topic([&](topic_state& topic) {
        bool unled = false;
        topic.each_queue([&](const partition_state& each) {
            const bool only_lacks_ids = each.staging() && topic.partition_count > 0 && topic.awaited_ids != 0;
            unled = unled || (!each.has_leader() && !each.queue.empty() && !only_lacks_ids);
        });
        if (unled) found.unled_topics.emplace_back(topic.name);
    });
    return found;
}

KURIER_INLINE std::vector<drained_batch> any_accumulator::drain(std::int32_t node_id, std::size_t max_bytes,
                                                                time_point now) {
    std::vector<attempt> taken;
    std::vector<drained_batch> batches;
    // Draining seals open batches, which can go only once they are compressed.
    do {
        locked state = core_->shared().lock();
        broker_queue* const broker = state.brokers().find(node_id);
        if (broker == nullptr) break;
        batches.reserve(core_->selector().find_ready(state, *broker, max_bytes, now));
        core_->selector().take_found(state, *broker, max_bytes, now, taken);
    } while (batch_compressor{core_->shared()}.compress_up_to() && taken.empty());

    for (const attempt& each : taken) {
        drained_batch made;
        made.source_ = each.source;
        made.attempt_ = each.number;
        made.topic_ = each.source->partition->topic->name;
        made.partition_ = each.source->partition->index;
        made.record_count_ = each.header.count;
        made.records_ = each.source->bytes();
        write_batch_header(made.header_, each.header, made.records_);
        batches.push_back(made);
    }
    return batches;
}

template <class Decide>
void any_accumulator::give_back(const drained_batch& sent, Decide decide) {
    locked state = core_->shared().lock();
    if (sent.source_->in_flight_as(sent.attempt_)) decide(batch_outcomes{state}, *sent.source_);
    state.batches().release(*sent.source_);
}

KURIER_INLINE void any_accumulator::complete(const drained_batch& sent, std::int64_t base_offset, time_point now) {
    give_back(sent, [&](batch_outcomes outcomes, batch& source) {
        outcomes.succeed(source, {{}, persistence::written, base_offset}, now);
    });
}

KURIER_INLINE void any_accumulator::fail(const drained_batch& sent, error_code error, std::string cause) {
    const failure why = because(error, std::move(cause));
    give_back(sent, [&](batch_outcomes outcomes, batch& source) { outcomes.fail(source, why); });
}

KURIER_INLINE void any_accumulator::reenqueue(const drained_batch& sent, error_code error, std::string cause,
                                              time_point now) {
    const failure why = because(error, std::move(cause));
    give_back(sent, [&](batch_outcomes outcomes, batch& source) {
        outcomes.retry(source, why, persistence::possibly_written, now);
    });
}

KURIER_INLINE void any_accumulator::mute(const topic_partition& which, bool muted) {
    locked state = core_->shared().lock();
    topic_state* const topic = state.topics().find(which.topic);
    if (topic == nullptr || which.partition < 0 || which.partition >= topic->partition_count) return;
    topic->partition(which.partition).muted = muted;
    state.brokers().schedule(topic->partition(which.partition));
}

KURIER_INLINE void any_accumulator::expire(time_point now) {
    poll_context timing{{now, {}}};
    if (schema_ids* const ids = core_->shared().ids()) ids->poll(core_->shared(), timing);

    locked state = core_->shared().lock();
    while (!pending_records{state}.poll(now)) state.pause();
}

KURIER_INLINE void any_accumulator::flush() {
    locked state = core_->shared().lock();
    pending_records{state}.end_linger();
}

KURIER_INLINE void any_accumulator::abort(error_code error) {
    locked state = core_->shared().lock();
    pending_records{state}.fail_all({error}, {error});
}

KURIER_INLINE bool any_accumulator::report(time_point now) {
    core_->reports().run(now);
    locked state = core_->shared().lock();
    return pending_records{state}.empty();
}

}  // namespace kurier::detail
