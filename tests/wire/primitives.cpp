#include <array>
#include <cstdint>
#include <limits>

#include <kurier/detail/wire/primitives.hpp>
#include <kurier/detail/wire/schema.hpp>

#include "golden.hpp"
#include "support/catch.hpp"

namespace wire_tests::primitives {

using namespace kurier::detail;

byte_vector varint_bytes(std::uint64_t value) {
    std::array<std::byte, 10> bytes{};
    return {bytes.data(), store_varint(bytes.data(), value)};
}

TEST_CASE("integers are big-endian") {
    byte_vector bytes(15);
    std::byte* at = store_big(bytes.data(), std::int8_t{-2});
    at = store_big(at, std::int16_t{0x0102});
    at = store_big(at, std::int32_t{-0x01020304});
    at = store_big(at, std::int64_t{0x0102030405060708});
    CHECK(at == bytes.data() + bytes.size());
    CHECK(to_hex(bytes) == "fe0102fefdfcfc0102030405060708");

    byte_reader in{bytes};
    CHECK(in.big<std::int8_t>() == -2);
    CHECK(in.big<std::int16_t>() == 0x0102);
    CHECK(in.big<std::int32_t>() == -0x01020304);
    CHECK(in.big<std::int64_t>() == 0x0102030405060708);
    CHECK(in.ok());
}

TEST_CASE("signed varints have their known encodings") {
    const std::pair<std::int64_t, std::string> known[] = {
        {0, "00"},
        {-1, "01"},
        {1, "02"},
        {63, "7e"},
        {-64, "7f"},
        {64, "8001"},
        {8192, "808001"},
        {std::numeric_limits<std::int32_t>::min(), "ffffffff0f"},
        {std::numeric_limits<std::int64_t>::max(), "feffffffffffffffff01"},
        {std::numeric_limits<std::int64_t>::min(), "ffffffffffffffffff01"},
    };
    for (const auto& each : known) {
        CHECK(to_hex(varint_bytes(zigzag(each.first))) == each.second);
        CHECK(byte_reader{from_hex(each.second)}.signed_varint() == each.first);
    }
}

TEST_CASE("a varint's size is right on both sides of each power of two") {
    for (int bit = 0; bit < 64; ++bit) {
        for (const std::uint64_t value : {(std::uint64_t{1} << bit) - 1, std::uint64_t{1} << bit}) {
            const byte_vector bytes = varint_bytes(value);
            CHECK(varint_size(value) == bytes.size());
            CHECK(byte_reader{bytes}.varint() == value);
        }
    }
}

TEST_CASE("a reader refuses a varint that never ends") {
    const byte_vector bytes = from_hex(GENERATE("", "80", "ffff", "8080808080808080808000"));
    byte_reader in{bytes};
    in.varint();
    CHECK_FALSE(in.ok());
}

TEST_CASE("a reader that overran gives nothing more") {
    const byte_vector bytes = from_hex("010203");
    byte_reader in{bytes};
    CHECK(in.take(GENERATE(std::uint64_t{4}, std::numeric_limits<std::uint64_t>::max())).empty());
    CHECK(in.big<std::int8_t>() == 0);
    CHECK_FALSE(in.ok());
}

TEST_CASE("a frame gathers long runs where they lie, and copies short ones") {
    const byte_vector large(4096, std::byte{7});
    frame_buffer frame;
    frame.append(from_hex("00000000"));
    frame.borrow(from_hex("aa"));
    frame.borrow(large);
    frame.append(from_hex("bb"));
    frame.close_frame();

    std::vector<byte_span> pieces;
    frame.gather(pieces);
    REQUIRE(pieces.size() == 3);
    CHECK(to_hex(pieces[0]) == "00001002aa");
    CHECK(pieces[1].data() == large.data());
    CHECK(to_hex(pieces[2]) == "bb");
    CHECK(frame.flatten().size() == frame.size());
}

}  // namespace wire_tests::primitives
