#pragma once

#include <kurier/detail/core/drainer.hpp>
#include <kurier/detail/core/reporter.hpp>
#include <kurier/detail/core/router.hpp>

namespace kurier::detail {

/// The parts of an accumulator that do not depend on its policies' types, wired together.
class accumulator_core {
public:
    template <class Allocator>
    accumulator_core(const config& settings, const Allocator& allocator, std::unique_ptr<any_compressor> codec,
                     intake::partition_function partition, outcome_handler interceptors, bool shared,
                     std::uint64_t seed)
        : store(settings, allocator, codec->type() != compression_type::none, shared, seed),
          compression(store, std::move(codec)),
          arrivals(store, compression, std::move(partition)),
          reports(store, arrivals, std::move(interceptors)) {}

    accumulator_core(const accumulator_core&) = delete;
    accumulator_core& operator=(const accumulator_core&) = delete;

    /// Whatever is left is reported as aborted, so that each callback runs once.
    ~accumulator_core() {
        contain([this] {
            store.wake = nullptr;
            {
                const record_store::guard lock{store};
                store.closing = true;
                store.update_gate();
                abort({errc::aborted});
            }
            compression.compress_one();
            reports.run({});
        });
    }

    /// Fails every record and turns away every waiting send. With no cause given, each gets its own. Under the lock.
    void abort(const failure& why) {
        arrivals.turn_away(why.error);
        store.each_queue([&](partition_state& partition) {
            if (!partition.queue.empty())
                outcomes.fail_all(partition, {why.error, why.cause ? why.cause : outcomes.cause_for(partition)});
        });
    }

    /// Under the lock.
    producer_stats stats() const {
        producer_stats all{.client_id = store.settings.client_id,
                           .traffic = store.traffic,
                           .buffered_bytes = store.pool.used_bytes(),
                           .buffer_memory_bytes = store.pool.budget_bytes(),
                           .request_latency = latency.summary()};
        for (const auto& entry : store.lanes) {
            const lane& route = entry.second;
            all.brokers.push_back({route.broker, route.traffic, route.held_bytes, route.latency.summary(),
                                   route.throttle_time, route.connection_failures});
            all.throttle_time += route.throttle_time;
        }
        for (const auto& entry : store.topics) {
            topic_stats& topic = all.topics.emplace_back(topic_stats{std::string{entry.first}, entry.second->traffic});
            entry.second->each_queue(
                [&](const partition_state& partition) { topic.buffered_bytes += partition.held_bytes; });
        }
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
};

}  // namespace kurier::detail
