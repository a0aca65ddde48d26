#pragma once

#include <algorithm>
#include <boost/crc.hpp>
#include <boost/endian/arithmetic.hpp>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string_view>

namespace console {

inline std::uint32_t hash_of(std::string_view bytes) {
    boost::crc_32_type crc;
    crc.process_bytes(bytes.data(), bytes.size());
    return crc.checksum();
}

/// A place in a file, with enough to know the file again under another name. Its bytes are a spool's checkpoint, which
/// later releases must read. It has no device number, since that may change when the machine starts.
struct bookmark {
    static constexpr std::size_t head_bytes = 1024;
    static constexpr std::size_t tail_bytes = 64;
    static constexpr std::uint16_t own_format = 0x6301;

    boost::endian::big_uint16_t format = own_format;
    boost::endian::big_uint32_t topic_hash = 0;
    boost::endian::big_uint32_t path_hash = 0;
    boost::endian::big_uint64_t inode = 0;
    boost::endian::big_uint64_t offset = 0;
    boost::endian::big_uint32_t head_hash = 0;  ///< Of the file's first bytes, no further than `offset`.
    boost::endian::big_uint32_t tail_hash = 0;  ///< Of the last bytes before `offset`.

    std::size_t head_size() const { return std::min<std::uint64_t>(offset, head_bytes); }
    std::size_t tail_size() const { return std::min<std::uint64_t>(offset, tail_bytes); }

    std::string_view bytes() const { return {reinterpret_cast<const char*>(this), sizeof(bookmark)}; }

    static std::optional<bookmark> from(std::string_view bytes) {
        bookmark mark;
        if (bytes.size() != sizeof mark) return std::nullopt;
        std::memcpy(&mark, bytes.data(), sizeof mark);
        return mark.format == own_format ? std::optional{mark} : std::nullopt;
    }
};

static_assert(sizeof(bookmark) == 34);

}  // namespace console
