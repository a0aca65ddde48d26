#pragma once

#include <cstdint>
#include <utility>

#include <kurier/detail/buffer/cause_tracker.hpp>
#include <kurier/detail/buffer/current_transaction.hpp>
#include <kurier/detail/buffer/poll_schedule.hpp>
#include <kurier/detail/buffer/topic_state.hpp>

namespace kurier::detail {

/// Whether the producer takes records, and what has gone wrong.
class producer_status {
public:
    producer_status(current_transaction& transaction, poll_schedule& polls) noexcept
        : transaction_(transaction), polls_(polls) {}

    bool accepting() const noexcept { return !closing_ && !fatal_ && !transaction_.refusal(); }

    /// Why it is not `accepting`.
    failure refusal() const noexcept {
        if (closing_) return {errc::closed};
        if (fatal_) return fatal_;
        const error_code error = transaction_.refusal();
        return {error, error == errc::transaction_failed ? transaction_.failed().cause : nullptr};
    }

    bool closing() const noexcept { return closing_; }
    void begin_close() noexcept { closing_ = true; }

    /// The error that has stopped the producer for good, if one has.
    const failure& fatal() const noexcept { return fatal_; }

    void stop(failure why) noexcept {
        if (!fatal_) fatal_ = std::move(why);
        polls_.request_poll();
    }

    void fail_transaction(const failure& why) noexcept {
        if (transaction_.fail(why)) polls_.request_poll();
    }

    cause_tracker& causes() noexcept { return causes_; }

    /// The last error with whichever broker was asked for metadata, a producer id or a transaction.
    const noted_error& cluster_error() const noexcept { return cluster_error_; }
    void note_cluster_error(shared_text cause) noexcept { causes_.note(cluster_error_, std::move(cause)); }
    void resolve_cluster_error() noexcept { causes_.resolve(cluster_error_); }

    /// Which brokers' errors count for a partition that has a leader.
    enum class waits_for : std::uint8_t { leader, any_broker };

    /// The last thing that went wrong on a partition's way, if anything has.
    shared_text last_error_of(const partition_state& partition, waits_for brokers = waits_for::leader) const noexcept {
        const noted_error* newest = &partition.last_error;
        const auto consider = [&](const noted_error& other) {
            if (other.order > newest->order) newest = &other;
        };
        consider(partition.topic->last_error);
        if (partition.has_leader()) consider(partition.leader->last_error);
        if (brokers == waits_for::any_broker || !partition.has_leader()) consider(cluster_error_);
        return newest->text;
    }

    /// What `last_cause()` tells this thread.
    shared_text last_cause() const noexcept {
        const shared_text& stopped = fatal_ ? fatal_.cause : transaction_.failed().cause;
        return causes_.of_last_call().value_or(stopped ? stopped : causes_.newest());
    }

private:
    current_transaction& transaction_;
    poll_schedule& polls_;
    bool closing_ = false;
    failure fatal_;
    noted_error cluster_error_;
    cause_tracker causes_;
};

}  // namespace kurier::detail
