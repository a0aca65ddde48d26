#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include <kurier/detail/buffer/staging.hpp>
#include <kurier/detail/wire/topic_name.hpp>

namespace kurier::detail {

/// Everything that happens to a record before it is in a partition's batch, apart from the fast path: checks, the
/// choice of a partition, staging while a topic or a schema id is unknown, and waiting for room.
class admission final : record_placer {
public:
    /// How a send ended, unless it `waits` or its strategy `must_prepare` for that.
    struct send_status {
        failure refused{};
        bool waits = false;
        bool must_prepare = false;
    };

    admission(locked& state, time_point now) noexcept : state_(state), now_(now) {}

    send_status accept(std::string_view topic, incoming_record& record, wait_strategy& strategy) noexcept {
        const bool accepting = state_.status().accepting() || state_.status().takes_dead_letter();
        send_status result = accepting ? admit(topic, record, strategy) : send_status{state_.status().refusal()};
        if (result.refused) {
            state_.causes().set_time(now_);
            state_.status().on_send_refused(result.refused);
            state_.causes().set_for_thread(result.refused);
        }
        return result;
    }

    /// The short way for a record that an intake queue has accepted: into its partition's open batch. False if it
    /// needs `place_accepted`.
    static bool append_accepted(locked& state, std::string_view name, incoming_record& record,
                                const origin& from) noexcept {
        topic_state* const topic = state.topics().find(name);
        if (topic == nullptr || topic->direct_count == 0 || record.payload_bytes > topic->batch_limit ||
            record.lacks != 0)
            return false;
        ask_partitioner(state, *topic, record);
        const bool sticks = record.partition == any_partition;
        const std::int32_t index = sticks ? topic->sticky : record.partition;
        if (record.thrown || static_cast<std::uint32_t>(index) >= topic->direct_count) return false;
        batch* const open = topic->open_at(index);
        if (open == nullptr || open->generation > from.generation || from.accepted >= batch_store::stale_at(*open))
            return false;
        bool appended = false;
        invoke_noexcept(
            [&] { appended = open->try_append(record, record.payload_bytes, record.timestamp, record.callback); });
        if (appended && sticks) topic->sticky_bytes += record.payload_bytes;
        return appended;
    }

    placement place_accepted(std::string_view name, incoming_record& record, const origin& from) noexcept {
        topic_state* topic = find(name);
        if (failure fault = check(topic, name, record)) return {std::move(fault)};
        if (topic == nullptr && !invoke_noexcept([&] { topic = &state_.topics().add(name, now_); }))
            return {{errc::out_of_memory}};
        return place(*topic, record, from, nullptr);
    }

    /// Uses whatever room there is, for staged records and then for waiting sends.
    void advance() noexcept {
        staging{state_}.move_on_all();
        state_.waiting().serve(now_, *this);
        // A send that has waited may have been staged just now, for its schema ids.
        state_.memory().set_wanted(!state_.topics().unstaging().empty() || !state_.waiting().empty());
    }

    /// Whether a record like the one last refused would be accepted now.
    static bool has_capacity(locked& state) noexcept {
        const placement& refused = state.waiting().last_blocked();
        if (refused.at == nullptr) return true;
        const partition_state& partition = *refused.at;
        const bool may_go_direct = partition.staging() && !refused.lacks_ids;
        if (may_go_direct && partition.topic->direct_count > 0) return true;
        if (has_waiters(partition) || (may_go_direct && !partition.topic->must_stage())) return false;
        const std::size_t wanted = refused.wanted_bytes + memory_budget::backlog_block(partition);
        return state.memory().obstacle_to(partition, wanted) == obstacle::none;
    }

private:
    // A topic that refuses records is in use all the same. If it were forgotten, it would take them again.
    topic_state* find(std::string_view name) noexcept {
        topic_state* const topic = state_.topics().find(name);
        if (topic == nullptr || !topic->given_up) return topic;
        topic->last_used = now_;
        topic->has_refused = true;
        return topic;
    }

    send_status admit(std::string_view name, incoming_record& record, wait_strategy& strategy) noexcept {
        topic_state* topic = find(name);
        if (const failure fault = check(topic, name, record)) return refuse(fault);
        if (topic == nullptr && !invoke_noexcept([&] { topic = &state_.topics().add(name, now_); }))
            return refuse({errc::out_of_memory});

        const origin from{.accepted = now_,
                          .generation = state_.flushes().generation(),
                          .dead_letter = state_.status().in_failure_report()};
        placement result = place(*topic, record, from, nullptr);
        if (result.failed) return refuse(result.failed);
        if (!result.blocked()) return {};

        result.lacks_ids = record.lacks != 0;
        remember(result);
        const error_code refusal = strategy.refusal();
        if (refusal == errc::buffer_full) {
            if (result.blocked_by == obstacle::topic_count) return {{errc::too_many_topics}};
            return {{refusal, state_.status().last_error_of(*result.at)}};
        }
        if (refusal) return refuse({refusal});
        if (!strategy.prepared()) return {.must_prepare = true};
        if (!invoke_noexcept([&] { state_.waiting().enter(strategy, name, record, result, now_); }))
            return refuse({errc::out_of_memory});
        return {.waits = true};
    }

    // A record that is refused for good fails its transaction, as one that fails later does.
    send_status refuse(const failure& why) noexcept {
        state_.status().fail_transaction(why);
        return {why};
    }

    // None of this reads the record's bytes, however many there are.
    failure check(const topic_state* topic, std::string_view name, const incoming_record& record) const noexcept {
        if (record.thrown) return partitioner_threw(state_, record.thrown);
        if (topic != nullptr && topic->given_up) return topic->given_up;
        if (topic == nullptr && !valid_topic_name(name))
            return because(errc::invalid_topic, [&] { return "the topic is \"" + printable(name) + '"'; });
        if (record.named && (record.partition < 0 || record.partition >= most_partitions)) {
            return because(errc::unknown_partition,
                           [&] { return "no topic has a partition " + std::to_string(record.partition); });
        }
        if (record.timestamp < 0) return {errc::invalid_timestamp};
        const topic_settings& settings = topic != nullptr ? *topic->settings : state_.topic_settings().of(name);
        if (failure excess = batch_filler{state_}.too_large(settings, record)) return excess;
        const bool has_key = record.fields.key.size() > 0 || (record.lacks & key_id) != 0;
        const bool keyed = !record.named && has_key && !settings.ignores_keys;
        const any_partitioner& policy = state_.partitioner();
        const bool places_keys = policy.is_runtime() ? settings.partitioner.places_keys() : policy.places_keys;
        return {keyed && !places_keys ? errc::partitioner_not_chosen : error_code{}};
    }

    // A topic that only a refused record has named is kept just until the next refusal. That is enough for one that
    // exists to be found, and for the record's next try to get past those that do not.
    void remember(const placement& refused) noexcept {
        const partition_state* const before = state_.waiting().last_blocked().at;
        state_.waiting().set_last_blocked(refused);
        if (before == nullptr || before->topic == refused.at->topic) return;
        topic_state& topic = *before->topic;
        if (topic.listed == topic_state::listing::fresh && !topic.ever_described() && !topic.waited_for())
            state_.topics().erase(topic);
    }

    placement place_waiting(waiting_send& first) noexcept override {
        topic_state& topic = *first.waits_for->topic;
        if (topic.given_up) return {topic.given_up};
        if (failure excess = batch_filler{state_}.too_large(*topic.settings, first.record))
            return {std::move(excess)};  // Beside a new ring.
        const origin from{first.accepted.value_or(now_), first.generation, false, first.accepted.has_value()};
        return place(topic, first.record, from, first.waits_for);
    }

    // `from_line` is where the record has been waiting, at the front.
    placement place(topic_state& topic, incoming_record& record, const origin& from,
                    partition_state* from_line) noexcept {
        const auto behind_others = [](partition_state& at) { return placement{{}, obstacle::others, &at}; };
        partition_state* target = &topic.staging;
        if (from_line == nullptr && has_waiters(*target)) return behind_others(*target);
        if (!topic.must_stage() && record.lacks == 0) {
            if (!staging{state_}.move_on(topic)) return behind_others(*target);
            if (failure fault = choose_partition(state_, topic, record, target)) return {std::move(fault)};
            if (target != from_line && has_waiters(*target)) return behind_others(*target);
        } else if (from_line != nullptr && !from_line->staging()) {
            target = from_line;  // It had its partition before the topic went missing, and none may pass it.
        } else if (topic.users > 0 &&
                   std::ranges::any_of(topic.partitions, [](const auto& each) { return has_waiters(*each); })) {
            return behind_others(*target);
        }
        placement result =
            record.lacks != 0 ? stage_for_ids(topic, record, from) : batch_filler{state_}.add(*target, record, from);
        if (result.blocked_by == obstacle::memory) state_.brokers().skip_linger();
        if (result.blocked_by == obstacle::broker_share) state_.brokers().skip_linger(*target->leader);
        return result;
    }

    placement stage_for_ids(topic_state& topic, const incoming_record& record, const origin& from) noexcept {
        id_set unknown = 0;
        if (!invoke_noexcept([&] { unknown = state_.ids()->await(state_, topic, record.lacks); }))
            return {{errc::out_of_memory}};

        placement result = batch_filler{state_}.add(topic.staging, record, from);
        if (!result.placed()) return result;
        topic.awaited_ids |= unknown;
        staging{state_}.review(topic);
        return result;
    }

    locked& state_;
    const time_point now_;
};

}  // namespace kurier::detail
