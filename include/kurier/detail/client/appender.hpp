#pragma once

#include <algorithm>
#include <chrono>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <memory>
#include <span>
#include <type_traits>
#include <utility>

#include <kurier/detail/client/any_accumulator.hpp>
#include <kurier/detail/client/configure_policies.hpp>
#include <kurier/detail/client/record_serializer.hpp>
#include <kurier/policies.hpp>
#include <kurier/send_result.hpp>

namespace kurier::detail {

/// A clock that was read once.
struct fixed_clock {
    instant at;

    std::int64_t wall_ms() const noexcept { return at.wall.time_since_epoch().count(); }
    time_point steady() const noexcept { return at.steady; }
};

/// An accumulator with its policies, and all that runs for each record: interceptors, serializers, the partitioner
/// and the fast path. Every way to send comes through `append` or `append_many`.
///
/// A `Clock` is like `fixed_clock`. It is read under the lock, which also guards whatever it caches. A `SlowPath` takes
/// a `slow_append` and returns the send's error, so it decides what happens when the buffer is full.
template <class Policies>
class appender {
public:
    using record_type = record_of<Policies>;

    static constexpr bool thread_safe = std::same_as<typename Policies::threading, kurier::thread_safe>;

    appender(const config& settings, policy_set<Policies> policies, std::uint64_t seed)
        : appender(settings, policies, settings.topics.empty() ? nullptr : erase(policies.compressor), nullptr, seed) {}

    any_accumulator& records() noexcept { return records_; }
    policy_set<Policies>& policies() noexcept { return policies_; }

    /// The slow path of a send that never waits.
    auto never_wait() noexcept {
        return [this](slow_append send) { return records_.append_or_refuse(std::move(send)); };
    }

    /// `callback` is from `source_of`.
    template <class Source, class Clock, class SlowPath>
    [[gnu::always_inline]] error_code append(const record_type& given, const Source& callback, Clock& clock,
                                             SlowPath&& slow_path) {
        const auto append_it = [&](const auto& serialized) __attribute__((always_inline)) {
            return append_serialized(serialized, callback, clock, slow_path);
        };
        return serializer::run(policies_, given, append_it);
    }

    /// The same, but a large value may stay where it is, and its batch then keeps a copy of `owner`.
    template <class Source, class Clock, class SlowPath>
    error_code append_shared(const record_type& given, const std::shared_ptr<const void>& owner, const Source& callback,
                             Clock& clock, SlowPath slow_path) {
        constexpr std::size_t worth_sharing_bytes = std::size_t{8} << 10;
        const auto with_owner = [&](slow_append send) {
            send.record.owner = &owner;
            return slow_path(std::move(send));
        };
        return serializer::run(policies_, given, [&](const auto& serialized) {
            const bool replaced = serialized.value.data() != given.value.data();
            if (!owner || replaced || serialized.value.size() < worth_sharing_bytes)
                return append_serialized(serialized, callback, clock, slow_path);
            return take_slow_path(append_lock{records_.sending(), thread_safe}, serialized, callback.erased(), clock,
                                  {}, with_owner);
        });
    }

    /// The same for a record that has been through the interceptors and serializers before.
    template <class Source, class Clock>
    error_code try_append_serialized(const record& given, [[maybe_unused]] id_set lacks, const Source& callback,
                                     Clock& clock) {
        auto slow_path = never_wait();
        if constexpr (uses_schemas<Policies>) {
            return append_serialized(record_with_schemas<bytes_view>{given, lacks}, callback, clock, slow_path);
        } else {
            return append_serialized(given, callback, clock, slow_path);
        }
    }

    /// Appends records in order, and stops at the first that is refused.
    template <class Source, class Clock, class SlowPath>
    send_result append_many(std::span<const record_type> records, const Source& callback, Clock& clock,
                            SlowPath slow_path) {
        send_result result;
        while (result.accepted < records.size() && !result.error) {
            const send_result some = append_some(records.subspan(result.accepted), callback, clock, slow_path);
            result = {result.accepted + some.accepted, some.error};
        }
        return result;
    }

private:
    using serializer = record_serializer<Policies>;
    using partitioner_type = typename Policies::partitioner;
    static constexpr bool partitions_by_topic = std::same_as<partitioner_type, runtime_partitioner>;

    // What the fast path has learnt from the partitioner, which is asked only once for a record.
    struct partitioner_answer {
        std::int32_t partition = any_partition;
        bool asked = false;
        std::exception_ptr thrown{};
    };

    appender(const config& settings, policy_set<Policies>& policies, std::unique_ptr<any_compressor> unconfigured,
             std::shared_ptr<schema_ids> ids, std::uint64_t seed)
        : policies_(configured(std::move(policies), settings, ids)),
          records_(settings, erase_policies(settings, std::move(unconfigured), std::move(ids)), seed) {}

    static std::unique_ptr<any_compressor> erase(const typename Policies::compressor& policy) {
        return std::make_unique<compressor_of<typename Policies::compressor>>(policy);
    }

    any_partitioner erase_partitioner() {
        any_partitioner erased;
        if constexpr (!partitions_by_topic) {
            erased.policy = std::addressof(policies_.partitioner);
            erased.call = [](void* policy, const partition_context& context) -> std::int32_t {
                return static_cast<partitioner_type*>(policy)->partition(context);
            };
            if constexpr (requires { policies_.partitioner.places_keys(); })
                erased.places_keys = policies_.partitioner.places_keys();
            if constexpr (requires { partitioning{partitioner_type::type}; }) erased.type = partitioner_type::type;
        }
        return erased;
    }

    [[gnu::always_inline]] partitioner_type& partitioner_of([[maybe_unused]] topic_head& topic) noexcept {
        if constexpr (partitions_by_topic) {
            return topic.partitioner;
        } else {
            return policies_.partitioner;
        }
    }

    erased_policies erase_policies(const config& settings, std::unique_ptr<any_compressor> unconfigured,
                                   std::shared_ptr<schema_ids>&& ids) {
        erased_policies erased{.pool = std::make_unique<buffer_pool>(settings.buffer_memory_bytes, policies_.allocator),
                               .compressor = erase(policies_.compressor),
                               .unconfigured_compressor = std::move(unconfigured),
                               .partitioner = erase_partitioner(),
                               .ids = std::move(ids),
                               .thread_safe = thread_safe};
        if constexpr (sees_outcomes<typename Policies::interceptors>) {
            erased.interceptors = [this](error_code error, const delivery& outcome) {
                policies_.interceptors.on_outcome(error, outcome);
            };
        }
        return erased;
    }

    template <class Record, class Source, class Clock, class SlowPath>
    [[gnu::always_inline]] error_code append_serialized(const Record& given, const Source& callback, Clock& clock,
                                                        SlowPath& slow_path) {
        partitioner_answer answer;
        append_lock lock{records_.sending(), thread_safe};
        if (try_fast_path(lock, given, callback, clock, answer)) [[likely]]
            return {};
        return take_slow_path(std::move(lock), given, callback.erased(), clock, std::move(answer), slow_path);
    }

    // Appends from the front under one lock and one reading of the clock, while records take the fast path and the I/O
    // thread does not want the lock.
    template <class Source, class Clock, class SlowPath>
    send_result append_some(std::span<const record_type> records, const Source& callback, Clock& clock,
                            SlowPath& slow_path) {
        if constexpr (serializer::changes_nothing) {
            constexpr std::size_t most_per_lock = 64;
            const std::size_t count = std::min(records.size(), most_per_lock);
            append_lock lock{records_.sending(), thread_safe};
            const fixed_clock once{{{}, timestamp{std::chrono::milliseconds{clock.wall_ms()}}}};
            for (std::size_t done = 0; done < count; ++done) {
                if (done > 0 && lock.wanted()) return {done};
                partitioner_answer answer;
                if (try_fast_path(lock, records[done], callback, once, answer)) [[likely]]
                    continue;
                const error_code error = take_slow_path(std::move(lock), records[done], callback.erased(), clock,
                                                        std::move(answer), slow_path);
                return {error ? done : done + 1, error};
            }
            return {count};
        } else {
            const error_code error = append(records.front(), callback, clock, slow_path);
            return {error ? 0U : 1U, error};
        }
    }

    template <class Record, class Clock>
    [[gnu::always_inline]] static std::int64_t timestamp_of(const Record& given, Clock& clock) noexcept {
        return given.timestamp ? given.timestamp->time_since_epoch().count() : clock.wall_ms();
    }

    static bytes_view readable(bytes_view value) noexcept { return value; }
    static bytes_view readable(const unwritten_value& /*value*/) noexcept { return std::nullopt; }

    // The topic is known, and the record fits its partition's open batch.
    template <class Record, class Source, class Clock>
    [[gnu::always_inline]] bool try_fast_path(const append_lock& lock, const Record& given, const Source& callback,
                                              Clock& clock, partitioner_answer& answer) {
        topic_head* const topic = lock.find_topic(given.topic);
        if (!lock.accepting() || topic == nullptr || topic->direct_count == 0 || ids_lacked_by(given) != 0) [[unlikely]]
            return false;
        const std::int64_t time = timestamp_of(given, clock);
        const basic_payload<decltype(given.value)> payload{given.key, given.value, given.headers};
        const std::size_t payload_bytes = payload.size();
        if (payload_bytes > topic->batch_limit) [[unlikely]]  // It fits no open batch, and may be too large to hash.
            return false;

        std::int32_t index = given.partition.value_or(any_partition);
        bool sticks = false;
        if (index == any_partition) {
            answer.asked = true;
            try {
                index = answer.partition =
                    partitioner_of(*topic).partition(topic->next_context(given.key, readable(given.value)));
            } catch (...) {
                answer.thrown = std::current_exception();
                return false;
            }
            sticks = index == any_partition;
            if (sticks) index = topic->sticky;
        }
        if (static_cast<std::uint32_t>(index) >= topic->direct_count || time < 0) [[unlikely]]
            return false;

        batch_head* const open = topic->open[static_cast<std::size_t>(index) + 1];
        if (open == nullptr) [[unlikely]]
            return false;
        open->prefetch_callbacks();
        try {
            if (!open->try_append(payload, payload_bytes, time, callback)) [[unlikely]]
                return false;
        } catch (...) {  // Copying the callback threw. The slow path tries again, and makes an error of it.
            return false;
        }
        if (sticks) topic->sticky_bytes += payload_bytes;
        return true;
    }

    template <class Record, class Clock, class SlowPath>
    [[gnu::noinline]] error_code take_slow_path(append_lock lock, const Record& given, callback_source callback,
                                                Clock& clock, partitioner_answer answer, SlowPath& slow_path) {
        const std::int32_t named = given.partition.value_or(any_partition);
        incoming_record incoming;
        incoming.fields = {given.key, std::nullopt, given.headers};
        incoming.timestamp = timestamp_of(given, clock);
        incoming.named = named != any_partition;
        incoming.partition = incoming.named ? named : answer.partition;
        incoming.partitioned = incoming.named || answer.asked;
        incoming.thrown = std::move(answer.thrown);
        incoming.callback = callback;
        incoming.lacks = ids_lacked_by(given);
        incoming.set_value(given.value);
        return slow_path(slow_append{std::move(lock), given.topic, incoming, clock.steady()});
    }

    policy_set<Policies> policies_;
    any_accumulator records_;  // Last, since its destructor runs callbacks, which may still send.
};

}  // namespace kurier::detail
