#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include <kurier/detail/delivery/batch_selector.hpp>
#include <kurier/detail/delivery/leader_tracker.hpp>
#include <kurier/detail/delivery/reporter.hpp>

namespace kurier::detail {

/// The parts of an accumulator that do not depend on its policies' types, wired together.
class accumulator_core {
public:
    template <class Allocator>
    accumulator_core(const config& settings, const Allocator& allocator, std::unique_ptr<any_compressor> codec,
                     any_partitioner partitioner, outcome_handler interceptors, bool shared, std::uint64_t seed)
        : store(settings, allocator, codec->type() != compression_type::none, shared, seed),
          compression(store, std::move(codec)),
          arrivals(store, compression, std::move(partitioner)),
          reports(store, arrivals, std::move(interceptors)) {}

    accumulator_core(const accumulator_core&) = delete;
    accumulator_core& operator=(const accumulator_core&) = delete;

    /// Whatever is left is reported as aborted, so that each callback runs once.
    ~accumulator_core() {
        {
            const record_store::guard lock{store};
            store.closing = true;
            store.update_gate();
            abort({errc::aborted}, {errc::aborted});
        }
        compression.compress_one();
        reports.run({});
    }

    /// All of a send but the fast path. It is entered with the lock held, and returns without.
    failure accept_and_unlock(std::string_view topic, pending_record& record, when_full& send,
                              time_point now) noexcept {
        intake::admission result = arrivals.accept(topic, record, send, now);
        const bool must_help = send.helps_to_compress && compression.behind();
        store.unlock_and_wake();
        if (must_help) compression.compress_one();
        if (result.waits) result.refused = send.wait();
        if (result.refused) reports.on_refused(result.refused, topic, record.partition);
        return std::move(result.refused);
    }

    /// Fails every record and turns away every waiting send. With no cause given, each gets its own. Under the lock.
    void abort(const failure& for_records, const failure& for_sends) noexcept {
        arrivals.waiting().turn_away(for_sends);
        store.each_queue([&](partition_state& partition) {
            if (partition.queue.empty()) return;
            outcomes.fail_all(
                partition, {for_records.error, for_records.cause ? for_records.cause : outcomes.cause_for(partition)});
        });
    }

    producer_stats stats() {
        producer_stats all = unsorted_stats();
        std::ranges::sort(all.topics, {}, &topic_stats::topic);
        return all;
    }

    record_store store;
    compression_queue compression;
    intake arrivals;
    reporter reports;
    sequencer sequences{store};
    settler outcomes{store, sequences};
    drainer departures{store, compression, sequences, outcomes};
    router routes{store, arrivals, sequences, outcomes};
    latency_histogram latency;

private:
    producer_stats unsorted_stats() {
        const record_store::guard lock{store};
        producer_stats all{.client_id = store.settings.client_id,
                           .traffic = store.traffic,
                           .buffered_bytes = store.pool.used_bytes(),
                           .buffer_memory_bytes = store.pool.budget_bytes(),
                           .request_latency = latency.summary(),
                           .throttle_time = store.throttle_time};
        for (const auto& entry : store.lanes) {
            const lane& route = entry.second;
            all.brokers.push_back({route.broker, route.traffic, route.held_bytes, route.latency.summary(),
                                   route.throttle_time, route.connection_failures});
        }
        all.topics.reserve(store.topics.size());
        store.topics.each([&](const topic_state& topic) {
            const bool only_named =
                !topic.ever_described() && topic.held_bytes == 0 && topic.traffic.failed_records == 0;
            if (!only_named) all.topics.push_back({std::string{topic.name}, topic.traffic, topic.held_bytes});
        });
        return all;
    }
};

}  // namespace kurier::detail
