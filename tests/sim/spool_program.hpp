#pragma once

// A program that ships a source through a spool, resuming from the checkpoint in each of its lives. A run has three
// acts: the storm; a drain, on a disk that may be full; and much traffic beside a partition that stalls.

#include <list>
#include <string>

#include "spool_checker.hpp"
#include "spool_process.hpp"

namespace sim {

class spool_program {
public:
    spool_program(world& in, const scenario& plan, brokers& cluster, history& log)
        : world_(in),
          dice_(in.dice),
          plan_(plan),
          brokers_(cluster),
          answers_(in, plan, cluster, log),
          machine_(in),
          settings_(plan.settings),
          damages_(dice_.percent(20)),
          fills_disk_(dice_.percent(30)),
          stalls_(dice_.percent(25)) {
        for (const std::string& topic : plan.topics) log.records.push_back({.topic = topic});  // Any may be created.
        for (const char* topic : {"stall", "beside"}) log.records.push_back({.topic = topic});
        settings_.log.level = kurier::log_level::off;
        settings_.on_error = [this](kurier::error_code error, const kurier::delivery& about) {
            on_error(error, about);
        };
        options_.max_bytes = stalls_ ? 64 << 10 : dice_.one_of<std::uint64_t>({64 << 10, 64 << 10, 256 << 10});
        options_.sync_interval = dice_.one_of<std::chrono::milliseconds>({0ms, 20ms, 1s});
        if (!stalls_ && dice_.percent(10)) options_.when_full = kurier::when_full::drop_oldest;
        if (plan.rates.lost_state > 0 || plan.rates.lost_log > 0) options_.producer_id_expiration = 1ms;

        for (int burst = plan.bursts; burst > 0; --burst)
            world_.in(dice_.up_to(plan.storm), [this] { add_to_source(dice_.one_of({1, 5, 40})); });
        for (int moment = dice_.one_of({0, 3, 12}); moment > 0; --moment)
            world_.in(dice_.up_to(plan.storm), [this] { strike(); });
        for (int moment = dice_.between(0, 6); moment > 0; --moment)
            world_.in(dice_.up_to(plan.storm), [this] { change_disk(); });
        start();
    }

    void on_calm() {
        machine_.limit_bytes = UINT64_MAX;
        const bool may_be_refused = plan_.has_bad_records() && !options_.on_refused;
        if (damages_ && !stalls_ && running() && options_.on_refused) {
            process().disk.die_after(-1);  // At the start, such a block is an error.
            machine_.spoil_block();
            account_.file_was_cut = true;
        }
        if (!fills_disk_ || !running() || may_be_refused) return finish_source();

        world_.note("drain on a full disk");
        machine_.limit_bytes = 0;
        process().disk.die_after(-1);
        process().flush([this](const kurier::detail::failure& /*refusal*/) {
            machine_.limit_bytes = UINT64_MAX;
            finish_source();
        });
    }

    bool finished() const { return act_ == act::over; }
    const spool_account& account() const { return account_; }

private:
    enum class act : std::uint8_t { storm, rest_of_source, stall, after_stall, closing, over };

    spool_process& process() { return lives_.back(); }
    bool running() { return process().running() && !closing_; }

    void add_to_source(int count) {
        for (; count > 0; --count) {
            const bool huge = plan_.has_bad_records() && dice_.percent(2);
            source_record made = make_record(dice_.among(plan_.topics),
                                             huge ? 2500 : dice_.between<std::size_t>(0, plan_.largest_value));
            if (dice_.percent(10)) made.partition = 0;
            if (dice_.percent(plan_.cluster.topic_defaults.compacted ? 3 : 30)) made.key.reset();
            made.bad = huge || !made.key;
            account_.source.push_back(std::move(made));
        }
        pump();
    }

    source_record make_record(const std::string& topic, std::size_t size) {
        std::string value = std::to_string(account_.source.size()) + ' ';
        while (value.size() < size) value += static_cast<char>(dice_.bits());
        return {topic, "key" + std::to_string(dice_.between(0, 20)), std::move(value)};
    }

    // The lives.

    void start() {
        closing_ = false;
        options_.on_refused = nullptr;
        if (world_.calm || dice_.percent(60))
            options_.on_refused = [this](kurier::error_code, const kurier::delivery& of) { on_refused(of); };
        lives_.emplace_back(world_, plan_, brokers_, answers_, machine_,
                            [this] { on_end(!damages_ && dice_.percent(50)); });
        if (!world_.calm && dice_.percent(15)) process().disk.die_after(dice_.between(1, 40));
        try {
            process().open(settings_, options_);
        } catch (const kurier::detail::spool_error& error) {
            if (error.why.error == kurier::errc::spool_too_new) world_.violate("damage was taken for a newer format");
            if (error.why.error == kurier::errc::disk_full && has_opened_ && !damages_ && machine_.boots == 0)
                world_.violate("a full disk keeps the spool shut");
            return process().disk.die();
        }
        is_open_ = has_opened_ = may_damage_ = true;

        const std::optional<std::string> checkpoint = process().store().ring.head().checkpoint;
        const std::size_t resumed = checkpoint ? std::stoull(*checkpoint) : 0;
        world_.note("resumed", resumed);
        if (resumed < must_survive_ && !damages_) world_.violate("a record has not survived", std::to_string(resumed));
        if (resumed > next_ + (torn_ ? 1 : 0)) world_.violate("the checkpoint is ahead");
        must_survive_ = durable_ = next_ = resumed;
        appended_at_.resize(next_);
        torn_ = false;
        ++flushes_;
        pump();
    }

    void on_end(bool power_cut) {
        world_.note("process ended", next_);
        const bool disk_kept_up =
            std::exchange(is_open_, false) && plan_.rates.failed_disk == 0 && plan_.rates.failed_new == 0;
        while (disk_kept_up && durable_ < next_ && appended_at_[durable_] + options_.sync_interval + 5ms < world_.now())
            ++durable_;
        if (power_cut) must_survive_ = durable_;
        world_.in(dice_.up_to(plan_.storm / 10), [this, power_cut] {
            if (power_cut) machine_.cut_power();
            if (damages_ && !world_.calm && std::exchange(may_damage_, false)) {
                account_.file_was_cut = machine_.damage() || account_.file_was_cut;
                ++account_.flipped_bytes;
            }
            start();
        });
    }

    void strike() {
        if (!running() || act_ == act::closing || act_ == act::over) return;
        const int kind = dice_.between(0, 9);
        if (kind < 5) return process().disk.die_after(dice_.between(1, 30));
        if (kind < 7) return process().disk.die();
        if (kind < 8) return die_in_append();
        closing_ = true;
        process().close([this, upto = next_](const kurier::detail::failure& result) {
            if (!result) durable_ = upto;
            process().disk.die();
        });
    }

    void die_in_append() {
        if (next_ == account_.source.size()) add_record_unseen();
        std::vector<std::byte>& ring = machine_.files.at("ring")->cached;
        const std::vector<std::byte> before = ring;
        torn_ = !append(next_);
        const int undone = dice_.one_of({0, 1, 50});
        for (std::size_t i = 0; i < ring.size(); ++i) {
            if (ring[i] != before[i] && (i < kurier::detail::append_ring::data_offset || dice_.percent(undone)))
                ring[i] = before[i];
        }
        world_.note("killed in an append");
        process().disk.die();
    }

    void add_record_unseen() { account_.source.push_back(make_record(plan_.topics.front(), 50)); }

    void change_disk() {
        machine_.write_some_back();
        if (fills_disk_ && !world_.calm)
            machine_.limit_bytes =
                dice_.percent(30) ? UINT64_MAX : machine_.used_bytes() + dice_.one_of<std::uint64_t>({0, 3000, 10'000});
        if (!running()) return;
        process().sync([this, upto = next_](const kurier::detail::failure& result) {
            if (!result) durable_ = std::max(durable_, upto);
        });
    }

    // The work.

    kurier::error_code append(std::size_t number) {
        const source_record& given = account_.source[number];
        return process().try_append(
            {.topic = given.topic, .key = given.key, .value = given.value, .partition = given.partition},
            std::to_string(number + 1));
    }

    void pump() {
        if (!running()) return;
        for (; next_ < account_.source.size(); ++next_) {
            if (const kurier::error_code refusal = append(next_)) return pump_later(refusal);
            appended_at_.push_back(world_.now());
            must_survive_ = next_ + 1;
        }
        if (machine_.used_bytes() > options_.max_bytes + options_.max_bytes / 4)
            world_.violate("the files exceed max_bytes");
        if (act_ == act::rest_of_source || act_ == act::after_stall) flush();
    }

    void pump_later(kurier::error_code refusal) {
        world_.note(refusal == kurier::errc::buffer_full ? "append waits" : "append refused", refusal.message());
        if (std::exchange(pump_planned_, true)) return;
        world_.in(refusal == kurier::errc::buffer_full ? 2ms : 50ms, [this] {
            pump_planned_ = false;
            pump();
        });
    }

    // Records that are kept may fill the spool, so this takes a life with a handler.
    void finish_source() {
        act_ = act::rest_of_source;
        if (running() && !options_.on_refused) process().disk.die();
        pump();
    }

    void flush() {
        process().flush([this, number = ++flushes_](const kurier::detail::failure& /*refusal*/) {
            if (number != flushes_ || !running()) return;
            if (act_ == act::rest_of_source && stalls_) return begin_stall();
            act_ = act::closing;
            process().disk.die_after(-1);
            process().close([this](const kurier::detail::failure& result) { on_closed(result); });
        });
    }

    void on_closed(const kurier::detail::failure& result) {
        act_ = act::over;
        const kurier::spool_stats left = process().store().stats();
        if (result || left.waiting_records > 0 || left.kept_records > 0)
            world_.violate("a spool that is flushed is not empty");
        for (const auto& [name, file] : machine_.files) {
            if (name.starts_with("log-")) world_.violate("a file was left", name);
        }
    }

    // Three times as much as the spool holds must get past.
    void begin_stall() {
        act_ = act::stall;
        mock::cluster_state& cluster = brokers_.model().state;
        const bool whole_topic = dice_.percent(50);
        world_.note(whole_topic ? "topic stalls" : "partition stalls");
        cluster.create_topic("stall", {.partitions = 2});
        cluster.create_topic("beside", {.partitions = 1});
        if (whole_topic) cluster.denied_topics.insert("stall");
        if (!whole_topic) cluster.move_leader("stall", 0, -1);

        // On a disk that is soon full, with most of the first files stalled. All that stall take 15 KiB of it.
        const int dense = dice_.one_of({0, 30});
        if (dense > 0) machine_.limit_bytes = machine_.used_bytes() + (26 << 10);

        std::size_t passing = 0;
        for (int count = 600; count > 0; --count) {
            const bool stalled = count % 25 == 0 || (count > 600 - dense && count % 4 != 0);
            account_.source.push_back(make_record(stalled || !whole_topic ? "stall" : "beside", 280));
            if (!whole_topic) account_.source.back().partition = stalled ? 0 : 1;
            passing += stalled ? 0 : 1;
        }
        for (int moment = dice_.between(0, 3); moment > 0; --moment) world_.in(dice_.up_to(3s), [this] { strike(); });
        pump();
        await_passing(whole_topic, passing);
    }

    void await_passing(bool whole_topic, std::size_t count) {
        mock::cluster_state& cluster = brokers_.model().state;
        if ((whole_topic ? cluster.partition("beside", 0) : cluster.partition("stall", 1)).log.record_count() < count)
            return world_.in(100ms, [=, this] { await_passing(whole_topic, count); });
        cluster.denied_topics.clear();
        cluster.move_leader("stall", 0, 0);
        machine_.limit_bytes = UINT64_MAX;
        act_ = act::after_stall;
        pump();
    }

    // The reports.

    void on_error(kurier::error_code error, const kurier::delivery& about) {
        const own_code outside;
        if (process().disk.dead()) return;
        world_.note("told", error.message(), about.cause());
        const auto count = [&] {
            return about.cause().empty() ? 1'000'000 : std::strtoull(about.cause().data(), nullptr, 10);
        };
        if (error == kurier::errc::spool_damaged) account_.told_lost += count();
        if (error == kurier::errc::records_dropped) account_.told_dropped += count();
        if (error == kurier::errc::possible_duplicates) account_.told_doubled += count();
    }

    void on_refused(const kurier::delivery& outcome) {
        const own_code outside;
        if (process().disk.dead()) return;
        const kurier::owned_record got = outcome.failed_record().value();
        source_record& given = account_.source.at(std::stoull(got.value.value()));
        world_.note("refused", std::stoull(*got.value));
        if (got.value != given.value || got.key != given.key) world_.violate("a refused record has changed");
        given.refused = true;
    }

    world& world_;
    chance& dice_;
    const scenario& plan_;
    brokers& brokers_;
    answers answers_;
    machine machine_;
    kurier::config settings_;
    kurier::spool_options options_;
    const bool damages_;
    const bool fills_disk_;
    const bool stalls_;

    spool_account account_;
    std::vector<time_point> appended_at_;
    std::size_t next_ = 0;          // In the source.
    std::size_t durable_ = 0;       // So many must survive a power cut,
    std::size_t must_survive_ = 0;  // and so many what has happened.
    act act_ = act::storm;
    int flushes_ = 0;
    bool torn_ = false;
    bool closing_ = false;
    bool is_open_ = false;
    bool has_opened_ = false;
    bool may_damage_ = false;
    bool pump_planned_ = false;
    std::list<spool_process> lives_;
};

}  // namespace sim
