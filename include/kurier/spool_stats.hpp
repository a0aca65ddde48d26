#pragma once

#include <cstdint>

#include <kurier/stats.hpp>

namespace kurier {

/// A snapshot of a spool.
struct spool_stats {
    /// Its connections, and what it has delivered. Nothing waits in this producer's buffer.
    producer_stats producer{};

    // What is on disk now, from earlier runs too.
    std::uint64_t waiting_records = 0;  ///< For Kafka.
    std::uint64_t kept_records = 0;     ///< Kafka has refused them, and no handler has taken them.
    std::uint64_t disk_bytes = 0;       ///< Of all files, with the room that is set aside in them.
    std::uint64_t max_bytes = 0;

    // Since the spool was opened.
    std::uint64_t appended_records = 0;
    std::uint64_t refused_appends = 0;
    std::uint64_t refused_records = 0;      ///< By Kafka, for good.
    std::uint64_t repeated_records = 0;     ///< Sent again after an attempt that had no clear answer.
    std::uint64_t possible_duplicates = 0;  ///< Those that a broker may have taken for new ones.
    std::uint64_t lost_records = 0;         ///< To damaged files.
    std::uint64_t dropped_records = 0;      ///< Under `when_full::drop_oldest`.
};

}  // namespace kurier
