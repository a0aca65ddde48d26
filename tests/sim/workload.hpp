#pragma once

// Makes records, sends them, and writes down what it is told.

#include <algorithm>
#include <cstddef>
#include <memory>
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
        from.bad = plan_.has_bad_records() && dice_.percent(plan_.transactional ? 1 : 4);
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

        if (dice_.percent(plan_.by_writer)) made.writer = to.writer();
        made.key_with_id = made.key && plan_.has_registry ? registry::prefix_for(made.topic) + *made.key : made.key;
        made.began = history_.next_tick();
        history_.records.push_back(made);
        kurier::record record{.topic = made.topic, .value = made.value, .partition = made.partition};
        if (made.key) record.key = *made.key;
        if (from_the_future) record.timestamp = world_.instant().wall + 2h;

        world_.note("send", number, made.topic, made.partition.value_or(-1), made.key.value_or("-"), made.value.size());
        producer::callback callback = [this, &to, number](kurier::error_code error, const kurier::delivery& outcome) {
            const own_code outside;
            if (outcome.persistence() == kurier::persistence::written) to.on_admitted();
            on_outcome(number, error, outcome);
        };
        if (!made.has_callback) callback = nullptr;
        if (made.writer > 0) return on_decision(number, to.write(record, std::move(callback)));
        if (!made.has_callback) return on_decision(number, to.try_send(record, nullptr));
        if (dice_.percent(plan_.shared)) {
            const auto owner = spoiled_when_dropped(made.value);
            record.value = *owner;
            return on_decision(number, to.try_send_shared(record, owner, std::move(callback)));
        }
        if (dice_.percent(60)) return on_decision(number, to.try_send(record, std::move(callback)));

        const auto ticket = std::make_shared<kurier::detail::send_ticket>();
        const auto decided = [this, number](kurier::error_code refusal, const kurier::delivery& /*outcome*/) {
            const own_code outside;
            on_decision(number, refusal);
        };
        if (const auto result = to.send(record, std::move(callback), decided, *ticket, dice_.percent(50))) {
            on_decision(number, *result);
        } else {
            world_.note("send waits", number);
            history_.records[number].waited = true;
        }
        if (!world_.calm && dice_.percent(plan_.rates.cancel))
            world_.in_program(dice_.up_to(20ms), [this, number, ticket] { cancel(number, *ticket); });
    }

    static std::shared_ptr<const std::string> spoiled_when_dropped(const std::string& value) {
        return {new std::string{value}, [](std::string* dropped) {
                    std::ranges::fill(*dropped, '?');
                    delete dropped;
                }};
    }

    void cancel(std::size_t number, const kurier::detail::send_ticket& ticket) {
        sent_record& record = history_.records[number];
        if (record.callbacks > 0 || (record.decided > 0 && !record.accepted)) return;
        const bool was_waiting = !ticket.waiting.expired();
        record.cancelled_as = ticket.cancel(kurier::errc::aborted, true).value().persistence();
        record.taken_back = was_waiting && ticket.waiting.expired();
        world_.note(record.taken_back ? "send taken back" : "send cancelled", number);
        if (record.taken_back) record.decided = history_.next_tick();
    }

    void on_decision(std::size_t number, kurier::error_code refusal) {
        sent_record& record = history_.records[number];
        record.decided = history_.next_tick();
        record.refusal = refusal;
        if (refusal) return world_.note(record.waited ? "refused after waiting" : "refused", number, refusal);
        record.accepted = world_.now();
        record.excused = world_.excused;
    }

    void check_failed_record(const sent_record& sent, const kurier::delivery& outcome) {
        const std::optional<kurier::owned_record> dead = outcome.failed_record();
        const bool may_lack_id = outcome.partition() < 0 || sent.partition;  // Else its key has been hashed.
        const bool has_its_key = dead && (dead->key == sent.key_with_id || (may_lack_id && dead->key == sent.key));
        const bool as_sent = dead ? dead->value == sent.value && has_its_key : plan_.rates.failed_new > 0;
        if (!as_sent) world_.violate("a failed record is not given back as it was sent", sent.value.substr(0, 10));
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
        if (error) check_failed_record(record, outcome);
        record.excused = world_.excused - record.excused + (plan_.rates.slow_callback > 0 ? 3ms : 0ms);
        if (world_.calm || !dice_.percent(plan_.rates.slow_callback)) return;
        world_.note("slow callback");
        world_.hold_up(dice_.up_to(dice_.one_of<duration>({2ms, 20ms, 3 * plan_.settings.request_timeout})));
    }

    world& world_;
    chance& dice_;
    const scenario& plan_;
    history& history_;
};

}  // namespace sim
