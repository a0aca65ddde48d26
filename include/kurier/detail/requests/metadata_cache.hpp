#pragma once

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <kurier/cluster.hpp>
#include <kurier/config_fields.hpp>
#include <kurier/detail/config/address.hpp>
#include <kurier/detail/requests/cluster_data.hpp>
#include <kurier/detail/util/backoff.hpp>
#include <kurier/detail/util/delivery_access.hpp>
#include <kurier/detail/util/invoke_noexcept.hpp>
#include <kurier/metadata_query.hpp>
#include <kurier/time.hpp>

namespace kurier::detail {

struct cluster_access {
    static std::shared_ptr<const cluster_data>& data(cluster& of) noexcept { return of.data_; }
};

/// What is behind a `kurier::metadata`, which has the contracts of the calls that they share. It has a mutex of its
/// own.
class metadata_cache {
public:
    using query = metadata_query;

    metadata_cache(const config& settings, std::uint64_t seed)
        : backoff_{settings.retry_backoff, settings.retry_backoff_max},
          max_age_(settings.metadata_max_age),
          max_idle_(std::max(settings.metadata_max_idle, std::chrono::milliseconds{1})),
          random_(seed) {
        std::vector<node> nodes;
        for (const std::string& server : settings.bootstrap_servers) {
            if (auto address = parse_address(server)) {
                nodes.push_back(
                    {-1 - static_cast<std::int32_t>(nodes.size()), std::move(address->host), address->port});
            }
        }
        current_ = {std::move(nodes), {}};
    }

    cluster snapshot() const { return read(current_); }

    std::uint64_t version() const { return read(version_); }

    std::optional<time_point> last_refresh() const { return read(last_refresh_); }
    std::optional<time_point> last_success() const { return read(last_success_); }

    std::uint64_t request_update() noexcept {
        return change([&] { return !std::exchange(requested_, true); });
    }

    bool wait_for_update(std::uint64_t known_version, timeout limit) const {
        std::unique_lock lock{mutex_};
        return updated_.wait_until(lock, limit.from(time_point::clock::now()),
                                   [&] { return version_ > known_version; });
    }

    void use_topic(std::string_view name, time_point now) {
        change([&] {
            const auto [entry, added] = topics_.try_emplace(std::string{name}, now);
            entry->second = std::max(entry->second, now);
            if (added) new_topics_.insert(entry->first);
            return added;
        });
    }

    void expire_idle_topics(time_point now) {
        const std::lock_guard lock{mutex_};
        const auto idle = [&](const auto& entry) { return after(entry.second, max_idle_) <= now; };
        if (std::erase_if(topics_, idle) > 0) drop_unfollowed();
    }

    void follow_all_topics(bool all) {
        change([&] {
            all_topics_ = all;
            requested_ = true;
            return true;
        });
    }

    void on_update(std::function<void(const cluster&)> listener) { subscribe({std::move(listener), false}); }

    void on_cluster_id(std::function<void(std::string_view)> listener) {
        subscribe({[heard = std::move(listener)](const cluster& now) { heard(now.id().value_or("")); }, true});
    }

    time_point next_update() const {
        const std::lock_guard lock{mutex_};
        if (!new_topics_.empty() && last_refresh_ == last_success_) return at_once;
        return requested_ || !new_topics_.empty() ? not_before_ : std::max(not_before_, stale_at_);
    }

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
            stale_at_ = after(now, max_age_);
        }
        return asked;
    }

    void fail_update(time_point now) noexcept {
        const std::lock_guard lock{mutex_};
        requested_ = true;
        last_refresh_ = now;
        not_before_ = backoff_.after_failures(now, ++fruitless_, random_);
    }

    void update(const query& asked, std::vector<node> nodes, std::vector<topic_info> topics,
                std::optional<std::string> cluster_id, time_point now) {
        std::unique_lock lock{mutex_};
        const bool new_id = cluster_id && cluster_id != current_.id();
        if (!cluster_id) cluster_id = current_.id();
        topic_index index = new_id ? topic_index{} : data()->topics;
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
        data() = make_cluster_data(std::move(index), std::move(nodes), std::move(changed), std::move(cluster_id));
        last_refresh_ = last_success_ = now;
        if (!asked.partial) {
            fruitless_ = progress || !requested_since_update_ ? 1 : fruitless_ + 1;
            not_before_ = backoff_.after_failures(now, fruitless_, random_);
            requested_since_update_ = requested_;
        }
        publish(std::move(lock), new_id);
    }

    /// `wake` is called when the next update may have become due sooner. Set it before any other thread has this.
    void set_wake(std::function<void()> wake) noexcept { wake_ = std::move(wake); }

    std::chrono::milliseconds max_idle() const noexcept { return max_idle_; }
    std::uint32_t fruitless_attempts() const { return read(fruitless_); }

    /// The snapshot is cleared of them once there are enough to be worth it.
    void forget_topics(const std::vector<shared_text>& names) {
        const std::lock_guard lock{mutex_};
        for (const shared_text& name : names) {
            topics_.erase(*name);
            new_topics_.erase(*name);
        }
        forgotten_ += names.size();
        if (forgotten_ < topics_.size()) return;
        forgotten_ = 0;
        drop_unfollowed();
    }

    /// Somebody asks about these topics now.
    void take_over(const std::vector<std::string>& names, time_point now) {
        const std::lock_guard lock{mutex_};
        for (const std::string& name : names) {
            topics_.try_emplace(name, now);
            new_topics_.erase(name);
        }
    }

    /// Takes in news from a Produce reply, which is no answer to a query.
    void amend(std::vector<node> nodes, std::vector<topic_info> topics) {
        std::unique_lock lock{mutex_};
        data() = make_cluster_data(data()->topics, std::move(nodes), std::move(topics), current_.id());
        publish(std::move(lock), false);
    }

private:
    using topic_index = detail::topic_index<topic_info>;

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

    std::shared_ptr<const cluster_data>& data() noexcept { return cluster_access::data(current_); }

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
        topic_index index = data()->topics;
        index.erase_if([&](const topic_info& topic) { return !topics_.contains(topic.name); });
        data() = make_cluster_data(std::move(index), data()->nodes, {}, current_.id());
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
    void keep_newer(const topic_info& known, topic_info& described, time_point now) {
        const auto went_back = [](const partition_info& old, const partition_info& given) {
            return old.leader_epoch && given.leader_epoch && given.leader_epoch < old.leader_epoch;
        };
        // A recreated topic starts again, and without ids that is what anything less could mean.
        const bool comparable =
            !described.error && described.id == known.id && described.id != decltype(described.id){};
        const std::size_t common = std::min(known.partitions.size(), described.partitions.size());
        bool behind = common < known.partitions.size();
        for (std::size_t i = 0; i < common; ++i)
            behind = behind || went_back(known.partitions[i], described.partitions[i]);
        if (!comparable || !behind) {
            contradictions_.erase(described.name);
            return;
        }
        contradiction& run = contradictions_.try_emplace(described.name, contradiction{now}).first->second;
        const auto lasted = [&](std::chrono::seconds time) { return run.answers >= 4 && now - run.since >= time; };
        ++run.answers;
        requested_ = requested_since_update_ = true;
        for (std::size_t i = 0; i < known.partitions.size(); ++i) {
            if (i >= common) {
                if (!lasted(std::chrono::seconds{30})) described.partitions.push_back(known.partitions[i]);
            } else if (went_back(known.partitions[i], described.partitions[i]) && !lasted(std::chrono::seconds{2})) {
                described.partitions[i] = known.partitions[i];
            }
        }
    }

    void publish(std::unique_lock<std::mutex> lock, bool new_id) {
        ++version_;
        const cluster published = current_;
        const std::shared_ptr<const subscriptions> listeners = listeners_;
        lock.unlock();
        updated_.notify_all();
        for (const std::shared_ptr<subscription>& each : *listeners) {
            if (new_id || !each->only_new_id) invoke_noexcept([&] { each->hear(published); });
        }
    }

    const backoff backoff_;
    const std::chrono::milliseconds max_age_;
    const std::chrono::milliseconds max_idle_;
    std::function<void()> wake_;

    mutable std::mutex mutex_;
    mutable std::condition_variable updated_;
    random_source random_;
    cluster current_;
    std::map<std::string, time_point, std::less<>> topics_;
    std::set<std::string> new_topics_;
    std::map<std::string, contradiction> contradictions_;
    std::size_t forgotten_ = 0;
    std::shared_ptr<const subscriptions> listeners_ = std::make_shared<subscriptions>();
    std::optional<time_point> last_refresh_;
    std::optional<time_point> last_success_;
    time_point not_before_ = at_once;
    time_point stale_at_ = at_once;
    std::uint64_t version_ = 0;
    std::uint32_t fruitless_ = 0;  // Attempts in a row that were asked for, and failed or showed nothing new.
    bool requested_ = false;
    bool requested_since_update_ = false;
    bool all_topics_ = false;
};

}  // namespace kurier::detail
