#pragma once

// What the codecs share: contexts, levels, and the two ways in which libraries decompress.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include <kurier/compressor.hpp>
#include <kurier/config_fields.hpp>
#include <kurier/detail/wire/primitives.hpp>
#include <kurier/error.hpp>

namespace kurier::detail {

/// A library's context, made on first use and released with `Free`. A copy starts without one.
template <class Context, auto Free>
class lazy_context {
public:
    lazy_context() = default;
    lazy_context(const lazy_context& /*other*/) noexcept {}
    lazy_context(lazy_context&&) noexcept = default;
    lazy_context& operator=(lazy_context&&) noexcept = default;
    ~lazy_context() = default;

    lazy_context& operator=(const lazy_context& other) noexcept {
        if (this != &other) reset();
        return *this;
    }

    /// Null if `make` gave null, as it does when memory runs out. The next call tries again.
    Context* get(auto make) {
        if (!context_) context_.reset(make());
        return context_.get();
    }

    void reset() noexcept { context_.reset(); }

private:
    struct deleter {
        void operator()(Context* context) const noexcept { Free(context); }
    };

    std::unique_ptr<Context, deleter> context_;
};

/// The levels that one setting or constructor allows.
struct level_range {
    std::string_view name;
    int min;
    int max;

    /// Returns `level`, or throws `config_error`.
    int check(int level) const {
        if (level >= min && level <= max) return level;
        throw config_error{std::string{name} + ": " + std::to_string(level) + " is outside the range " +
                           std::to_string(min) + " to " + std::to_string(max)};
    }
};

/// In `compression.level` and `compression.gzip.level`, this asks for the codec's default.
inline constexpr int unspecified_level = -1;

/// `compression.level`, if it names a level. It has librdkafka's meaning: a level on the library's own scale.
inline std::optional<int> general_level(const config& settings, compression_type type, int max) {
    const std::string name = "compression.level (for " + std::string{to_string(type)} + ")";
    const int level = settings.compression_level.value_or(unspecified_level);
    if (level_range{name, unspecified_level, max}.check(level) == unspecified_level) return std::nullopt;
    return level;
}

/// `compression.gzip.level` if it names a level, else `compression.level`.
inline std::optional<int> gzip_level(const config& settings, int max) {
    const std::optional<int> general = general_level(settings, compression_type::gzip, max);
    const int level = settings.gzip_level.value_or(unspecified_level);
    return level == unspecified_level ? general : level_range{"compression.gzip.level", 1, max}.check(level);
}

/// The room to start with when the decompressed size is unknown.
constexpr std::size_t likely_plain_bytes(byte_span in) noexcept { return 4 * in.size() + 1024; }

/// What one call into a decompression library did.
struct decode_step {
    enum class outcome : std::uint8_t { finished, unfinished, corrupt };

    outcome result = outcome::corrupt;
    std::size_t read = 0;
    std::size_t written = 0;
};

/// Decodes one frame with a library that streams: `step(in, room)` goes on where it stopped. `in` is left behind the
/// frame.
error_code decode_streaming(byte_span& in, decompression_buffer& out, auto step) {
    for (;;) {
        // At the limit, a frame may have only its trailer left. One spare byte tells that from more data.
        std::array<std::byte, 1> spare{};
        const std::span<std::byte> room = out.prepare(likely_plain_bytes(in));
        const decode_step done = step(in, room.empty() ? spare : room);
        if (done.result == decode_step::outcome::corrupt) return errc::corrupt_batch;
        if (done.written > room.size()) return errc::batch_too_large;
        out.commit(done.written);
        in = in.subspan(done.read);
        if (done.result == decode_step::outcome::finished) return {};
        if (done.read == 0 && done.written == 0) return errc::corrupt_batch;
    }
}

/// Decodes with a library that needs all its room at once: `attempt(in, room)` starts afresh, and is `unfinished` if
/// the room was too small. The room doubles, so the work is at most twice that of the last attempt. `in` is left behind
/// what was read.
error_code decode_whole(byte_span& in, decompression_buffer& out, std::size_t first_guess_bytes, auto attempt) {
    for (std::size_t wanted = std::max<std::size_t>(first_guess_bytes, 1);;) {
        const std::span<std::byte> room = out.prepare(wanted);
        const decode_step done = attempt(in, room);
        if (done.result == decode_step::outcome::corrupt) return errc::corrupt_batch;
        if (done.result == decode_step::outcome::finished) {
            out.commit(done.written);
            in = in.subspan(done.read);
            return {};
        }
        if (room.size() >= out.remaining_bytes()) return errc::batch_too_large;
        wanted = 2 * room.size();
    }
}

}  // namespace kurier::detail
