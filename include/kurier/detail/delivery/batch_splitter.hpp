#pragma once

// Makes new batches from one that the broker refused: two halves, or one without its bad records. The old bytes stay
// as they are, since a write may still refer to them.

#include <algorithm>
#include <boost/assert.hpp>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <new>
#include <span>
#include <utility>
#include <vector>

#include <kurier/detail/buffer/shared_state.hpp>

namespace kurier::detail {

/// The place among a batch's callbacks of the record with that index in its bytes.
inline std::uint32_t callback_position(const batch& of, std::uint32_t index) noexcept {
    for (const rejection& gone : of.removed) {
        if (gone.position > index) break;
        ++index;
    }
    return index;
}

/// The batch's `removed`, once `to_remove` have gone too.
inline std::vector<rejection> all_rejections(const batch& of, const std::vector<rejection>& to_remove) {
    std::vector<rejection> all;
    all.reserve(of.removed.size() + to_remove.size());
    std::size_t earlier = 0;  // Of `removed`. Both lists are in order.
    for (const rejection& bad : to_remove) {
        while (earlier < of.removed.size() && of.removed[earlier].position <= bad.position + earlier)
            all.push_back(of.removed[earlier++]);
        all.push_back({bad.position + static_cast<std::uint32_t>(earlier), bad.why, bad.payload});
    }
    all.insert(all.end(), of.removed.begin() + static_cast<std::ptrdiff_t>(earlier), of.removed.end());
    return all;
}

class batch_splitter {
public:
    explicit batch_splitter(locked& state) noexcept : state_(state) {}

    static bool needed(const batch& next) noexcept {
        const bool above_limit =
            !next.sequenced() && next.count > 1 && next.raw_bytes > next.partition->topic->batch_limit;
        return next.must_split || !next.to_remove.empty() || above_limit;
    }

    /// Replaces the batch at `position` in its queue. With `buffer_full` it is worth another try, and so it is if this
    /// throws.
    failure split(partition_state& partition, std::size_t position) {
        batch& source = *partition.queue[position];
        BOOST_ASSERT(source.state == batch::stage::packed);
        if (!source.shared.empty()) return copy_shared_values(source, position);
        unpacked plain;
        if (source.codec != compression_type::none) {
            plain.storage = state_.memory().acquire(source.raw_bytes);
            if (!plain.storage) return {errc::buffer_full};
            if (failure fault = unpack(source, plain)) return fault;
        }
        const byte_span records = plain.storage ? byte_span{plain.storage.data(), plain.size} : source.bytes();
        const bool replaced =
            source.to_remove.empty() ? halve(source, records, position) : drop_bad_records(source, records, position);
        if (!replaced) return {errc::buffer_full};
        state_.batches().discard(source);
        return {};
    }

private:
    struct unpacked final : decompression_buffer {
        std::span<std::byte> prepare(std::size_t /*size_bytes*/) override {
            return {storage.data() + size, remaining_bytes()};
        }
        void commit(std::size_t size_bytes) override { size += size_bytes; }
        std::size_t remaining_bytes() const override { return storage.size() - size; }

        buffer storage;
        std::size_t size = 0;
    };

    struct blocks {
        buffer self;
        buffer data;

        explicit operator bool() const noexcept { return self && data; }
    };

    failure unpack(const batch& source, unpacked& plain) {
        try {
            if (!settings_of(source).compressor->model().decompress(source.bytes(), plain) &&
                plain.size == source.raw_bytes)
                return {};
        } catch (const std::bad_alloc&) {
            throw;
        } catch (...) {
            return {errc::policy_failed, text_of("the compressor", std::current_exception())};
        }
        return because(errc::policy_failed, "the compressor could not read back its own output");
    }

    blocks acquire(std::size_t size_bytes) noexcept {
        return {state_.memory().acquire(batch_block_bytes), state_.memory().acquire(size_bytes)};
    }

    // A first step, which leaves a batch that still needs splitting. Both at once could take more than the reserve.
    failure copy_shared_values(batch& source, std::size_t position) noexcept {
        blocks room = acquire(source.raw_bytes);
        if (!room) return {errc::buffer_full};
        batch& made = successor(source, std::move(room), std::move(source.removed));
        source.each_piece([&made](byte_span bytes) { made.end = std::ranges::copy(bytes, made.end).out; });
        made.count = source.count;
        made.max_timestamp = source.max_timestamp;
        made.must_split = source.must_split;
        made.to_remove = std::move(source.to_remove);
        finish(made);
        source.partition->queue[position] = &made;
        state_.batches().discard(source);
        return {};
    }

    // Each record keeps its sequence number, so halving is safe even for a batch in doubt.
    bool halve(batch& source, byte_span records, std::size_t position) {
        byte_reader in{records};
        std::uint32_t count = 0;
        while (count + 1 < source.count && in.rest().size() > records.size() / 2) {
            read_record(in);
            ++count;
        }
        const std::size_t cut = records.size() - in.rest().size();
        blocks for_front = acquire(cut);
        blocks for_back = acquire(records.size() - cut);
        if (!for_front || !for_back) return false;

        const std::uint32_t boundary = callback_position(source, count);
        std::vector<rejection> from_front;
        std::vector<rejection> from_back;
        for (const rejection& gone : source.removed) {
            if (gone.position < boundary) {
                from_front.push_back(gone);
            } else {
                from_back.push_back({gone.position - boundary, gone.why, gone.payload});
            }
        }
        batch_queue& queue = source.partition->queue;
        queue.insert(queue.begin() + position, nullptr);
        source.partition->forbid_blank();

        batch& front = piece(source, std::move(for_front), records.first(cut), std::move(from_front));
        batch& back = piece(source, std::move(for_back), records.subspan(cut), std::move(from_back));
        back.first_callback.advance(boundary);
        back.sequence += count;
        queue[position] = &front;
        queue[position + 1] = &back;
        return true;
    }

    bool drop_bad_records(batch& source, byte_span records, std::size_t position) {
        blocks room = acquire(records.size());
        if (!room) return false;
        source.partition->queue[position] =
            &piece(source, std::move(room), records, all_rejections(source, with_payloads(source.to_remove, records)));
        return true;
    }

    // For their callbacks, which run with those of the batch that no longer has them.
    static std::vector<rejection> with_payloads(std::vector<rejection> bad, byte_span records) {
        byte_reader in{records};
        std::uint32_t index = 0;
        for (rejection& each : bad) {
            for (; index < each.position; ++index) read_record(in);
            each.payload = share(std::string{as_text(read_record(in).payload)});
            ++index;
        }
        return bad;
    }

    // It has no records yet. The first timestamp stays, so no record grows.
    static batch& successor(const batch& source, blocks room, std::vector<rejection> removed) noexcept {
        batch& made = batch_store::make_part(std::move(room.self), std::move(room.data), source);
        made.removed = std::move(removed);
        made.first_timestamp = source.first_timestamp;
        made.maybe_written = source.maybe_written;
        made.in_doubt = source.in_doubt;
        made.must_renumber = source.must_renumber;
        made.attempts = source.attempts;
        made.failures = source.failures;
        made.retries_used = source.retries_used;
        made.generation = source.generation;
        made.created = source.created;
        made.first_sent = source.first_sent;
        made.identity = source.identity;
        made.sequence = source.sequence;
        made.first_callback = source.first_callback;
        return made;
    }

    batch& piece(const batch& source, blocks room, byte_span records, std::vector<rejection> removed) noexcept {
        batch& made = successor(source, std::move(room), std::move(removed));
        auto bad = source.to_remove.begin();
        byte_reader in{records};
        for (std::uint32_t index = 0; !in.rest().empty(); ++index) {
            const stored_record record = read_record(in);
            if (bad != source.to_remove.end() && bad->position == index) {
                ++bad;
                continue;
            }
            const std::int64_t timestamp = source.first_timestamp + record.timestamp_delta;
            made.encode(made.prefix_for(timestamp, record.payload.size()), encoded_payload{record.payload}, timestamp);
        }
        finish(made);
        return made;
    }

    void finish(batch& made) noexcept {
        made.limit = made.end;
        state_.flushes().hold_again(made.generation);
        state_.memory().charge(made);
        state_.batches().pack(made);
    }

    struct encoded_payload {
        byte_span bytes;
        std::byte* store(std::byte* out) const noexcept { return std::ranges::copy(bytes, out).out; }
    };

    locked& state_;
};

}  // namespace kurier::detail
