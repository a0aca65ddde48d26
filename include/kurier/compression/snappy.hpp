#pragma once

#include <snappy.h>

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include <kurier/compressor.hpp>
#include <kurier/config_fields.hpp>
#include <kurier/detail/compression/codec_support.hpp>

namespace kurier {

/// Snappy (link `-lsnappy`). It writes one raw block, as librdkafka and franz-go do.
class snappy_compressor {
public:
    /// Snappy has no levels, so this only refuses a `compression.level` that asks for one.
    static void configure(const config& settings) { detail::general_level(settings, type(), 0); }

    static constexpr compression_type type() noexcept { return compression_type::snappy; }
    static std::size_t bound(std::size_t size_bytes) noexcept { return snappy::MaxCompressedLength(size_bytes); }

    static std::size_t compress(std::span<const std::byte> in, std::span<std::byte> out) {
        if (out.size() < bound(in.size())) return 0;
        std::size_t size = 0;
        snappy::RawCompress(detail::as_text(in).data(), in.size(), reinterpret_cast<char*>(out.data()), &size);
        return size;
    }

    /// Reads a raw block, or the xerial streams that Java writes.
    static error_code decompress(std::span<const std::byte> in, decompression_buffer& out) {
        if (!starts_stream(in)) return decompress_block(in, out);
        detail::byte_reader stream{in};
        while (!stream.rest().empty()) {
            if (starts_stream(stream.rest())) {
                stream.take(xerial_header_bytes);
            } else if (const error_code error = decompress_block(stream.take(stream.big<std::uint32_t>()), out)) {
                return error;
            }
        }
        return stream.ok() ? error_code{} : errc::corrupt_batch;
    }

private:
    static constexpr std::string_view xerial_magic{"\x82SNAPPY\0", 8};
    static constexpr std::size_t xerial_header_bytes = 16;  // The magic and two version numbers.
    static constexpr std::size_t max_ratio = 22;            // At best, three bytes stand for 64.

    static bool starts_stream(detail::byte_span in) noexcept { return detail::as_text(in).starts_with(xerial_magic); }

    static error_code decompress_block(detail::byte_span block, decompression_buffer& out) {
        const std::string_view in = detail::as_text(block);
        std::size_t size = 0;
        if (in.empty() || !snappy::GetUncompressedLength(in.data(), in.size(), &size)) return errc::corrupt_batch;
        if (size > out.remaining_bytes()) return errc::batch_too_large;
        if (size / max_ratio > in.size()) return errc::corrupt_batch;
        if (!snappy::RawUncompress(in.data(), in.size(), reinterpret_cast<char*>(out.prepare(size).data()))) {
            return errc::corrupt_batch;
        }
        out.commit(size);
        return {};
    }
};

}  // namespace kurier
