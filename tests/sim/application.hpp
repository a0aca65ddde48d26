#pragma once

// A program that uses a producer as the manual says, and replaces one that has given up. Once faults have stopped, it
// tries until a round of records goes through, and then closes.

#include <algorithm>
#include <cstddef>
#include <deque>
#include <functional>
#include <string>
#include <utility>

#include <kurier/transaction.hpp>

#include "workload.hpp"

namespace sim {

class application {
public:
    application(world& in, const scenario& plan, brokers& cluster, history& log)
        : world_(in),
          dice_(in.dice),
          plan_(plan),
          brokers_(cluster),
          history_(log),
          answers_(in, plan, cluster, log),
          workload_(in, plan, log) {
        start_producer();
    }

    bool finished() const { return done_ && std::ranges::all_of(producers_, &producer::finished); }

    void destroy() {
        for (producer& each : producers_) each.destroy();
    }

private:
    using error_code = kurier::error_code;
    using step = std::function<void()>;
    using completion = producer::completion;
    using fate = transaction::fate;

    std::size_t current() const { return producers_.size() - 1; }
    kurier::sender<policies>& sender() { return producers_.back().sender(); }
    duration pause() { return dice_.percent(30) ? dice_.up_to(2ms) : dice_.up_to(3 * plan_.storm / plan_.bursts); }

    // Steps that belong to a producer end with it.
    void then(duration wait, step next) {
        world_.in_program(wait, [this, next = std::move(next), of = current()] {
            if (of == current() && !closing_) next();
        });
    }

    /// Makes a call with a deadline, which it must keep.
    template <class Call>
    void call(std::string_view name, Call start, completion done) {
        const duration limit =
            world_.calm || dice_.percent(60) ? 20min : dice_.up_to(2 * plan_.settings.request_timeout);
        const time_point deadline = world_.now() + limit;
        world_.note(name);
        const duration excused = world_.excused - (plan_.rates.slow_callback > 0 ? 3ms : 0ms);
        start(deadline, [this, name, deadline, excused, done = std::move(done)](error_code result) {
            const own_code outside;
            world_.note("returned", name, result);
            if (world_.now() > deadline + (world_.excused - excused))
                world_.violate("a call missed its deadline", std::string{name});
            done(result);
        });
    }

    /// The same, for a call that must tell of failed records.
    template <class Call>
    void flushing_call(std::string_view name, Call start, completion done) {
        const flush_call made{.producer = current(), .began = history_.next_tick(), .is_abort = name == "abort"};
        call(name, start, [this, made, name, done = std::move(done)](error_code result) {
            if (!result || name == "flush" || name == "close")
                history_.flushes.push_back({made.producer, made.began, history_.next_tick(), result, made.is_abort});
            done(result);
        });
    }

    void start_producer() {
        kurier::config settings = plan_.settings;
        settings.log = {kurier::log_level::info, [this](kurier::log_level, std::string_view text) {
                            const own_code outside;
                            world_.note("log", text);
                        }};
        settings.on_error = [this](error_code error, const kurier::delivery& about) {
            const own_code outside;
            world_.note("error handler", error, about.cause());
            ++(error == kurier::errc::records_lost ? history_.loss_reports : history_.failures_without_callback);
        };
        producers_.emplace_back(world_, plan_, brokers_, answers_, settings);
        closing_ = false;
        if (!world_.calm && dice_.percent(10 * plan_.rates.close))
            then(dice_.up_to(plan_.storm), [this] { close(false); });
        plan_.transactional ? init() : send_burst();
    }

    void close(bool for_good) {
        closing_ = true;
        if (!for_good && plan_.hostile() && dice_.percent(25)) sender().abort();
        flushing_call(
            "close", [this](auto... arguments) { sender().close(arguments...); },
            [this, for_good](error_code) {
                done_ = for_good;
                if (!for_good) world_.in_program(10ms + dice_.up_to(100ms), [this] { start_producer(); });
            });
    }

    void send_records(std::optional<std::size_t> in_transaction) {
        const sent_record from{.producer = current(), .transaction = in_transaction};
        if (world_.calm) return workload_.send_probes(producers_.back(), from);
        for (int count = dice_.one_of({1, 1, 3, 8, 30}); count > 0; --count)
            workload_.send_one(producers_.back(), from);
        if (plan_.flood && !in_transaction && !flooded_ && world_.now() - 50ms > first_send_) flood(from, 1500);
        first_send_ = std::min(first_send_, world_.now());
        if (dice_.percent(plan_.rates.purge)) then(dice_.percent(30) ? 0ms : pause(), [this] { purge(); });
    }

    void purge() {
        if (world_.calm) return;
        const auto topic = dice_.percent(50) ? std::optional{dice_.among(plan_.topics)} : std::nullopt;
        const std::size_t count = producers_.back().purge(topic);
        world_.note("purge", topic.value_or("all"), count);
        history_.purges.push_back({current(), history_.next_tick(), topic});
    }

    void flood(const sent_record& from, int left) {
        flooded_ = true;
        if (world_.calm || left == 0) return;
        workload_.send_one(producers_.back(), from);
        then(dice_.up_to(30us), [this, from, left] { flood(from, left - 1); });
    }

    void flush(completion done) {
        flushing_call(
            "flush", [this](auto... arguments) { sender().flush(arguments...); }, std::move(done));
    }

    bool probes_arrived(std::size_t first) const {
        return std::all_of(history_.records.begin() + static_cast<std::ptrdiff_t>(first), history_.records.end(),
                           [](const sent_record& each) { return each.callbacks > 0 && !each.error; });
    }

    // Without transactions.

    void send_burst() {
        const std::size_t first = history_.records.size();
        send_records(std::nullopt);
        if (!world_.calm) {
            if (dice_.percent(15)) flush([](error_code) {});
            return then(pause(), [this] { send_burst(); });
        }
        flush([this, first](error_code) {
            const bool stopped = plan_.settings.stop_on_data_loss && history_.loss_reports > 0;
            then(200ms, [this, first, stopped] {
                probes_arrived(first) ? close(true) : stopped ? close(false) : send_burst();
            });
        });
    }

    // With transactions.

    /// Follows the remedy for an error.
    completion on_result(step again, step success) {
        return [this, again = std::move(again), success = std::move(success), of = current()](error_code error) {
            if (of != current()) return;
            if (!error) return then(dice_.up_to(2ms), success);
            switch (kurier::remedy_for(error)) {
                case kurier::remedy::call_again: return then(1ms, again);
                case kurier::remedy::abort: return then(1ms, [this] { abort(); });
                case kurier::remedy::give_up:
                    world_.note("gave up", sender().last_cause());
                    return then(1ms, [this] { close(false); });
            }
        };
    }

    void init() {
        call(
            "init", [this](auto... arguments) { sender().init_transactions(arguments...); },
            on_result([this] { init(); }, [this] { begin(); }));
    }

    void begin() {
        if (const error_code error = sender().begin_transaction()) return on_result({}, {})(error);
        history_.transactions.push_back({.offsets_need_fencing = !world_.calm && dice_.percent(20)});
        first_of_transaction_ = history_.records.size();
        probing_ = world_.calm;
        fill(probing_ ? 1 : dice_.between(0, 3));
    }

    void fill(int bursts) {
        if (bursts > 0) {
            send_records(history_.transactions.size() - 1);
            return then(pause() / 3, [this, bursts] { fill(bursts - 1); });
        }
        dice_.percent(25) ? send_offsets() : end();
    }

    void send_offsets() {
        const auto start = [this](auto... arguments) {
            const std::string group = "group" + std::to_string(history_.transactions.size() - 1);
            const bool fenced = history_.transactions.back().offsets_need_fencing;
            sender().send_offsets_to_transaction({{plan_.topics.front(), 0, 1}}, {group, fenced ? 7 : -1},
                                                 arguments...);
        };
        call("send offsets", start,
             on_result([this] { send_offsets(); },
                       [this] {
                           history_.transactions.back().offsets_accepted = true;
                           end();
                       }));
    }

    void end() { probing_ || dice_.percent(75) ? commit() : abort(); }

    void commit() {
        history_.transactions.back().told = fate::commit_asked;
        const step next = [this] { probing_&& probes_arrived(first_of_transaction_) ? close(true) : begin(); };
        flushing_call(
            "commit", [this](auto... arguments) { sender().commit_transaction(arguments...); },
            telling(fate::committed, on_result([this] { commit(); }, next)));
    }

    void abort() {
        const step next = [this] { then(world_.calm ? 200ms : 0ms, [this] { begin(); }); };
        flushing_call(
            "abort", [this](auto... arguments) { sender().abort_transaction(arguments...); },
            telling(fate::aborted, on_result([this] { abort(); }, next)));
    }

    completion telling(fate on_success, completion done) {
        return [this, on_success, done = std::move(done), number = history_.transactions.size() - 1](error_code error) {
            if (!error) {
                world_.note(on_success == fate::committed ? "committed" : "aborted", number);
                history_.transactions.at(number).told = on_success;
            }
            done(error);
        };
    }

    world& world_;
    chance& dice_;
    const scenario& plan_;
    brokers& brokers_;
    history& history_;
    answers answers_;
    workload workload_;
    std::deque<producer> producers_;
    std::size_t first_of_transaction_ = 0;
    bool probing_ = false;
    bool closing_ = false;
    bool flooded_ = false;
    time_point first_send_ = time_point::max();
    bool done_ = false;
};

}  // namespace sim
