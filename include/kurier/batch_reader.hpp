#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <type_traits>

#include <kurier/compressor.hpp>
#include <kurier/detail/wire/batch_format.hpp>
#include <kurier/detail/wire/bounded_buffer.hpp>
#include <kurier/detail/wire/encoded_range.hpp>
#include <kurier/detail/wire/record_decoder.hpp>
#include <kurier/error.hpp>
#include <kurier/record.hpp>
#include <kurier/record_view.hpp>

namespace kurier {

/// Checks a record batch in format v2 as a broker checks one that a producer sent, decompresses it, and shows its
/// records. No input is trusted, and none makes it hold more than its limit. One thread at a time uses a reader, which
/// keeps its memory from batch to batch.
///
/// It is stricter than Kafka in one way: offset deltas must count up from 0, where a broker would renumber them.
class batch_reader {
public:
    static constexpr std::size_t default_limit_bytes = std::size_t{64} << 20;

    /// `limit_bytes` bounds the size of a batch's records once they are decompressed.
    explicit batch_reader(std::size_t limit_bytes = default_limit_bytes) noexcept : plain_(limit_bytes) {}

    /// Reads `batch`, which is exactly one batch. A compressed one is handed to the first of `codecs` that has its
    /// type, so a program links only the codecs that it names.
    ///
    /// Fails with `errc::corrupt_batch`, `errc::batch_too_large` or `errc::unsupported_codec`; then there are no
    /// records, and `problem` and `broker_error` say more.
    template <class... Codecs>
        requires(compressor<std::remove_cvref_t<Codecs>> && ...)
    [[nodiscard]] error_code read(std::span<const std::byte> batch, Codecs&&... codecs) {
        verdict_ = read_header(batch);
        if (!verdict_.error) verdict_ = read_body(batch.subspan(detail::batch_header_bytes), codecs...);
        return verdict_.error;
    }

    /// What was wrong with the last batch, in words; empty if nothing was.
    std::string_view problem() const noexcept { return verdict_.problem; }

    /// The error with which Kafka refuses such a batch.
    broker_errc broker_error() const noexcept { return verdict_.broker_error; }

    /// A sized forward range of `record_view`. It is valid until the next `read`, while both this reader and the bytes
    /// that it was given live.
    detail::encoded_range<detail::record_decoder> records() const noexcept { return records_; }

    compression_type compression() const noexcept {
        return static_cast<compression_type>(header_.attributes & detail::codec_mask);
    }

    bool transactional() const noexcept { return (header_.attributes & detail::transactional_flag) != 0; }
    std::int64_t producer_id() const noexcept { return header_.producer_id; }
    std::int16_t producer_epoch() const noexcept { return header_.producer_epoch; }
    std::int32_t base_sequence() const noexcept { return header_.base_sequence; }

    /// As the header states it.
    timestamp max_timestamp() const noexcept { return timestamp{std::chrono::milliseconds{header_.max_timestamp}}; }

private:
    struct verdict {
        error_code error{};
        broker_errc broker_error = broker_errc::none;
        std::string_view problem{};
    };

    static verdict corrupt(std::string_view problem) noexcept {
        return {errc::corrupt_batch, broker_errc::corrupt_message, problem};
    }

    static verdict invalid(std::string_view problem) noexcept {
        return {errc::corrupt_batch, broker_errc::invalid_record, problem};
    }

    static verdict too_large() noexcept {
        return {errc::batch_too_large, broker_errc::message_too_large, "the records are larger than the limit"};
    }

    verdict read_header(detail::byte_span batch) noexcept {
        header_ = {};
        records_ = {};
        plain_.clear();

        detail::byte_reader in{batch};
        const auto base_offset = in.big<std::int64_t>();
        const auto length = std::int64_t{in.big<std::int32_t>()};
        const auto present = std::ssize(in.rest());
        in.take(sizeof(std::int32_t));  // The leader epoch, which a broker overwrites.
        const auto magic = in.big<std::int8_t>();
        const auto crc = in.big<std::uint32_t>();
        const detail::byte_span checked = in.rest();
        header_.attributes = in.big<std::int16_t>();
        const auto last_offset_delta = in.big<std::int32_t>();
        header_.first_timestamp = in.big<std::int64_t>();
        header_.max_timestamp = in.big<std::int64_t>();
        header_.producer_id = in.big<std::int64_t>();
        header_.producer_epoch = in.big<std::int16_t>();
        header_.base_sequence = in.big<std::int32_t>();
        header_.count = in.big<std::int32_t>();

        if (!in.ok() || length > present) return invalid("the batch is cut short");
        if (length < present) return invalid("bytes follow the batch");
        if (magic != 2) return invalid("the format is not v2");
        if (crc != detail::crc32c(checked)) return corrupt("the CRC does not match");
        if (base_offset != 0) return invalid("the base offset is not 0");
        if (header_.count < 1) return invalid("the batch has no records");
        if (last_offset_delta != header_.count - 1) return invalid("the last offset delta is at odds with the count");
        if ((header_.attributes & detail::control_flag) != 0) return invalid("only a broker writes control batches");
        if ((header_.attributes & detail::append_time_flag) != 0) {
            return {errc::corrupt_batch, broker_errc::invalid_timestamp, "only a broker sets the append time flag"};
        }
        if (producer_id() >= 0 && base_sequence() < 0) return invalid("a producer id comes with a negative sequence");
        return {};
    }

    verdict read_body(detail::byte_span body) {
        if (compression() != compression_type::none) {
            return {errc::unsupported_codec, broker_errc::unsupported_compression_type,
                    "no compressor was given for the batch's codec"};
        }
        return body.size() > plain_.remaining_bytes() ? too_large() : read_records(body);
    }

    verdict read_body(detail::byte_span body, auto& codec, auto&... others) {
        if (compression() == compression_type::none || compression() != codec.type()) return read_body(body, others...);
        const error_code error = codec.decompress(body, plain_);
        if (error == errc::batch_too_large) return too_large();
        if (error) return {error, broker_errc::invalid_record, "the records do not decompress"};
        return read_records(plain_.bytes());
    }

    verdict read_records(detail::byte_span body) noexcept {
        detail::byte_reader in{body};
        for (std::int32_t index = 0; index < header_.count; ++index) {
            const detail::stored_record stored = detail::read_record(in);
            if (!in.ok()) return invalid("a record is missing or cut short");
            if (stored.offset_delta != index) return invalid("the offset deltas do not count up from 0");
            if (!detail::is_valid_payload(stored.payload)) return invalid("a record's fields do not fill its length");
        }
        if (!in.rest().empty()) return invalid("bytes follow the last record");
        records_ = {body, static_cast<std::size_t>(header_.count), {header_.first_timestamp}};
        return {};
    }

    detail::bounded_buffer plain_;
    detail::batch_header header_;
    detail::encoded_range<detail::record_decoder> records_;
    verdict verdict_;
};

}  // namespace kurier
