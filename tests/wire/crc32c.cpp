#include <kurier/detail/wire/crc32c.hpp>

#include "crc32c_check.hpp"
#include "golden.hpp"
#include "support/catch.hpp"

namespace wire_tests::crc {

using namespace kurier::detail;

TEST_CASE("CRC-32C has its published values") {
    CHECK(crc32c({}) == 0);
    CHECK(crc32c(as_bytes("123456789")) == 0xE3069283);
    CHECK(crc32c(byte_vector(32, std::byte{0x00})) == 0x8A9136AA);  // RFC 3720, appendix B.4
    CHECK(crc32c(byte_vector(32, std::byte{0xFF})) == 0x62A8AB43);
}

TEST_CASE("CRC-32C follows its definition on this processor") {
    const std::string difference = first_crc_difference(crc32c);
    INFO(difference);
    CHECK(difference.empty());
}

#ifdef KURIER_DETAIL_WIDE_CRC_TARGET
TEST_CASE("CRC-32C follows its definition on processors without wide registers") {
    const std::string difference =
        first_crc_difference([](byte_span bytes, std::uint32_t before) { return ~crc32c_cpu::feed(~before, bytes); });
    INFO(difference);
    CHECK(difference.empty());
}
#endif

}  // namespace wire_tests::crc
