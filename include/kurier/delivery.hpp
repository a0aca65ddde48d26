#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include <kurier/record.hpp>

namespace kurier {

namespace detail {
struct delivery_access;
}

/// Whether a record is in the log.
enum class persistence : std::uint8_t {
    not_written,       ///< It is not, and never will be.
    possibly_written,  ///< It was sent, and no acknowledgement came.
    written,           ///< The broker acknowledged it.
};

constexpr std::string_view to_string(persistence value) noexcept {
    switch (value) {
        case persistence::not_written: return "not_written";
        case persistence::possibly_written: return "possibly_written";
        case persistence::written: return "written";
    }
    return {};
}

/// The outcome of one record. A copy is cheap, and stays valid after the callback and after the producer.
class delivery {
public:
    std::string_view topic() const noexcept { return topic_ ? *topic_ : std::string_view{}; }

    /// -1 if the record failed before it had a partition.
    std::int32_t partition() const noexcept { return partition_; }

    /// -1 if the broker gave none.
    std::int64_t offset() const noexcept { return offset_; }

    /// The record's own timestamp, or the broker's on a topic that uses LogAppendTime.
    kurier::timestamp timestamp() const noexcept { return timestamp_; }

    kurier::persistence persistence() const noexcept { return persistence_; }

    /// For a failed record, the last thing that went wrong and at which broker. It may quote the broker.
    std::string_view cause() const noexcept { return cause_ ? *cause_ : std::string_view{}; }

private:
    friend struct detail::delivery_access;

    std::shared_ptr<const std::string> topic_;
    std::shared_ptr<const std::string> cause_;
    std::int64_t offset_ = -1;
    kurier::timestamp timestamp_{};
    std::int32_t partition_ = -1;
    kurier::persistence persistence_ = kurier::persistence::not_written;
};

namespace detail {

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
};

}  // namespace detail
}  // namespace kurier
