#pragma once

#include <boost/assert.hpp>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>

#include <kurier/detail/buffer/blank_batches.hpp>
#include <kurier/detail/buffer/connection_totals.hpp>
#include <kurier/detail/buffer/intake_queue.hpp>
#include <kurier/detail/buffer/metadata_status.hpp>
#include <kurier/detail/buffer/outbox.hpp>
#include <kurier/detail/buffer/schema_ids.hpp>
#include <kurier/detail/buffer/traffic_totals.hpp>
#include <kurier/detail/buffer/waiting_room.hpp>
#include <kurier/detail/util/backoff.hpp>
#include <kurier/detail/util/wake_signal.hpp>

namespace kurier::detail {

class locked;

/// All that sending threads and the I/O side share. The only way in is `lock()`.
///
/// The lock is held briefly, and never while a callback runs. The parts refer to each other, since whoever can reach
/// one has the lock.
class shared_state final : public send_state {
public:
    shared_state(config settings, erased_policies& policies, std::unique_ptr<current_transaction> transaction,
                 std::uint64_t seed)
        : thread_safe_(policies.thread_safe),
          settings_(std::move(settings)),
          topic_settings_(settings_, policies),
          pool_(std::move(policies.pool)),
          partitioner_(policies.partitioner),
          ids_(std::move(policies.ids)),
          transaction_(std::move(transaction)),
          random_(seed) {
        accepting_ = status_.accepting();
        intakes_.set_refusal(status_.refusal().error);
    }

    shared_state(const shared_state&) = delete;
    shared_state& operator=(const shared_state&) = delete;
    ~shared_state() { blanks_.give_back(); }

    [[nodiscard]] locked lock() noexcept;

    /// Tries to start one of the `blank_batches` with the record. If that works, it has let go of the lock.
    bool try_blank(slow_append& send) noexcept;

    // These need no lock.

    const config& settings() const noexcept { return settings_; }
    const topic_settings_table& topic_settings() const noexcept { return topic_settings_; }
    detail::failure_report& failure_report() noexcept { return failure_report_; }
    const std::shared_ptr<wake_signal>& wake() const noexcept { return wake_; }
    schema_ids* ids() const noexcept { return ids_.get(); }  ///< Null without a schema registry.

private:
    friend class locked;
    friend class send_state;

    // As far as they fit, these fill the lock's cache line.
    const bool thread_safe_;
    poll_schedule polls_;
    blank_batches blanks_;

    const config settings_;
    const topic_settings_table topic_settings_;
    const std::shared_ptr<wake_signal> wake_ = std::make_shared<wake_signal>();
    const std::unique_ptr<buffer_pool> pool_;
    const any_partitioner partitioner_;
    const std::shared_ptr<schema_ids> ids_;
    const std::unique_ptr<current_transaction> transaction_;
    random_source random_;
    compression_queue compression_;
    topic_table topics_{last_topic_, polls_, topic_settings_};
    flush_tracker flushes_;
    broker_queues brokers_{settings_, topics_, flushes_, polls_};
    memory_budget memory_{settings_, topic_settings_, *pool_, topics_, brokers_};
    batch_store batches_{memory_, brokers_, flushes_, compression_, polls_};
    detail::failure_report failure_report_;
    producer_status status_{*transaction_, failure_report_, polls_};
    waiting_room waiting_{settings_, *pool_, memory_, topics_, batches_, flushes_, status_, *transaction_, polls_};
    detail::outbox outbox_{settings_.log, polls_};
    metadata_status metadata_;
    current_identity identity_;
    traffic_totals traffic_;
    connection_totals connections_;
    intake_queues intakes_;
};

/// Holds the lock, and is the proof of that: whatever needs the lock takes a `locked&`. Once it has let go, it wakes
/// the I/O side if that became necessary.
class locked {
public:
    /// Takes the lock over from the fast path.
    explicit locked(append_lock held) noexcept : state_(static_cast<shared_state*>(held.state_)) {
        held.must_unlock_ = false;
        begin();
    }

    locked(locked&& other) noexcept : state_(std::exchange(other.state_, nullptr)) {}
    locked& operator=(locked&&) = delete;

    ~locked() {
        if (state_ != nullptr) unlock();
    }

    /// Lets go early. Nothing may be called afterwards.
    void unlock() noexcept {
        update_fast_path();
        shared_state& state = *std::exchange(state_, nullptr);
        const bool must_wake = state.polls_.take_wake();
        if (state.thread_safe_) state.lock_.unlock();
        if (must_wake) state.wake_->raise();
        state.lock_.hand_back_core();
    }

    const config& settings() const noexcept { return held().settings_; }
    const topic_settings_table& topic_settings() const noexcept { return held().topic_settings_; }
    bool transactional() const noexcept { return !settings().transactional_id.empty(); }
    const any_partitioner& partitioner() const noexcept { return held().partitioner_; }
    schema_ids* ids() const noexcept { return held().ids(); }

    topic_table& topics() noexcept { return held().topics_; }
    broker_queues& brokers() noexcept { return held().brokers_; }
    memory_budget& memory() noexcept { return held().memory_; }
    batch_store& batches() noexcept { return held().batches_; }
    blank_batches& blanks() noexcept { return held().blanks_; }
    compression_queue& compression() noexcept { return held().compression_; }
    waiting_room& waiting() noexcept { return held().waiting_; }
    intake_queues& intakes() noexcept { return held().intakes_; }
    flush_tracker& flushes() noexcept { return held().flushes_; }
    producer_status& status() noexcept { return held().status_; }
    cause_tracker& causes() noexcept { return status().causes(); }
    current_transaction& transaction() noexcept { return *held().transaction_; }
    current_identity& identity() noexcept { return held().identity_; }
    metadata_status& metadata() noexcept { return held().metadata_; }
    traffic_totals& traffic() noexcept { return held().traffic_; }
    connection_totals& connections() noexcept { return held().connections_; }
    detail::outbox& outbox() noexcept { return held().outbox_; }
    poll_schedule& polls() noexcept { return held().polls_; }
    random_source& random() noexcept { return held().random_; }

    void request_poll(time_point when = at_once) noexcept { polls().request_poll(when); }

    /// Tells those who send without a `locked` whether they may. Letting go of the lock does that too.
    void update_fast_path() noexcept {
        const bool accepting = status().accepting();
        blanks().set_usable(flushes().has_room() && !flushes().flushing());
        if (accepting && held().accepting_) return;
        held().accepting_ = accepting;
        intakes().set_refusal(accepting ? error_code{} : status().refusal().error);
    }

    /// Long work calls this between its steps, each about the work of one partition or record. Now and then it lets
    /// other threads have the lock, so records and calls may have come by the time it returns.
    void pause_after(std::size_t steps) noexcept {
        constexpr std::size_t most_in_a_row = 1000;
        steps_ += steps;
        if (steps_ >= most_in_a_row) pause();
    }

    void pause() noexcept {
        steps_ = 0;
        if (!held().thread_safe_) return;
        update_fast_path();
        held().lock_.pause();
        begin();
    }

    /// It pauses between topics. `visit` may erase the one that it is given.
    template <class Visit>
    void each_topic(Visit visit) {
        topic_table::walk walk{topics()};
        while (topic_state* const topic = walk.next()) {
            const std::size_t steps = 1 + topic->partitions.size();
            visit(*topic);
            pause_after(steps);
        }
    }

    template <class Visit>
    void each_queue(Visit visit) {
        each_topic([&](topic_state& topic) { topic.each_queue(visit); });
    }

private:
    friend class shared_state;

    explicit locked(shared_state& state) noexcept : state_(&state) {
        if (state.thread_safe_) state.lock_.lock();
        begin();
    }

    void begin() noexcept { blanks().take_in_started(batches()); }

    shared_state& held() const noexcept {
        BOOST_ASSERT(state_ != nullptr);
        return *state_;
    }

    shared_state* state_;
    std::size_t steps_ = 0;  // Since the last pause.
};

inline locked shared_state::lock() noexcept { return locked{*this}; }

inline bool shared_state::try_blank(slow_append& send) noexcept {
    auto* const topic = static_cast<topic_state*>(last_topic_.named(send.topic));
    if (!accepting_ || topic == nullptr || !blanks_.try_start(*topic, send.record, send.now)) return false;
    append_lock held = std::move(send.lock);
    const detail::topic_settings& own = *topic->settings;
    if (own.lingers_less || !polls_.soon_enough_for(send.now + own.linger, after(send.now, own.delivery_timeout / 16)))
        locked{std::move(held)}.unlock();
    return true;
}

/// Data that belongs to a class outside `shared_state`, and is guarded by the same lock.
template <class T>
class guarded {
public:
    T& get(const locked& /*state*/) noexcept { return value_; }
    const T& get(const locked& /*state*/) const noexcept { return value_; }

private:
    T value_{};
};

}  // namespace kurier::detail
