#pragma once

#include <string_view>

#include <kurier/config_fields.hpp>

namespace kurier::detail::settings {

inline config for_topic(const config& all, std::string_view topic) {
    config result = all;
    result.topics.clear();
    const auto found = all.topics.find(topic);
    if (found == all.topics.end()) return result;

    const topic_config& own = found->second;
    const auto take = [](auto& field, const auto& given) {
        if (given) field = *given;
    };
    take(result.linger, own.linger);
    take(result.batch_size_bytes, own.batch_size_bytes);
    take(result.delivery_timeout, own.delivery_timeout);
    take(result.retries, own.retries);
    take(result.compression, own.compression);
    take(result.compression_level, own.compression_level);
    take(result.gzip_level, own.gzip_level);
    take(result.lz4_level, own.lz4_level);
    take(result.zstd_level, own.zstd_level);
    take(result.partitioner, own.partitioner);
    take(result.partitioner_ignores_keys, own.partitioner_ignores_keys);
    return result;
}

}  // namespace kurier::detail::settings
