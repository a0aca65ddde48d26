#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>

#include <kurier/error.hpp>

namespace kurier {

/// Kafka's codecs, by their number in a batch's attributes.
enum class compression_type : std::uint8_t { none, gzip, snappy, lz4, zstd };

constexpr std::string_view to_string(compression_type type) noexcept {
    switch (type) {
        case compression_type::none: return "none";
        case compression_type::gzip: return "gzip";
        case compression_type::snappy: return "snappy";
        case compression_type::lz4: return "lz4";
        case compression_type::zstd: return "zstd";
    }
    return "unknown";
}

/// Where a compressor puts what it decompresses. The owner sets the limit, so no input can take more memory.
class decompression_buffer {
public:
    /// Room behind what is committed: at least `size_bytes` if the limit allows, else all that is left, which may be
    /// nothing. Committed bytes may move.
    virtual std::span<std::byte> prepare(std::size_t size_bytes) = 0;

    /// Keeps the first `size_bytes` of the room last prepared.
    virtual void commit(std::size_t size_bytes) = 0;

    /// How many more bytes the limit allows. Ask this before preparing for a size that the input claims.
    virtual std::size_t remaining_bytes() const = 0;

protected:
    ~decompression_buffer() = default;
};

/// The `compressor` policy. One thread at a time uses an object, which may keep its context between calls; the
/// producer makes a copy for each thread that compresses at once.
///
/// - `bound(n)` is the most that `compress` writes for `n` bytes.
/// - `compress(in, out)` returns the bytes written, or 0 if it failed. `out` has at least `bound(in.size())` bytes.
/// - `decompress(in, out)` fails with `errc::corrupt_batch`, or `errc::batch_too_large` when `out` runs out.
/// - `compress` runs outside the producer's lock. Copying, `bound` and `decompress`, which is needed only to split a
///   batch that a broker has refused, run under it, and must not call the producer.
/// - Optional: `configure(const config&)`, called once before any copy is made to work with. A topic with a codec or
///   level of its own gets a copy of the unconfigured policy, which is configured for it.
template <class T>
concept compressor = std::copy_constructible<T> && requires(T codec, const T fixed, std::span<const std::byte> in,
                                                            std::span<std::byte> out, decompression_buffer& buffer) {
    { fixed.type() } -> std::same_as<compression_type>;
    { fixed.bound(in.size()) } -> std::convertible_to<std::size_t>;
    { codec.compress(in, out) } -> std::convertible_to<std::size_t>;
    { codec.decompress(in, buffer) } -> std::convertible_to<error_code>;
};

/// Sends records as they are. A producer never calls it; `compress` and `decompress` copy.
struct no_compressor {
    static constexpr compression_type type() noexcept { return compression_type::none; }
    static constexpr std::size_t bound(std::size_t size_bytes) noexcept { return size_bytes; }

    static std::size_t compress(std::span<const std::byte> in, std::span<std::byte> out) noexcept {
        if (!in.empty()) std::memmove(out.data(), in.data(), in.size());
        return in.size();
    }

    static error_code decompress(std::span<const std::byte> in, decompression_buffer& out) {
        if (in.size() > out.remaining_bytes()) return errc::batch_too_large;
        out.commit(compress(in, out.prepare(in.size())));
        return {};
    }
};

}  // namespace kurier
