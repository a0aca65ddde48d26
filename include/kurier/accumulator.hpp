#pragma once

#include <array>
#include <exception>
#include <span>
#include <vector>

#include <kurier/detail/client/accumulator_core.hpp>
#include <kurier/detail/client/configure_policies.hpp>
#include <kurier/policies.hpp>
#include <kurier/topic_partition.hpp>

namespace kurier {

namespace detail {

struct accumulator_access;

/// What a send does about a full buffer. Its `waiting` is made only off the fast path.
struct never_wait {
    shared_text* cause = nullptr;  ///< Where to put that of a refusal.

    struct waiting final : when_full {
        explicit waiting(const never_wait& /*patience*/) noexcept : when_full(choice::refuse) {}
    };
};

}  // namespace detail

/// A batch that `accumulator::drain` handed out: `header()` and then `records()` are its bytes on the wire. They stay
/// valid until it is given back, which must happen once, through `complete`, `fail` or `reenqueue`.
class drained_batch {
public:
    std::string_view topic() const noexcept { return attempt_.source->partition->topic->name; }
    std::int32_t partition() const noexcept { return attempt_.source->partition->index; }
    std::int32_t record_count() const noexcept { return attempt_.header.count; }
    std::span<const std::byte> header() const noexcept { return header_; }
    std::span<const std::byte> records() const noexcept { return attempt_.source->bytes(); }

private:
    template <class>
    friend class accumulator;

    explicit drained_batch(const detail::attempt& sent) noexcept : attempt_(sent) {
        detail::write_batch_header(header_, sent.header, records());
    }

    detail::attempt attempt_;
    std::array<std::byte, detail::batch_header_bytes> header_{};
};

/// What `accumulator::ready` found.
struct readiness {
    std::vector<std::int32_t> nodes{};        ///< Brokers that have a batch to send now.
    time_point next = time_point::max();      ///< When another will be ready, or one will expire.
    std::vector<std::string> unled_topics{};  ///< Topics whose records wait for metadata.
};

/// Turns records into batches, in a queue for each partition. It has no thread or socket, and is told the time.
///
/// Any thread may `append`, unless the threading policy says otherwise. One thread drives it, either through a
/// `sender` or with the calls from `update` on. Callbacks run on that thread, and in the destructor for what is left.
template <class Policies = default_policies>
class accumulator {
public:
    using record_type = detail::record_of<Policies>;

    /// Throws `config_error`. `seed` decides where keyless records start, and the jitter of retries.
    explicit accumulator(const config& settings, policy_set<Policies> policies = {}, std::uint64_t seed = 0)
        : policies_(detail::configured(std::move(policies), settings)),
          core_(settings, policies_.allocator,
                std::make_unique<detail::compressor_of<typename Policies::compressor>>(policies_.compressor),
                erased_partitioner(), outcome_interceptors(), shared, seed),
          ignore_keys_(settings.partitioner_ignores_keys) {}

    /// Runs the record through the policies and copies it into a batch, or returns why not. It never waits.
    template <detail::delivery_callback Callback>
    [[nodiscard]] error_code append(const record_type& given, Callback&& callback, instant now) {
        fixed_clock clock{now};
        return accept(given, std::forward<Callback>(callback), clock, detail::never_wait{});
    }

    [[nodiscard]] error_code append(const record_type& given, instant now) {
        return append(given, detail::no_callback{}, now);
    }

    producer_stats stats() { return core_.stats(); }

    /// Takes in partitions and leaders. Staged records move on to their partitions.
    void update(const cluster& snapshot, time_point now) {
        const guard lock{core_.store};
        core_.routes.update_nodes(snapshot, now);
        for (const std::string& name : snapshot.topics()) {
            if (core_.store.topics.find(name) == nullptr) core_.store.add_topic(name, now);
        }
        const detail::metadata_source source{"the cluster", now, 0, core_.store.cluster_doubts};
        core_.store.topics.each([&](detail::topic_state& topic) {
            if (const topic_info* info = snapshot.find_topic(topic.name))
                core_.routes.update_topic(topic, *info, source, now);
        });
        core_.arrivals.advance(now);
    }

    /// With idempotence, nothing is ready until this is set.
    void set_producer_id(std::int64_t id, std::int16_t epoch) {
        const guard lock{core_.store};
        core_.sequences.set_identity({id, epoch});
    }

    readiness ready(time_point now) {
        compress();
        const guard lock{core_.store};
        readiness found{.next = core_.store.timeouts.next()};
        for (auto& [id, route] : core_.store.lanes) {
            if (core_.departures.ready(route, now)) {
                found.nodes.push_back(id);
            } else {
                found.next = std::min(found.next, route.due);
            }
        }
        core_.store.topics.each([&](detail::topic_state& topic) {
            bool unled = false;
            topic.each_queue(
                [&](const auto& each) { unled = unled || (!core_.store.led(each) && !each.queue.empty()); });
            if (unled) found.unled_topics.emplace_back(topic.name);
        });
        return found;
    }

    /// The batches for one request: one from each partition, up to `max_bytes` in all, partitions taking turns.
    std::vector<drained_batch> drain(std::int32_t node_id, std::size_t max_bytes, time_point now) {
        std::vector<detail::attempt> taken;
        do {
            const guard lock{core_.store};
            const auto route = core_.store.lanes.find(node_id);
            if (route != core_.store.lanes.end()) core_.departures.drain(route->second, max_bytes, now, taken);
        } while (compress() && taken.empty());
        std::vector<drained_batch> batches;
        batches.reserve(taken.size());
        for (const detail::attempt& each : taken) batches.push_back(drained_batch{each});
        return batches;
    }

    /// The broker acknowledged the batch.
    void complete(const drained_batch& sent, std::int64_t base_offset, time_point now) {
        give_back(sent, [&](detail::batch& source) {
            core_.outcomes.succeed(source, {{}, persistence::written, base_offset}, now);
        });
    }

    /// Its records fail, as possibly written.
    void fail(const drained_batch& sent, error_code error, std::string cause) {
        give_back(sent, [&](detail::batch& source) {
            core_.outcomes.fail(source, detail::because(error, std::move(cause)));
        });
    }

    /// It goes again, in its old place and with its old sequence, after a backoff and if retries are left.
    void reenqueue(const drained_batch& sent, error_code error, std::string cause, time_point now) {
        give_back(sent, [&](detail::batch& source) {
            core_.outcomes.retry(source, detail::because(error, std::move(cause)), true, now);
        });
    }

    /// A muted partition takes records, but hands out no batch.
    void mute(const topic_partition& which, bool muted = true) {
        const guard lock{core_.store};
        detail::topic_state* topic = core_.store.topics.find(which.topic);
        if (topic == nullptr || which.partition < 0 || which.partition >= topic->partition_count) return;
        topic->partition(which.partition).muted = muted;
        core_.store.schedule(topic->partition(which.partition));
    }

    /// Fails the records that are older than delivery.timeout.ms.
    void expire(time_point now) {
        for (bool finished = false; !finished;) {
            const guard lock{core_.store};
            finished = core_.outcomes.sweep(now);
        }
    }

    /// Ends the linger of the records that there are now.
    void flush() {
        const guard lock{core_.store};
        core_.store.end_linger();
    }

    /// Fails every record that has no outcome yet.
    void abort(error_code error = errc::aborted) {
        const guard lock{core_.store};
        core_.abort({error}, {error});
    }

    /// Runs the callbacks of the records that have an outcome. True if no other records are left.
    bool report(time_point now) {
        core_.reports.run(now);
        const guard lock{core_.store};
        return core_.store.flushes.idle();
    }

private:
    friend struct detail::accumulator_access;
    using guard = detail::record_store::guard;

    static constexpr bool shared = std::same_as<typename Policies::threading, thread_safe>;
    static constexpr bool intercepts_outcomes = detail::sees_outcomes<typename Policies::interceptors>;
    static constexpr bool intercepts_sends = detail::sees_sends<typename Policies::interceptors, record_type>;
    static constexpr bool takes_plain_bytes = !intercepts_sends &&
                                              std::same_as<typename Policies::key_serializer, bytes_serializer> &&
                                              std::same_as<typename Policies::value_serializer, bytes_serializer>;

    struct fixed_clock {
        instant at;
        std::int64_t wall_ms() const noexcept { return at.wall.time_since_epoch().count(); }
        time_point steady() const noexcept { return at.steady; }
    };

    /// The lock as a sender takes it.
    class sending_lock {
    public:
        explicit sending_lock(detail::record_store& store) noexcept : store_(&store) {
            if constexpr (shared) store.lock.lock_politely();
        }
        sending_lock(const sending_lock&) = delete;
        sending_lock& operator=(const sending_lock&) = delete;
        ~sending_lock() {
            if (shared && store_ != nullptr) store_->lock.unlock();
        }

        /// Leaves it to the slow path to unlock.
        void hand_over() noexcept { store_ = nullptr; }

    private:
        detail::record_store* store_;
    };

    detail::any_partitioner erased_partitioner() {
        detail::any_partitioner erased{
            [this](const partition_context& context) { return policies_.partitioner.partition(context); }};
        if constexpr (requires { policies_.partitioner.places_keys(); })
            erased.places_keys = policies_.partitioner.places_keys();
        return erased;
    }

    detail::outcome_handler outcome_interceptors() {
        if constexpr (intercepts_outcomes) {
            return [this](error_code error, const delivery& outcome) {
                policies_.interceptors.on_outcome(error, outcome);
            };
        } else {
            return nullptr;
        }
    }

    // `clock` is read under the lock, which also guards whatever it caches.
    template <class Callback, class Clock, class Patience>
    [[gnu::always_inline]] error_code accept(const record_type& given, Callback&& callback, Clock& clock,
                                             Patience&& patience) {
        if constexpr (takes_plain_bytes) {
            return accept_bytes(given, std::forward<Callback>(callback), clock, patience);
        } else {
            send_context context;
            std::conditional_t<intercepts_sends, record_type, const record_type&> typed = given;
            if constexpr (intercepts_sends) policies_.interceptors.on_send(typed, context);
            const record bytes{typed.topic,
                               policies_.key_serializer.serialize(typed.key, context),
                               policies_.value_serializer.serialize(typed.value, context),
                               typed.headers,
                               typed.partition,
                               typed.timestamp};
            return accept_bytes(bytes, std::forward<Callback>(callback), clock, patience);
        }
    }

    template <class Callback, class Clock, class Patience>
    [[gnu::always_inline]] error_code accept_bytes(const record& given, Callback&& callback, Clock& clock,
                                                   Patience& patience) {
        route_so_far route;
        sending_lock lock{core_.store};
        if (try_append(given, std::forward<Callback>(callback), clock, route)) [[likely]]
            return {};
        lock.hand_over();
        // NOLINTNEXTLINE(bugprone-use-after-move): a record that is not appended leaves its callback alone.
        return accept_slowly(given, detail::callback_source::of<Callback>(callback), route, clock, patience);
    }

    struct route_so_far {
        std::int32_t partition = any_partition;
        bool asked_partitioner = false;
    };

    // The fast path: the topic is known and the record fits its partition's open batch.
    template <class Callback, class Clock>
    [[gnu::always_inline]] bool try_append(const record& given, Callback&& callback, Clock& clock,
                                           route_so_far& route) {
        detail::topic_state* const topic = core_.store.topics.find(given.topic);
        if (!core_.store.accepting || topic == nullptr || topic->direct_count == 0) [[unlikely]]
            return false;
        const std::int64_t time = given.timestamp ? given.timestamp->time_since_epoch().count() : clock.wall_ms();
        const detail::record_payload payload{given.key, given.value, given.headers};
        const std::size_t payload_bytes = payload.size();
        if (payload_bytes > topic->batch_limit) [[unlikely]]  // It fits no open batch, and may be too large to hash.
            return false;

        std::int32_t index = given.partition.value_or(any_partition);
        if (!given.partition) {
            route.asked_partitioner = true;
            try {
                index = route.partition =
                    policies_.partitioner.partition(detail::context_for(*topic, payload, ignore_keys_));
            } catch (...) {
                thrown_ = std::current_exception();
                return false;
            }
            if (index == any_partition) {
                index = topic->sticky;
                topic->sticky_bytes += payload_bytes;
            }
        }
        if (static_cast<std::uint32_t>(index) >= topic->direct_count || time < 0) [[unlikely]]
            return false;
        detail::batch* const open = topic->open[static_cast<std::size_t>(index) + 1];
        if (open == nullptr) [[unlikely]]
            return false;

        const detail::record_prefix prefix = open->prefix_for(time, payload_bytes);
        using slot = detail::callback_slot<std::decay_t<Callback>>;
        const auto construct = [&](std::byte* at) { slot::construct(at, std::forward<Callback>(callback)); };
        if (prefix.record_bytes() > open->room()) [[unlikely]]
            return false;
        try {
            if (!open->reports->try_add(slot::type, slot::bytes, time, -1, construct)) [[unlikely]]
                return false;
        } catch (...) {  // Copying the callback threw. The slow path tries again, and makes an error of it.
            return false;
        }
        open->write(prefix, payload, time);
        return true;
    }

    // Entered with the lock held.
    template <class Clock, class Patience>
    [[gnu::noinline]] error_code accept_slowly(const record& given, detail::callback_source callback,
                                               route_so_far route, Clock& clock, Patience& patience) {
        detail::pending_record pending{
            .fields = {given.key, given.value, given.headers},
            .timestamp = given.timestamp ? given.timestamp->time_since_epoch().count() : clock.wall_ms(),
            .partition = given.partition.value_or(route.partition),
            .named = given.partition.has_value(),
            .routed = given.partition || route.asked_partitioner,
            .thrown = std::exchange(thrown_, nullptr),
            .callback = callback};
        pending.payload_bytes = pending.fields.size();
        typename Patience::waiting waiting{patience};
        detail::failure refused = core_.accept_and_unlock(given.topic, pending, waiting, clock.steady());
        if (patience.cause != nullptr) *patience.cause = std::move(refused.cause);
        return refused.error;
    }

    bool compress() {
        bool any = false;
        while (core_.compression.compress_one() > 0) any = true;
        return any;
    }

    template <class Settle>
    void give_back(const drained_batch& sent, Settle settle) {
        const guard lock{core_.store};
        if (sent.attempt_.current()) settle(*sent.attempt_.source);
        core_.store.release(*sent.attempt_.source);
    }

    policy_set<Policies> policies_;
    detail::accumulator_core core_;
    const bool ignore_keys_;
    std::exception_ptr thrown_;  // By the partitioner, on its way from the fast path to the slow one. Under the lock.
};

namespace detail {

/// What senders and producers need of an accumulator beyond its public calls.
struct accumulator_access {
    template <class P>
    static accumulator_core& core(accumulator<P>& of) noexcept {
        return of.core_;
    }

    template <class P>
    static policy_set<P>& policies(accumulator<P>& of) noexcept {
        return of.policies_;
    }

    template <class P, class Callback, class Clock, class Patience = never_wait>
    [[gnu::always_inline]] static error_code accept(accumulator<P>& into, const record_of<P>& given,
                                                    Callback&& callback, Clock& clock, Patience&& patience = {}) {
        return into.accept(given, std::forward<Callback>(callback), clock, patience);
    }

    /// Appends records from the front under one lock, while they take the fast path and the I/O thread does not
    /// want it. Returns how many.
    template <class P, class Callback, class Clock, class Patience>
    static std::size_t accept_many(accumulator<P>& into, std::span<const record_of<P>> records,
                                   const Callback& callback, Clock& clock, Patience&& patience, error_code& error) {
        using self = accumulator<P>;
        if constexpr (self::takes_plain_bytes) {
            constexpr std::size_t most_per_lock = 64;
            const std::size_t count = std::min(records.size(), most_per_lock);
            typename self::sending_lock lock{into.core_.store};
            typename self::fixed_clock once{{{}, timestamp{std::chrono::milliseconds{clock.wall_ms()}}}};
            for (std::size_t done = 0; done < count; ++done) {
                if (done > 0 && into.core_.store.lock.wanted()) return done;
                typename self::route_so_far route;
                if (into.try_append(records[done], callback, once, route)) [[likely]]
                    continue;
                lock.hand_over();
                error = into.accept_slowly(records[done], callback_source::of<const Callback&>(callback), route, clock,
                                           patience);
                return error ? done : done + 1;
            }
            return count;
        } else {
            error = into.accept(records.front(), callback, clock, patience);
            return error ? 0 : 1;
        }
    }
};

}  // namespace detail
}  // namespace kurier
