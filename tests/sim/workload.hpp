#pragma once

// Makes records, sends them, and writes down what it is told.

#include <cstddef>
#include <deque>
#include <optional>
#include <string>
#include <utility>

#include "history.hpp"
#include "producer.hpp"

namespace sim {

class workload {
public:
    workload(world& in, const scenario& plan, history& log) : world_(in), dice_(in.dice), plan_(plan), history_(log) {}

    /// `from` says which producer and transaction it belongs to.
    void send_one(producer& to, sent_record from) {
        from.topic = dice_.among(plan_.topics);
        from.key = "key" + std::to_string(dice_.between(0, 20));
        if (dice_.percent(15)) from.partition = dice_.between(0, plan_.cluster.topic_defaults.partitions - 1);
        if (!plan_.cluster.topic_defaults.compacted && dice_.percent(25)) from.key.reset();
        auto size = dice_.between<std::size_t>(0, plan_.largest_value);
        from.has_callback = dice_.percent(90);
        bool from_the_future = false;
        from.bad = plan_.weather != climate::passing && dice_.percent(plan_.transactional ? 1 : 4);
        switch (from.bad ? dice_.between(1, 4) : 0) {
            case 1: size = dice_.between<std::size_t>(2000, 5000); break;
            case 2: from.key.reset(); break;
            case 3: from.partition = 1000; break;
            case 4: from_the_future = true; break;
            default: break;
        }
        send(to, std::move(from), size, from_the_future);
    }

    /// A small record for each topic, which nothing should keep from arriving.
    void send_probes(producer& to, sent_record from) {
        for (const std::string& topic : plan_.topics) {
            from.topic = topic;
            from.key = "probe";
            from.partition = 0;
            send(to, from, 0, false);
        }
    }

private:
    void send(producer& to, sent_record made, std::size_t size, bool from_the_future) {
        const std::size_t number = history_.records.size();
        made.value = std::to_string(number) + ' ';
        const bool compressible = dice_.percent(50);
        while (made.value.size() < size)
            made.value += compressible ? std::string(16, 'x') : std::to_string(dice_.bits());

        const sent_record& kept = borrowed_.emplace_back(made);
        history_.records.push_back(std::move(made));
        kurier::record record{.topic = kept.topic, .value = kept.value, .partition = kept.partition};
        if (kept.key) record.key = *kept.key;
        if (from_the_future) record.timestamp = world_.instant().wall + 2h;

        world_.note("send", number, kept.topic, kept.partition.value_or(-1), kept.key.value_or("-"), kept.value.size());
        producer::callback callback = [this, number](kurier::error_code error, const kurier::delivery& outcome) {
            on_outcome(number, error, outcome);
        };
        to.send(record, kept.has_callback ? std::move(callback) : nullptr, dice_.percent(40),
                [this, number](kurier::error_code refusal) { on_decision(number, refusal); });
    }

    void on_decision(std::size_t number, kurier::error_code refusal) {
        if (refusal) return world_.note("refused", number, refusal);
        history_.records[number].accepted = world_.now();
        history_.records[number].accepted_tick = history_.next_tick();
    }

    void on_outcome(std::size_t number, kurier::error_code error, const kurier::delivery& outcome) {
        world_.note(to_string(outcome.persistence()), number, outcome.topic(), outcome.partition(), outcome.offset(),
                    error, outcome.cause());
        sent_record& record = history_.records[number];
        ++record.callbacks;
        record.reported = world_.now();
        record.reported_tick = history_.next_tick();
        record.error = error;
        record.outcome = outcome;
    }

    world& world_;
    chance& dice_;
    const scenario& plan_;
    history& history_;
    std::deque<sent_record> borrowed_;  // By sends that wait.
};

}  // namespace sim
