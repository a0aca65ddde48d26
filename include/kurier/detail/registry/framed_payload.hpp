#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include <kurier/detail/registry/schema_frame.hpp>
#include <kurier/detail/wire/record_format.hpp>

namespace kurier::detail {

/// A record's payload as it would have been, had these frames been known. Null leaves the key or the value as it is.
inline std::string framed_payload(byte_span payload, const schema_frame* for_key, const schema_frame* for_value) {
    byte_reader in{payload};
    record_payload fields{read_field(in), read_field(in), {}};
    std::vector<header> headers(static_cast<std::size_t>(in.signed_varint()));
    for (header& each : headers) each = header_decoder{}(in);

    const auto put_on = [&](const schema_frame* frame, bool is_key, bytes_view& field, std::string& room) {
        if (frame == nullptr || !field) return;
        room.append(frame->prefix).append(*field);
        field = room;
        if (!frame->header.empty()) headers.push_back({schema_id_header(is_key), frame->header});
    };
    std::string key;
    std::string value;
    put_on(for_key, true, fields.key, key);
    put_on(for_value, false, fields.value, value);
    fields.headers = headers;

    std::string framed(fields.size(), '\0');
    fields.store(reinterpret_cast<std::byte*>(framed.data()));
    return framed;
}

}  // namespace kurier::detail
