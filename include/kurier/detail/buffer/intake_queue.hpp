#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <memory>
#include <string_view>
#include <utility>
#include <vector>

#include <kurier/detail/buffer/callback.hpp>
#include <kurier/detail/buffer/purge.hpp>
#include <kurier/detail/util/deadlines.hpp>
#include <kurier/detail/util/failure.hpp>
#include <kurier/time.hpp>

namespace kurier::detail {

class locked;
class shared_state;

/// Accepted records that are in no batch yet, and that the I/O side moves there in order, as those in a writer's ring.
/// The core knows only this, so a program without one compiles none of it. Calls are made under the lock.
class intake_queue {
public:
    virtual ~intake_queue() = default;

    /// Whether the callbacks of all its records have run or moved on. It stays so only while there is a refusal.
    virtual bool empty() const noexcept = 0;

    /// No record here is of an older generation.
    virtual std::uint64_t oldest_generation() const noexcept = 0;

    /// Why no record may be added, if so. Once this has returned with an error, none is.
    virtual void set_refusal(error_code refusal) noexcept = 0;

    /// Moves some records on, and fails those that have waited too long. Returns when there may be more to do.
    virtual time_point poll(locked& state, time_point now) noexcept = 0;

    /// Whether it should be polled once batches have been reported.
    virtual bool is_held_up() const noexcept = 0;

    /// Fails the records that there are now.
    virtual void fail_all(locked& state, const failure& why) noexcept = 0;

    /// Has the records that there are now fail with `errc::purged`, each in its turn. Returns how many.
    virtual std::size_t purge(locked& state, const topic_filter& which) noexcept = 0;

    /// Hears of so many records in a row for one topic, and when the first was accepted.
    using record_visitor = std::function<void(std::string_view topic, std::size_t count, time_point accepted)>;

    /// Tells of the records that have no outcome yet.
    virtual void each_waiting(const record_visitor& visit) const = 0;

    virtual std::uint64_t refused_sends() const noexcept = 0;

    virtual bool has_failures() const noexcept = 0;

    /// Runs the callbacks of some failed records. This one is called without the lock.
    virtual void report_failures(shared_state& shared, callback_arguments& arguments) noexcept = 0;

    /// Whether it is empty for good, and can be destroyed.
    virtual bool finished() const noexcept = 0;

    /// For one that is `finished`.
    virtual void release_memory() noexcept = 0;
};

/// All the intake queues of a producer. Only the I/O side removes one, so it may keep a pointer outside the lock.
class intake_queues {
public:
    void add(std::unique_ptr<intake_queue> added) {
        added->set_refusal(refusal_);
        all_.push_back(std::move(added));
    }

    void set_refusal(error_code refusal) noexcept {
        if (std::exchange(refusal_, refusal) == refusal) return;
        for (const auto& each : all_) each->set_refusal(refusal);
    }

    bool empty() const noexcept {
        return std::all_of(all_.begin(), all_.end(), [](const auto& each) { return each->empty(); });
    }

    /// Whether none has a record of that generation or an older one.
    bool passed(std::uint64_t generation) const noexcept {
        return std::all_of(all_.begin(), all_.end(),
                           [&](const auto& each) { return each->oldest_generation() > generation || each->empty(); });
    }

    bool any_held_up() const noexcept {
        return std::any_of(all_.begin(), all_.end(), [](const auto& each) { return each->is_held_up(); });
    }

    /// They take turns to go first, so that none is starved of room. False if there are none.
    bool poll(locked& state, time_point now) noexcept {
        next_poll_ = never;
        if (all_.empty()) return false;
        std::rotate(all_.begin(), all_.begin() + 1, all_.end());
        for (const auto& each : all_) next_poll_ = std::min(next_poll_, each->poll(state, now));
        std::erase_if(all_, [this](const auto& each) {
            if (!each->finished()) return false;
            refused_by_removed_ += each->refused_sends();
            return true;
        });
        return true;
    }

    /// Any thread may have the memory of those that are finished, before the I/O side removes them.
    void release_finished() noexcept {
        for (const auto& each : all_) {
            if (each->finished()) each->release_memory();
        }
    }

    time_point next_poll() const noexcept { return next_poll_; }

    void fail_all(locked& state, const failure& why) noexcept {
        for (const auto& each : all_) each->fail_all(state, why);
    }

    std::size_t purge(locked& state, const topic_filter& which) noexcept {
        std::size_t count = 0;
        for (const auto& each : all_) count += each->purge(state, which);
        return count;
    }

    void each_waiting(const intake_queue::record_visitor& visit) const {
        for (const auto& each : all_) each->each_waiting(visit);
    }

    std::uint64_t refused_sends() const noexcept {
        std::uint64_t count = refused_by_removed_;
        for (const auto& each : all_) count += each->refused_sends();
        return count;
    }

    intake_queue* first_with_failures() const noexcept {
        for (const auto& each : all_) {
            if (each->has_failures()) return each.get();
        }
        return nullptr;
    }

private:
    std::vector<std::unique_ptr<intake_queue>> all_;
    error_code refusal_;
    time_point next_poll_ = never;
    std::uint64_t refused_by_removed_ = 0;
};

}  // namespace kurier::detail
