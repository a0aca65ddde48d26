#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <kurier/time.hpp>

namespace kurier::detail {
struct batch;
class any_accumulator;
}  // namespace kurier::detail

namespace kurier {

/// A batch that `accumulator::drain` handed out: `header()` and then `records()` are its bytes on the wire. They and
/// `topic()` stay valid until it is given back, which must happen once, through `complete`, `fail` or `reenqueue`.
class drained_batch {
public:
    std::string_view topic() const noexcept { return topic_; }
    std::int32_t partition() const noexcept { return partition_; }
    std::int32_t record_count() const noexcept { return record_count_; }
    std::span<const std::byte> header() const noexcept { return header_; }
    std::span<const std::byte> records() const noexcept { return records_; }

private:
    friend class detail::any_accumulator;

    drained_batch() = default;

    detail::batch* source_ = nullptr;
    std::uint32_t attempt_ = 0;
    std::string_view topic_;
    std::int32_t partition_ = 0;
    std::int32_t record_count_ = 0;
    std::span<const std::byte> records_;
    std::array<std::byte, 61> header_{};
};

/// What `accumulator::ready` found.
struct readiness {
    std::vector<std::int32_t> nodes{};        ///< Brokers that have a batch to send now.
    time_point next = time_point::max();      ///< When another will be ready, or one will expire.
    std::vector<std::string> unled_topics{};  ///< Topics whose records wait for metadata.
};

}  // namespace kurier
