#pragma once

#include <cstddef>
#include <span>
#include <variant>

#include <kurier/compression/libdeflate.hpp>
#include <kurier/compression/lz4.hpp>
#include <kurier/compression/snappy.hpp>
#include <kurier/compression/zstd.hpp>
#include <kurier/compressor.hpp>
#include <kurier/config_fields.hpp>

namespace kurier {

/// Whichever codec `compression.type` names, and none until then. Its gzip is libdeflate's (link
/// `-ldeflate -lsnappy -llz4 -lzstd`).
class runtime_compressor {
public:
    runtime_compressor() = default;

    /// Starts as `type` at its default level.
    explicit runtime_compressor(compression_type type) : codec_(make(type)) {}

    /// Takes `compression.type` if it is set, and then that codec's level.
    void configure(const config& settings) {
        codec_ = make(settings.compression.value_or(type()));
        std::visit(
            [&](auto& codec) {
                if constexpr (requires { codec.configure(settings); }) codec.configure(settings);
            },
            codec_);
    }

    compression_type type() const {
        return std::visit([](const auto& codec) { return codec.type(); }, codec_);
    }

    std::size_t bound(std::size_t size_bytes) const {
        return std::visit([&](const auto& codec) { return codec.bound(size_bytes); }, codec_);
    }

    std::size_t compress(std::span<const std::byte> in, std::span<std::byte> out) {
        return std::visit([&](auto& codec) { return codec.compress(in, out); }, codec_);
    }

    error_code decompress(std::span<const std::byte> in, decompression_buffer& out) {
        return std::visit([&](auto& codec) { return codec.decompress(in, out); }, codec_);
    }

private:
    using any_codec =
        std::variant<no_compressor, libdeflate_compressor, snappy_compressor, lz4_compressor, zstd_compressor>;

    static any_codec make(compression_type type) {
        switch (type) {
            case compression_type::none: return no_compressor{};
            case compression_type::gzip: return libdeflate_compressor{};
            case compression_type::snappy: return snappy_compressor{};
            case compression_type::lz4: return lz4_compressor{};
            case compression_type::zstd: return zstd_compressor{};
        }
        throw config_error{"compression.type: the value is not one of none, gzip, snappy, lz4 and zstd"};
    }

    any_codec codec_;
};

}  // namespace kurier
