#pragma once

#include <boost/assert.hpp>
#include <exception>
#include <utility>

#include <kurier/detail/buffer/sticky_partitioner.hpp>

namespace kurier::detail {

inline failure partitioner_threw(locked& state, const std::exception_ptr& thrown) noexcept {
    failure why{errc::policy_failed, text_of("the partitioner", thrown)};
    state.outbox().log(log_level::error, "partitioner", why.cause);
    return why;
}

/// Unless the record has named its partition, or the partitioner has been asked already.
inline void ask_partitioner(locked& state, topic_state& topic, incoming_record& record) noexcept {
    if (std::exchange(record.partitioned, true)) return;
    const partition_context context = topic.next_context(record.fields.key, record.fields.value);
    const any_partitioner& policy = state.partitioner();
    record.thrown = thrown_by([&] {
        record.partition =
            policy.is_runtime() ? topic.partitioner.partition(context) : policy.call(policy.policy, context);
    });
}

/// Sets `target` to the queue for a record whose topic has metadata: the partition that the record names, or else the
/// partitioner's, or else the sticky one. The choice is kept in the record, so nobody is asked twice.
inline failure choose_partition(locked& state, topic_state& topic, incoming_record& record,
                                partition_state*& target) noexcept {
    BOOST_ASSERT(topic.partition_count > 0);
    ask_partitioner(state, topic, record);
    if (record.thrown) return partitioner_threw(state, record.thrown);
    if (record.partition == any_partition) {
        record.partition = sticky_partitioner{state}.choose(topic, record);
        topic.sticky_bytes += record.payload_bytes;
    }
    if (record.partition >= 0 && record.partition < topic.partition_count) {
        target = &topic.partition(record.partition);
        return {};
    }

    // It may have been added just now, so the record waits until fresh metadata has had its say.
    target = nullptr;
    if (record.named && state.metadata().has_sender() &&
        !invoke_noexcept([&] { target = topic.expect(record.partition); }))
        return {errc::out_of_memory};
    if (target == nullptr) return topic.lacks(record.partition);
    if (target->leader == nullptr) target->lead_by(state.brokers().leaderless());
    state.topics().ask_about(topic);
    return {};
}

}  // namespace kurier::detail
