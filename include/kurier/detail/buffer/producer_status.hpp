#pragma once

#include <cstdint>
#include <optional>
#include <utility>

#include <kurier/detail/buffer/cause_tracker.hpp>
#include <kurier/detail/buffer/current_transaction.hpp>
#include <kurier/detail/buffer/failure_report.hpp>
#include <kurier/detail/buffer/poll_schedule.hpp>
#include <kurier/detail/buffer/topic_state.hpp>

namespace kurier::detail {

/// Whether the producer takes records, and what has gone wrong.
class producer_status {
public:
    producer_status(current_transaction& transaction, const failure_report& report, poll_schedule& polls) noexcept
        : transaction_(transaction), report_(report), polls_(polls) {}

    bool accepting() const noexcept { return !closing_ && !fatal_ && !transaction_.refusal(); }

    /// Why it is not `accepting`.
    failure refusal() const noexcept {
        if (closing_) return {errc::closed};
        if (fatal_) return fatal_;
        const error_code error = transaction_.refusal();
        return {error, error == errc::transaction_failed ? transaction_.failed().cause : nullptr};
    }

    bool closing() const noexcept { return closing_; }

    /// `last_generation` is that of the last sends before the close.
    void begin_close(std::uint64_t last_generation) noexcept {
        if (!std::exchange(closing_, true)) dead_letters_for_ = last_generation;
    }

    /// Nothing more will be delivered.
    void shut_down() noexcept {
        closing_ = true;
        dead_letters_for_.reset();
    }

    /// Whether this thread runs the callback of a failed record.
    bool in_failure_report() const noexcept { return report_.is_here_for(UINT64_MAX); }

    /// A close still takes what is sent from the callback of a record that it waits for, if that failed. It does not
    /// when such a dead letter fails in turn, so a program that sends each failure again cannot keep it from ending.
    bool takes_dead_letter() const noexcept {
        return dead_letters_for_ && report_.is_here_for(*dead_letters_for_) && !fatal_ && !transaction_.refusal();
    }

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

    void on_send_refused(const failure& why) noexcept {
        causes_.on_call_failed(why.cause);
        ++refused_sends_;
    }

    std::uint64_t refused_sends() const noexcept { return refused_sends_; }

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
    const failure_report& report_;
    poll_schedule& polls_;
    bool closing_ = false;
    std::optional<std::uint64_t> dead_letters_for_;  // The last generation that may have them.
    failure fatal_;
    noted_error cluster_error_;
    cause_tracker causes_;
    std::uint64_t refused_sends_ = 0;
};

}  // namespace kurier::detail
