#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <vector>

#include <kurier/detail/buffer/shared_state.hpp>
#include <kurier/detail/spool/backlog.hpp>
#include <kurier/detail/wire/batch_format.hpp>

namespace kurier::detail {

/// A batch as it is sent.
struct encoded_batch {
    enum class fault : std::uint8_t { none, damaged, too_large, no_memory };

    fault problem = fault::none;
    buffer_pool::buffer room{};
    std::size_t size_bytes = 0;
    std::size_t plain_bytes = 0;
    std::int64_t max_timestamp = 0;

    byte_span bytes() const noexcept { return {room.data(), size_bytes}; }
};

/// Reads a stored batch into Kafka's format, for each attempt anew. So a batch that waits takes no memory.
class batch_encoder {
public:
    batch_encoder(shared_state& shared, backlog& records, buffer_pool& pool) noexcept
        : shared_(shared), backlog_(records), pool_(pool) {}

    /// The batch has its intent. `codec` may be null.
    encoded_batch encode(const stored_batch& batch, compressor_pool* codec) {
        // A record is smaller than its entry.
        const std::uint64_t most_bytes = batch_header_bytes + batch.extents.total_bytes();
        if (most_bytes > pool_.budget_bytes() / 2) return {encoded_batch::fault::too_large};
        encoded_batch made{.room = acquire(most_bytes)};
        if (!made.room) return {encoded_batch::fault::no_memory};

        const producer_identity& identity = batch.intent->identity;
        batch_header header{
            .producer_id = identity.id, .producer_epoch = identity.epoch, .base_sequence = batch.intent->sequence};
        std::byte* const body = made.room.data() + batch_header_bytes;
        std::byte* end = body;
        const std::uint32_t intact = backlog_.read(batch, [&](const entry& record) {
            if (header.count == 0) header.first_timestamp = record.timestamp;
            header.max_timestamp = std::max(header.max_timestamp, record.timestamp);
            const record_prefix prefix{record.timestamp - header.first_timestamp,
                                       static_cast<std::uint32_t>(header.count++), record.payload.size()};
            end = encoded_payload{record.payload}.store(prefix.store(end));
        });
        if (intact != batch.count) return {encoded_batch::fault::damaged};
        made.size_bytes = made.plain_bytes = static_cast<std::size_t>(end - made.room.data());
        made.max_timestamp = header.max_timestamp;

        if (const byte_span packed = codec != nullptr ? compress(*codec, {body, end}) : byte_span{}; !packed.empty()) {
            made.size_bytes = batch_header_bytes + packed.size();
            made.room = {};
            made.room = acquire(made.size_bytes);
            if (!made.room) return {encoded_batch::fault::no_memory};
            std::ranges::copy(packed, made.room.data() + batch_header_bytes);
            header.attributes = static_cast<std::int16_t>(codec->type());
        }
        write_batch_header(std::span<std::byte, batch_header_bytes>{made.room.data(), batch_header_bytes}, header,
                           made.bytes().subspan(batch_header_bytes));
        return made;
    }

private:
    buffer_pool::buffer acquire(std::size_t size_bytes) noexcept {
        if (buffer_pool::buffer room = pool_.try_acquire(size_bytes)) return room;
        backlog_.reader().forget_before(UINT64_MAX);
        return pool_.try_acquire(size_bytes);
    }

    // Empty if the compressor fails. The records then go as they are, rather than never.
    byte_span compress(compressor_pool& codec, byte_span plain) {
        std::unique_ptr<any_compressor>& own = codecs_[&codec];
        std::size_t size = 0;
        invoke_noexcept([&] {
            if (!own) {
                const locked state = shared_.lock();
                own = codec.model().clone();
            }
            packed_.resize(std::max(packed_.size(), own->bound(plain.size())));
            size = own->compress(plain, packed_);
        });
        if (size > 0 && size <= packed_.size()) return std::span{packed_}.first(size);
        backlog_.reports().log(log_level::error, "compressor",
                               "the compressor has failed, so a batch is sent without it");
        return {};
    }

    shared_state& shared_;
    backlog& backlog_;
    buffer_pool& pool_;
    std::map<const compressor_pool*, std::unique_ptr<any_compressor>> codecs_;
    std::vector<std::byte> packed_;
};

}  // namespace kurier::detail
