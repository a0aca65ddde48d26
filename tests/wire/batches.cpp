#include <chrono>
#include <cstdint>
#include <ranges>
#include <string>
#include <vector>

#include <kurier/batch_builder.hpp>
#include <kurier/batch_reader.hpp>
#include <kurier/compression/gzip.hpp>
#include <kurier/compression/runtime.hpp>

#include "golden.hpp"
#include "support/catch.hpp"

namespace wire_tests::batches {

using namespace kurier;
using namespace std::chrono_literals;
using Catch::Matchers::ContainsSubstring;

constexpr timestamp start{1'700'000'000'000ms};
constexpr batch_identity identity{
    .producer_id = 6'000'000'000, .producer_epoch = 11, .base_sequence = 42, .transactional = true};

std::string large_value(compression_type type) {
    std::string value;
    for (int n = type == compression_type::none ? 30 : 12'000; n > 0; --n) value += "kurier";
    return value;
}

/// The records of golden/Golden.java.
batch_builder sample(compression_type type) {
    const header headers[] = {{"trace", "abc"}, {"", ""}, {"größe", std::nullopt}};
    batch_builder builder{1'000'000};
    REQUIRE(builder.append(start, "key", "value", headers));
    REQUIRE(builder.append(start + 5'000'000'000ms, std::nullopt, ""));
    REQUIRE(builder.append(start - 1000ms, "", std::nullopt));
    REQUIRE(builder.append(start + 1ms, "large", large_value(type)));
    return builder;
}

std::string describe(const record_view& view) {
    const auto field = [](bytes_view bytes) { return bytes ? "'" + std::string{*bytes} + "'" : "null"; };
    std::string text =
        std::to_string((view.timestamp - start).count()) + " " + field(view.key) + " " + field(view.value);
    for (const header& each : view.headers) text += " " + std::string{each.key} + "=" + field(each.value);
    return text;
}

void check_is_sample(const batch_reader& reader, compression_type type) {
    static_assert(std::ranges::forward_range<decltype(reader.records())>);
    std::vector<std::string> found;
    for (const record_view& view : reader.records()) found.push_back(describe(view));
    CHECK(found == std::vector<std::string>{"0 'key' 'value' trace='abc' ='' größe=null", "5000000000 null ''",
                                            "-1000 '' null", "1 'large' '" + large_value(type) + "'"});
    CHECK(reader.compression() == type);
    CHECK(reader.producer_id() == identity.producer_id);
    CHECK(reader.producer_epoch() == identity.producer_epoch);
    CHECK(reader.base_sequence() == identity.base_sequence);
    CHECK(reader.transactional());
    CHECK((reader.max_timestamp() - start).count() == 5'000'000'000);
    CHECK(reader.problem().empty());
}

TEST_CASE("a batch has the very bytes that Kafka writes") {
    CHECK(to_hex(sample(compression_type::none).seal(identity)) == to_hex(golden("batch.none")));
}

TEST_CASE("Kafka's batches and ours are read in every codec") {
    using enum compression_type;
    const compression_type type = GENERATE(none, gzip, snappy, lz4, zstd);
    INFO(to_string(type));
    batch_builder builder = sample(type);
    batch_reader reader;
    for (const detail::byte_span batch : {detail::byte_span{golden("batch." + std::string{to_string(type)})},
                                          builder.seal(runtime_compressor{type}, identity)}) {
        REQUIRE(reader.read(batch, gzip_compressor{}, snappy_compressor{}, lz4_compressor{}, zstd_compressor{}) ==
                error_code{});
        check_is_sample(reader, type);
        REQUIRE(reader.read(batch, runtime_compressor{type}) == error_code{});
        check_is_sample(reader, type);
    }
}

TEST_CASE("a reader's limit is on the decompressed records") {
    using enum compression_type;
    const compression_type type = GENERATE(none, gzip, snappy, lz4, zstd);
    const byte_vector& batch = golden("batch." + std::string{to_string(type)});
    const std::size_t size = sample(type).size_bytes() - detail::batch_header_bytes;
    CHECK(batch_reader{size}.read(batch, runtime_compressor{type}) == error_code{});
    CHECK(batch_reader{size - 1}.read(batch, runtime_compressor{type}) == errc::batch_too_large);
}

TEST_CASE("a codec that was not given is unsupported") {
    batch_reader reader;
    CHECK(reader.read(golden("batch.zstd"), lz4_compressor{}) == errc::unsupported_codec);
    CHECK(reader.broker_error() == broker_errc::unsupported_compression_type);
}

TEST_CASE("a builder fills up to its limit, but always takes one record") {
    constexpr std::size_t record_bytes = 9;
    batch_builder builder{detail::batch_header_bytes + 2 * record_bytes};
    CHECK(builder.append(start, "k", "v"));
    CHECK_FALSE(builder.append(start, "k", "vv"));
    CHECK(builder.append(start, "k", "v"));
    CHECK(builder.record_count() == 2);
    CHECK(builder.seal().size() == detail::batch_header_bytes + 2 * record_bytes);

    builder.clear();
    CHECK(builder.append(start - 1ms, "k", std::string(1000, 'v')));
    CHECK_FALSE(builder.append(start, "", ""));
    batch_reader reader;
    REQUIRE(reader.read(builder.seal()) == error_code{});
    CHECK(reader.records().size() == 1);
    CHECK((reader.max_timestamp() - start).count() == -1);
    CHECK(reader.producer_id() == -1);
}

TEST_CASE("a builder is sealed once, with records in it") {
    batch_builder builder{1000};
    CHECK_THROWS_AS(builder.seal(), std::logic_error);
    CHECK_THROWS_WITH(builder.append(timestamp{-1ms}, "k", "v"), ContainsSubstring("before 1970"));
    REQUIRE(builder.append(start, "k", "v"));
    CHECK(builder.bytes().empty());

    const std::string sealed = to_hex(builder.seal());
    CHECK_FALSE(builder.append(start, "k", "v"));
    CHECK_THROWS_AS(builder.seal(), std::logic_error);
    CHECK(to_hex(builder.bytes()) == sealed);
}

struct failing_compressor : no_compressor {
    static compression_type type() { return compression_type::lz4; }
    static std::size_t compress(detail::byte_span, std::span<std::byte>) { return 0; }
};

TEST_CASE("a compressor that fails leaves the batch open") {
    batch_builder builder = sample(compression_type::none);
    CHECK_THROWS_WITH(builder.seal(failing_compressor{}), ContainsSubstring("compressor failed"));
    CHECK(to_hex(builder.seal(identity)) == to_hex(golden("batch.none")));
}

/// A batch of one record, whose bytes are `record_hex`, with `patch` written over it at `position` and a right CRC.
byte_vector forged(const std::string& record_hex, std::size_t position = 0, const std::string& patch = "") {
    byte_vector batch = from_hex(std::string(2 * detail::batch_header_bytes, '0') + record_hex);
    const std::span<std::byte> bytes{batch};
    detail::write_batch_header(bytes.first<detail::batch_header_bytes>(), {.count = 1},
                               bytes.subspan(detail::batch_header_bytes));
    std::ranges::copy(from_hex(patch), &batch[position]);
    detail::store_big(&batch[detail::batch_crc_position], detail::crc32c(bytes.subspan(detail::batch_crc_from)));
    return batch;
}

TEST_CASE("what a broker refuses is refused, with the reason") {
    const std::string minimal = "0c000000010100";  // Length 6; attributes, two deltas; null key and value; no headers.
    const std::pair<byte_vector, std::string> faults[] = {
        {{}, "cut short"},
        {forged(minimal, 7, "01"), "base offset"},
        {forged(minimal, 11, "39"), "cut short"},
        {forged(minimal, 11, "37"), "bytes follow the batch"},
        {forged(minimal, 16, "01"), "not v2"},
        {forged(minimal, 22, "20"), "control"},
        {forged(minimal, 22, "03"), "do not decompress"},
        {forged(minimal, 26, "01"), "last offset delta"},
        {forged(minimal, 43, "00"), "negative sequence"},
        {forged(minimal, 60, "00"), "no records"},
        {forged(""), "missing"},
        {forged("0e000000010100"), "cut short"},
        {forged("01000000010100"), "cut short"},
        {forged(minimal + "00"), "follow the last record"},
        {forged("0c000002010100"), "offset deltas"},
        {forged("0e00000001010000"), "fields"},    // A byte left over.
        {forged("0c000000080100"), "fields"},      // A key longer than the record.
        {forged("0c000000030100"), "fields"},      // A key of length -2.
        {forged("0c000000010101"), "fields"},      // -1 headers.
        {forged("100000000101020101"), "fields"},  // A header with a null key.
    };
    batch_reader reader;
    for (const auto& fault : faults) {
        INFO(to_hex(fault.first));
        REQUIRE(reader.read(golden("batch.none")) == error_code{});
        CHECK(reader.read(fault.first, lz4_compressor{}) == errc::corrupt_batch);
        CHECK_THAT(std::string{reader.problem()}, ContainsSubstring(fault.second));
        CHECK(reader.broker_error() == broker_errc::invalid_record);
        CHECK(reader.records().empty());
    }
    CHECK(reader.read(forged(minimal)) == error_code{});
    CHECK(reader.read(forged(minimal, 22, "08")) == errc::corrupt_batch);
    CHECK(reader.broker_error() == broker_errc::invalid_timestamp);
}

TEST_CASE("a change to any byte under the CRC is noticed") {
    batch_reader reader;
    for (std::size_t at = detail::batch_crc_position; at < golden("batch.none").size(); ++at) {
        byte_vector batch = golden("batch.none");
        batch[at] ^= std::byte{1};
        CHECK(reader.read(batch) == errc::corrupt_batch);
        CHECK(reader.broker_error() == broker_errc::corrupt_message);
    }
}

}  // namespace wire_tests::batches
