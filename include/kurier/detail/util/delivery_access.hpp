#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <utility>

#include <kurier/delivery.hpp>

namespace kurier::detail {

using shared_text = std::shared_ptr<const std::string>;

inline shared_text share(std::string text) { return std::make_shared<const std::string>(std::move(text)); }

struct delivery_access {
    static delivery make(shared_text topic, std::int32_t partition, persistence state, shared_text cause) noexcept {
        delivery made;
        made.topic_ = std::move(topic);
        made.cause_ = std::move(cause);
        made.partition_ = partition;
        made.persistence_ = state;
        return made;
    }
    static const shared_text& cause(const delivery& of) noexcept { return of.cause_; }
    static std::int64_t& offset(delivery& of) noexcept { return of.offset_; }
    static std::int32_t& partition(delivery& of) noexcept { return of.partition_; }
    static timestamp& time(delivery& of) noexcept { return of.timestamp_; }
    static record_link& link(delivery& of) noexcept { return of.record_; }
};

}  // namespace kurier::detail
