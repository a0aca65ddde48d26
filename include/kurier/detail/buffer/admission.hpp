#pragma once

#include <algorithm>
#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include <kurier/detail/buffer/sticky_partitioner.hpp>

namespace kurier::detail {

inline bool valid_topic_name(std::string_view name) noexcept {
    const auto legal = [](char c) {
        return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '.' || c == '_' ||
               c == '-';
    };
    return !name.empty() && name.size() <= longest_topic_name && name != "." && name != ".." &&
           std::ranges::all_of(name, legal);
}

[[gnu::always_inline]] inline partition_context context_for(topic_state& topic, const record_payload& record,
                                                            bool ignore_keys) noexcept {
    return {topic.name,      ignore_keys ? std::nullopt : record.key,
            record.value,    topic.partition_count,
            topic.available, topic.records_partitioned++};
}

/// The partitioner policy, erased.
struct any_partitioner {
    std::function<std::int32_t(const partition_context&)> partition;
    bool places_keys = true;  ///< False if the settings leave open where keys go.
};

/// Everything that happens to a record before it is in a partition's batch, apart from the fast path: checks, the
/// choice of a partition, staging while a topic is unknown, and waiting for room. Under the lock.
class intake final : waiter_placer {
public:
    /// How a send ended, unless it `waits`.
    struct admission {
        failure refused{};
        bool waits = false;
    };

    intake(record_store& store, compression_queue& compression, any_partitioner partitioner)
        : store_(store), filler_(store, compression), partitioner_(std::move(partitioner)) {}

    admission accept(std::string_view topic, pending_record& record, when_full& send, time_point now) noexcept {
        admission result{store_.accepting ? failure{} : store_.refusal()};
        if (!result.refused) result = admit(topic, record, send, now);
        if (result.refused) {
            store_.causes.set_time(now);
            store_.causes.on_call_failed(result.refused.cause);
            store_.causes.tell(result.refused);
        }
        return result;
    }

    waiting_room& waiting() noexcept { return waiting_; }

    /// The topic's partitions have become known, changed, or gone.
    void on_metadata(topic_state& topic) noexcept {
        if (topic.partition_count == 0) {
            topic.unstaging.unlink();
            topic.unstaged_to = -1;
        } else if (!topic.staging.queue.empty() && !topic.unstaging.is_linked()) {
            unstaging_.push_back(topic);
            store_.someone_waits = true;
        }
        topic.update_direct();
    }

    /// Uses whatever room there is, for staged records and then for waiting sends.
    void advance(time_point now) noexcept {
        now_ = now;
        for (auto next = unstaging_.begin(); next != unstaging_.end();) {
            topic_state& topic = *next++;
            if (unstage(topic)) topic.unstaging.unlink();
        }
        waiting_.serve(now);
        store_.someone_waits = !waiting_.empty() || !unstaging_.empty();
    }

    /// Whether a record like the one last refused would be accepted now.
    bool has_capacity() const noexcept {
        const partition_state* partition = last_refused_.at;
        if (partition == nullptr) return true;
        const bool staged_no_more = partition->index < 0 && partition->topic->direct_count > 0;
        if (staged_no_more) return true;
        if (has_waiters(*partition) || (partition->index < 0 && partition->topic->partition_count > 0)) return false;
        const std::size_t wanted = last_refused_.wanted_bytes + batch_filler::backlog_block(*partition);
        return filler_.obstacle_to(*partition, wanted) == obstacle::none;
    }

    /// The partition's state is about to be destroyed.
    void forget(const partition_state& partition) noexcept {
        if (last_refused_.at == &partition) last_refused_ = {};
    }

private:
    using obstacle = placement::obstacle;

    admission admit(std::string_view name, pending_record& record, when_full& send, time_point now) noexcept {
        topic_state* topic = store_.topics.find(name);
        if (const failure fault = check(topic, name, record)) return refuse(fault);
        if (topic == nullptr && !invoke_noexcept([&] { topic = &store_.add_topic(name, now); }))
            return refuse({errc::out_of_memory});

        const placement result = place(*topic, record, {now, store_.flushes.generation()}, nullptr);
        if (result.blocked_by == obstacle::none) return result.failed ? refuse(result.failed) : admission{};
        remember(result);
        if (send.chosen == when_full::choice::would_deadlock) return refuse({errc::would_deadlock});
        if (send.chosen == when_full::choice::refuse) {
            if (result.blocked_by == obstacle::topic_count) return {{errc::too_many_topics}};
            return {{errc::buffer_full, store_.trouble_of(*result.at, false)}};
        }
        if (invoke_noexcept([&] { waiting_.enter(send, name, record, result, now); })) return {.waits = true};
        return refuse({errc::out_of_memory});
    }

    // A record that is refused for good spoils its transaction, as one that fails later does.
    admission refuse(const failure& why) noexcept {
        store_.doom_transaction(why);
        return {why};
    }

    // None of this reads the record's bytes, however many there are.
    failure check(const topic_state* topic, std::string_view name, const pending_record& record) const noexcept {
        if (record.thrown) return on_partitioner_threw(record.thrown);
        if (topic == nullptr && !valid_topic_name(name))
            return because(errc::invalid_topic, [&] { return "the topic is \"" + printable(name) + '"'; });
        if (record.named && (record.partition < 0 || record.partition >= topic_state::most_partitions)) {
            return because(errc::unknown_partition,
                           [&] { return "no topic has a partition " + std::to_string(record.partition); });
        }
        if (record.timestamp < 0) return {errc::invalid_timestamp};
        if (failure excess = filler_.too_large(record)) return excess;
        const bool keyed = !record.named && record.fields.key.size() > 0 && !store_.settings.partitioner_ignores_keys;
        return {keyed && !partitioner_.places_keys ? errc::partitioner_not_chosen : error_code{}};
    }

    failure on_partitioner_threw(const std::exception_ptr& thrown) const noexcept {
        failure why{errc::policy_failed, text_of("the partitioner", thrown)};
        store_.log(log_level::error, "partitioner", why.cause);
        return why;
    }

    // A topic that only a refused record has named is kept just until the next refusal. That is enough for one that
    // exists to be found, and for the record's next try to get past those that do not.
    void remember(const placement& refused) noexcept {
        const partition_state* const before = std::exchange(last_refused_, refused).at;
        if (before == nullptr || before->topic == refused.at->topic) return;
        topic_state& topic = *before->topic;
        if (topic.listed == topic_state::listing::fresh && !topic.ever_described() && !topic.waited_for())
            store_.topics.erase(topic);
    }

    placement place_waiter(send_waiter& first) noexcept override {
        return place(*first.waits_for->topic, first.record, {now_, first.generation}, first.waits_for);
    }

    // `from_line` is where the record has been waiting, at the front.
    placement place(topic_state& topic, pending_record& record, const origin& from,
                    partition_state* from_line) noexcept {
        const auto behind_others = [](partition_state& at) { return placement{{}, obstacle::others, &at}; };
        partition_state* target = &topic.staging;
        if (from_line == nullptr && has_waiters(*target)) return behind_others(*target);
        if (topic.partition_count > 0) {
            if (!unstage(topic)) return behind_others(*target);
            if (failure fault = route(topic, record, target)) return {std::move(fault)};
            if (target != from_line && has_waiters(*target)) return behind_others(*target);
        } else if (from_line != nullptr && from_line->index >= 0) {
            target = from_line;  // It had its partition before the topic went missing, and none may pass it.
        } else if (topic.users > 0 &&
                   std::ranges::any_of(topic.partitions, [](const auto& each) { return has_waiters(*each); })) {
            return behind_others(*target);
        }
        placement result = add(*target, record, from);
        if (result.blocked_by == obstacle::memory) store_.rush();
        if (result.blocked_by == obstacle::broker_share) store_.rush(*target->leader);
        return result;
    }

    placement add(partition_state& target, const pending_record& record, const origin& from) noexcept {
        placement result;
        const std::exception_ptr thrown = thrown_by([&] { result = filler_.add(target, record, from); });
        return thrown ? placement{{errc::out_of_memory, text_of("storing the record and its callback", thrown)}}
                      : result;
    }

    failure route(topic_state& topic, pending_record& record, partition_state*& target) noexcept {
        if (!std::exchange(record.routed, true)) {
            const auto context = context_for(topic, record.fields, store_.settings.partitioner_ignores_keys);
            if (const auto thrown = thrown_by([&] { record.partition = partitioner_.partition(context); }))
                return on_partitioner_threw(thrown);
        }
        if (record.partition == any_partition) {
            record.partition = sticky_.choose(topic, record);
            topic.sticky_bytes += record.payload_bytes;
        }
        if (record.partition >= 0 && record.partition < topic.partition_count) {
            target = &topic.partition(record.partition);
            return {};
        }
        // It may have been added just now, so the record waits until fresh metadata has had its say.
        target = nullptr;
        if (record.named && store_.has_sender && !invoke_noexcept([&] { target = topic.expect(record.partition); }))
            return {errc::out_of_memory};
        if (target == nullptr) return topic.lacks(record.partition);
        if (target->leader == nullptr) target->lead_by(store_.leaderless);
        store_.ask_about(topic);
        return {};
    }

    // Moves staged records to their partitions while there is room. True when none are left.
    bool unstage(topic_state& topic) noexcept {
        partition_state& staging = topic.staging;
        store_.seal(staging);
        while (!staging.queue.empty()) {
            if (staging.first_is_done() || !unstage_first(topic, *staging.queue.front())) {
                store_.rush();
                return false;
            }
        }
        topic.update_direct();
        return true;
    }

    bool unstage_first(topic_state& topic, batch& staged) noexcept {
        byte_reader in{staged.bytes().subspan(topic.unstaged_bytes)};
        report_run& run = staged.first_report.run();
        std::byte* const slot = staged.first_report.slot();
        pending_record record;
        record.use_encoded(read_record(in).payload);
        record.timestamp = run.timestamp;
        record.named = run.partition >= 0;
        record.routed = topic.unstaged_to >= 0 || record.named;
        record.partition = std::max(topic.unstaged_to, run.partition);
        record.callback = {run.type, slot, run.type->move_from_slot};

        partition_state* target = nullptr;
        const failure fault = route(topic, record, target);
        topic.unstaged_to = -1;
        // To fail the record for lack of memory would report it ahead of older ones.
        if (fault) {
            if (fault.error == errc::out_of_memory || !fail_first(staged, fault)) return false;
        } else if (record.lone_bytes() <= store_.batch_limit &&
                   add(*target, record, {staged.created, staged.generation, true}).placed()) {
            run.type->destroy(slot);
        } else {
            const bool alone = topic.unstaged_bytes == 0 && staged.count == 1;
            if (alone && invoke_noexcept([&] { filler_.adopt(*target, staged); })) return true;
            topic.unstaged_to = target->index;
            return false;
        }
        staged.first_report.advance(1);
        topic.unstaged_bytes = staged.bytes().size() - in.rest().size();
        if (--staged.count == 0) store_.discard(store_.pop(topic.staging));
        return true;
    }

    // Reports a staged batch's first record by itself. False if there is no memory for that yet.
    bool fail_first(batch& staged, const failure& why) noexcept {
        buffer self = store_.pool.acquire_out_of_turn(batch_block_bytes);
        if (!self) return false;
        batch& one = *store_.make_batch(std::move(self), {}, staged.reports->share(), *staged.partition);
        one.count = 1;
        one.first_report = staged.first_report;
        one.generation = staged.generation;
        one.result = {why};
        store_.flushes.hold_again(one.generation);
        store_.charge(one, batch_block_bytes);
        store_.complete(one);
        return true;
    }

    record_store& store_;
    batch_filler filler_;
    any_partitioner partitioner_;
    sticky_choice sticky_{store_, filler_};
    waiting_room waiting_{store_, filler_, *this};
    unlinking_list<topic_state, &topic_state::unstaging> unstaging_;
    placement last_refused_;
    time_point now_{};
};

}  // namespace kurier::detail
