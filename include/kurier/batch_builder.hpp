#pragma once

#include <algorithm>
#include <boost/system/system_error.hpp>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <stdexcept>
#include <type_traits>
#include <utility>

#include <kurier/compressor.hpp>
#include <kurier/detail/wire/batch_format.hpp>
#include <kurier/detail/wire/bounded_buffer.hpp>
#include <kurier/error.hpp>
#include <kurier/record.hpp>

namespace kurier {

/// Who wrote a batch, and where it stands among that producer's. The defaults mean no idempotence.
struct batch_identity {
    std::int64_t producer_id = -1;
    std::int16_t producer_epoch = -1;
    std::int32_t base_sequence = -1;
    bool transactional = false;
};

/// Writes one record batch in format v2, with the encoder that producers use: append until it is full, then seal it.
/// One thread at a time uses a builder. Its memory grows as it fills, and `clear` keeps that for the next batch.
class batch_builder {
public:
    /// `limit_bytes` bounds the batch before compression, its header included.
    explicit batch_builder(std::size_t limit_bytes) noexcept : limit_(std::min(limit_bytes, format_limit_bytes)) {}

    /// Copies a record in. Returns false, and changes nothing, if the batch is sealed or would pass its limit; as in
    /// Kafka's own clients, the first record may pass it. Throws `boost::system::system_error` for a record that no
    /// batch can hold: `errc::invalid_timestamp` or `errc::record_too_large`.
    [[nodiscard]] bool append(timestamp time, bytes_view key, bytes_view value, std::span<const header> headers = {}) {
        const std::int64_t milliseconds = time.time_since_epoch().count();
        if (milliseconds < 0) throw boost::system::system_error{errc::invalid_timestamp};
        if (sealed_) return false;

        const std::int64_t first = empty() ? milliseconds : header_.first_timestamp;
        const detail::record_payload payload{key, value, headers};
        const detail::record_prefix prefix{milliseconds - first, static_cast<std::uint32_t>(record_count()),
                                           payload.size()};
        const std::size_t size = prefix.record_bytes();
        if (size > format_limit_bytes - detail::batch_header_bytes) {
            throw boost::system::system_error{errc::record_too_large};
        }
        if (!empty() && size_bytes() + size > limit_) return false;

        const std::size_t gap = empty() ? detail::batch_header_bytes : 0;
        payload.store(prefix.store(batch_.prepare(gap + size).data() + gap));
        batch_.commit(gap + size);
        header_.first_timestamp = first;
        header_.max_timestamp = std::max(header_.max_timestamp, milliseconds);
        ++header_.count;
        return true;
    }

    /// Compresses the records, writes the header, and returns `bytes()`. Throws `std::logic_error` if the batch is
    /// empty or sealed, and `boost::system::system_error` with `errc::policy_failed` if the compressor fails, which
    /// leaves the batch open.
    template <class Codec>
        requires compressor<std::remove_cvref_t<Codec>>
    std::span<const std::byte> seal(Codec&& codec, const batch_identity& identity = {}) {
        if (empty()) throw std::logic_error{"kurier::batch_builder: a batch needs at least one record"};
        if (sealed_) throw std::logic_error{"kurier::batch_builder: the batch is sealed already"};
        if (codec.type() != compression_type::none) compress(codec);

        header_.attributes = static_cast<std::int16_t>(static_cast<int>(codec.type()) |
                                                       (identity.transactional ? detail::transactional_flag : 0));
        header_.producer_id = identity.producer_id;
        header_.producer_epoch = identity.producer_epoch;
        header_.base_sequence = identity.base_sequence;
        detail::write_batch_header(batch_.bytes().first<detail::batch_header_bytes>(), header_, body());
        sealed_ = true;
        return bytes();
    }

    /// Seals without compression.
    std::span<const std::byte> seal(const batch_identity& identity = {}) { return seal(no_compressor{}, identity); }

    /// The sealed batch, valid until `clear` or the builder's end; empty while the batch is open.
    std::span<const std::byte> bytes() const noexcept { return sealed_ ? batch_.bytes() : detail::byte_span{}; }

    /// Starts a new batch.
    void clear() noexcept {
        batch_.clear();
        header_ = {};
        sealed_ = false;
    }

    bool sealed() const noexcept { return sealed_; }
    bool empty() const noexcept { return batch_.bytes().empty(); }
    std::size_t record_count() const noexcept { return static_cast<std::size_t>(header_.count); }

    /// The size so far, header included: before compression while the batch is open, after it once sealed.
    std::size_t size_bytes() const noexcept { return batch_.bytes().size(); }

private:
    static constexpr std::size_t format_limit_bytes = std::numeric_limits<std::int32_t>::max();
    static constexpr std::size_t unlimited = std::numeric_limits<std::size_t>::max();

    detail::byte_span body() const noexcept { return batch_.bytes().subspan(detail::batch_header_bytes); }

    void compress(auto& codec) {
        spare_.clear();
        const std::span<std::byte> room = spare_.prepare(detail::batch_header_bytes + codec.bound(body().size()));
        const std::size_t size = codec.compress(body(), room.subspan(detail::batch_header_bytes));
        if (size == 0 || size > format_limit_bytes - detail::batch_header_bytes) {
            throw boost::system::system_error{errc::policy_failed};
        }
        spare_.commit(detail::batch_header_bytes + size);
        std::swap(batch_, spare_);
    }

    detail::bounded_buffer batch_{unlimited};
    detail::bounded_buffer spare_{unlimited};
    detail::batch_header header_;
    std::size_t limit_;
    bool sealed_ = false;
};

}  // namespace kurier
