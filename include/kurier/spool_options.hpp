#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <string>

#include <kurier/delivery.hpp>
#include <kurier/error.hpp>

namespace kurier {

/// What a spool does about an append for which it has no room.
enum class when_full : std::uint8_t {
    refuse,       ///< The append gives `errc::spool_full` or `errc::disk_full`.
    drop_oldest,  ///< The oldest records are deleted, and counted.
};

struct spool_options {
    /// It is made if it is missing, with its parents. One spool at a time may have it.
    std::string directory{};

    /// For all of the spool's files together. At least 64 KiB.
    std::uint64_t max_bytes = std::uint64_t{1} << 30;

    /// The longest that a record waits before the spool begins to sync it to the disk.
    std::chrono::milliseconds sync_interval{1'000};

    /// Takes each record that Kafka refuses for good, which `delivery::failed_record` gives. The spool then forgets the
    /// record. Unset, such records stay on disk until a spool with a handler opens the directory. It runs on the I/O
    /// thread, and may append.
    std::function<void(error_code, const delivery&)> on_refused{};

    kurier::when_full when_full = kurier::when_full::refuse;

    /// The brokers' producer.id.expiration.ms. It only decides which repeats are reported as possible duplicates.
    std::chrono::milliseconds producer_id_expiration = std::chrono::hours{24};
};

}  // namespace kurier
