#pragma once

// Compares what a program with a spool was told with what the brokers stored. It shares no logic with the spool.

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "history.hpp"
#include "scenario.hpp"

namespace sim {

struct source_record {
    std::string topic{};
    std::optional<std::string> key{};
    std::string value{};  ///< It starts with its place in the source.
    std::optional<std::int32_t> partition{};
    bool bad = false;      ///< A broker has reason to refuse it.
    bool refused = false;  ///< A handler has had it.
};

/// Over all lives.
struct spool_account {
    std::vector<source_record> source;
    std::uint64_t told_lost = 0;
    std::uint64_t told_dropped = 0;
    std::uint64_t told_doubled = 0;
    std::uint64_t flipped_bytes = 0;
    bool file_was_cut = false;
};

/// Returns which records of the source have arrived.
inline std::vector<bool> check_arrivals(world& in, const history& stored, const spool_account& told) {
    std::vector<bool> arrived(told.source.size());
    for (const stored_log& log : stored.logs) {
        std::set<std::size_t> seen;
        std::uint64_t doubled = 0;
        std::size_t last = 0;
        for (const log_entry& each : log.entries) {
            const std::size_t number = std::stoull(each.value);
            const source_record& given = told.source.at(number);
            if (each.value != given.value || each.key != given.key || log.topic != given.topic ||
                given.partition.value_or(log.partition) != log.partition)
                in.violate("a record has changed", std::to_string(number));
            arrived[number] = true;
            if (!seen.insert(number).second) {
                ++doubled;
            } else if (!given.refused && !log.lost_producer_state && told.told_dropped + told.told_lost == 0 &&
                       std::exchange(last, number) > number) {
                in.violate("a record is out of order", std::to_string(number));
            }
        }
        if (doubled > told.told_doubled) in.violate("a duplicate was not reported", log.topic);
    }
    return arrived;
}

inline void check_spool(world& in, const scenario& plan, const history& stored, const spool_account& told) {
    const std::vector<bool> arrived = check_arrivals(in, stored, told);
    const bool undamaged = told.flipped_bytes == 0 && !told.file_was_cut;
    if (told.told_doubled > 0 && !plan.hostile() && plan.idempotent() && undamaged &&
        plan.weather != climate::bad_records && plan.cluster.topic_defaults.max_message_bytes > 2000)
        in.violate("a duplicate was reported for no reason");
    if (told.told_lost > 0 && undamaged) in.violate("a loss was reported falsely");

    std::uint64_t missing = 0;
    std::string first;
    for (std::size_t number = 0; number < told.source.size(); ++number) {
        const source_record& each = told.source[number];
        if (each.refused && !each.bad && !plan.hostile())
            in.violate("a good record was refused", std::to_string(number));
        if (arrived[number] || each.refused) continue;
        if (missing++ == 0) first = std::to_string(number);
    }
    const std::uint64_t by_damage = told.told_lost == 0 ? 0
                                    : told.file_was_cut ? missing
                                                        : std::min(told.told_lost, told.flipped_bytes);
    if (missing > by_damage + told.told_dropped) in.violate("a record is lost", first);
}

}  // namespace sim
