#pragma once

// What a seed decides before the run starts.

#include <cstddef>
#include <string>
#include <vector>

#include <kurier/config.hpp>
#include <kurier/testing/mock_types.hpp>

#include "world.hpp"

namespace sim {

enum class climate : std::uint8_t {
    passing,      ///< Only faults that a retry mends, and time enough: every record must arrive.
    bad_records,  ///< No faults, but records that a broker refuses: every other must arrive.
    slow,         ///< No faults, but slow links or slow callbacks: every record must arrive at its first attempt.
    hostile,      ///< Anything.
};

/// Most runs leave out most kinds of fault, so that the remaining ones meet often.
struct fault_rates {
    // In percent of requests or connections.
    int lost = 0;
    int late = 0;
    int error = 0;
    int throttle = 0;
    int stale_metadata = 0;
    int refused_login = 0;
    int registry_fault = 0;
    int failed_allocation = 0;
    int slow_callback = 0;  // Of callbacks.
    int cancel = 0;         // Of sends that may wait.
    int purge = 0;          // Of bursts.
    int failed_new = 0;     // In per mille of the producer's allocations.
    int failed_disk = 0;    // In per mille of the steps on it.

    // In percent of the moments at which the cluster may change.
    int leader_move = 0;
    int crash = 0;
    int freeze = 0;
    int topic_change = 0;
    int lost_state = 0;
    int lost_log = 0;
    int coordinator_change = 0;
    int close = 0;
};

struct scenario {
    scenario(chance& dice, bool for_spool)
        : weather(dice.one_of({climate::passing, climate::passing, climate::bad_records, climate::slow,
                               climate::hostile, climate::hostile, climate::hostile, climate::hostile})),
          transactional(!for_spool && weather != climate::bad_records && weather != climate::slow && dice.percent(35)),
          compressed(dice.percent(30)),
          storm(dice.one_of<duration>({200ms, 2s, 10s})),
          bursts(dice.between(3, 30)),
          largest_value(dice.one_of<std::size_t>({20, 200, 900})) {
        choose_cluster(dice);
        choose_settings(dice);
        if (weather == climate::passing || hostile()) choose_faults(dice);
        if (weather == climate::slow || (weather != climate::bad_records && dice.percent(15))) choose_delays(dice);
        if (dice.percent(30)) rates.cancel = dice.between(1, 30);
        by_writer = dice.one_of({0, 0, 0, 40, 100});
        shared = compressed ? 0 : dice.one_of({0, 0, 50});
        flood = settings.buffer_memory_bytes >= (1 << 20) && link_bytes_per_second == 0 && dice.percent(6);
        if (dice.percent(25)) choose_topic_settings(dice);
        if (dice.percent(25)) choose_registry(dice);
        if (for_spool) adapt_to_spool(dice);
    }

    bool hostile() const { return weather == climate::hostile; }
    bool has_bad_records() const { return hostile() || weather == climate::bad_records; }
    /// As the user sees it, who has not turned it off.
    bool idempotent() const { return settings.idempotence != false; }

    climate weather;
    bool transactional;
    bool compressed;
    duration storm;  ///< How long records are sent and faults strike.
    int bursts;
    std::size_t largest_value;
    int by_writer = 0;          ///< In percent of sends.
    int shared = 0;             ///< Likewise.
    bool flood = false;         ///< For a moment, records come so fast that the sender may stop being woken for them.
    bool has_registry = false;  ///< Keys have a schema.
    duration registry_delay{};

    std::int16_t newest_produce = 13;
    bool old_metadata = false;               ///< Without leader epochs or topic ids.
    bool old_offset_commits = false;         ///< Without a consumer's generation.
    std::int64_t link_bytes_per_second = 0;  ///< 0: no limit.
    kurier::testing::cluster_options cluster;
    std::vector<std::string> topics;
    kurier::config settings;
    fault_rates rates;

private:
    void choose_cluster(chance& dice) {
        cluster.brokers = dice.between(1, 4);
        cluster.transaction_version = dice.one_of<std::int16_t>({1, 2});
        cluster.reject_unknown_producers = dice.percent(25);
        cluster.first_producer_epoch = dice.one_of<std::int16_t>({0, 0, 32765, 32766});
        kurier::testing::topic_options& topic = cluster.topic_defaults;
        topic.partitions = dice.one_of({1, 1, 2, 3, 7});
        topic.log_append_time = dice.percent(10);
        topic.compacted = has_bad_records() && dice.percent(30);
        if (weather != climate::slow && dice.percent(30)) topic.max_message_bytes = 2000;
        if (cluster.transaction_version == 1) {
            newest_produce = dice.one_of<std::int16_t>(
                {weather == climate::bad_records ? std::int16_t{8} : std::int16_t{7}, 9, 11, 13});
            old_metadata = newest_produce < 9;
            old_offset_commits = old_metadata && hostile();
        }
        for (int count = dice.between(1, 3); count > 0; --count) topics.push_back("t" + std::to_string(count));
    }

    void choose_settings(chance& dice) {
        using std::chrono::milliseconds;
        settings.bootstrap_servers = {"bootstrap:9092"};
        settings.linger = dice.one_of<duration>({0ms, 0ms, 5ms, 50ms});
        settings.batch_size_bytes = dice.one_of<std::size_t>({0, 300, 1500, 16'384});
        settings.buffer_memory_bytes = dice.one_of<std::size_t>({16'384, 65'536, 1 << 20});
        settings.max_request_bytes = dice.one_of<std::size_t>({4000, 1 << 20});
        settings.max_in_flight = dice.one_of({1, 2, 5, 5, 10});
        settings.max_block = dice.one_of<milliseconds>({20ms, 1s, 60s});
        settings.request_timeout = dice.one_of<milliseconds>({100ms, 500ms, 3s});
        settings.delivery_timeout = hostile() ? settings.request_timeout * dice.one_of({2, 4, 40}) : 20min;
        settings.connect_timeout = dice.one_of<milliseconds>({200ms, 10s});
        settings.retry_backoff = dice.one_of<milliseconds>({0ms, 10ms, 100ms});
        settings.metadata_max_age = dice.one_of<milliseconds>({500ms, 5min});
        settings.metadata_max_idle = dice.one_of<milliseconds>({5s, 5min});
        if (weather != climate::slow) settings.rebootstrap_trigger = dice.one_of<milliseconds>({1s, 5min});
        settings.connection_max_idle = dice.one_of<milliseconds>({1s, 9min});
        settings.stop_on_data_loss = dice.percent(10);
        if (hostile() && dice.percent(15)) settings.retries = 2;
        if (transactional) {
            settings.transactional_id = "simulated";
            settings.transaction_timeout = hostile() && dice.percent(30) ? 2s : 15min;
        } else if (dice.percent(20)) {
            settings.idempotence = false;
            settings.acks = dice.one_of({kurier::acks::all, kurier::acks::leader, kurier::acks::none});
        }
    }

    void choose_topic_settings(chance& dice) {
        kurier::topic_config& own = settings.topics[dice.among(topics)];
        if (dice.percent(50)) own.linger = dice.one_of<duration>({0ms, 5ms, 50ms});
        if (dice.percent(50)) own.batch_size_bytes = dice.one_of<std::size_t>({0, 1500, 16'384});
        if (dice.percent(30)) own.compression = kurier::compression_type::none;
        if (!hostile()) return;
        if (dice.percent(50)) own.delivery_timeout = settings.request_timeout * dice.one_of({2, 4, 40});
        if (dice.percent(30)) own.retries = 1;
    }

    void choose_registry(chance& dice) {
        has_registry = true;
        registry_delay = dice.one_of<duration>({1ms, storm / 10, storm});
        if (weather == climate::passing || hostile()) rates.registry_fault = dice.one_of({0, 50, 90});
    }

    void adapt_to_spool(chance& dice) {
        has_registry = false;
        settings.acks = kurier::acks::all;
        settings.stop_on_data_loss = false;
        if (dice.percent(30)) rates.failed_disk = dice.one_of({1, 10, 50});
    }

    void choose_delays(chance& dice) {
        const int kind = dice.between(0, 2);
        if (kind != 0) link_bytes_per_second = dice.one_of({10'000, 30'000, 200'000});
        if (kind != 1) rates.slow_callback = dice.one_of({1, 5, 30});
    }

    void choose_faults(chance& dice) {
        const auto sometimes = [&](int runs, int most) { return dice.percent(runs) ? dice.between(1, most) : 0; };
        rates.lost = sometimes(50, 15);
        rates.late = sometimes(50, 15);
        rates.error = sometimes(50, 25);
        rates.throttle = sometimes(15, 10);
        rates.stale_metadata = sometimes(30, 50);
        rates.refused_login = sometimes(25, 50);
        rates.leader_move = sometimes(50, 60);
        rates.crash = sometimes(30, 20);
        rates.freeze = sometimes(30, 20);
        rates.coordinator_change = transactional ? sometimes(40, 20) : 0;
        if (!hostile()) return;
        rates.failed_allocation = sometimes(15, 20);
        rates.failed_new = sometimes(25, 30);
        rates.topic_change = sometimes(20, 15);
        rates.lost_state = sometimes(15, 20);
        rates.lost_log = sometimes(30, 10);
        rates.close = sometimes(25, 10);
        rates.purge = sometimes(25, 40);
        if (dice.percent(20)) settings.topic_propagation = dice.one_of<std::chrono::milliseconds>({0ms, 300ms});
    }
};

}  // namespace sim
