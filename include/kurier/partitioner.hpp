#pragma once

#include <concepts>
#include <cstdint>
#include <span>
#include <string_view>

#include <kurier/config_fields.hpp>
#include <kurier/detail/wire/hashes.hpp>
#include <kurier/record.hpp>

namespace kurier {

/// A partitioner's answer that leaves the choice to the producer, which fills one partition's batch at a time and
/// avoids slow brokers.
inline constexpr std::int32_t any_partition = -1;

/// The answer for a key of a partitioner whose `places_keys()` is false. The producer refuses the record.
inline constexpr std::int32_t undecided_partition = -2;

/// What a partitioner is told. Key and value are serialized. All of it is borrowed for the call.
struct partition_context {
    std::string_view topic{};
    bytes_view key = std::nullopt;
    bytes_view value = std::nullopt;
    std::int32_t partition_count = 1;           ///< All of them, with a leader or not.
    std::span<const std::int32_t> available{};  ///< Those with a leader.
    std::uint64_t record_number = 0;            ///< Counts the topic's records that came to the partitioner.
};

/// The `partitioner` policy. `partition` returns a partition or `any_partition`. It is called once for each record
/// that names no partition, under the producer's lock: it needs no lock of its own, must be quick, and must not call
/// the producer. Optional: `configure(const config&)`, or a constant `type`, the `partitioner` setting that it matches;
/// `bool places_keys() const`, false if the settings leave it open where keys belong; and a constant `reads_value`,
/// false if it has no use for the value, which an `in_place_serializer` can then write straight into the batch.
template <class T>
concept partitioner = std::move_constructible<T> && requires(T policy, const partition_context& context) {
    { policy.partition(context) } -> std::convertible_to<std::int32_t>;
};

/// Places keys as Java's producer does. A null key goes anywhere.
struct murmur2_partitioner {
    static constexpr partitioning type = partitioning::murmur2_random;
    static constexpr bool reads_value = false;

    static constexpr std::int32_t partition(const partition_context& given) noexcept {
        return given.key ? detail::modulo(detail::murmur2(*given.key) & 0x7FFFFFFF, given.partition_count)
                         : any_partition;
    }
};

/// Places keys as librdkafka does by default. A null or empty key goes anywhere.
struct crc32_partitioner {
    static constexpr partitioning type = partitioning::consistent_random;
    static constexpr bool reads_value = false;

    static constexpr std::int32_t partition(const partition_context& given) noexcept {
        return given.key.size() > 0 ? detail::modulo(detail::crc32(*given.key), given.partition_count) : any_partition;
    }
};

/// Places keys as Sarama does. A null key goes anywhere.
struct fnv1a_partitioner {
    static constexpr partitioning type = partitioning::fnv1a_random;
    static constexpr bool reads_value = false;

    static constexpr std::int32_t partition(const partition_context& given) noexcept {
        if (!given.key) return any_partition;
        const std::uint32_t hash = detail::fnv1a(*given.key);
        return detail::modulo(hash > 0x7FFFFFFF ? 0 - hash : hash, given.partition_count);
    }
};

/// Deals each topic's records out in turn to the partitions that have a leader, whatever their keys.
struct round_robin_partitioner {
    static constexpr partitioning type = partitioning::round_robin;
    static constexpr bool reads_value = false;

    static constexpr std::int32_t partition(const partition_context& given) noexcept {
        if (!given.available.empty()) return given.available[given.record_number % given.available.size()];
        return static_cast<std::int32_t>(given.record_number % static_cast<std::uint64_t>(given.partition_count));
    }
};

/// Does what the `partitioner` setting says. Without one it does what `murmur2_partitioner` does, unless the settings
/// are librdkafka's: that hashes keys differently, so either choice could move them, and it places none.
class runtime_partitioner {
public:
    static constexpr bool reads_value = false;

    void configure(const config& settings) noexcept {
        const bool in_doubt = settings.origin.has_librdkafka_names() && !settings.partitioner_ignores_keys;
        type_ = settings.partitioner.value_or(in_doubt ? undecided : partitioning::murmur2_random);
    }

    /// False if `partition` answers `undecided_partition` for keys.
    bool places_keys() const noexcept { return type_ != undecided; }

    std::int32_t partition(const partition_context& given) const noexcept {
        if (type_ == partitioning::murmur2_random) [[likely]]
            return murmur2_partitioner::partition(given);
        return partition_otherwise(given);
    }

private:
    static constexpr partitioning undecided{0xFF};

    // By value, so that the common path need not build the context in memory.
    [[gnu::noinline]] std::int32_t partition_otherwise(partition_context given) const noexcept {
        switch (type_) {
            case partitioning::murmur2: given.key = *given.key; [[fallthrough]];
            case partitioning::murmur2_random: return murmur2_partitioner::partition(given);
            case partitioning::consistent: return detail::modulo(detail::crc32(*given.key), given.partition_count);
            case partitioning::consistent_random: return crc32_partitioner::partition(given);
            case partitioning::fnv1a: given.key = *given.key; [[fallthrough]];
            case partitioning::fnv1a_random: return fnv1a_partitioner::partition(given);
            case partitioning::round_robin: return round_robin_partitioner::partition(given);
            case partitioning::random: return any_partition;
        }
        // Undecided. librdkafka puts an empty key anywhere, so Java's place for it suits both.
        return given.key.size() > 0 ? undecided_partition : murmur2_partitioner::partition(given);
    }

    partitioning type_ = partitioning::murmur2_random;
};

}  // namespace kurier
