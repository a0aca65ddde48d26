// The practical floor: hash, encode, compress, checksum and write from one thread, with no locks, clock, retries or
// reports. It is a yardstick, not a producer. It calls the codecs and ISA-L directly and has an encoder of its own,
// fit only for these records, so that a slowdown in kurier cannot move it.

#include <isa-l/crc.h>
#include <libdeflate.h>
#include <lz4frame.h>
#include <snappy.h>
#include <zstd.h>

#include <cstring>
#include <functional>
#include <memory>

#include "measure.hpp"
#include "socket.hpp"

namespace {

using kurier::detail::store_big;
using compress_function = std::function<std::size_t(std::span<const std::byte>, std::span<std::byte>)>;

/// Empty for "none".
compress_function compressor_for(const std::string& codec) {
    if (codec == "gzip") {
        const std::shared_ptr<libdeflate_compressor> context{libdeflate_alloc_compressor(4),
                                                             libdeflate_free_compressor};
        return [context](auto in, auto out) {
            return libdeflate_gzip_compress(context.get(), in.data(), in.size(), out.data(), out.size());
        };
    }
    if (codec == "zstd") {
        return [context = std::shared_ptr<ZSTD_CCtx>{ZSTD_createCCtx(), ZSTD_freeCCtx}](auto in, auto out) {
            return ZSTD_compressCCtx(context.get(), out.data(), out.size(), in.data(), in.size(), 3);
        };
    }
    if (codec == "lz4") {
        return [](auto in, auto out) {
            LZ4F_preferences_t preferences{};
            preferences.frameInfo.blockMode = LZ4F_blockIndependent;
            return LZ4F_compressFrame(out.data(), out.size(), in.data(), in.size(), &preferences);
        };
    }
    if (codec == "snappy") {
        return [](auto in, auto out) {
            std::size_t size = 0;
            snappy::RawCompress(reinterpret_cast<const char*>(in.data()), in.size(),
                                reinterpret_cast<char*>(out.data()), &size);
            return size;
        };
    }
    return {};
}

std::uint32_t murmur2_of_16(const char* key) {
    constexpr std::uint32_t factor = 0x5BD1E995;
    std::uint32_t hash = 0x9747B28C ^ 16;
    for (std::size_t at = 0; at < 16; at += 4) {
        std::uint32_t word = 0;
        std::memcpy(&word, key + at, 4);
        word *= factor;
        hash = hash * factor ^ (word ^ word >> 24) * factor;
    }
    hash = (hash ^ hash >> 13) * factor;
    return hash ^ hash >> 15;
}

std::size_t number_bytes(std::size_t number) { return kurier::detail::varint_size(2 * number); }
std::byte* put_number(std::byte* out, std::size_t number) { return kurier::detail::store_varint(out, 2 * number); }

std::byte* put_field(std::byte* out, std::string_view field) {
    out = put_number(out, field.size());
    std::memcpy(out, field.data(), field.size());
    return out + field.size();
}

/// Keeps one Produce request open for each partition of one topic.
class floor_producer {
public:
    floor_producer(const bench::arguments& args, const bench::record_source& source)
        : source_(&source),
          broker_(bench::connection::to_port(port_of(args.text("bootstrap")))),
          compress_(compressor_for(args.text("codec"))),
          batch_bytes_(args.number("batch")),
          open_(args.number("partitions"), {std::vector<std::byte>(batch_bytes_ + args.number("size") + 256)}),
          packed_(2 * open_.front().bytes.size() + 1024) {}

    void send(std::size_t i) {
        const bool keyed = source_->keyed();
        const std::string_view value = source_->value(i);
        const std::size_t partition =
            keyed ? (murmur2_of_16(source_->key(i).data()) & 0x7FFFFFFF) % static_cast<std::uint32_t>(open_.size())
                  : sticky_;
        request& to = open_[partition];

        const std::size_t length =
            4 + number_bytes(to.count) + (keyed ? 16 : 0) + number_bytes(value.size()) + value.size();
        std::byte* out = put_number(&to.bytes[to.used], length);
        out = put_number(store_big(out, std::int16_t{0}), to.count++);  // No attributes and no timestamp delta.
        out = keyed ? put_field(out, source_->key(i)) : store_big(out, std::int8_t{1});
        out = put_number(put_field(out, value), 0);
        to.used = static_cast<std::size_t>(out - to.bytes.data());

        if (to.used < batch_bytes_) return;
        ship(partition);
        sticky_ = (sticky_ + 1) % open_.size();
    }

    void flush() {
        for (std::size_t partition = 0; partition < open_.size(); ++partition) {
            if (open_[partition].count > 0) ship(partition);
        }
        while (in_flight_ > 0) await_reply();
    }

private:
    static constexpr std::size_t batch_start = 41;
    static constexpr std::size_t records_start = batch_start + 61;
    static constexpr int max_in_flight = 5;

    struct request {
        std::vector<std::byte> bytes;
        std::size_t used = records_start;
        std::size_t count = 0;
    };

    static std::uint16_t port_of(const std::string& address) {
        return static_cast<std::uint16_t>(std::stoi(address.substr(address.find(':') + 1)));
    }

    static void write_headers(std::span<std::byte> frame, std::size_t partition, std::size_t count) {
        std::byte* out = frame.data();
        const auto put = [&out](auto... fields) { ((out = store_big(out, fields)), ...); };
        const auto bytes_from = [&](std::size_t start) { return static_cast<std::int32_t>(frame.size() - start); };
        using short_int = std::int16_t;
        put(bytes_from(4), short_int{0}, short_int{7}, 0, short_int{-1});  // Produce v7, with no client id.
        put(short_int{-1}, short_int{-1}, 30'000);                         // No transaction; acks=all.
        put(1, short_int{1}, 't', 1, static_cast<std::int32_t>(partition), bytes_from(batch_start));
        put(std::int64_t{0}, bytes_from(batch_start + 12), -1, std::int8_t{2});
        store_big(&frame[records_start - 4], static_cast<std::int32_t>(count));
        put(~crc32_iscsi(reinterpret_cast<unsigned char*>(out + 4), bytes_from(batch_start + 21), ~0U));
    }

    void ship(std::size_t partition) {
        request& full = open_[partition];
        std::span<std::byte> frame{full.bytes.data(), full.used};
        if (compress_) {
            const std::size_t size = compress_(frame.subspan(records_start), std::span{packed_}.subspan(records_start));
            frame = {packed_.data(), records_start + size};
        }
        write_headers(frame, partition, full.count);
        if (in_flight_ == max_in_flight) await_reply();
        if (!broker_.write(frame)) throw std::runtime_error{"the sink hung up"};
        ++in_flight_;
        bench::acknowledged += full.count;  // Early, but `flush` returns only with every reply in.
        full.used = records_start;
        full.count = 0;
    }

    void await_reply() {
        if (broker_.read_frame().empty()) throw std::runtime_error{"the sink hung up"};
        --in_flight_;
    }

    const bench::record_source* source_;
    bench::connection broker_;
    compress_function compress_;
    std::size_t batch_bytes_;
    std::vector<request> open_;
    std::vector<std::byte> packed_;
    std::size_t sticky_ = 0;
    int in_flight_ = 0;
};

void drive(const bench::arguments& args) {
    const bench::record_source source{args};
    floor_producer producer{args, source};
    const auto pass = [&](std::size_t count) {
        for (std::size_t i = 0; i < count; ++i) producer.send(i);
        producer.flush();
    };
    bench::measure(args, pass, [] { return ""; });
}

}  // namespace

int main(int count, char** words) { return bench::guarded_main(count, words, drive); }
