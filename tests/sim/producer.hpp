#pragma once

// The production accumulator and sender on the simulated clock. The sender gets the turns that its contract promises
// and no others, so a wake-up that it forgets shows as a missed deadline.

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include <kurier/accumulator.hpp>
#include <kurier/detail/client/add_writer.hpp>
#include <kurier/detail/client/async_waiting_send.hpp>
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
        if (plan.has_registry) chosen.key_serializer.source = std::make_unique<registry>(in, plan);
        records_.emplace(settings, std::move(chosen), in.dice.bits());
        sender_.emplace(
            *records_, wires_, [this] { plan_turn(world_.now()); }, in.dice.bits());
        sender_->use_clock([this] { return world_.now(); });
        plan_turn(in.now());
    }

    kurier::sender<policies>& sender() { return *sender_; }

    kurier::error_code try_send(const kurier::record& record, callback on_outcome) {
        const failing_new inside = producers_code();
        return on_outcome ? records_->append(record, std::move(on_outcome), world_.instant())
                          : records_->append(record, world_.instant());
    }

    /// Sends as `send_shared` does, whatever the size. The value is the owner's.
    kurier::error_code try_send_shared(const kurier::record& record, const std::shared_ptr<const void>& owner,
                                       callback on_outcome) {
        auto& appender = kurier::detail::accumulator_access::appender(*records_);
        const auto slow_path = [&](kurier::detail::slow_append send) {
            send.record.owner = &owner;
            return appender.records().append_or_refuse(std::move(send));
        };
        const kurier::detail::fixed_clock clock{world_.instant()};
        const failing_new inside = producers_code();
        return appender.append(record, kurier::detail::source_of(std::move(on_outcome)), clock, slow_path);
    }

    /// The number of its present writer, which is now and then a new one; or 0 if there is no room for one.
    std::size_t writer() {
        if (ring_ && world_.dice.percent(2)) {
            std::exchange(ring_, nullptr)->on_writer_gone();
            shared().wake()->raise();
        }
        if (ring_) return writers_made_;
        const kurier::writer_options options{
            plan_.settings.buffer_memory_bytes / world_.dice.one_of<std::size_t>({6, 64}), world_.dice.percent(80)};
        const auto clock = [this] {
            return kurier::detail::tick_scale{ticks(), world_.now(), world_.instant().wall.time_since_epoch()};
        };
        const bool made = kurier::detail::invoke_noexcept([&] { ring_ = add_writer(shared(), options, clock); });
        return made ? ++writers_made_ : 0;
    }

    /// Sends as a writer does.
    kurier::error_code write(const kurier::record& record, callback on_outcome) {
        const auto add = [&](const auto& serialized) {
            return ring_->try_add(serialized, kurier::detail::source_of(std::move(on_outcome)), ticks());
        };
        const kurier::error_code refusal = kurier::detail::record_serializer<policies>::run(
            kurier::detail::accumulator_access::appender(*records_).policies(), record, add);
        if (ring_->take_sleeper()) shared().wake()->raise();
        return refusal;
    }

    /// Sends as the asynchronous producer does. Gives nothing if the record waits for room; then `decided` hears
    /// whether it was accepted, unless it is taken back through the ticket.
    std::optional<kurier::error_code> send(const kurier::record& record, callback on_outcome, callback decided,
                                           kurier::detail::send_ticket& ticket, bool fails_as_record) {
        // It is copied among the producer's allocations.
        const auto shared = [kept = std::make_shared<callback>(std::move(decided))](
                                const kurier::detail::failure& result, const kurier::delivery& outcome) {
            (*kept)(result.error, outcome);
        };
        auto& appender = kurier::detail::accumulator_access::appender(*records_);
        kurier::detail::async_wait strategy{appender.records().core(), shared, &ticket, fails_as_record};
        const auto slow_path = [&](kurier::detail::slow_append send) {
            return appender.records().core().append(std::move(send), strategy).error;
        };
        const kurier::detail::fixed_clock clock{world_.instant()};
        const failing_new inside = producers_code();
        const kurier::error_code result =
            appender.append(record, kurier::detail::source_of(std::move(on_outcome)), clock, slow_path);
        return strategy.waits() ? std::nullopt : std::optional{result};
    }

    std::size_t purge(const std::optional<std::string>& topic) {
        const failing_new inside = producers_code();
        return topic ? records_->purge(*topic) : records_->purge();
    }

    std::uint64_t waiting_records() { return records_->stats().waiting.records; }

    /// A broker has acknowledged a record, so it has let this producer in.
    void on_admitted() { wires_.admitted = true; }

    bool finished() const { return sender_->closed() && !wires_.writing(); }

    void destroy() {
        if (waiting_records() > 0 && finished()) world_.violate("a closed producer counts records as waiting");
        if (plan_.weather == climate::slow && records_->stats().traffic.retries > 0)
            world_.violate("a batch was sent again though nothing was lost");
        sender_.reset();
        records_.reset();
        if (memory_.held_bytes != 0) world_.violate("memory was not given back");
        if (!wires_.all_closed()) world_.violate("a connection was left open");
    }

private:
    kurier::detail::shared_state& shared() {
        return kurier::detail::accumulator_access::appender(*records_).records().core().shared();
    }

    std::uint64_t ticks() const { return static_cast<std::uint64_t>(world_.now().time_since_epoch().count()); }

    failing_new producers_code() { return {world_, plan_.rates.failed_new}; }

    template <class Event>
    void then_turn(Event event) {
        {
            const failing_new inside = producers_code();
            event();
        }
        take_turn();
    }

    void on_connected(kurier::connection_id id) override {
        then_turn([&] { sender_->on_connected(id); });
    }

    void on_written(kurier::connection_id id) override {
        then_turn([&] { sender_->on_written(id, world_.now()); });
    }

    void on_received(kurier::connection_id id, std::span<const std::byte> received) override {
        then_turn([&] { sender_->on_received(id, received, world_.now()); });
    }

    void on_disconnected(kurier::connection_id id, kurier::error_code error) override {
        world_.note("disconnected", id);
        then_turn([&] { sender_->on_disconnected(id, error, "reset", world_.now()); });
    }

    void take_turn() {
        constexpr int most_turns_at_one_instant = 2000;
        turns_at_this_instant_ =
            std::exchange(last_turn_, world_.now()) == world_.now() ? turns_at_this_instant_ + 1 : 0;
        if (turns_at_this_instant_ > most_turns_at_one_instant) return world_.violate("a busy loop");
        next_turn_ = time_point::max();
        const failing_new inside = producers_code();
        plan_turn(sender_->poll(world_.instant()));
    }

    void plan_turn(time_point when) {
        if (when >= next_turn_) return;
        const own_code outside;
        world_.in_program_at(next_turn_ = when, [this, when] {
            if (next_turn_ == when) take_turn();
        });
    }

    world& world_;
    const scenario& plan_;
    memory_account memory_;
    wires wires_;
    time_point next_turn_ = time_point::max();
    time_point last_turn_;
    int turns_at_this_instant_ = 0;
    std::optional<kurier::accumulator<policies>> records_;
    std::optional<kurier::sender<policies>> sender_;
    std::shared_ptr<kurier::detail::writer_ring> ring_;
    std::size_t writers_made_ = 0;
};

}  // namespace sim
