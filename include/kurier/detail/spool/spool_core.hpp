#pragma once

#include <memory>
#include <optional>
#include <utility>

#include <kurier/detail/asio/producer_core.hpp>
#include <kurier/detail/spool/any_spool.hpp>

namespace kurier::detail {

/// A spool with the calls that depend on the type of a policy.
template <class Policies>
class spool_core {
public:
    spool_core(const config& settings, const spool_options& options, policy_set<Policies> policies)
        : producer(settings, std::move(policies), std::nullopt),
          spool(producer, options,
                std::make_unique<buffer_pool>(settings.buffer_memory_bytes, producer.policies().allocator),
                interceptors()) {}

    [[gnu::always_inline]] error_code append(const record_of<Policies>& given, bytes_view checkpoint, bool may_wait) {
        const auto store = [&](const auto& serialized) __attribute__((always_inline)) {
            return append_serialized(serialized, checkpoint, may_wait);
        };
        return record_serializer<Policies>::run(producer.policies(), given, store);
    }

    template <class Record>
    [[gnu::always_inline]] error_code append_serialized(const Record& given, bytes_view checkpoint, bool may_wait) {
        entry_fields fields{.topic = given.topic,
                            .timestamp = given.timestamp ? given.timestamp->time_since_epoch().count() : -1,
                            .partition = given.partition.value_or(any_partition),
                            .note = checkpoint};
        const basic_payload<decltype(given.value)> payload{given.key, given.value, given.headers};
        const std::size_t size = fields.size() + payload.size();

        any_spool::fast_path& fast = spool.fast();
        const bool usual = size <= fast.most_bytes && checkpoint.size() <= largest_checkpoint_bytes &&
                           (fast.takes_keys || !given.key) && fields.partition >= any_partition &&
                           fields.partition < most_partitions && (!given.timestamp || fields.timestamp >= 0) &&
                           ids_lacked_by(given) == 0 && valid_topic_name(given.topic) && !producer.forked();
        const append_ring::status result =
            usual ? fast.ring->try_add<false>(fields, payload, size, fast.clock) : append_ring::status::no_room;
        if (result == append_ring::status::added) [[likely]]
            return {};
        if (result == append_ring::status::no_room) return append_slowly(given, fields, may_wait);
        spool.wake_disk();
        return {};
    }

    producer_core<Policies> producer;
    any_spool spool;

private:
    outcome_handler interceptors() {
        if constexpr (sees_outcomes<typename Policies::interceptors>) {
            return [&chain = producer.policies().interceptors](error_code error, const delivery& outcome) {
                chain.on_outcome(error, outcome);
            };
        } else {
            return nullptr;
        }
    }

    template <class Record>
    [[gnu::noinline]] error_code append_slowly(const Record& given, entry_fields fields, bool may_wait) {
        incoming_record record;
        record.fields = {given.key, std::nullopt, given.headers};
        record.timestamp = fields.timestamp;
        record.partition = fields.partition;
        record.named = fields.partition != any_partition;
        record.lacks = ids_lacked_by(given);
        record.set_value(given.value);
        return spool.append_slowly(fields, record, given.timestamp.has_value(), may_wait);
    }
};

}  // namespace kurier::detail
