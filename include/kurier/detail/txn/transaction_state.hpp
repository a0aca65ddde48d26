#pragma once

#include <boost/assert.hpp>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <kurier/detail/buffer/shared_state.hpp>
#include <kurier/detail/txn/transaction_phase.hpp>
#include <kurier/detail/util/vector_queue.hpp>
#include <kurier/detail/wire/error_traits.hpp>
#include <kurier/topic_partition.hpp>
#include <kurier/transaction.hpp>

namespace kurier::detail {

/// A consumer's offsets, to be committed with the transaction.
struct group_offsets {
    group_metadata group;
    std::vector<partition_offset> offsets;
    bool group_added = false;  ///< To the transaction.
};

/// The request that a transaction needs next.
enum class transaction_step : std::uint8_t { none, init, add_partitions, add_group, commit_offsets, end };

/// The state machine of transactions: what callers may do, when their calls end, and which request is due. It lives
/// behind the lock, so that a record is either in a transaction or refused. `transaction_manager` makes the requests.
class transaction_state final : public current_transaction {
public:
    using phase = transaction_phase;
    using event = transaction_event;
    using step = transaction_step;
    using call_result = std::optional<failure>;  ///< Nothing while a call goes on.

    explicit transaction_state(bool transactional) noexcept
        : phase_(transactional ? phase::uninitialized : phase::not_transactional) {}

    // What callers do.

    /// `init`, `begin`, `commit` or `abort`. Returns why not, if it is not allowed now.
    error_code call(event made) noexcept {
        if (!phase_after(made)) return not_allowed_in(phase_);
        move(made);
        if (made == event::begin) ++begun_;
        return {};
    }

    /// Returns a ticket for `offsets_result`.
    std::uint64_t add_offsets(group_offsets added) {
        offsets_.push_back(std::move(added));
        return offsets_done_ + offsets_.size();
    }

    /// The producer is closing. True if that leaves a transaction which nobody will commit, and which is now aborted.
    bool abort_for_close() noexcept {
        if (phase_ != phase::open && !(committing() && failed_)) return false;
        move(event::abort);
        return true;
    }

    std::uint64_t begun() const noexcept { return begun_; }

    // When their calls end.

    call_result init_result() const noexcept { return finished_ ? call_result{failed_} : std::nullopt; }
    call_result abort_result() const noexcept { return success_if(finished_); }

    call_result offsets_result(std::uint64_t ticket) const noexcept {
        if (failed_.error == errc::unsupported_broker) return failed_;
        if (failed_) return abortable_failure();
        if (phase_ == phase::aborting) return failure{errc::transaction_aborting};
        return success_if(ticket <= offsets_done_);
    }

    call_result commit_result() const noexcept {
        if (!committing()) return failure{not_allowed_in(phase_)};
        return failed_ ? abortable_failure() : success_if(finished_);
    }

    /// The caller of `init`, `commit` or `abort` is given its result. Of several with the same, the first counts.
    void on_returned(event made, error_code result) noexcept {
        if (made == event::init) {
            if (phase_ != phase::initializing || !finished_ || result != failed_.error) return;
            restart(result ? event::init_failed : event::init_succeeded);
        } else if (!result) {
            if (finished_) restart(event::ended);
        } else if (made == event::commit && committing() && failed_) {
            move(event::commit_failed);
        }
    }

    // What records and batches ask.

    error_code refusal() const noexcept override {
        if (phase_ == phase::not_transactional) return {};
        if (phase_ != phase::open) return not_allowed_in(phase_);
        return failed_ ? errc::transaction_failed : error_code{};
    }

    const failure& failed() const noexcept override { return failed_; }
    bool active() const noexcept override { return phase_ >= phase::open && !finished_; }
    bool cannot_commit() const noexcept override { return failed_ || phase_ == phase::aborting; }
    std::uint64_t number() const noexcept override { return number_; }
    bool joins_implicitly() const noexcept override { return joins_implicitly_; }
    void request_new_epoch() noexcept override { wants_epoch_ = true; }
    void suspect_new_cluster() noexcept override { suspects_new_cluster_ = true; }
    bool suspects_new_cluster() const noexcept override { return suspects_new_cluster_; }

    bool fail(const failure& why) noexcept override {
        if (!active() || cannot_commit() || end_sent_) return false;
        failed_ = why;
        return true;
    }

    membership join(partition_state& partition) override {
        if (partition.transaction_joined == number_) return membership::joined;
        if (joins_implicitly_) {
            started_ = true;
            return membership::joined;
        }
        if (partition.transaction_asked == number_) return membership::asked_before;
        to_join_.push_back({std::string{partition.topic->name}, partition.index});
        partition.transaction_asked = number_;
        return membership::asked_now;
    }

    // What the manager asks.

    bool initializing() const noexcept { return phase_ == phase::initializing; }
    bool committing() const noexcept { return phase_ == phase::committing; }
    bool aborting() const noexcept { return phase_ == phase::aborting; }
    bool end_sent() const noexcept { return end_sent_; }

    /// Whether the coordinator is known to have begun the transaction.
    bool started() const noexcept { return started_; }

    /// A join without a clear answer may have begun it, and to ask for a new epoch then would fence this producer.
    bool may_have_started() const noexcept { return started_ || unanswered_ || join_in_doubt_; }

    bool may_have_committed() const noexcept { return committing() && end_in_doubt_; }

    /// `end` is due only once no record is pending.
    step next_step() const noexcept {
        if (needs_epoch_ || (initializing() && !finished_)) return step::init;
        if (!active()) return step::none;
        if (aborting()) return step::end;
        if (failed_) return step::none;
        if (!to_join_.empty()) return step::add_partitions;
        if (!offsets_.empty())
            return joins_implicitly_ || offsets_.front().group_added ? step::commit_offsets : step::add_group;
        return committing() ? step::end : step::none;
    }

    std::span<const topic_partition> partitions_to_join() const noexcept { return to_join_; }

    const group_offsets& next_offsets() const noexcept {
        BOOST_ASSERT(!offsets_.empty());
        return offsets_.front();
    }

    /// True once, when a transaction can no longer commit: its records that were not sent yet have to fail.
    bool take_unsent_to_fail() noexcept { return active() && cannot_commit() && !std::exchange(unsent_failed_, true); }

    bool take_suspicion() noexcept { return std::exchange(suspects_new_cluster_, false); }

    // What the manager reports.

    /// Nothing goes on until the coordinator has given a new epoch.
    void require_new_epoch() noexcept { needs_epoch_ = true; }

    void on_new_epoch() noexcept { needs_epoch_ = wants_epoch_ = unanswered_ = false; }

    void on_initialized(bool cluster_has_v2) noexcept {
        if (!initializing()) return;
        finished_ = true;
        joins_implicitly_ = cluster_has_v2;
    }

    void on_init_refused(const failure& why) noexcept {
        if (!initializing() || finished_) return;
        failed_ = why;
        finished_ = true;
    }

    void on_partitions_added(std::size_t count) noexcept {
        BOOST_ASSERT(count <= to_join_.size());
        to_join_.erase(to_join_.begin(), to_join_.begin() + static_cast<std::ptrdiff_t>(count));
        started_ = true;
    }

    void on_group_added() noexcept { offsets_.front().group_added = started_ = true; }
    void on_offsets_sent() noexcept { started_ = true; }

    void on_offsets_committed() noexcept {
        BOOST_ASSERT(!offsets_.empty());
        offsets_.pop_front();
        ++offsets_done_;
    }

    /// An EndTxn is about to go, after which the decision stands. Returns whether it commits, or nothing if the commit
    /// has failed meanwhile.
    std::optional<bool> decide_end() noexcept {
        if (!aborting() && (!committing() || failed_)) return std::nullopt;
        end_sent_ = true;
        return committing();
    }

    /// The coordinator has not taken the decision, so the transaction can still fail and be aborted.
    void on_end_refused() noexcept { end_sent_ = false; }

    /// Notes what a request that failed may have done all the same.
    void on_request_failed(step made, broker_errc error) noexcept {
        const error_traits traits = traits_of(error);
        // It may yet take effect, and under v1 it could do so in a later transaction (KAFKA-17754).
        if (made != step::init && traits.maybe_written) unanswered_ = true;
        // A coordinator that loses its role while it stores a join says so, whether or not the join is stored.
        const bool lost_role = error == broker_errc::coordinator_not_available || error == broker_errc::not_coordinator;
        if ((made == step::add_partitions || made == step::add_group) && lost_role) join_in_doubt_ = true;
        if (made == step::end && traits.retry) end_in_doubt_ = true;
    }

    /// The transaction is over, which its caller hears at once. True if the next one has to wait for a new epoch.
    bool on_ended(bool cluster_has_v2) noexcept {
        BOOST_ASSERT(active() && (aborting() || committing()));
        const bool upgrade = !joins_implicitly_ && cluster_has_v2;
        needs_epoch_ = upgrade || unanswered_ || wants_epoch_;
        joins_implicitly_ = cluster_has_v2;
        ++number_;
        to_join_.clear();
        offsets_done_ += offsets_.size();
        offsets_ = {};
        started_ = unsent_failed_ = join_in_doubt_ = end_in_doubt_ = false;
        finished_ = true;
        return needs_epoch_;
    }

private:
    static call_result success_if(bool over) noexcept { return over ? call_result{std::in_place} : std::nullopt; }

    failure abortable_failure() const noexcept {
        const bool abortable = remedy_for(failed_.error) == remedy::abort;
        return {abortable ? failed_.error : errc::transaction_failed, failed_.cause};
    }

    std::optional<phase> phase_after(event happened) const noexcept {
        return next_phase(phase_, happened, end_sent_ || finished_);
    }

    void move(event happened) noexcept {
        const std::optional<phase> next = phase_after(happened);
        BOOST_ASSERT(next.has_value());
        phase_ = next.value_or(phase_);
    }

    void restart(event happened) noexcept {
        move(happened);
        failed_ = {};
        end_sent_ = finished_ = false;
    }

    phase phase_;
    failure failed_;         // Why it can only be aborted.
    bool finished_ = false;  // The coordinator is done with this phase, and no call has been told yet.
    std::uint64_t begun_ = 0;

    // Of the present transaction.
    std::uint64_t number_ = 1;
    std::vector<topic_partition> to_join_;
    vector_queue<group_offsets> offsets_;
    std::uint64_t offsets_done_ = 0;
    bool started_ = false;
    bool unsent_failed_ = false;
    bool join_in_doubt_ = false;
    bool end_sent_ = false;
    bool end_in_doubt_ = false;

    // Of the present epoch.
    bool joins_implicitly_ = false;
    bool unanswered_ = false;
    bool wants_epoch_ = false;  // After this transaction.
    bool needs_epoch_ = false;  // Before anything else.
    bool suspects_new_cluster_ = false;
};

/// A `shared_state` is always made with a `transaction_state`.
inline transaction_state& transaction_of(locked& state) noexcept {
    return static_cast<transaction_state&>(state.transaction());
}

}  // namespace kurier::detail
