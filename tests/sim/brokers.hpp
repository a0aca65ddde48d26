#pragma once

// The model cluster, and what befalls it apart from single requests.

#include <memory>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include <kurier/compression/lz4.hpp>
#include <kurier/node.hpp>
#include <kurier/testing/detail/cluster_model.hpp>

#include "history.hpp"
#include "scenario.hpp"

namespace sim {

namespace mock = kurier::detail::mock;

class brokers {
public:
    struct process {
        std::uint64_t life = 0;  ///< Connections to an earlier life are gone.
        time_point frozen_until{};
    };

    brokers(world& in, const scenario& plan, history& log)
        : world_(in), dice_(in.dice), plan_(plan), history_(log), processes_(static_cast<std::size_t>(count())) {
        install_cluster(true);
        for (int moment = dice_.between(3, 25); moment > 0; --moment)
            world_.in(dice_.up_to(plan.storm), [this] { strike(); });
    }

    mock::cluster_model& model() { return *model_; }
    std::uint32_t incarnation() const { return incarnation_; }
    bool has_replaced_a_topic() const { return replaced_a_topic_; }
    bool has_forgotten_producers() const { return !without_state_.empty(); }
    bool belongs_to_stranger(std::int64_t producer_id) const {
        return producer_id >= 0 && producer_id <= last_strangers_id_;
    }
    process& process_of(std::int32_t id) { return processes_[static_cast<std::size_t>(id)]; }

    /// The broker that listens there. The bootstrap name leads to any.
    std::optional<std::int32_t> at(const kurier::node& address) {
        const std::int32_t alias = any_broker();
        for (std::int32_t id = 0; id < count(); ++id) {
            const mock::broker_state& each = state().broker(id);
            const bool named =
                address.host == "bootstrap" ? id == alias : each.host == address.host && each.port == address.port;
            if (named && each.running) return id;
        }
        return std::nullopt;
    }

    /// Ends the faults that last.
    void heal() {
        state().denied_topics.clear();
        for (std::int32_t id = 0; id < count(); ++id) state().set_running(id, true);
        each_partition([&](const std::string& topic, std::int32_t index, const mock::partition_state& partition) {
            if (partition.leader < 0) state().move_leader(topic, index, any_broker());
        });
    }

    /// Lets open transactions time out, and hands over what is stored.
    void testify() {
        model_->coordinator.marker_delay = 0ms;
        model_->coordinator.advance(world_.instant().wall + 1h);
        keep_logs();
        for (std::size_t number = 0; number < history_.transactions.size(); ++number) {
            bool& visible = history_.transactions[number].offsets_visible;
            visible = visible ||
                      model_->coordinator.committed_offset({"group" + std::to_string(number), plan_.topics.front(), 0})
                          .has_value();
        }
    }

private:
    std::int32_t count() const { return plan_.cluster.brokers; }
    std::int32_t any_broker() { return dice_.between(0, count() - 1); }
    mock::cluster_state& state() { return model_->state; }

    template <class Visit>
    void each_partition(Visit visit) {
        for (const auto& [name, topic] : state().topics()) {
            for (std::int32_t index = 0; index < std::ssize(topic.partitions); ++index)
                visit(name, index, state().partition(name, index));
        }
    }

    void install_cluster(bool new_id) {
        kurier::testing::cluster_options options = plan_.cluster;
        options.cluster_id = "cluster" + std::to_string(new_id ? ++clusters_ : clusters_);
        model_ = std::make_unique<mock::cluster_model>(options, ++incarnation_);
        model_->add_codec(kurier::lz4_compressor{});
        model_->coordinator.marker_delay = dice_.one_of({0ms, 3ms, 40ms});
        for (std::int32_t id = 0; id < count(); ++id) {
            ++process_of(id).life;
            state().broker(id).host = "broker" + std::to_string(id);
            state().broker(id).port = 9092;
            state().limit_versions(id, kurier::testing::api_key::produce, 3, plan_.newest_produce);
            if (plan_.old_metadata) state().limit_versions(id, kurier::testing::api_key::metadata, 0, 7);
            if (plan_.old_offset_commits) state().limit_versions(id, kurier::testing::api_key::txn_offset_commit, 0, 2);
        }
        // The others are created on first use.
        state().create_topic(plan_.topics.front(), options.topic_defaults);
    }

    void keep_logs() {
        each_partition([&](const std::string& topic, std::int32_t index, const mock::partition_state& partition) {
            stored_log copy{topic, index, without_state_.contains(topic), {}};
            for (const mock::logged_batch& batch : partition.log.batches()) {
                for (const kurier::testing::stored_record& each : batch.records) {
                    if (each.value == stranger) continue;
                    copy.entries.push_back({each.offset, each.producer_id, each.key, each.value.value_or(""),
                                            batch.state == mock::batch_state::visible});
                }
            }
            history_.logs.push_back(std::move(copy));
        });
    }

    void strike() {
        if (world_.calm) return;
        const fault_rates& rates = plan_.rates;
        if (dice_.percent(rates.crash)) crash(any_broker());
        if (dice_.percent(rates.freeze)) freeze(any_broker());
        if (dice_.percent(rates.coordinator_change)) change_coordinators();

        const std::string topic = dice_.among(plan_.topics);
        if (state().find_topic(topic) == nullptr) return;
        const std::int32_t index = dice_.between(0, state().topic(topic).options.partitions - 1);
        if (dice_.percent(rates.leader_move)) move_leader(topic, index, dice_.percent(15) ? -1 : any_broker());
        if (dice_.percent(rates.lost_state)) {
            world_.note("producer state lost", topic, index);
            without_state_.insert(topic);
            state().partition(topic, index).log.forget_producers();
        }
        if (dice_.percent(rates.topic_change)) change_topic(topic);
        if (dice_.percent(rates.lost_log)) lose_records(topic, index);
    }

    void move_leader(const std::string& topic, std::int32_t index, std::int32_t to) {
        world_.note("leader moved", topic, index, to);
        state().move_leader(topic, index, to);
    }

    void fail_over(std::int32_t from) {
        each_partition([&](const std::string& topic, std::int32_t index, const mock::partition_state& partition) {
            if (partition.leader == from) move_leader(topic, index, any_broker());
        });
    }

    void crash(std::int32_t id) {
        world_.note("broker crashed", id);
        ++process_of(id).life;
        state().set_running(id, false);
        if (dice_.percent(60)) fail_over(id);
        if (dice_.percent(30)) ++state().broker(id).port;
        world_.in(dice_.up_to(plan_.storm / 2), [this, id] { state().set_running(id, true); });
    }

    void freeze(std::int32_t id) {
        world_.note("broker frozen", id);
        process_of(id).frozen_until = world_.now() + dice_.up_to(4 * plan_.settings.request_timeout);
        if (dice_.percent(50)) fail_over(id);
    }

    void change_coordinators() {
        state().transaction_coordinator = any_broker();
        state().group_coordinator = any_broker();
        world_.note("coordinator moved", state().transaction_coordinator);
    }

    void change_topic(const std::string& topic) {
        if (dice_.percent(50)) {
            world_.note("topic grown", topic);
            state().grow_topic(topic, state().topic(topic).options.partitions + dice_.between(1, 2));
        } else {
            world_.note("topic denied", topic);
            state().denied_topics.insert(topic);
            world_.in(dice_.up_to(plan_.storm / 2), [this] { state().denied_topics.clear(); });
        }
    }

    void lose_records(const std::string& topic, std::int32_t index) {
        if (plan_.transactional || dice_.percent(35)) return replace_cluster();
        keep_logs();
        without_state_.insert(topic);
        if (dice_.percent(40)) {
            world_.note("log truncated", topic, index);
            history_.loss_is_plausible = true;
            mock::partition_log& log = state().partition(topic, index).log;
            log.truncate(dice_.between<std::int64_t>(0, log.end_offset()));
            move_leader(topic, index, any_broker());
        } else {
            world_.note("topic created anew", topic);
            replaced_a_topic_ = true;
            if (plan_.old_metadata) history_.loss_is_plausible = true;
            kurier::testing::topic_options options = plan_.cluster.topic_defaults;
            options.partitions = dice_.between(1, 4);
            state().delete_topic(topic);
            if (dice_.percent(70)) state().create_topic(topic, options);
        }
    }

    // A cluster without topic ids keeps its own id in ZooKeeper, and so loses it with the rest.
    void replace_cluster() {
        const bool new_id = plan_.old_metadata || dice_.percent(30);
        world_.note(new_id ? "cluster replaced" : "cluster wiped");
        testify();
        without_state_.clear();
        const std::unique_ptr<mock::cluster_model> old = std::move(model_);
        install_cluster(new_id);
        last_strangers_id_ = -1;
        if (dice_.percent(80)) imitate(old->state);
    }

    // Other programs come first, and do the worst that they can: they get the producer ids that the old cluster gave,
    // and write batches like those, and one more.
    void imitate(const mock::cluster_state& old) {
        std::int64_t last_id = 0;
        for (const auto& [name, topic] : old.topics()) {
            if (state().find_topic(name) == nullptr) state().create_topic(name, plan_.cluster.topic_defaults);
            for (std::int32_t index = 0; index < plan_.cluster.topic_defaults.partitions; ++index) {
                if (index >= std::ssize(topic.partitions)) break;
                std::optional<kurier::detail::batch_header> last;
                for (const mock::logged_batch& batch :
                     topic.partitions[static_cast<std::size_t>(index)].log.batches()) {
                    if (batch.marker() || batch.header.producer_id < 0) continue;
                    write_as_stranger(name, index, *(last = batch.header));
                    last_id = std::max(last_id, last->producer_id);
                }
                if (!last) continue;
                last->base_sequence += std::exchange(last->count, 1);
                write_as_stranger(name, index, *last);
            }
        }
        for (std::int64_t given = -1; given < last_id;) given = state().next_producer_id();
        last_strangers_id_ = last_id;
    }

    void write_as_stranger(const std::string& topic, std::int32_t index, kurier::detail::batch_header header) {
        header.attributes = 0;
        const kurier::testing::stored_record record{.value = std::string{stranger}};
        state().partition(topic, index).log.append({header, {static_cast<std::size_t>(header.count), record}});
    }

    world& world_;
    chance& dice_;
    const scenario& plan_;
    history& history_;
    std::vector<process> processes_;
    std::unique_ptr<mock::cluster_model> model_;
    std::set<std::string> without_state_;
    std::int64_t last_strangers_id_ = -1;
    int clusters_ = 0;
    std::uint32_t incarnation_ = 0;
    bool replaced_a_topic_ = false;
};

}  // namespace sim
