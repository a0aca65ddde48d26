#pragma once

// One life of a program with a spool: the production store, writer and drain, each polled only when it asks to be.

#include <functional>
#include <optional>

#include <kurier/detail/client/sender_core.hpp>
#include <kurier/detail/spool/spool_drain.hpp>

#include "policies.hpp"
#include "spool_disk.hpp"
#include "wires.hpp"

namespace sim {

/// Stands for a thread.
class poller {
public:
    poller(world& in, duration most_delay, std::function<time_point()> poll)
        : world_(in), most_delay_(most_delay), poll_(std::move(poll)) {}

    void wake(time_point when = time_point::min()) {
        const own_code outside;
        if (when == time_point::max()) return;
        when = std::max(when, world_.now()) + world_.dice.up_to(most_delay_);
        if (when >= next_) return;
        world_.at(next_ = when, [this, when] {
            if (next_ == when) run();
        });
    }

    void run() {
        constexpr int most_in_a_second = 20'000;
        if (world_.now() > counting_since_ + 1s) std::tie(counting_since_, count_) = std::pair{world_.now(), 0};
        if (++count_ > most_in_a_second) return world_.violate("a busy loop");
        next_ = time_point::max();
        wake(poll_());
    }

private:
    world& world_;
    const duration most_delay_;
    const std::function<time_point()> poll_;
    time_point next_ = time_point::max();
    time_point counting_since_{};
    int count_ = 0;
};

/// A dead one is kept to the end of the run, as what it has sent may still arrive.
class spool_process final : listener, kurier::network {
public:
    using done = std::function<void(const kurier::detail::failure&)>;

    spool_process(world& in, const scenario& plan, brokers& cluster, answers& service, machine& on,
                  std::function<void()> on_death)
        : disk(in, on, plan.rates.failed_disk, std::move(on_death)),
          world_(in),
          plan_(plan),
          memory_{&in, &plan},
          wires_(in, plan, cluster, service, *this),
          io_(in, 0us, [this] { return poll([this] { return sender_->poll(world_.instant()); }); }),
          writing_(in, 300us, [this] { return poll_writer(&kurier::detail::log_writer::poll_writes); }),
          syncing_(in, 1ms, [this] { return poll_writer(&kurier::detail::log_writer::poll_syncs); }) {
        wires_.admitted = true;
    }

    spool_process(const spool_process&) = delete;
    spool_process& operator=(const spool_process&) = delete;

    ~spool_process() {
        disk.die_after(-1);
        stopped_ = true;
        sender_.reset();
        drain_.reset();
    }

    /// Throws `spool_error`.
    void open(const kurier::config& settings, const kurier::spool_options& options) {
        kurier::policy_set<policies> chosen{.allocator = policies::allocator{&memory_}};
        chosen.compressor.on = plan_.compressed;
        records_.emplace(settings, std::move(chosen), world_.dice.bits());
        kurier::detail::shared_state& shared = records_->records().core().shared();
        store_.emplace(disk, shared.settings(), options, settings.linger);
        store_->signals.disk.connect([this] {
            writing_.wake();
            syncing_.wake();
        });
        store_->signals.drain.connect([this] { io_.wake(); });
        store_->signals.disk.raise();

        pool_.emplace(settings.buffer_memory_bytes, policies::allocator{&memory_});
        drain_.emplace(shared, *store_, options, *pool_, nullptr);
        sender_.emplace(
            records_->records().core(), static_cast<network&>(*this), nullptr, [this] { io_.wake(); },
            world_.dice.bits());
        sender_->attach(*drain_);
    }

    bool running() const { return sender_ && !disk.dead() && !stopped_; }
    kurier::detail::spool_store& store() { return *store_; }

    kurier::error_code try_append(const kurier::record& record, std::string_view checkpoint) {
        using status = kurier::detail::append_ring::status;
        kurier::detail::entry_fields fields{
            .topic = record.topic, .partition = record.partition.value_or(-1), .note = checkpoint};
        const kurier::detail::record_payload payload{record.key, record.value, record.headers};
        const std::size_t size = fields.size() + payload.size();
        const kurier::detail::fixed_clock clock{world_.instant()};
        const status result = store_->ring.try_add<true>(fields, payload, size, clock);
        if (result == status::added_must_wake) store_->signals.disk.raise();
        if (result != status::no_room) return {};
        const kurier::detail::failure refusal = store_->writer.ask_for_room(size);
        return refusal ? refusal.error : kurier::errc::buffer_full;
    }

    void sync(const done& then) { wait(store_->writer.sync_waits(), then); }
    void flush(const done& then) { wait(store_->flush_waits, then); }

    void close(const done& then) {
        drain_->stop_handing_over();
        store_->writer.close();
        sync([this, then](const kurier::detail::failure& unsynced) {
            store_->signals.disk.connect(nullptr);
            closing_ = true;

            drain_->close(later([this, then, unsynced](const kurier::detail::failure& unsaved) {
                stopped_ = true;
                then(unsynced ? unsynced : unsaved);
            }));
        });
    }

    mortal_disk disk;

private:
    done later(const done& then) {
        return [this, then](const kurier::detail::failure& result) {
            const own_code outside;
            if (disk.dead()) return;
            world_.in({}, [this, then, result] {
                if (!disk.dead()) then(result);
            });
        };
    }

    void wait(kurier::detail::wait_list& list, const done& then) {
        const std::uint64_t target = store_->ring.next_number();
        list.add(std::make_shared<kurier::detail::spool_wait>(
            kurier::detail::spool_wait{target, time_point::max(), later(then)}));
        store_->writer.hurry(target);
        io_.wake();
    }

    template <class Poll>
    time_point poll(Poll work) {
        if (!running()) return time_point::max();
        const failing_new inside{world_, plan_.rates.failed_new};
        return work();
    }

    time_point poll_writer(time_point (kurier::detail::log_writer::*step)(time_point) noexcept) {
        return poll([&] { return closing_ ? time_point::max() : (store_->writer.*step)(world_.now()); });
    }

    template <class Event>
    void then_poll(Event event) {
        poll([&] {
            event();
            return time_point{};
        });
        io_.run();
    }

    void on_connected(kurier::connection_id id) override {
        then_poll([&] { sender_->on_connected(id); });
    }

    void on_written(kurier::connection_id id) override {
        then_poll([&] { sender_->on_written(id, world_.now()); });
    }

    void on_received(kurier::connection_id id, std::span<const std::byte> received) override {
        then_poll([&] { sender_->on_received(id, received, world_.now()); });
    }

    void on_disconnected(kurier::connection_id id, kurier::error_code error) override {
        then_poll([&] { sender_->on_disconnected(id, error, "reset", world_.now()); });
    }

    void connect(kurier::connection_id id, const kurier::node& address) override {
        if (running()) wires_.connect(id, address);
    }

    void write(kurier::connection_id id, std::span<const std::span<const std::byte>> pieces) override {
        if (running()) wires_.write(id, pieces);
    }

    void close(kurier::connection_id id) override {
        if (running()) wires_.close(id);
    }

    std::size_t undelivered_bytes(kurier::connection_id id) noexcept override {
        return running() ? wires_.undelivered_bytes(id) : 0;
    }

    world& world_;
    const scenario& plan_;
    memory_account memory_;
    wires wires_;
    poller io_;
    poller writing_;
    poller syncing_;
    bool closing_ = false;
    bool stopped_ = false;

    std::optional<kurier::detail::appender<policies>> records_;
    std::optional<kurier::detail::spool_store> store_;
    std::optional<kurier::buffer_pool> pool_;
    std::optional<kurier::detail::spool_drain> drain_;
    std::optional<kurier::detail::sender_core> sender_;
};

}  // namespace sim
