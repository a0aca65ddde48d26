// `batch_reader` with each codec. An input is a byte that says how to prepare the batch, then the batch.

#include <algorithm>
#include <cstdint>

#include <kurier/batch_builder.hpp>
#include <kurier/batch_reader.hpp>
#include <kurier/compression/gzip.hpp>
#include <kurier/compression/runtime.hpp>

#include "target.hpp"
#include "wire/golden.hpp"

namespace fuzz::batches {
namespace {

using namespace kurier;
using namespace kurier::detail;
using wire_tests::byte_vector;

constexpr std::size_t limit_bytes = 100'000;

enum class preparation : std::uint8_t {
    none,     // Few of these get past the CRC.
    mend,     // Sets the length, codec and CRC, so that the bytes reach the codec.
    compress  // Also compresses the body, so that the bytes get through the codec.
};

void mend(byte_vector& batch, compression_type type) {
    std::byte& attributes = batch[batch_crc_from + 1];
    attributes = (attributes & ~std::byte{codec_mask}) | static_cast<std::byte>(type);
    store_big(&batch[8], static_cast<std::int32_t>(batch.size() - 12));
    store_big(&batch[batch_crc_position], crc32c(byte_span{batch}.subspan(batch_crc_from)));
}

void compress_body(byte_vector& batch, auto& codec) {
    const byte_vector plain(batch.begin() + batch_header_bytes, batch.end());
    byte_vector packed(codec.bound(plain.size()));
    packed.resize(codec.compress(plain, packed));

    bounded_buffer exact{plain.size()};
    require(!codec.decompress(packed, exact) && std::ranges::equal(exact.bytes(), plain), "a codec reads its output");
    batch.resize(batch_header_bytes);
    batch.insert(batch.end(), packed.begin(), packed.end());
}

bool same(const record_view& a, const record_view& b) {
    const auto same_header = [](const header& x, const header& y) { return x.key == y.key && x.value == y.value; };
    return a.key == b.key && a.value == b.value && std::ranges::equal(a.headers, b.headers, same_header);
}

void check_records(const batch_reader& reader) {
    batch_builder builder{2 * limit_bytes};
    for (const record_view& each : reader.records()) {
        const std::vector<header> headers(each.headers.begin(), each.headers.end());
        require(builder.append(timestamp{}, each.key, each.value, headers), "the records are within the limit");
    }
    batch_reader again{2 * limit_bytes};
    require(!again.read(builder.seal()), "a rebuilt batch is valid");
    require(std::ranges::equal(reader.records(), again.records(), same), "records survive being written and read");
}

// The codec lives from input to input, so that whatever a bad one leaves in its context meets the next.
void run(input bytes, auto& codec) {
    byte_reader in{bytes};
    const auto how = static_cast<preparation>(in.big<std::uint8_t>() % 3);
    byte_vector batch(in.rest().begin(), in.rest().end());
    if (how != preparation::none && batch.size() >= batch_header_bytes) {
        if (how == preparation::compress) compress_body(batch, codec);
        mend(batch, codec.type());
    }
    batch.shrink_to_fit();  // So that the sanitizer sees a read past the end.

    batch_reader reader{limit_bytes};
    const error_code error = reader.read(batch, codec);
    require(error.failed() == reader.records().empty(), "a batch has records exactly if it is valid");
    require(error.failed() != reader.problem().empty(), "each refusal has its reason");
    if (!error) check_records(reader);
}

seed_list seeds(auto codec) {
    seed_list all;
    const auto add = [&](preparation how, byte_span batch) {
        auto& seed = all.emplace_back(batch.begin(), batch.end());
        seed.insert(seed.begin(), static_cast<std::byte>(how));
    };
    const byte_vector& plain = wire_tests::golden("batch.none");
    byte_vector ours = plain;
    compress_body(ours, codec);
    add(preparation::none, plain);
    add(preparation::compress, plain);
    add(preparation::mend, ours);
    add(preparation::mend, wire_tests::golden("batch." + std::string{to_string(codec.type())}));
    return all;
}

target batch_target(const std::string& name, auto codec) {
    return {"batch_" + name, [codec](input bytes) mutable { run(bytes, codec); }, [codec] { return seeds(codec); }};
}

const target registered[] = {
    batch_target("none", runtime_compressor{}),
    batch_target("gzip", gzip_compressor{}),
    batch_target("libdeflate", runtime_compressor{compression_type::gzip}),
    batch_target("snappy", runtime_compressor{compression_type::snappy}),
    batch_target("lz4", runtime_compressor{compression_type::lz4}),
    batch_target("zstd", runtime_compressor{compression_type::zstd}),
};

}  // namespace
}  // namespace fuzz::batches
