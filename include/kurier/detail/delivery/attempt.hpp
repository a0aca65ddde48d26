#pragma once

#include <cstdint>

#include <kurier/detail/buffer/batch.hpp>
#include <kurier/detail/wire/schema.hpp>

namespace kurier::detail {

/// One sending of a batch. It owns a share of the batch, whose bytes therefore outlive the write.
struct attempt {
    batch* source;
    std::uint32_t number;
    batch_header header;
    uuid topic_id;  ///< When it was drained. The metadata may change before the reply.

    bool current() const noexcept { return source->in_flight_as(number); }

    /// Whether it was taken back, but an acknowledgement of it would still be one of the batch as it is now.
    bool superseded() const noexcept {
        const bool undecided = source->state == batch::stage::packed || source->in_flight();
        return undecided && !current() && source->sequenced() && source->to_remove.empty() &&
               source->identity == producer_identity{header.producer_id, header.producer_epoch} &&
               static_cast<std::int32_t>(source->sequence & INT32_MAX) == header.base_sequence;
    }
};

}  // namespace kurier::detail
