#include <algorithm>
#include <cstdint>
#include <optional>
#include <random>
#include <string>
#include <thread>

#include <kurier/compression/gzip.hpp>
#include <kurier/compression/runtime.hpp>
#include <kurier/detail/wire/bounded_buffer.hpp>

#include "golden.hpp"
#include "support/catch.hpp"

namespace wire_tests::codecs {

using namespace kurier;
using Catch::Matchers::ContainsSubstring;
using detail::bounded_buffer;
using detail::byte_span;
using kurier::libdeflate_compressor;  // The library has a global type of that name.

byte_vector noise(std::size_t size) {
    std::mt19937 random{1};
    byte_vector bytes(size);
    for (std::byte& byte : bytes) byte = static_cast<std::byte>(random());
    return bytes;
}

byte_vector prose(std::size_t size) {
    std::mt19937 random{2};
    std::string text;
    while (text.size() < size) text += "order " + std::to_string(random() % 5000) + " was shipped; ";
    const byte_span bytes = detail::as_bytes(text).first(size);
    return {bytes.begin(), bytes.end()};
}

byte_vector joined(byte_vector first, const byte_vector& second) {
    first.insert(first.end(), second.begin(), second.end());
    return first;
}

byte_vector packed(auto&& codec, const byte_vector& plain) {
    byte_vector bytes(codec.bound(plain.size()));
    bytes.resize(codec.compress(plain, bytes));
    return bytes;
}

/// With a limit that leaves not one byte to spare.
bool unpacks_to(auto&& codec, const byte_vector& bytes, const byte_vector& plain) {
    bounded_buffer out{plain.size()};
    return !codec.decompress(bytes, out) && std::ranges::equal(out.bytes(), plain);
}

error_code refusal(auto&& codec, byte_span bytes, std::size_t limit_bytes = 1'000'000) {
    bounded_buffer out{limit_bytes};
    return codec.decompress(bytes, out);
}

void check_contract(auto codec) {
    static_assert(compressor<decltype(codec)>);
    const byte_vector text = prose(3000);
    const byte_vector valid = packed(codec, text);

    SECTION("it reads what it writes, within its bound") {
        for (const std::size_t size : {0U, 1U, 100U, 65'536U, 65'537U, 300'000U}) {
            CAPTURE(size);
            for (const byte_vector& plain : {prose(size), noise(size), byte_vector(size)}) {
                CHECK(unpacks_to(codec, packed(codec, plain), plain));
            }
        }
        CHECK(valid.size() < text.size() / 2);
    }
    SECTION("one byte over the limit is too large") {
        for (const std::size_t size : {1U, 3000U, 300'000U}) {
            CHECK(refusal(codec, packed(codec, byte_vector(size)), size - 1) == errc::batch_too_large);
        }
    }
    SECTION("input that is cut short or runs on is corrupt, and does not disturb the next") {
        for (const std::size_t size : {std::size_t{0}, std::size_t{3}, valid.size() / 2, valid.size() - 1}) {
            CAPTURE(size);
            CHECK(refusal(codec, byte_span{valid}.first(size)) == errc::corrupt_batch);
            CHECK(unpacks_to(codec, valid, text));
        }
        CHECK(refusal(codec, joined(valid, from_hex("010203"))) == errc::corrupt_batch);
    }
    SECTION("too little room is a failure, and does not disturb the next") {
        byte_vector room(20);
        CHECK(codec.compress(text, room) == 0);
        CHECK(unpacks_to(codec, packed(codec, text), text));
    }
    SECTION("a copy shares nothing with its original") {
        auto copy = codec;
        const byte_vector large = prose(300'000);
        byte_vector theirs;
        std::thread other{[&] { theirs = packed(copy, large); }};
        const byte_vector ours = packed(codec, large);
        other.join();
        CHECK(unpacks_to(codec, theirs, large));
        CHECK(unpacks_to(copy, ours, large));
    }
}

TEST_CASE("zlib keeps the contract of a compressor") { check_contract(gzip_compressor{}); }

TEST_CASE("each codec of runtime_compressor keeps the contract of a compressor") {
    using enum compression_type;
    config settings;
    settings.compression = GENERATE(gzip, snappy, lz4, zstd);
    INFO(to_string(*settings.compression));
    runtime_compressor codec;
    CHECK(codec.type() == none);
    codec.configure(settings);
    CHECK(codec.type() == settings.compression);
    check_contract(codec);
}

void check_levels(auto fast, auto small) {
    const byte_vector text = prose(100'000);
    const byte_vector larger = packed(fast, text);
    const byte_vector smaller = packed(small, text);
    CHECK(smaller.size() < larger.size());
    CHECK(unpacks_to(fast, smaller, text));
    CHECK(unpacks_to(small, larger, text));
    fast = small;  // It has a context by now, made for the old level.
    CHECK(packed(fast, text).size() == smaller.size());
}

TEST_CASE("a higher level gives smaller output") {
    check_levels(gzip_compressor{1}, gzip_compressor{9});
    check_levels(libdeflate_compressor{1}, libdeflate_compressor{12});
    check_levels(lz4_compressor{0}, lz4_compressor{12});
    check_levels(zstd_compressor{-5}, zstd_compressor{15});
}

TEST_CASE("gzip at level 0 stays within its bound") {
    const byte_vector plain = noise(GENERATE(0U, 1U, 300'000U));
    CHECK(unpacks_to(libdeflate_compressor{}, packed(gzip_compressor{0}, plain), plain));
    CHECK(unpacks_to(gzip_compressor{}, packed(libdeflate_compressor{0}, plain), plain));
}

int level_of(auto codec, const config& settings) {
    codec.configure(settings);
    return codec.level();
}

TEST_CASE("a codec's own level comes before compression.level, and that before the constructor's") {
    const config general{.compression_level = 5};
    const config specific{.compression_level = 5, .gzip_level = 1, .lz4_level = 10, .zstd_level = -1};
    CHECK(level_of(gzip_compressor{2}, {}) == 2);
    CHECK(level_of(gzip_compressor{2}, general) == 5);
    CHECK(level_of(gzip_compressor{2}, specific) == 1);
    CHECK(level_of(libdeflate_compressor{2}, general) == 5);
    CHECK(level_of(libdeflate_compressor{2}, specific) == 1);
    CHECK(level_of(lz4_compressor{2}, general) == 5);
    CHECK(level_of(lz4_compressor{2}, specific) == 10);
    CHECK(level_of(zstd_compressor{2}, general) == 5);
    CHECK(level_of(zstd_compressor{2}, specific) == -1);
}

TEST_CASE("the defaults of Java and librdkafka mean the default here") {
    CHECK(level_of(gzip_compressor{}, {.compression_level = -1, .gzip_level = -1}) == 6);
    CHECK(level_of(zstd_compressor{}, {.compression_level = -1}) == 3);
    CHECK(level_of(lz4_compressor{}, {.compression_level = -1}) == 0);
}

TEST_CASE("lz4 level 9 is the fast compressor to Java, and LZ4 HC to librdkafka") {
    CHECK(level_of(lz4_compressor{}, {.lz4_level = 9}) == 0);
    CHECK(level_of(lz4_compressor{}, {.lz4_level = 1}) == 3);
    CHECK(level_of(lz4_compressor{}, {.lz4_level = 17}) == 12);
    CHECK(level_of(lz4_compressor{}, {.compression_level = 9}) == 9);
}

TEST_CASE("a level out of range is refused by name") {
    CHECK_THROWS_AS(gzip_compressor{10}, config_error);
    CHECK_THROWS_AS(libdeflate_compressor{13}, config_error);
    CHECK_THROWS_AS(lz4_compressor{-1}, config_error);
    CHECK_THROWS_AS(zstd_compressor{23}, config_error);
    CHECK_THROWS_WITH(level_of(gzip_compressor{}, {.gzip_level = 0}),
                      "compression.gzip.level: 0 is outside the range 1 to 9");
    CHECK_THROWS_WITH(level_of(lz4_compressor{}, {.lz4_level = 18}), ContainsSubstring("compression.lz4.level: 18"));
    CHECK_THROWS_WITH(level_of(zstd_compressor{}, {.zstd_level = 23}), ContainsSubstring("compression.zstd.level: 23"));
    CHECK_THROWS_WITH(runtime_compressor{}.configure({.compression = compression_type::snappy, .compression_level = 3}),
                      ContainsSubstring("compression.level (for snappy): 3"));
}

TEST_CASE("gzip members and zstd frames may follow one another") {
    const byte_vector first = prose(50'000);
    const byte_vector second = noise(100);
    const auto check = [&](auto codec) {
        CHECK(unpacks_to(codec, joined(packed(codec, first), packed(codec, second)), joined(first, second)));
    };
    check(gzip_compressor{});
    check(libdeflate_compressor{});
    check(zstd_compressor{});
}

TEST_CASE("xerial streams may follow one another, and have whole chunks") {
    const byte_vector stream = from_hex("82534e4150505900000000010000000100000003010061");
    CHECK(unpacks_to(snappy_compressor{}, joined(stream, stream), from_hex("6161")));
    for (const std::size_t size : {12U, 18U, 22U}) {
        CHECK(refusal(snappy_compressor{}, byte_span{stream}.first(size)) == errc::corrupt_batch);
    }
}

byte_vector lz4_frame(const byte_vector& plain, const LZ4F_frameInfo_t& frame) {
    LZ4F_preferences_t preferences{};
    preferences.frameInfo = frame;
    byte_vector bytes(LZ4F_compressFrameBound(plain.size(), &preferences));
    bytes.resize(LZ4F_compressFrame(bytes.data(), bytes.size(), plain.data(), plain.size(), &preferences));
    return bytes;
}

TEST_CASE("lz4 reads the frames that Kafka reads, and no others") {
    const byte_vector text = prose(100'000);
    LZ4F_frameInfo_t frame{};
    frame.blockMode = LZ4F_blockLinked;
    CHECK(refusal(lz4_compressor{}, lz4_frame(text, frame)) == errc::corrupt_batch);

    frame.blockMode = LZ4F_blockIndependent;
    frame.contentSize = text.size();
    frame.contentChecksumFlag = LZ4F_contentChecksumEnabled;
    frame.blockChecksumFlag = LZ4F_blockChecksumEnabled;
    CHECK(unpacks_to(lz4_compressor{}, lz4_frame(text, frame), text));

    frame.dictID = 1;
    CHECK(refusal(lz4_compressor{}, lz4_frame(text, frame)) == errc::corrupt_batch);
}

TEST_CASE("a stated size is refused before memory is taken") {
    const byte_vector zeros(100'001);
    LZ4F_frameInfo_t sized{};
    sized.blockMode = LZ4F_blockIndependent;
    sized.contentSize = zeros.size();

    bounded_buffer out{100'000};
    CHECK(lz4_compressor{}.decompress(lz4_frame(zeros, sized), out) == errc::batch_too_large);
    CHECK(zstd_compressor{}.decompress(packed(zstd_compressor{}, zeros), out) == errc::batch_too_large);
    CHECK(snappy_compressor::decompress(packed(snappy_compressor{}, zeros), out) == errc::batch_too_large);
    CHECK(snappy_compressor::decompress(from_hex("ff7f0061"), out) == errc::corrupt_batch);  // 16383 bytes from 4.
    CHECK(out.capacity_bytes() == 0);
}

TEST_CASE("a zstd frame's window takes no memory") {
    // No stated size, a window of 1 GiB, and one raw block that holds "a".
    CHECK(unpacks_to(zstd_compressor{}, from_hex("28b52ffd00a009000061"), from_hex("61")));
}

}  // namespace wire_tests::codecs
