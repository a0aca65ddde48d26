#pragma once

#include <chrono>
#include <optional>
#include <string_view>

#include <kurier/config_fields.hpp>
#include <kurier/detail/config/defaults.hpp>

// What holds for a topic, given its own settings and the general ones.
namespace kurier::detail::settings {

/// As a topic's compression.level or compression.gzip.level: the codec's default, whatever the general level is.
inline constexpr int default_level = -1;

inline std::chrono::milliseconds delivery_timeout_for(const config& general, const topic_config& own) {
    if (own.delivery_timeout) return *own.delivery_timeout;
    const bool lingers_longer = own.linger.value_or(general.linger) > general.linger;
    return lingers_longer ? delivery_timeout_beside(*own.linger, general) : general.delivery_timeout;
}

/// Each codec has its own scale, so the general compression.level passes only to a codec that it may be meant for.
inline bool inherits_general_level(const config& general, const topic_config& own) {
    const std::optional<compression_type> codec = own.compression ? own.compression : general.compression;
    if (codec == compression_type::gzip && own.gzip_level) return false;
    if (codec == compression_type::lz4 && own.lz4_level) return false;
    if (codec == compression_type::zstd && own.zstd_level) return false;
    if (codec == general.compression) return true;
    const bool has_levels = codec != compression_type::none && codec != compression_type::snappy;
    return has_levels && general.compression.value_or(compression_type::none) == compression_type::none;
}

/// `result` has the general settings. It gets the topic's codec and levels.
inline void take_compression(config& result, const topic_config& own) {
    if (!inherits_general_level(result, own)) result.compression_level.reset();
    if (own.compression) result.compression = own.compression;
    if (own.compression_level) {
        // A codec prefers the level that names it, but the topic's own must win over a general one.
        result.compression_level = own.compression_level;
        result.gzip_level.reset();
        result.lz4_level.reset();
        result.zstd_level.reset();
    }
    if (own.gzip_level) result.gzip_level = own.gzip_level;
    if (own.lz4_level) result.lz4_level = own.lz4_level;
    if (own.zstd_level) result.zstd_level = own.zstd_level;
    if (own.compression_level == default_level) result.compression_level.reset();
    if (own.gzip_level == default_level) result.gzip_level.reset();
}

/// Whoever goes through many topics passes `general` without its `topics`, so as not to copy them each time.
inline config with_topic_settings(const config& general, const topic_config& own) {
    config result = general;
    result.topics.clear();
    result.linger = own.linger.value_or(general.linger);
    result.batch_size_bytes = own.batch_size_bytes.value_or(general.batch_size_bytes);
    result.delivery_timeout = delivery_timeout_for(general, own);
    result.retries = own.retries.value_or(general.retries);
    result.leader_changes_use_retries = own.leader_changes_use_retries.value_or(general.leader_changes_use_retries);
    take_compression(result, own);
    if (own.partitioner) result.partitioner = own.partitioner;
    result.partitioner_ignores_keys = own.partitioner_ignores_keys.value_or(general.partitioner_ignores_keys);
    return result;
}

inline config for_topic(const config& all, std::string_view topic) {
    const auto found = all.topics.find(topic);
    return with_topic_settings(all, found == all.topics.end() ? topic_config{} : found->second);
}

}  // namespace kurier::detail::settings
