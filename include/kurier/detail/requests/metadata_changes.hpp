#pragma once

#include <cstddef>
#include <span>
#include <string>

#include <kurier/cluster.hpp>
#include <kurier/detail/util/debug_log.hpp>

// The debug log's lines on what new metadata has changed.

namespace kurier::detail {

[[gnu::cold]] inline void log_leader(const logger& log, const partition_info* before,
                                     const partition_info* after) noexcept {
    if (after == nullptr) return;
    if (before != nullptr && before->leader == after->leader && before->leader_epoch == after->leader_epoch) return;
    debug(log, debug_area::metadata, [&] {
        const auto name_of = [](const partition_info& of) {
            return of.leader ? "broker " + std::to_string(*of.leader) : "nobody";
        };
        return after->topic + '-' + std::to_string(after->partition) + " is led by " + name_of(*after) +
               (after->leader_epoch ? " in epoch " + std::to_string(*after->leader_epoch) : "") +
               (before != nullptr ? ", and was by " + name_of(*before) : "");
    });
}

[[gnu::cold]] inline void log_topic(const logger& log, const topic_info* before, const topic_info& after) noexcept {
    const std::size_t known = before != nullptr ? before->partitions.size() : 0;
    if (before == nullptr || before->error != after.error || before->id != after.id ||
        known != after.partitions.size()) {
        debug(log, debug_area::metadata, [&] {
            if (after.error) return "topic " + printable(after.name) + " has the error " + after.error.message();
            return "topic " + printable(after.name) + " has " + std::to_string(after.partitions.size()) +
                   " partitions" + (known > 0 && before->id != after.id ? ", and a new id" : "");
        });
    }
    for (std::size_t i = 0; i < after.partitions.size(); ++i)
        log_leader(log, i < known ? &before->partitions[i] : nullptr, &after.partitions[i]);
}

[[gnu::cold]] inline void log_brokers(const logger& log, const cluster& before, const cluster& after) noexcept {
    for (const node& each : after.nodes()) {
        const node* const known = before.find_node(each.id);
        if (known == nullptr || *known != each)
            debug(log, debug_area::metadata, [&] { return "the cluster has " + to_string(each); });
    }
    for (const node& each : before.nodes()) {
        if (each.id >= 0 && after.find_node(each.id) == nullptr)
            debug(log, debug_area::metadata, [&] { return to_string(each) + " has left the cluster"; });
    }
}

inline void log_changes(const logger& log, const cluster& before, const cluster& after,
                        std::span<const std::string> topics) {
    if (!log.debugs(debug_area::metadata)) return;
    if (before.id() != after.id())
        debug(log, debug_area::metadata, [&] { return "the cluster's id is " + printable(after.id().value_or("")); });
    log_brokers(log, before, after);
    for (const std::string& name : topics) {
        if (const topic_info* const topic = after.find_topic(name)) log_topic(log, before.find_topic(name), *topic);
    }
}

}  // namespace kurier::detail
