#pragma once

#include <zstd.h>
#include <zstd_errors.h>

#include <cstddef>
#include <span>

#include <kurier/compressor.hpp>
#include <kurier/config_fields.hpp>
#include <kurier/detail/compression/codec_support.hpp>

namespace kurier {

/// Zstandard (link `-lzstd`).
class zstd_compressor {
public:
    static constexpr int default_level = 3;

    zstd_compressor() = default;

    /// From -131072 (fastest) to 22 (smallest), where 0 means the default; else throws `config_error`.
    explicit zstd_compressor(int level)
        : level_(detail::level_range{"zstd level", min_level, max_level}.check(level)) {}

    /// Takes `compression.zstd.level`, or else `compression.level`, if either is set.
    void configure(const config& settings) {
        const int general = detail::general_level(settings, type(), max_level).value_or(level_);
        const detail::level_range range{"compression.zstd.level", min_level, max_level};
        level_ = range.check(settings.zstd_level.value_or(general));
    }

    int level() const noexcept { return level_; }
    static constexpr compression_type type() noexcept { return compression_type::zstd; }
    static std::size_t bound(std::size_t size_bytes) noexcept { return ZSTD_compressBound(size_bytes); }

    std::size_t compress(std::span<const std::byte> in, std::span<std::byte> out) {
        ZSTD_CCtx* const context = compressor_.get(ZSTD_createCCtx);
        if (context == nullptr) return 0;
        // At the default level zstd takes matches from 5 bytes, but from 4 if it knows that the input has 128 to 256
        // KiB, as a full batch does. On records that is slower and larger. Clients that stream never get it.
        const bool full_batch = level_ == default_level && in.size() > (std::size_t{128} << 10);
        ZSTD_CCtx_reset(context, ZSTD_reset_session_only);
        ZSTD_CCtx_setParameter(context, ZSTD_c_compressionLevel, level_);
        ZSTD_CCtx_setParameter(context, ZSTD_c_minMatch, full_batch ? 5 : 0);
        const std::size_t size = ZSTD_compress2(context, out.data(), out.size(), in.data(), in.size());
        return ZSTD_isError(size) != 0 ? 0 : size;
    }

    /// Reads one frame or several, with or without a stated size. It decodes straight into `out`, so the window that a
    /// frame asks for, however large, takes no memory.
    error_code decompress(std::span<const std::byte> in, decompression_buffer& out) {
        const auto stated = ZSTD_getFrameContentSize(in.data(), in.size());
        if (stated == ZSTD_CONTENTSIZE_ERROR) return errc::corrupt_batch;
        const bool known = stated != ZSTD_CONTENTSIZE_UNKNOWN;
        if (known && stated > out.remaining_bytes()) return errc::batch_too_large;

        ZSTD_DCtx* const context = decompressor_.get(ZSTD_createDCtx);
        if (context == nullptr) return errc::out_of_memory;
        const auto attempt = [context](detail::byte_span all, std::span<std::byte> room) -> detail::decode_step {
            using enum detail::decode_step::outcome;
            const std::size_t size = ZSTD_decompressDCtx(context, room.data(), room.size(), all.data(), all.size());
            if (ZSTD_isError(size) == 0) return {finished, all.size(), size};
            return {ZSTD_getErrorCode(size) == ZSTD_error_dstSize_tooSmall ? unfinished : corrupt};
        };
        const std::size_t guess = known ? static_cast<std::size_t>(stated) : detail::likely_plain_bytes(in);
        return detail::decode_whole(in, out, guess, attempt);
    }

private:
    static constexpr int min_level = -131072;
    static constexpr int max_level = 22;

    int level_ = default_level;
    detail::lazy_context<ZSTD_CCtx, ZSTD_freeCCtx> compressor_;
    detail::lazy_context<ZSTD_DCtx, ZSTD_freeDCtx> decompressor_;
};

}  // namespace kurier
