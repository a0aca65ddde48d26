#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <utility>

#include <kurier/detail/buffer/choose_partition.hpp>
#include <kurier/detail/buffer/complete_batch.hpp>

namespace kurier::detail {

/// Moves the records that waited for their topic's metadata or schema ids on to their partitions, in order.
class staging {
public:
    explicit staging(locked& state) noexcept : state_(state) {}

    /// The topic's partitions have become known, changed, or gone.
    void on_metadata(topic_state& topic) noexcept {
        if (topic.partition_count == 0) {
            topic.unstaging.unlink();
            topic.unstaged_to = -1;
        }
        review(topic);
    }

    /// Has the I/O side move the topic's staged records on, if they need wait no longer.
    void review(topic_state& topic) noexcept {
        if (!topic.must_stage() && !topic.staging.queue.empty() && !topic.unstaging.is_linked()) {
            state_.topics().unstaging().push_back(topic);
            state_.memory().set_wanted(true);
            state_.request_poll();
        }
        topic.update_direct();
    }

    /// Moves the records of each topic that has metadata, while there is room. It is for the I/O side, and pauses
    /// between records.
    void move_on_all() noexcept {
        topic_table::unstaging_list& topics = state_.topics().unstaging();
        for (auto next = topics.begin(); next != topics.end();) {
            topic_state& topic = *next++;
            if (move_on(topic, [this] { state_.pause_after(1); }) || topic.awaited_ids != 0) topic.unstaging.unlink();
        }
    }

    /// The same for a send's topic, which cannot pause: its record has been checked, and must follow these.
    bool move_on(topic_state& topic) noexcept {
        return move_on(topic, [] {});
    }

private:
    template <class AfterEach>
    bool move_on(topic_state& topic, AfterEach after_each) noexcept {
        while (!topic.staging.queue.empty()) {
            // More may have been staged during a pause.
            if (topic.awaited_ids != 0) return false;
            state_.batches().seal(topic.staging);
            if (topic.staging.first_is_done() || !move_first(topic, *topic.staging.queue.front())) {
                state_.brokers().skip_linger();
                return false;
            }
            after_each();
        }
        topic.update_direct();
        return true;
    }

    bool move_first(topic_state& topic, batch& staged) noexcept {
        byte_reader in{staged.bytes().subspan(topic.unstaged_bytes)};
        const callback_run& run = staged.first_callback.run();
        std::byte* const slot = staged.first_callback.slot();
        incoming_record record;
        const stored_record stored = read_record(in);
        const id_set lacked = stored.attributes;
        std::string with_ids;
        if (lacked != 0 &&
            !invoke_noexcept([&] { with_ids = state_.ids()->with_ids(topic.name, stored.payload, lacked); }))
            return false;
        record.use_encoded(lacked != 0 ? as_bytes(with_ids) : stored.payload);
        record.timestamp = run.timestamp;
        record.named = run.partition >= 0;
        record.partitioned = topic.unstaged_to >= 0 || record.named;
        record.partition = std::max(topic.unstaged_to, run.partition);
        record.callback = callback_source::in_slot(*run.type, slot);

        partition_state* target = nullptr;
        failure fault = lacked != 0 ? batch_filler{state_}.too_large(*topic.settings, record) : failure{};
        if (!fault) fault = choose_partition(state_, topic, record, target);
        const bool alone = topic.unstaged_bytes == 0 && staged.count == 1;
        topic.unstaged_to = -1;
        // To fail the record for lack of memory would report it ahead of older ones.
        if (fault) {
            if (fault.error == errc::out_of_memory || !fail_first(staged, record, fault)) return false;
        } else if (copy(record, staged, alone, *target)) {
            run.type->destroy(slot);
        } else {
            const bool whole = alone && (lacked == 0 || batch_filler::replace(staged, record));
            if (whole && invoke_noexcept([&] { batch_filler{state_}.adopt(*target, staged); })) return true;
            topic.unstaged_to = target->index;
            return false;
        }

        staged.first_callback.advance(1);
        topic.unstaged_bytes = staged.bytes().size() - in.rest().size();
        --staged.count;
        if (staged.count == 0) state_.batches().discard(batch_store::pop(topic.staging));
        return true;
    }

    // The partition adopts the batch of a record that fills one by itself. A record that waited in a writer's ring for
    // its ids may have been overtaken.
    bool copy(const incoming_record& record, const batch& staged, bool alone, partition_state& target) noexcept {
        if (alone && record.lone_bytes() > target.topic->settings->batch_limit) return false;
        return batch_filler{state_}
            .add(target, record, {staged.created, staged.generation, true, staged.lacks != 0})
            .placed();
    }

    // Reports a staged batch's first record by itself. False if there is no memory for that yet.
    bool fail_first(batch& staged, const incoming_record& record, const failure& why) noexcept {
        buffer self = state_.memory().acquire(batch_block_bytes);
        if (!self) return false;
        batch& one = batch_store::make_part(std::move(self), {}, staged);
        // It has no bytes of its own, so its record goes as one that was removed, if there is memory for a copy.
        const bool has_copy = invoke_noexcept([&] {
            one.removed.push_back({0, why, share(std::string{as_text(record.encoded)})});
        });
        one.count = has_copy ? 0 : 1;
        one.first_callback = staged.first_callback;
        one.generation = staged.generation;
        one.result = {why};
        state_.flushes().hold_again(one.generation);
        state_.memory().charge(one, batch_block_bytes);
        complete_batch(state_, one);
        return true;
    }

    locked& state_;
};

}  // namespace kurier::detail
