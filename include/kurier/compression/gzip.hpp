#pragma once

#include <zlib.h>

#include <algorithm>
#include <cstddef>
#include <limits>
#include <memory>
#include <span>

#include <kurier/compressor.hpp>
#include <kurier/config_fields.hpp>
#include <kurier/detail/compression/codec_support.hpp>

namespace kurier {

namespace detail::zlib {

inline constexpr int gzip_window_bits = 15 + 16;  // The largest window; adding 16 asks for the gzip container.
inline constexpr int default_memory_level = 8;

inline z_stream* make_deflater(int level) {
    auto stream = std::make_unique<z_stream>();
    const int status =
        deflateInit2(stream.get(), level, Z_DEFLATED, gzip_window_bits, default_memory_level, Z_DEFAULT_STRATEGY);
    return status == Z_OK ? stream.release() : nullptr;
}

inline z_stream* make_inflater() {
    auto stream = std::make_unique<z_stream>();
    return inflateInit2(stream.get(), gzip_window_bits) == Z_OK ? stream.release() : nullptr;
}

template <auto End>
void release(z_stream* stream) noexcept {
    End(std::unique_ptr<z_stream>{stream}.get());
}

/// Calls `deflate` or `inflate` once, on as much of `in` and `out` as zlib's counters can hold.
inline decode_step run(int (*code)(z_stream*, int), int flush, z_stream& stream, byte_span in,
                       std::span<std::byte> out) noexcept {
    const auto fit = [](std::size_t size) {
        return static_cast<uInt>(std::min<std::size_t>(size, std::numeric_limits<uInt>::max()));
    };
    // NOLINTNEXTLINE(*-const-cast): zlib only reads it, but says so only if the whole program defines ZLIB_CONST.
    stream.next_in = const_cast<Bytef*>(reinterpret_cast<const Bytef*>(in.data()));
    stream.avail_in = fit(in.size());
    stream.next_out = reinterpret_cast<Bytef*>(out.data());
    stream.avail_out = fit(out.size());
    const int status = code(&stream, flush);
    if (status != Z_OK && status != Z_STREAM_END) return {};
    return {status == Z_OK ? decode_step::outcome::unfinished : decode_step::outcome::finished,
            fit(in.size()) - stream.avail_in, fit(out.size()) - stream.avail_out};
}

}  // namespace detail::zlib

/// gzip, by zlib (link `-lz`). `libdeflate_compressor` writes the same format in less than half the time.
class gzip_compressor {
public:
    static constexpr int default_level = 6;

    gzip_compressor() = default;

    /// From 0 (store) to 9 (smallest); else throws `config_error`.
    explicit gzip_compressor(int level) : level_(detail::level_range{"gzip level", 0, max_level}.check(level)) {}

    /// Takes `compression.gzip.level`, or else `compression.level`, if either is set.
    void configure(const config& settings) {
        *this = gzip_compressor{detail::gzip_level(settings, max_level).value_or(level_)};
    }

    int level() const noexcept { return level_; }
    static constexpr compression_type type() noexcept { return compression_type::gzip; }

    static std::size_t bound(std::size_t size_bytes) noexcept {
        return compressBound(size_bytes) + 12;  // gzip's container is that much larger than zlib's.
    }

    std::size_t compress(std::span<const std::byte> in, std::span<std::byte> out) {
        z_stream* const stream = deflater_.get([this] { return detail::zlib::make_deflater(level_); });
        if (stream == nullptr || deflateReset(stream) != Z_OK) return 0;
        const detail::decode_step done = detail::zlib::run(deflate, Z_FINISH, *stream, in, out);
        return done.result == detail::decode_step::outcome::finished && done.read == in.size() ? done.written : 0;
    }

    /// Reads one gzip member, or several in a row.
    error_code decompress(std::span<const std::byte> in, decompression_buffer& out) {
        z_stream* const stream = inflater_.get(detail::zlib::make_inflater);
        if (stream == nullptr) return errc::out_of_memory;
        const auto step = [stream](detail::byte_span rest, std::span<std::byte> room) {
            return detail::zlib::run(inflate, Z_NO_FLUSH, *stream, rest, room);
        };
        for (;;) {
            inflateReset(stream);
            const error_code error = detail::decode_streaming(in, out, step);
            if (error || in.empty()) return error;
        }
    }

private:
    static constexpr int max_level = 9;

    int level_ = default_level;
    detail::lazy_context<z_stream, detail::zlib::release<deflateEnd>> deflater_;
    detail::lazy_context<z_stream, detail::zlib::release<inflateEnd>> inflater_;
};

}  // namespace kurier
