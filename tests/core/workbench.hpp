#pragma once

#include <string>
#include <utility>
#include <vector>

#include <kurier/accumulator.hpp>
#include <kurier/batch_reader.hpp>

#include "clusters.hpp"
#include "support/catch.hpp"

namespace core_tests {

struct told {
    kurier::error_code error;
    kurier::delivery outcome;
};

/// A batch as a broker would see it.
struct received_batch {
    explicit received_batch(const kurier::drained_batch& sent) : bytes(sent.header().begin(), sent.header().end()) {
        bytes.insert(bytes.end(), sent.records().begin(), sent.records().end());
        REQUIRE_FALSE(reader.read(bytes));
    }

    std::vector<std::string> values() const {
        std::vector<std::string> all;
        for (const kurier::record_view& each : reader.records()) all.emplace_back(*each.value);
        return all;
    }

    std::vector<std::byte> bytes;
    kurier::batch_reader reader;
};

/// An accumulator that knows the topic "t", whose partitions 0 and 1 are on broker 0, and 2 on broker 1.
template <class Policies = kurier::default_policies>
struct workbench {
    explicit workbench(const kurier::config& settings = plain_config(), kurier::policy_set<Policies> policies = {})
        : records(settings, std::move(policies)) {
        records.update({two_nodes(), {topic_led_by("t", {0, 0, 1})}}, start.steady);
        records.set_producer_id(7, 0);
    }

    kurier::error_code append(const typename kurier::accumulator<Policies>::record_type& given) {
        const auto note = [this](kurier::error_code error, const kurier::delivery& outcome) {
            outcomes.push_back({error, outcome});
        };
        return records.append(given, note, start);
    }

    /// The one batch that a broker has waiting.
    kurier::drained_batch drain_one(std::int32_t broker = 0, kurier::time_point now = start.steady + 1s) {
        const std::vector<kurier::drained_batch> batches = records.drain(broker, SIZE_MAX, now);
        REQUIRE(batches.size() == 1);
        return batches.front();
    }

    void acknowledge(const kurier::drained_batch& sent, std::int64_t offset = 0) {
        records.complete(sent, offset, start.steady + 1s);
        records.report(start.steady + 1s);
    }

    std::vector<told> outcomes;
    kurier::accumulator<Policies> records;
};

}  // namespace core_tests
