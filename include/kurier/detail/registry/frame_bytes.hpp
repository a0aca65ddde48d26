#pragma once

#include <boost/algorithm/hex.hpp>
#include <cstdint>
#include <optional>
#include <string>

#include <kurier/detail/registry/local_schema.hpp>
#include <kurier/detail/registry/schema_frame.hpp>

// The bytes that name a schema to a reader.
namespace kurier::detail {

inline std::string id_bytes(std::int32_t id) {
    std::string bytes(1, '\0');
    for (const int shift : {24, 16, 8, 0}) bytes += static_cast<char>(id >> shift);
    return bytes;
}

/// Nothing unless the text is a GUID.
inline std::optional<std::string> guid_bytes(std::string text) {
    std::erase(text, '-');
    if (text.size() != 32) return std::nullopt;
    try {
        return '\1' + boost::algorithm::unhex(text);
    } catch (const boost::algorithm::hex_decode_error&) {
        return std::nullopt;
    }
}

inline schema_frame prefix_frame(std::int32_t id, const place_in_schema& place) {
    return {.prefix = id_bytes(id) + place.indexes + place.union_branch};
}

/// Older registries give no GUID. Readers go by the first byte, and so take an id in the header too.
inline schema_frame header_frame(std::int32_t id, const std::string& guid, const place_in_schema& place) {
    return {.prefix = place.union_branch, .header = guid_bytes(guid).value_or(id_bytes(id)) + place.indexes};
}

}  // namespace kurier::detail
