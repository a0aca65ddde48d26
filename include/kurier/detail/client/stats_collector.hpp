#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <map>
#include <string>
#include <string_view>
#include <utility>

#include <kurier/detail/buffer/shared_state.hpp>
#include <kurier/stats.hpp>

namespace kurier::detail {

/// Takes a snapshot for `stats`. What waits is counted here, so that no send has to.
class stats_collector {
public:
    stats_collector(shared_state& shared, time_point now) noexcept : shared_(shared), now_(now) {}

    producer_stats collect() && {
        all_.client_id = shared_.settings().client_id;
        {
            locked state = shared_.lock();
            all_.topics.reserve(state.topics().size());
            state.each_topic([this](topic_state& topic) { add_topic(topic); });
            // These come last, so that they are not below the sum of the topics, whose walk may pause.
            add_intakes(state);
            add_totals(state);
        }
        merge_topics();
        return std::move(all_);
    }

private:
    static void add(backlog_stats& to, const backlog_stats& more) noexcept {
        to = {to.records + more.records, std::max(to.oldest_age, more.oldest_age)};
    }

    backlog_stats backlog_of(std::size_t records, time_point accepted) const noexcept {
        return {records, std::chrono::floor<std::chrono::milliseconds>(std::max(now_, accepted) - accepted)};
    }

    void add_topic(topic_state& topic) {
        const bool only_named = !topic.ever_described() && topic.held_bytes == 0 && topic.traffic.failed_records == 0;
        if (only_named) return;
        backlog_stats waiting;
        topic.each_queue([&](const partition_state& partition) {
            for (const batch* each : partition.queue) {
                if (!each->done()) add(waiting, backlog_of(each->count, each->created));
            }
        });
        all_.topics.push_back({std::string{topic.name}, topic.traffic, topic.held_bytes, waiting});
    }

    void add_intakes(locked& state) {
        state.intakes().each_waiting([this](std::string_view topic, std::size_t count, time_point accepted) {
            add(in_intakes_[std::string{topic}], backlog_of(count, accepted));
        });
    }

    void add_totals(locked& state) {
        state.traffic().copy_to(all_);
        all_.buffered_bytes = state.memory().used_bytes() - state.blanks().held_bytes();
        all_.buffer_memory_bytes = state.memory().budget_bytes();
        all_.refused_sends = state.status().refused_sends() + state.intakes().refused_sends();

        const connection_totals& connections = state.connections();
        all_.bootstrap_servers = connections.bootstrap_servers;
        all_.connected_brokers = connections.connected_brokers;
        all_.reachable = connections.reachable;
        all_.connection_failures = connections.connection_failures;
        all_.login_failures = connections.login_failures;
        state.brokers().each([&](const broker_queue& broker) {
            all_.brokers.push_back({broker.node, broker.traffic, broker.held_bytes, broker.latency.summary(),
                                    broker.throttle_time, broker.connection_failures, broker.login_failures,
                                    broker.state});
        });
    }

    void merge_topics() {
        for (topic_stats& each : all_.topics) {
            if (const auto more = in_intakes_.extract(each.topic)) add(each.waiting, more.mapped());
        }
        for (const auto& [topic, waiting] : in_intakes_) all_.topics.push_back({.topic = topic, .waiting = waiting});
        for (const topic_stats& each : all_.topics) add(all_.waiting, each.waiting);

        const auto by_name = [](const topic_stats& a, const topic_stats& b) { return a.topic < b.topic; };
        std::sort(all_.topics.begin(), all_.topics.end(), by_name);
    }

    shared_state& shared_;
    const time_point now_;
    producer_stats all_;
    std::map<std::string, backlog_stats> in_intakes_;
};

}  // namespace kurier::detail
