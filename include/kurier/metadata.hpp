#pragma once

#include <condition_variable>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <set>

#include <kurier/cluster.hpp>
#include <kurier/config.hpp>
#include <kurier/detail/config/address.hpp>
#include <kurier/detail/util/backoff.hpp>
#include <kurier/detail/util/invoke_noexcept.hpp>
#include <kurier/time.hpp>

namespace kurier {

namespace detail {
class metadata_updater;
}

/// What is known of a cluster, and when to ask again. It does no I/O. Any thread may call it; listeners run on the
/// thread that calls `update`, which in a producer is its I/O executor, under no lock.
class metadata {
public:
    /// What to ask a broker for.
    struct query {
        std::optional<std::vector<std::string>> topics{};  ///< Unset: all of them.
        bool partial = false;                              ///< Only the topics that are new.
    };

    explicit metadata(const config& settings, std::uint64_t seed = 0)
        : backoff_{settings.retry_backoff, settings.retry_backoff_max},
          max_age_(settings.metadata_max_age),
          max_idle_(std::max(settings.metadata_max_idle, std::chrono::milliseconds{1})),
          random_(seed) {
        std::vector<node> nodes;
        for (const std::string& server : settings.bootstrap_servers) {
            if (auto address = detail::parse_address(server)) {
                nodes.push_back(
                    {-1 - static_cast<std::int32_t>(nodes.size()), std::move(address->host), address->port});
            }
        }
        current_ = {std::move(nodes), {}};
    }

    /// Never waits for the network.
    cluster snapshot() const { return read(current_); }

    /// How many updates there have been.
    std::uint64_t version() const { return read(version_); }

    /// When an attempt last ended, well or badly.
    std::optional<time_point> last_refresh() const { return read(last_refresh_); }
    std::optional<time_point> last_success() const { return read(last_success_); }

    /// Asks for an update once the backoff allows. Returns the current version, for `wait_for_update`.
    std::uint64_t request_update() noexcept {
        return change([&] { return !std::exchange(requested_, true); });
    }

    /// Blocks until the version is above `known_version`; false if the timeout came first.
    bool wait_for_update(std::uint64_t known_version, timeout limit) const {
        std::unique_lock lock{mutex_};
        return updated_.wait_until(lock, limit.from(time_point::clock::now()),
                                   [&] { return version_ > known_version; });
    }

    /// Starts to follow a topic, or notes that it is still in use.
    void use_topic(std::string_view name, time_point now) {
        change([&] {
            const auto [entry, added] = topics_.try_emplace(std::string{name}, now);
            entry->second = std::max(entry->second, now);
            if (added) new_topics_.insert(entry->first);
            return added;
        });
    }

    /// Drops the topics that were not used for metadata.max.idle.ms.
    void expire_idle_topics(time_point now) {
        const std::lock_guard lock{mutex_};
        const auto idle = [&](const auto& entry) { return detail::after(entry.second, max_idle_) <= now; };
        if (std::erase_if(topics_, idle) > 0) drop_unfollowed();
    }

    /// Whether to follow every topic of the cluster, and not only those in use.
    void follow_all_topics(bool all) {
        change([&] {
            all_topics_ = all;
            return requested_ = true;
        });
    }

    void on_update(std::function<void(const cluster&)> listener) { subscribe({std::move(listener), false}); }

    /// Hears of the first cluster id, and of any change.
    void on_cluster_id(std::function<void(std::string_view)> listener) {
        subscribe({[heard = std::move(listener)](const cluster& now) { heard(now.id().value_or("")); }, true});
    }

    // The rest is for whoever talks to the brokers. In a producer or a sender, that is not you.

    /// When to ask next. A new topic is asked for at once, unless the last attempt failed.
    time_point next_update() const {
        const std::lock_guard lock{mutex_};
        if (!new_topics_.empty() && last_refresh_ == last_success_) return detail::at_once;
        return requested_ || !new_topics_.empty() ? not_before_ : std::max(not_before_, stale_at_);
    }

    /// Begins an attempt, which `update` or `fail_update` ends.
    query begin_update(time_point now) {
        const std::lock_guard lock{mutex_};
        const bool all_due = (requested_ || now >= stale_at_) && now >= not_before_;
        query asked{std::vector<std::string>{}, !all_due && !new_topics_.empty()};
        if (asked.partial) {
            asked.topics->assign(new_topics_.begin(), new_topics_.end());
        } else if (all_topics_) {
            asked.topics.reset();
        } else {
            for (const auto& entry : topics_) asked.topics->push_back(entry.first);
        }
        if (asked.topics) new_topics_.clear();  // A query for all topics creates none.
        if (!asked.partial) {
            requested_ = false;
            stale_at_ = detail::after(now, max_age_);
        }
        return asked;
    }

    void fail_update(time_point now) noexcept {
        const std::lock_guard lock{mutex_};
        requested_ = true;
        last_refresh_ = now;
        not_before_ = backoff_.after_failures(now, ++fruitless_, random_);
    }

    /// Takes in a broker's answer. A leader epoch that went back, or a partition that went missing, is taken for a
    /// broker that is behind, until the answers have kept saying so.
    void update(const query& asked, std::vector<node> nodes, std::vector<topic_info> topics,
                std::optional<std::string> cluster_id, time_point now) {
        std::unique_lock lock{mutex_};
        const bool new_id = cluster_id && cluster_id != current_.id();
        if (!cluster_id) cluster_id = current_.id();
        cluster::topic_index index = new_id ? cluster::topic_index{} : current_.data_->topics;
        if (!asked.partial && !asked.topics) {
            std::set<std::string_view> listed;
            for (const topic_info& topic : topics) listed.insert(topic.name);
            index.erase_if(
                [&](const topic_info& old) { return !listed.contains(old.name) && !topics_.contains(old.name); });
        } else if (!asked.partial) {
            index.erase_if([&](const topic_info& old) { return !topics_.contains(old.name); });
        }
        std::vector<topic_info> changed;
        for (topic_info& topic : topics) {
            if (!all_topics_ && !topics_.contains(topic.name)) continue;
            const topic_info* known = index.find(topic.name);
            if (known != nullptr) keep_newer(*known, topic, now);
            if (known == nullptr || *known != topic) changed.push_back(std::move(topic));
        }
        const bool progress = !changed.empty();
        current_.data_ =
            cluster::updated(std::move(index), std::move(nodes), std::move(changed), std::move(cluster_id));
        last_refresh_ = last_success_ = now;
        if (!asked.partial) {
            fruitless_ = progress || !requested_since_update_ ? 1 : fruitless_ + 1;
            not_before_ = backoff_.after_failures(now, fruitless_, random_);
            requested_since_update_ = requested_;
        }
        publish(std::move(lock), new_id);
    }

private:
    friend class detail::metadata_updater;

    struct subscription {
        std::function<void(const cluster&)> hear;
        bool only_new_id;
    };

    // Never changed, so that it can be read outside the lock. Its listeners are never copied, so they keep their state.
    using subscriptions = std::vector<std::shared_ptr<subscription>>;

    // The answers in a row that have gone back on what is known of a topic.
    struct contradiction {
        time_point since;
        std::uint32_t answers = 0;
    };

    void subscribe(subscription added) {
        const std::lock_guard lock{mutex_};
        auto all = std::make_shared<subscriptions>(*listeners_);
        all->push_back(std::make_shared<subscription>(std::move(added)));
        listeners_ = std::move(all);
    }

    void drop_unfollowed() {
        std::erase_if(new_topics_, [&](const std::string& name) { return !topics_.contains(name); });
        std::erase_if(contradictions_, [&](const auto& entry) { return !topics_.contains(entry.first); });
        if (all_topics_) return;
        cluster::topic_index index = current_.data_->topics;
        index.erase_if([&](const topic_info& topic) { return !topics_.contains(topic.name); });
        current_.data_ = cluster::updated(std::move(index), current_.data_->nodes, {}, current_.id());
    }

    // The snapshot is cleared of them once there are enough to be worth it.
    void forget_topics(const std::vector<detail::shared_text>& names) {
        const std::lock_guard lock{mutex_};
        for (const detail::shared_text& name : names) {
            topics_.erase(*name);
            new_topics_.erase(*name);
        }
        forgotten_ += names.size();
        if (forgotten_ < topics_.size()) return;
        forgotten_ = 0;
        drop_unfollowed();
    }

    // Somebody asks about these topics now.
    void take_over(const std::vector<std::string>& names, time_point now) {
        const std::lock_guard lock{mutex_};
        for (const std::string& name : names) {
            topics_.try_emplace(name, now);
            new_topics_.erase(name);
        }
    }

    template <class T>
    T read(const T& field) const {
        const std::lock_guard lock{mutex_};
        return field;
    }

    // `edit` says whether the next update may now be due sooner.
    template <class Edit>
    std::uint64_t change(Edit edit) {
        std::unique_lock lock{mutex_};
        const bool sooner = edit();
        requested_since_update_ = requested_since_update_ || requested_;
        const std::uint64_t known = version_;
        lock.unlock();
        if (sooner && wake_) wake_();
        return known;
    }

    // What is known may itself have been nonsense, so it is not kept for ever. To believe in fewer partitions moves
    // keys, so that takes longer.
    void keep_newer(const topic_info& known, topic_info& told, time_point now) {
        const auto went_back = [](const partition_info& old, const partition_info& given) {
            return old.leader_epoch && given.leader_epoch && given.leader_epoch < old.leader_epoch;
        };
        // A recreated topic starts again, and without ids that is what anything less could mean.
        const bool comparable = !told.error && told.id == known.id && told.id != decltype(told.id){};
        const std::size_t common = std::min(known.partitions.size(), told.partitions.size());
        bool behind = common < known.partitions.size();
        for (std::size_t i = 0; i < common; ++i) behind = behind || went_back(known.partitions[i], told.partitions[i]);
        if (!comparable || !behind) {
            contradictions_.erase(told.name);
            return;
        }
        contradiction& run = contradictions_.try_emplace(told.name, contradiction{now}).first->second;
        const auto lasted = [&](std::chrono::seconds time) { return run.answers >= 4 && now - run.since >= time; };
        ++run.answers;
        requested_ = requested_since_update_ = true;
        for (std::size_t i = 0; i < known.partitions.size(); ++i) {
            if (i >= common) {
                if (!lasted(std::chrono::seconds{30})) told.partitions.push_back(known.partitions[i]);
            } else if (went_back(known.partitions[i], told.partitions[i]) && !lasted(std::chrono::seconds{2})) {
                told.partitions[i] = known.partitions[i];
            }
        }
    }

    // Takes in news from a Produce reply, which is no answer to a query.
    void amend(std::vector<node> nodes, std::vector<topic_info> topics) {
        std::unique_lock lock{mutex_};
        current_.data_ = cluster::updated(current_.data_->topics, std::move(nodes), std::move(topics), current_.id());
        publish(std::move(lock), false);
    }

    void publish(std::unique_lock<std::mutex> lock, bool new_id) {
        ++version_;
        const cluster published = current_;
        const std::shared_ptr<const subscriptions> listeners = listeners_;
        lock.unlock();
        updated_.notify_all();
        for (const std::shared_ptr<subscription>& each : *listeners) {
            if (new_id || !each->only_new_id) detail::invoke_noexcept([&] { each->hear(published); });
        }
    }

    const detail::backoff backoff_;
    const std::chrono::milliseconds max_age_;
    const std::chrono::milliseconds max_idle_;
    std::function<void()> wake_;

    mutable std::mutex mutex_;
    mutable std::condition_variable updated_;
    detail::random_source random_;
    cluster current_;
    std::map<std::string, time_point, std::less<>> topics_;
    std::set<std::string> new_topics_;
    std::map<std::string, contradiction> contradictions_;
    std::size_t forgotten_ = 0;
    std::shared_ptr<const subscriptions> listeners_ = std::make_shared<subscriptions>();
    std::optional<time_point> last_refresh_;
    std::optional<time_point> last_success_;
    time_point not_before_ = detail::at_once;
    time_point stale_at_ = detail::at_once;
    std::uint64_t version_ = 0;
    std::uint32_t fruitless_ = 0;  // Attempts in a row that were asked for, and failed or showed nothing new.
    bool requested_ = false;
    bool requested_since_update_ = false;
    bool all_topics_ = false;
};

}  // namespace kurier
