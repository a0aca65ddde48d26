#pragma once

// Link with libcurl. It needs the headers of nlohmann/json.
// With KURIER_SEPARATE_COMPILATION, one file includes <kurier/src/registry.hpp>.

#include <concepts>
#include <string>
#include <utility>
#include <vector>

#include <kurier/registry/schema_reference.hpp>
#include <kurier/registry/serializer.hpp>

namespace kurier::detail {

/// `raw` says that the bytes are the user's own, which the schema "bytes" needs.
schema_describer describe_avro_schema(std::string text, std::vector<schema_reference> references, bool raw);

}  // namespace kurier::detail

namespace kurier::KURIER_MODE {

/// Avro. `Encoder` is a serializer that gives Avro's binary encoding under `schema`, with no container. By default
/// the key or value is those bytes. Under the schema "bytes" it is the content with no length, as readers expect,
/// and any other encoder is a `config_error`.
template <serializer Encoder = bytes_serializer>
class avro_serializer : public registry_serializer<Encoder> {
public:
    explicit avro_serializer(std::string schema, Encoder encoder = Encoder())
        : avro_serializer(std::move(schema), {}, std::move(encoder)) {}

    avro_serializer(std::string schema, std::vector<schema_reference> references, Encoder encoder = Encoder())
        : registry_serializer<Encoder>(detail::describe_avro_schema(std::move(schema), std::move(references),
                                                                    std::same_as<Encoder, bytes_serializer>),
                                       std::move(encoder)) {}
};

}  // namespace kurier::KURIER_MODE

#ifndef KURIER_SEPARATE_COMPILATION
#include <kurier/impl/avro_schema.ipp>
#endif
