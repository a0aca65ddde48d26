#pragma once

#include <concepts>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>

#include <kurier/detail/util/record_source.hpp>
#include <kurier/error.hpp>
#include <kurier/owned_record.hpp>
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

    /// A failed record as it was sent, after interceptors and serializers: topic, key, value, headers and timestamp.
    /// It names no partition, so it can go to another topic. Each call makes a copy, and may throw `std::bad_alloc`.
    ///
    /// Ask inside the callback, the interceptor or `on_error`. The bytes are freed afterwards, and a copy of this
    /// object then gives nothing, as a success always does. Only what `async_send` and `send_and_wait` give keeps its
    /// record.
    std::optional<owned_record> failed_record() const {
        std::optional<owned_record> found = record_.read();
        if (!found) return found;
        found->topic = topic();
        found->timestamp = timestamp_;
        return found;
    }

private:
    friend struct detail::delivery_access;

    std::shared_ptr<const std::string> topic_;
    std::shared_ptr<const std::string> cause_;
    detail::record_link record_;
    std::int64_t offset_ = -1;
    kurier::timestamp timestamp_{};
    std::int32_t partition_ = -1;
    kurier::persistence persistence_ = kurier::persistence::not_written;
};

/// What hears a record's outcome: anything that can be moved and called as `void(error_code, const delivery&)`.
///
/// It is stored beside its record, within buffer.memory. It is called outside the producer's lock, but is copied or
/// moved in under that lock, and what it was moved from may be destroyed there. So those must not call the producer.
template <class T>
concept delivery_callback = std::constructible_from<std::decay_t<T>, T> && std::move_constructible<std::decay_t<T>> &&
                            std::invocable<std::decay_t<T>&, error_code, const delivery&>;

}  // namespace kurier
