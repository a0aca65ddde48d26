#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <kurier/detail/requests/metadata_cache.hpp>
#include <kurier/metadata.hpp>

namespace kurier::KURIER_MODE {

KURIER_INLINE metadata::metadata(const config& settings, std::uint64_t seed)
    : cache_(std::make_unique<detail::metadata_cache>(settings, seed)) {}

KURIER_INLINE metadata::~metadata() = default;

KURIER_INLINE cluster metadata::snapshot() const { return cache_->snapshot(); }

KURIER_INLINE std::uint64_t metadata::version() const { return cache_->version(); }

KURIER_INLINE std::optional<time_point> metadata::last_refresh() const { return cache_->last_refresh(); }

KURIER_INLINE std::optional<time_point> metadata::last_success() const { return cache_->last_success(); }

KURIER_INLINE std::uint64_t metadata::request_update() noexcept { return cache_->request_update(); }

KURIER_INLINE bool metadata::wait_for_update(std::uint64_t known_version, timeout limit) const {
    return cache_->wait_for_update(known_version, limit);
}

KURIER_INLINE void metadata::use_topic(std::string_view name, time_point now) { cache_->use_topic(name, now); }

KURIER_INLINE void metadata::expire_idle_topics(time_point now) { cache_->expire_idle_topics(now); }

KURIER_INLINE void metadata::follow_all_topics(bool all) { cache_->follow_all_topics(all); }

KURIER_INLINE void metadata::on_update(std::function<void(const cluster&)> listener) {
    cache_->on_update(std::move(listener));
}

KURIER_INLINE void metadata::on_cluster_id(std::function<void(std::string_view)> listener) {
    cache_->on_cluster_id(std::move(listener));
}

KURIER_INLINE time_point metadata::next_update() const { return cache_->next_update(); }

KURIER_INLINE metadata::query metadata::begin_update(time_point now) { return cache_->begin_update(now); }

KURIER_INLINE void metadata::fail_update(time_point now) noexcept { cache_->fail_update(now); }

KURIER_INLINE void metadata::update(const query& asked, std::vector<node> nodes, std::vector<topic_info> topics,
                                    std::optional<std::string> cluster_id, time_point now) {
    cache_->update(asked, std::move(nodes), std::move(topics), std::move(cluster_id), now);
}

}  // namespace kurier::KURIER_MODE
