#pragma once

#include <libdeflate.h>

#include <cstddef>
#include <span>

#include <kurier/compressor.hpp>
#include <kurier/config_fields.hpp>
#include <kurier/detail/compression/codec_support.hpp>

namespace kurier {

/// gzip, by libdeflate (link `-ldeflate`).
class libdeflate_compressor {
public:
    /// The level whose output is nearest in size to that of zlib's default.
    static constexpr int default_level = 4;

    libdeflate_compressor() = default;

    /// From 0 (store) to 12 (smallest); else throws `config_error`. Up to 9, they are close to zlib's levels.
    explicit libdeflate_compressor(int level)
        : level_(detail::level_range{"libdeflate level", 0, max_level}.check(level)) {}

    /// Takes `compression.gzip.level`, or else `compression.level`, if either is set.
    void configure(const config& settings) {
        *this = libdeflate_compressor{detail::gzip_level(settings, max_level).value_or(level_)};
    }

    int level() const noexcept { return level_; }
    static constexpr compression_type type() noexcept { return compression_type::gzip; }

    static std::size_t bound(std::size_t size_bytes) noexcept {
        return libdeflate_gzip_compress_bound(nullptr, size_bytes);
    }

    std::size_t compress(std::span<const std::byte> in, std::span<std::byte> out) {
        auto* const context = compressor_.get([this] { return libdeflate_alloc_compressor(level_); });
        if (context == nullptr) return 0;
        return libdeflate_gzip_compress(context, in.data(), in.size(), out.data(), out.size());
    }

    /// Reads one gzip member, or several in a row.
    error_code decompress(std::span<const std::byte> in, decompression_buffer& out) {
        auto* const context = decompressor_.get(libdeflate_alloc_decompressor);
        if (context == nullptr) return errc::out_of_memory;
        const auto attempt = [context](detail::byte_span rest, std::span<std::byte> room) {
            detail::decode_step done;
            const libdeflate_result status = libdeflate_gzip_decompress_ex(
                context, rest.data(), rest.size(), room.data(), room.size(), &done.read, &done.written);
            if (status == LIBDEFLATE_SUCCESS) done.result = detail::decode_step::outcome::finished;
            if (status == LIBDEFLATE_INSUFFICIENT_SPACE) done.result = detail::decode_step::outcome::unfinished;
            return done;
        };
        for (;;) {
            const error_code error = detail::decode_whole(in, out, detail::likely_plain_bytes(in), attempt);
            if (error || in.empty()) return error;
        }
    }

private:
    static constexpr int max_level = 12;

    int level_ = default_level;
    detail::lazy_context<::libdeflate_compressor, libdeflate_free_compressor> compressor_;
    detail::lazy_context<::libdeflate_decompressor, libdeflate_free_decompressor> decompressor_;
};

}  // namespace kurier
