#pragma once

#include <kurier/detail/util/compile_mode.hpp>

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <kurier/cluster.hpp>
#include <kurier/config.hpp>
#include <kurier/metadata_query.hpp>
#include <kurier/time.hpp>

namespace kurier::detail {
class metadata_cache;
class sender_core;
}  // namespace kurier::detail

namespace kurier::KURIER_MODE {

/// What is known of a cluster, and when to ask again. It does no I/O. Any thread may call it; listeners run on the
/// thread that calls `update`, which in a producer is its I/O executor, under no lock.
class metadata {
public:
    using query = metadata_query;

    /// It starts with bootstrap.servers as its nodes. `seed` decides the jitter of its backoff.
    explicit metadata(const config& settings, std::uint64_t seed = 0);

    metadata(const metadata&) = delete;
    metadata& operator=(const metadata&) = delete;
    ~metadata();

    /// Never waits for the network.
    cluster snapshot() const;

    /// How many updates there have been.
    std::uint64_t version() const;

    /// When an attempt last ended, well or badly.
    std::optional<time_point> last_refresh() const;

    /// When one last ended well.
    std::optional<time_point> last_success() const;

    /// Asks for an update once the backoff allows. Returns the current version, for `wait_for_update`.
    std::uint64_t request_update() noexcept;

    /// Blocks until the version is above `known_version`; false if the timeout came first. Not for the thread that
    /// updates.
    bool wait_for_update(std::uint64_t known_version, timeout limit) const;

    /// Starts to follow a topic, or notes that it is still in use.
    void use_topic(std::string_view name, time_point now);

    /// Drops the topics that were not used for metadata.max.idle.ms.
    void expire_idle_topics(time_point now);

    /// Whether to follow every topic of the cluster, and not only those in use.
    void follow_all_topics(bool all);

    /// The listener hears of every later update, and is kept for as long as this lives. What it throws is dropped.
    void on_update(std::function<void(const cluster&)> listener);

    /// The same for the first cluster id, and for any change.
    void on_cluster_id(std::function<void(std::string_view)> listener);

    // For a `metadata` of your own, which you keep up to date. Never call them on that of a producer or a sender.

    /// When to ask next. A new topic is asked for at once, unless the last attempt failed.
    time_point next_update() const;

    /// Begins an attempt, which `update` or `fail_update` ends.
    query begin_update(time_point now);

    /// The attempt has failed, so the next waits for a backoff.
    void fail_update(time_point now) noexcept;

    /// Takes in a broker's answer. A leader epoch that went back, or a partition that went missing, is taken for a
    /// broker that is behind, until the answers have kept saying so.
    void update(const query& asked, std::vector<node> nodes, std::vector<topic_info> topics,
                std::optional<std::string> cluster_id, time_point now);

private:
    friend class detail::sender_core;

    std::unique_ptr<detail::metadata_cache> cache_;
};

}  // namespace kurier::KURIER_MODE

#ifndef KURIER_SEPARATE_COMPILATION
#include <kurier/impl/metadata.ipp>
#endif
