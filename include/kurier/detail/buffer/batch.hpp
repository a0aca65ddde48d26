#pragma once

#include <boost/assert.hpp>
#include <cstddef>
#include <cstdint>
#include <vector>

#include <kurier/detail/buffer/batch_head.hpp>
#include <kurier/detail/buffer/producer_identity.hpp>
#include <kurier/detail/buffer/shared_value.hpp>
#include <kurier/detail/util/failure.hpp>
#include <kurier/detail/util/fifo.hpp>
#include <kurier/detail/wire/batch_format.hpp>
#include <kurier/detail/wire/id_set.hpp>
#include <kurier/time.hpp>

namespace kurier::detail {

struct partition_state;

/// What became of a batch.
struct outcome {
    failure failed{};
    persistence state = persistence::not_written;
    std::int64_t base_offset = -1;
    std::int64_t append_time = -1;
};

/// A record that the broker named as bad.
struct rejection {
    std::uint32_t position;
    failure why;
    shared_text payload{};  ///< A copy, once the batch has the record no more.
};

/// Records on their way to one partition. The 61 bytes of header are no part of it: each request writes its own, so
/// nothing that a write refers to is ever changed.
struct batch : batch_head {
    enum class stage : std::uint8_t {
        open,         ///< Takes records.
        sealed,       ///< Waits to be compressed.
        compressing,  ///< Some thread reads it outside the lock.
        packed,       ///< Can be sent.
        in_flight,
        done,  ///< Has its outcome, and waits for the batches before it.
    };

    std::uint32_t retries_used = 0;  ///< The `failures` that count against `retries`.

    // These keep its head a cache line away from what the I/O side reads of an open batch.
    std::vector<rejection> to_remove{};  ///< Bad records still in `data`, by their index there.
    std::vector<rejection> removed{};    ///< Bad records that are only among the callbacks, by their place there.
    buffer self;                         ///< Its own block, unless it lies in that of its callbacks.

    stage state = stage::open;
    compression_type codec = compression_type::none;

    /// Some attempt had no clear answer, so it can never be reported as not written.
    bool maybe_written = false;
    /// The same, under its present sequence numbers, which its records must therefore keep.
    bool in_doubt = false;
    /// It was acknowledged before its topic was created anew, or after batches that it came before.
    bool offset_proves_nothing = false;
    bool sent_by_name = false;  ///< Its last request named the topic, so it may have reached a newer one of that name.
    bool log_unproven = false;  ///< It was in doubt when brokers without topic ids could have been wiped.
    bool being_replaced = false;  ///< Its compressed form is being copied into `data`, outside the lock.
    bool purged = false;          ///< While it was in flight. It is not tried again.
    bool must_split : 1 = false;  ///< These two share a byte, which keeps an idle partition's block a size smaller.
    bool must_renumber : 1 = false;
    std::uint8_t corruptions = 0;
    id_set lacks = 0;  ///< Of all the records that were staged in it. Each has its own in its attributes.

    std::uint32_t owners = 1;  ///< Its queue, reports to be made, requests, a compressor.
    std::uint32_t attempts = 0;
    std::uint32_t failures = 0;

    partition_state* partition = nullptr;
    std::uint64_t generation = 0;  ///< Which flushes wait for it.
    std::uint64_t number = 0;
    time_point created{};
    time_point first_sent{};
    producer_identity identity{};  ///< Not valid until it has a sequence.
    std::uint64_t sequence = 0;

    buffer data;
    shared_values shared{};
    std::size_t shared_bytes = 0;
    std::size_t raw_bytes = 0;  ///< Of the records before compression; set when sealed.
    std::size_t charged_bytes = 0;
    callback_cursor first_callback{};
    outcome result{};
    fifo_hook in_compression{};
    fifo_hook in_outbox{};

    /// Those in `data`, which are all of its records unless it has `shared` values.
    byte_span bytes() const noexcept { return {data.data(), end}; }
    std::size_t record_bytes() const noexcept { return bytes().size() + shared_bytes; }
    std::size_t wire_bytes() const noexcept { return batch_header_bytes + record_bytes(); }

    /// Calls `visit(byte_span)` for the pieces that make up its records, in order.
    template <class Visit>
    void each_piece(Visit visit) const {
        std::size_t done = 0;
        for (const shared_value& value : shared) {
            visit(bytes().subspan(done, value.position - done));
            visit(value.bytes);
            done = value.position;
        }
        visit(bytes().subspan(done));
    }

    bool sequenced() const noexcept { return identity.valid(); }

    void move_to(stage next) noexcept {
        BOOST_ASSERT(may_move_to(next));
        state = next;
    }

    bool may_move_to(stage next) const noexcept {
        switch (next) {
            case stage::open: return false;
            case stage::sealed:
                return state == stage::open || state == stage::packed;  // A staged one is packed as it is.
            case stage::compressing: return state == stage::sealed;
            case stage::packed: return state != stage::done;
            case stage::in_flight: return state == stage::packed;
            case stage::done: break;
        }
        return true;
    }

    bool done() const noexcept { return state == stage::done; }
    bool in_flight() const noexcept { return state == stage::in_flight; }

    /// False for an attempt once the batch has expired or was taken back.
    bool in_flight_as(std::uint32_t attempt) const noexcept { return in_flight() && attempts == attempt; }
};

inline constexpr std::size_t batch_block_bytes = buffer_pool::block_size(sizeof(batch));

}  // namespace kurier::detail
