#pragma once

#include <cstdint>

#include <kurier/detail/util/failure.hpp>

namespace kurier::detail {

struct partition_state;

/// What records and batches need of the transaction that they belong to. They can ask and can report, but only the
/// state machine behind this, in txn/, moves it on.
class current_transaction {
public:
    virtual ~current_transaction() = default;

    /// Why no record can be added now, if so.
    virtual error_code refusal() const noexcept = 0;

    /// Why it can only be aborted, if so.
    virtual const failure& failed() const noexcept = 0;

    /// Whether one has begun, and the coordinator has not ended it.
    virtual bool active() const noexcept = 0;

    /// Whether it has failed or is being aborted.
    virtual bool cannot_commit() const noexcept = 0;

    /// Tells one transaction from the next. It is never 0.
    virtual std::uint64_t number() const noexcept = 0;

    /// A record has failed, so the transaction must not commit. False if that changes nothing.
    virtual bool fail(const failure& why) noexcept = 0;

    enum class membership : std::uint8_t { joined, asked_now, asked_before };

    /// A batch may go only once its partition has `joined` the transaction.
    virtual membership join(partition_state& partition) = 0;

    /// Transactions v2: a partition's leader adds it to the transaction.
    virtual bool joins_implicitly() const noexcept = 0;

    /// The next transaction needs a new epoch, which only the coordinator can give.
    virtual void request_new_epoch() noexcept = 0;

    /// Our producer id may be another's now. Nothing is numbered until the coordinator has seen to that.
    virtual void suspect_new_cluster() noexcept = 0;
    virtual bool suspects_new_cluster() const noexcept = 0;
};

}  // namespace kurier::detail
