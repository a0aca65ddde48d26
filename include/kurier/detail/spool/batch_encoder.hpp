#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <utility>
#include <vector>

#include <kurier/detail/buffer/shared_state.hpp>
#include <kurier/detail/spool/backlog.hpp>
#include <kurier/detail/spool/encoded_copy.hpp>

namespace kurier::detail {

/// A batch as it is sent.
struct encoded_batch {
    enum class fault : std::uint8_t { none, damaged, too_large, no_memory };

    fault problem = fault::none;
    buffer_pool::buffer room{};
    std::size_t size_bytes = 0;
    std::size_t plain_bytes = 0;
    std::int64_t max_timestamp = 0;
    std::vector<std::int64_t> timestamps{};  ///< Of each record, if interceptors want them.

    byte_span bytes() const noexcept { return {room.data(), size_bytes}; }
};

/// Puts a stored batch into Kafka's format, for each attempt anew. So a batch that waits needs no memory.
class batch_encoder {
public:
    batch_encoder(shared_state& shared, backlog& records, buffer_pool& pool) noexcept
        : shared_(shared), backlog_(records), pool_(pool) {}

    /// The batch has its intent. `codec` may be null.
    encoded_batch encode(stored_batch& batch, compressor_pool* codec) {
        // A record is smaller than its entry.
        const std::uint64_t most_bytes = batch_header_bytes + batch.extents.total_bytes();
        if (most_bytes > pool_.budget_bytes() / 2) return {encoded_batch::fault::too_large};
        encoded_batch made{.room = acquire(most_bytes)};
        if (!made.room) return {encoded_batch::fault::no_memory};

        batch_header header;
        std::byte* const body = made.room.data() + batch_header_bytes;
        std::byte* const end = gather(batch, header, body);
        if (std::cmp_not_equal(header.count, batch.count)) return {encoded_batch::fault::damaged};
        header.producer_id = batch.intent->identity.id;
        header.producer_epoch = batch.intent->identity.epoch;
        header.base_sequence = batch.intent->sequence;
        made.size_bytes = made.plain_bytes = static_cast<std::size_t>(end - made.room.data());
        made.max_timestamp = header.max_timestamp;
        if (backlog_.reports().sees_deliveries()) {
            for (byte_reader in{byte_span{body, end}}; !in.rest().empty();)
                made.timestamps.push_back(header.first_timestamp + read_record(in).timestamp_delta);
        }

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
    // Writes the records that are intact, and returns their end.
    std::byte* gather(stored_batch& batch, batch_header& header, std::byte* out) {
        if (const std::shared_ptr<encoded_copy> copy = std::exchange(batch.copy, nullptr)) {
            header = copy->header();
            return copy->store(out);
        }
        backlog_.read(batch, [&](const entry& record) {
            out = encoded_payload{record.payload}.store(count_in(header, record).store(out));
        });
        return out;
    }

    buffer_pool::buffer acquire(std::size_t size_bytes) noexcept {
        if (buffer_pool::buffer room = pool_.try_acquire(size_bytes)) return room;
        backlog_.forget_copies();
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
