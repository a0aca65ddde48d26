#pragma once

// What a model cluster consists of, and the changes that an operator or a failure can make to it.

#include <algorithm>
#include <array>
#include <cstdint>
#include <map>
#include <set>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include <kurier/detail/wire/hashes.hpp>
#include <kurier/detail/wire/session_messages.hpp>
#include <kurier/testing/detail/partition_log.hpp>
#include <kurier/testing/mock_types.hpp>

namespace kurier::detail::mock {

inline constexpr std::array served_apis{
    produce_api,       metadata_api,          find_coordinator_api,      api_versions_api,
    create_topics_api, init_producer_id_api,  add_partitions_to_txn_api, add_offsets_to_txn_api,
    end_txn_api,       txn_offset_commit_api,
};

/// The oldest versions of Metadata are there only for a test that asks for them.
constexpr api_range offered_at_first(const api& served) noexcept {
    return {served.key, served.key == metadata_api.key ? first_metadata_with_auto_create : served.min, served.max};
}

struct broker_state {
    std::string host{};  ///< As advertised.
    std::int32_t port = 0;
    bool running = true;
    std::vector<api_range> versions{};

    const api_range* versions_of(std::int16_t key) const {
        const auto found = std::ranges::find(versions, key, &api_range::key);
        return found == versions.end() ? nullptr : &*found;
    }
};

struct partition_state {
    std::int32_t leader = -1;
    std::int32_t leader_epoch = 0;
    partition_log log{};
};

struct topic_state {
    uuid id{};
    testing::topic_options options{};
    std::vector<partition_state> partitions{};
};

inline bool legal_topic_name(std::string_view name) noexcept {
    constexpr std::string_view legal = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-";
    return !name.empty() && name.size() <= 249 && name != "." && name != ".." &&
           name.find_first_not_of(legal) == std::string_view::npos;
}

[[noreturn]] inline void refuse(const std::string& why) { throw std::invalid_argument("mock_cluster: " + why); }

/// A call that names a broker, topic or partition that is not there throws `std::invalid_argument`; `find_` calls
/// return null instead.
class cluster_state {
public:
    using topic_map = std::map<std::string, topic_state, std::less<>>;

    /// Clusters that differ in their id or in `incarnation` have no topic id in common.
    explicit cluster_state(testing::cluster_options settings, std::uint32_t incarnation = 0)
        : options(std::move(settings)), incarnation_(incarnation) {
        if (options.brokers < 1) refuse("a cluster needs at least one broker");
        if (options.topic_defaults.partitions < 1) refuse("a topic needs at least one partition");
        broker_state each;
        for (const api& served : served_apis) each.versions.push_back(offered_at_first(served));
        brokers_.assign(static_cast<std::size_t>(options.brokers), each);
        group_coordinator = options.brokers - 1;
    }

    broker_state& broker(std::int32_t id) {
        if (id < 0 || id >= options.brokers) refuse("there is no broker " + std::to_string(id));
        return brokers_[static_cast<std::size_t>(id)];
    }

    const topic_map& topics() const noexcept { return topics_; }

    topic_state* find_topic(std::string_view name) {
        const auto found = topics_.find(name);
        return found == topics_.end() ? nullptr : &found->second;
    }

    /// Empty if no topic has this id.
    std::string_view name_of(const uuid& id) const {
        const auto found = names_.find(id);
        return found == names_.end() ? std::string_view{} : found->second;
    }

    partition_state* find_partition(std::string_view name, std::int32_t index) {
        topic_state* found = find_topic(name);
        if (found == nullptr || index < 0 || index >= std::ssize(found->partitions)) return nullptr;
        return &found->partitions[static_cast<std::size_t>(index)];
    }

    topic_state& topic(std::string_view name) {
        topic_state* found = find_topic(name);
        if (found == nullptr) refuse("there is no topic '" + std::string{name} + "'");
        return *found;
    }

    partition_state& partition(std::string_view name, std::int32_t index) {
        partition_state* found = find_partition(name, index);
        if (found == nullptr) refuse("there is no partition " + std::string{name} + "-" + std::to_string(index));
        return *found;
    }

    void create_topic(std::string_view name, const testing::topic_options& settings) {
        if (!legal_topic_name(name)) refuse("'" + std::string{name} + "' is not a legal topic name");
        if (find_topic(name) != nullptr) refuse("topic '" + std::string{name} + "' exists already");
        if (settings.partitions < 1) refuse("a topic needs at least one partition");
        topic_state& made = topics_[std::string{name}];
        made.options = settings;
        // Kafka's ids are random, so a topic of another cluster never has the same.
        std::byte* id = store_big(made.id.data(), ++topics_created_);
        id = store_big(id, crc32(options.cluster_id));
        store_big(id, incarnation_);
        names_.emplace(made.id, name);
        grow_topic(name, settings.partitions);
    }

    void grow_topic(std::string_view name, std::int32_t partitions) {
        topic_state& grown = topic(name);
        if (partitions < std::ssize(grown.partitions)) refuse("topic '" + std::string{name} + "' cannot shrink");
        for (auto index = static_cast<std::int32_t>(grown.partitions.size()); index < partitions; ++index) {
            grown.partitions.push_back({.leader = index % options.brokers});
        }
        grown.options.partitions = partitions;
    }

    void delete_topic(std::string_view name) {
        names_.erase(topic(name).id);
        topics_.erase(topics_.find(name));
    }

    /// Loses what is on disk. Producer ids are given out again; topic ids are not.
    void wipe() noexcept {
        topics_.clear();
        names_.clear();
        denied_topics.clear();
        producers_created_ = 0;
    }

    /// `leader` may be -1, for none.
    void move_leader(std::string_view name, std::int32_t index, std::int32_t leader) {
        if (leader != -1) broker(leader);
        partition_state& moved = partition(name, index);
        moved.leader = leader;
        ++moved.leader_epoch;
    }

    /// -1 while the partition has no leader that runs.
    std::int32_t live_leader(const partition_state& of) {
        return of.leader >= 0 && broker(of.leader).running ? of.leader : -1;
    }

    /// The partitions that the broker leads lose their leader, or get it back, and so enter a new epoch.
    void set_running(std::int32_t id, bool running) {
        if (std::exchange(broker(id).running, running) == running) return;
        for (auto& entry : topics_) {
            for (partition_state& each : entry.second.partitions) each.leader_epoch += each.leader == id ? 1 : 0;
        }
    }

    /// The broker serves those versions from `min` to `max` that the model has, and without any not the API at all.
    void limit_versions(std::int32_t id, testing::api_key key, std::int16_t min, std::int16_t max) {
        std::vector<api_range>& versions = broker(id).versions;
        for (const api& served : served_apis) {
            if (served.key != static_cast<std::int16_t>(key)) continue;
            std::erase_if(versions, [&](const api_range& each) { return each.key == served.key; });
            const api_range range{served.key, std::max(min, served.min), std::min(max, served.max)};
            if (range.min <= range.max) versions.push_back(range);
        }
    }

    std::int64_t next_producer_id() noexcept { return first_producer_id + producers_created_++; }

    std::int16_t first_epoch_of(std::int64_t producer_id) const noexcept {
        return producer_id == first_producer_id ? options.first_producer_epoch : std::int16_t{0};
    }

    const testing::cluster_options options;
    std::set<std::string, std::less<>> denied_topics;
    std::int32_t transaction_coordinator = 0;
    std::int32_t group_coordinator = 0;

private:
    static constexpr std::int64_t first_producer_id = 1000;

    std::uint32_t incarnation_;
    std::vector<broker_state> brokers_;
    topic_map topics_;
    std::map<uuid, std::string> names_;
    std::uint64_t topics_created_ = 0;
    std::int64_t producers_created_ = 0;
};

}  // namespace kurier::detail::mock
