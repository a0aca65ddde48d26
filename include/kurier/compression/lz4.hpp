#pragma once

#include <lz4frame.h>

#include <algorithm>
#include <cstddef>
#include <span>

#include <kurier/compressor.hpp>
#include <kurier/config_fields.hpp>
#include <kurier/detail/compression/codec_support.hpp>

namespace kurier {

/// LZ4 frames with independent blocks, the only kind that Kafka reads (link `-llz4`).
class lz4_compressor {
public:
    static constexpr int default_level = 0;

    lz4_compressor() = default;

    /// On liblz4's scale: 0 is the fast compressor, and 3 to 12 (smallest) are LZ4 HC. Else throws `config_error`.
    explicit lz4_compressor(int level) : level_(detail::level_range{"lz4 level", 0, max_level}.check(level)) {}

    /// Takes `compression.lz4.level`, which is on Java's scale, or else `compression.level`, which is on liblz4's.
    void configure(const config& settings) {
        const int general = detail::general_level(settings, type(), max_level).value_or(level_);
        level_ = settings.lz4_level ? from_java_scale(*settings.lz4_level) : general;
    }

    /// On liblz4's scale.
    int level() const noexcept { return level_; }
    static constexpr compression_type type() noexcept { return compression_type::lz4; }

    std::size_t bound(std::size_t size_bytes) const noexcept {
        const LZ4F_preferences_t frame = preferences(size_bytes);
        return LZ4F_compressFrameBound(size_bytes, &frame);
    }

    std::size_t compress(std::span<const std::byte> in, std::span<std::byte> out) {
        LZ4F_cctx* const context = compressor_.get(make<LZ4F_cctx, LZ4F_createCompressionContext>);
        if (context == nullptr) return 0;
        const LZ4F_preferences_t frame = preferences(in.size());
        std::span<std::byte> room = out;
        const auto wrote = [&room](std::size_t result) {
            if (failed(result)) return false;
            room = room.subspan(result);
            return true;
        };
        const bool done = wrote(LZ4F_compressBegin(context, room.data(), room.size(), &frame)) &&
                          (in.empty() || wrote(LZ4F_compressUpdate(context, room.data(), room.size(), in.data(),
                                                                   in.size(), nullptr))) &&
                          wrote(LZ4F_compressEnd(context, room.data(), room.size(), nullptr));
        return done ? out.size() - room.size() : 0;
    }

    /// Reads one frame, and refuses what Kafka does: linked blocks and dictionaries. Apart from `out`, liblz4 holds two
    /// of the frame's blocks, of at most 4 MiB each.
    error_code decompress(std::span<const std::byte> in, decompression_buffer& out) {
        LZ4F_dctx* const context = decompressor_.get(make<LZ4F_dctx, LZ4F_createDecompressionContext>);
        if (context == nullptr) return errc::out_of_memory;
        const error_code error = decompress_frame(context, in, out);
        // A context that failed in mid-frame is in no defined state.
        if (error) decompressor_.reset();
        return error;
    }

private:
    static constexpr int min_hc_level = 3;
    static constexpr int max_level = 12;

    static bool failed(std::size_t result) noexcept { return LZ4F_isError(result) != 0; }

    // In Java, 9 is the fast compressor and every other level is LZ4 HC.
    static int from_java_scale(int level) {
        detail::level_range{"compression.lz4.level", 1, 17}.check(level);
        return level == 9 ? default_level : std::clamp(level, min_hc_level, max_level);
    }

    template <class Context, auto Create>
    static Context* make() noexcept {
        Context* context = nullptr;
        return failed(Create(&context, LZ4F_VERSION)) ? nullptr : context;
    }

    // Larger blocks are both faster and smaller, but each reader of the frame sets a whole block aside.
    LZ4F_preferences_t preferences(std::size_t size_bytes) const noexcept {
        LZ4F_preferences_t frame{};
        frame.frameInfo.blockMode = LZ4F_blockIndependent;
        frame.frameInfo.blockSizeID = size_bytes > (std::size_t{64} << 10) ? LZ4F_max256KB : LZ4F_max64KB;
        frame.compressionLevel = level_;
        frame.autoFlush = 1;
        return frame;
    }

    static error_code decompress_frame(LZ4F_dctx* context, detail::byte_span in, decompression_buffer& out) {
        LZ4F_frameInfo_t frame{};
        std::size_t header_bytes = in.size();
        if (in.empty() || failed(LZ4F_getFrameInfo(context, &frame, in.data(), &header_bytes))) {
            return errc::corrupt_batch;
        }
        if (frame.frameType != LZ4F_frame || frame.blockMode != LZ4F_blockIndependent || frame.dictID != 0) {
            return errc::corrupt_batch;
        }
        if (frame.contentSize > out.remaining_bytes()) return errc::batch_too_large;

        in = in.subspan(header_bytes);
        const auto step = [context](detail::byte_span rest, std::span<std::byte> room) {
            using enum detail::decode_step::outcome;
            detail::decode_step done{corrupt, rest.size(), room.size()};
            const std::size_t more =
                LZ4F_decompress(context, room.data(), &done.written, rest.data(), &done.read, nullptr);
            if (!failed(more)) done.result = more == 0 ? finished : unfinished;
            return done;
        };
        if (const error_code error = detail::decode_streaming(in, out, step)) return error;
        return in.empty() ? error_code{} : errc::corrupt_batch;
    }

    int level_ = default_level;
    detail::lazy_context<LZ4F_cctx, LZ4F_freeCompressionContext> compressor_;
    detail::lazy_context<LZ4F_dctx, LZ4F_freeDecompressionContext> decompressor_;
};

}  // namespace kurier
