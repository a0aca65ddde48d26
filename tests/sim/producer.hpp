#pragma once

// The production accumulator and sender on the simulated clock. The sender gets the turns that its contract promises
// and no others, so a wake-up that it forgets shows as a missed deadline.

#include <cstddef>
#include <deque>
#include <functional>
#include <optional>
#include <string>
#include <utility>

#include <kurier/accumulator.hpp>
#include <kurier/sender.hpp>

#include "policies.hpp"
#include "wires.hpp"

namespace sim {

class producer final : listener {
public:
    using callback = std::function<void(kurier::error_code, const kurier::delivery&)>;
    using completion = kurier::sender<policies>::completion;

    producer(world& in, const scenario& plan, brokers& cluster, answers& service, const kurier::config& settings)
        : world_(in), plan_(plan), memory_{&in, &plan}, wires_(in, plan, cluster, service, *this) {
        kurier::policy_set<policies> chosen{.allocator = policies::allocator{&memory_}};
        chosen.compressor.on = plan.compressed;
        records_.emplace(settings, std::move(chosen), in.dice.bits());
        sender_.emplace(
            *records_, wires_, [this] { plan_turn(world_.now()); }, in.dice.bits());
        plan_turn(in.now());
    }

    kurier::sender<policies>& sender() { return *sender_; }

    /// `decided` hears whether the record was accepted: at once, or with `wait` when it has waited for room.
    void send(const kurier::record& record, callback on_outcome, bool wait, completion decided) {
        if (!on_outcome) return decided(records_->append(record, world_.instant()));
        if (!wait) return decided(records_->append(record, std::move(on_outcome), world_.instant()));
        waiting_send& kept = waiting_.emplace_back(std::move(on_outcome), std::move(decided));
        kept.deadline = world_.now() + plan_.settings.max_block;
        clock reading{world_.instant()};
        const kurier::error_code result = kurier::detail::accumulator_access::accept(
            *records_, record, std::move(kept.on_outcome), reading, patience{&kept});
        kept.in_line.is_linked() ? world_.note("send waits") : kept.decided(result);
    }

    bool finished() const { return sender_->closed() && !wires_.writing(); }

    void destroy() {
        sender_.reset();
        records_.reset();
        if (memory_.held_bytes != 0) world_.violate("memory was not given back");
        if (!wires_.all_closed()) world_.violate("a connection was left open");
    }

private:
    // What the blocking and the asynchronous producer each add to an accumulator, here on the simulated clock.
    struct waiting_send final : kurier::detail::send_waiter {
        waiting_send(callback outcome, completion decision)
            : on_outcome(std::move(outcome)), decided(std::move(decision)) {}
        void finish() noexcept override { decided(result); }

        callback on_outcome;
        completion decided;
    };

    struct patience {
        static constexpr bool may_work = true;
        waiting_send* kept;

        struct waiting {
            explicit waiting(const patience& of) : kept(of.kept) {}
            static kurier::error_code wait() { return {}; }

            kurier::detail::send_waiter* enlist(std::string_view /*topic*/,
                                                const kurier::detail::pending_record& record) const {
                kept->record = record;
                return kept;
            }

            waiting_send* kept;
        };
    };

    struct clock {
        kurier::instant at;
        std::int64_t wall_ms() const { return at.wall.time_since_epoch().count(); }
        time_point steady() const { return at.steady; }
    };

    void on_connected(kurier::connection_id id) override {
        sender_->on_connected(id);
        take_turn();
    }

    void on_written(kurier::connection_id id) override {
        sender_->on_written(id, world_.now());
        take_turn();
    }

    void on_received(kurier::connection_id id, std::span<const std::byte> received) override {
        sender_->on_received(id, received, world_.now());
        take_turn();
    }

    void on_disconnected(kurier::connection_id id) override {
        world_.note("disconnected", id);
        sender_->on_disconnected(id, kurier::errc::connection_failed, "reset", world_.now());
        take_turn();
    }

    void take_turn() {
        constexpr int most_turns_at_one_instant = 2000;
        turns_at_this_instant_ =
            std::exchange(last_turn_, world_.now()) == world_.now() ? turns_at_this_instant_ + 1 : 0;
        if (turns_at_this_instant_ > most_turns_at_one_instant) return world_.violate("a busy loop");
        next_turn_ = time_point::max();
        plan_turn(sender_->poll(world_.instant()));
    }

    void plan_turn(time_point when) {
        if (when >= next_turn_) return;
        world_.at(next_turn_ = when, [this, when] {
            if (next_turn_ == when) take_turn();
        });
    }

    world& world_;
    const scenario& plan_;
    memory_account memory_;
    wires wires_;
    std::deque<waiting_send> waiting_;
    time_point next_turn_ = time_point::max();
    time_point last_turn_;
    int turns_at_this_instant_ = 0;
    std::optional<kurier::accumulator<policies>> records_;
    std::optional<kurier::sender<policies>> sender_;
};

}  // namespace sim
