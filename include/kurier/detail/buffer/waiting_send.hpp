#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include <kurier/detail/buffer/incoming_record.hpp>
#include <kurier/detail/buffer/memory_budget.hpp>

namespace kurier::detail {

/// How an attempt to put a record into a batch ended.
struct placement {
    failure failed{};  ///< For good, so there is no obstacle.
    obstacle blocked_by = obstacle::none;
    partition_state* at = nullptr;
    std::size_t wanted_bytes = 0;
    bool lacks_ids = false;  ///< So that the record is staged whatever its topic has.

    bool blocked() const noexcept { return blocked_by != obstacle::none; }
    bool placed() const noexcept { return !failed && !blocked(); }
};

/// A send that waits for room. The I/O side appends the record on its behalf, so waiting sends keep their order. It
/// holds its generation, so that a flush, close or commit waits for it as for any record.
class waiting_send {
public:
    /// Called once, unless the send left by itself. It may destroy the send. It is outside the lock, unless `accepted`.
    virtual void finish() noexcept = 0;

    incoming_record record;
    /// Whether a refusal is the record's outcome, as it is for a caller who waits for nothing less.
    bool fails_as_record = false;
    /// When, if an intake queue has accepted the record already. That then keeps its time, and reports its failure.
    std::optional<time_point> accepted;
    time_point deadline = never;
    std::uint64_t generation = 0;
    failure result;
    partition_state* waits_for = nullptr;  ///< Null once it has its result.
    unlinking_hook in_line;
    unlinking_hook in_order;

protected:
    ~waiting_send() = default;
};

using waiting_sends = unlinking_list<waiting_send, &waiting_send::in_order>;

/// What a send does about a full buffer.
class wait_strategy {
public:
    /// The error that a send gets instead of waiting, if it does not wait.
    virtual error_code refusal() const noexcept { return errc::buffer_full; }

    /// A strategy that is not `prepared` to wait gets one call of `prepare`, outside the lock, and the record is then
    /// tried again.
    virtual bool prepared() const noexcept { return true; }
    virtual void prepare(std::string_view /*topic*/, const incoming_record& /*record*/) noexcept {}

    /// Under the lock, if there is no `refusal`. If this throws, the record is refused.
    virtual waiting_send* make_waiting_send(std::string_view /*topic*/, const incoming_record& /*record*/) {
        return nullptr;
    }

    /// Follows that, outside the lock, and gives the send's result.
    virtual failure wait() noexcept { return {}; }

    /// Whether its thread can spare the time when compression has fallen behind.
    virtual bool helps_to_compress() const noexcept { return false; }

protected:
    ~wait_strategy() = default;
};

struct never_wait final : wait_strategy {};

}  // namespace kurier::detail
