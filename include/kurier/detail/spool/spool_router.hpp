#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include <kurier/detail/spool/batch_edits.hpp>
#include <kurier/detail/spool/encoded_copy.hpp>
#include <kurier/detail/spool/spool_topics.hpp>
#include <kurier/detail/util/poll_context.hpp>

namespace kurier::detail {

/// Reads the log on, and gives each record its partition's queue. It keeps only so far ahead of the brokers, but a
/// queue that is set aside does not count towards that.
class spool_router {
public:
    spool_router(shared_state& shared, backlog& records, spool_topics& topics, buffer_pool& pool)
        : settings_(shared.settings()),
          partitioner_(shared.lock().partitioner()),
          backlog_(records),
          topics_(topics),
          pool_(pool) {}

    /// How much of a state file the lists of records may take.
    std::size_t list_limit() const noexcept { return plan_.state_bytes / 2; }

    /// Whether the partitions' queues leave no room in a state file for routing more.
    bool lists_are_full() const noexcept { return routed_list_bytes_ >= list_limit(); }

    void poll(poll_context& timing) {
        constexpr std::uint64_t most_bytes_in_a_poll = std::uint64_t{4} << 20;
        measure();
        file_ = {.end = 0};  // The last one may have got an end.
        topics_.each_with_records([&](spool_topic& topic) {
            if (route_waiting(topic)) timing.wake_by(at_once);
        });
        const std::uint64_t& position = backlog_.state().read.position;
        const std::uint64_t enough = position + most_bytes_in_a_poll;
        while (backlog_.has_unread() && has_room()) {
            if (position >= enough) {
                timing.wake_by(at_once);
                return;
            }
            const entry* const record = backlog_.read_next();
            if (record == nullptr) return;
            spool_topic& topic = topics_.use(record->topic);
            if (topic.partition_count > 0 && topic.unrouted->records().empty()) {
                route(topic, main_log, *record);
            } else {
                add(topic, *topic.unrouted, main_log, *record);
            }
        }
    }

    /// As things stand now.
    bool could_read() {
        measure();
        return has_room();
    }

private:
    bool has_room() const noexcept {
        return !routes_waiting_ && window_bytes_ < plan_.window_bytes &&
               routed_list_bytes_ + other_list_bytes_ < list_limit();
    }

    void measure() {
        window_bytes_ = routed_list_bytes_ = other_list_bytes_ = 0;
        routes_waiting_ = false;
        const auto count = [this](const record_queue& queue, bool set_aside, std::size_t& list_bytes) {
            queue.each_batch([&](const stored_batch& batch) {
                if (!queue.borrows(batch)) return;
                list_bytes += batch.list_bytes();
                if (!set_aside) window_bytes_ += batch.extents.total_bytes();
            });
        };
        count(backlog_.refused().second, true, other_list_bytes_);
        topics_.each_with_records([&](spool_topic& topic) {
            for (const auto& [partition, each] : topic.queues)
                count(each.records(), each.set_aside, list_bytes_of(each));
            const tracked_queue& waiting = *topic.unrouted;
            if (topic.partition_count > 0 && !waiting.set_aside && !waiting.records().empty()) routes_waiting_ = true;
        });
    }

    std::size_t& list_bytes_of(const tracked_queue& queue) noexcept {
        return queue.partition() == queue_key::unrouted ? other_list_bytes_ : routed_list_bytes_;
    }

    // One batch of those that waited for metadata. The topic has a window of its own for them, so that neither they
    // nor the main log starve.
    bool route_waiting(spool_topic& topic) {
        record_queue& waiting = topic.unrouted->records();
        if (topic.partition_count == 0 || waiting.empty() || lists_are_full()) return false;
        std::uint64_t ahead_bytes = 0;
        for (const auto& [partition, each] : topic.queues) {
            if (partition == queue_key::unrouted || each.set_aside) continue;
            each.records().each_batch([&](const stored_batch& batch) { ahead_bytes += batch.extents.total_bytes(); });
        }
        if (ahead_bytes >= plan_.window_bytes / 2) return false;

        if (const stored_batch* const first = backlog_.first_batch(waiting, limit_of(topic, *topic.unrouted))) {
            const log_id from = first->log;
            backlog_.consume_first(waiting, [&](const entry& record) { route(topic, from, record); });
        }
        return true;
    }

    void route(spool_topic& topic, log_id from, const entry& record) {
        std::int32_t partition = record.partition;
        if (partition < 0) {
            const std::exception_ptr thrown = thrown_by([&] { partition = ask_partitioner(topic, record); });
            if (const failure why = fault_of(partition, thrown)) {
                move_to_refused(backlog_, from, record, {why});
                return;
            }
        }
        add(topic, partition == any_partition ? sticky(topic, from, record) : topics_.queue(topic, partition), from,
            record);
    }

    static failure fault_of(std::int32_t partition, const std::exception_ptr& thrown) {
        if (thrown) return {errc::policy_failed, text_of("the partitioner", thrown)};
        if (partition >= any_partition && partition < most_partitions) return {};
        if (partition == undecided_partition) return {errc::partitioner_not_chosen};
        return because(errc::unknown_partition, "no topic has a partition " + std::to_string(partition));
    }

    std::int32_t ask_partitioner(spool_topic& topic, const entry& record) const {
        byte_reader in{record.payload};
        const bytes_view key = read_field(in);
        const partition_context context{topic.name,      topic.settings->ignores_keys ? std::nullopt : key,
                                        read_field(in),  topic.partition_count,
                                        topic.available, topic.records_partitioned++};
        return partitioner_.is_runtime() ? topic.settings->partitioner.partition(context)
                                         : partitioner_.call(partitioner_.policy, context);
    }

    // Records that may go anywhere stay with a partition until its batch is full or has left.
    tracked_queue& sticky(spool_topic& topic, log_id from, const entry& record) {
        const auto is_sound = [this](const tracked_queue& queue) {
            return !settings_.adaptive_partitioning || queue.troubled_since == never;
        };
        if (topic.sticky != nullptr && is_sound(*topic.sticky) && topic.sticky->partition() < topic.partition_count) {
            const std::list<stored_batch>& back = topic.sticky->records().back;
            if (!back.empty() && back.back().takes(from, record, topic.batch_limit)) return *topic.sticky;
        }
        const bool avoids_slow = settings_.adaptive_partitioning && !topic.responsive.empty();
        const std::vector<std::int32_t>& choices = avoids_slow ? topic.responsive : topic.available;
        const std::size_t count = choices.empty() ? static_cast<std::size_t>(topic.partition_count) : choices.size();
        for (std::size_t tried = 0; tried < count; ++tried) {
            const std::size_t place = topic.sticky_place++ % count;
            topic.sticky = &topics_.queue(topic, choices.empty() ? static_cast<std::int32_t>(place) : choices[place]);
            if (is_sound(*topic.sticky)) break;
        }
        return *topic.sticky;
    }

    // Routing may turn a run of records into as many runs, so it is done in steps that a state file has room for.
    std::size_t limit_of(const spool_topic& topic, const tracked_queue& queue) const noexcept {
        return queue.partition() == queue_key::unrouted ? std::min(plan_.batch_bytes, 2 * list_limit())
                                                        : topic.batch_limit;
    }

    // A batch is parked whole. It keeps to one file of the main log, so that the spare file has room for all that must
    // be copied to free that.
    bool begins_file(const record_queue& of, log_id from, const entry& record) {
        if (from != main_log || of.back.empty()) return false;
        if (record.position < file_.base || record.position >= file_.end)
            file_ = backlog_.store().log.segment_at(record.position);
        return of.back.back().extents.first_position() < file_.base;
    }

    void add(spool_topic& topic, tracked_queue& queue, log_id from, const entry& record) {
        const bool apart = begins_file(queue.records(), from, record);
        list_bytes_of(queue) += queue.records().add(from, record, apart ? 0 : limit_of(topic, queue));
        if (!queue.set_aside) window_bytes_ += record.bytes.size();

        stored_batch& batch = queue.records().back.back();
        if (batch.count == 1 && !queue.set_aside && &queue != topic.unrouted)
            batch.copy = std::make_shared<encoded_copy>();
        if (batch.copy && !batch.copy->try_add(record, pool_)) batch.copy.reset();
    }

    const config& settings_;
    const any_partitioner partitioner_;
    backlog& backlog_;
    const space_plan& plan_ = backlog_.store().plan;
    spool_topics& topics_;
    buffer_pool& pool_;

    std::uint64_t window_bytes_ = 0;
    std::size_t routed_list_bytes_ = 0;
    std::size_t other_list_bytes_ = 0;
    segment_files::segment file_;
    bool routes_waiting_ = false;  // Those go first, or all that follow them would be read twice too.
};

}  // namespace kurier::detail
