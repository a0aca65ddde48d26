#pragma once

// Link with libcurl. It needs the headers of nlohmann/json.
// With KURIER_SEPARATE_COMPILATION, one file includes <kurier/src/registry.hpp>.

#include <string>
#include <utility>
#include <vector>

#include <kurier/registry/schema_reference.hpp>
#include <kurier/registry/serializer.hpp>

namespace kurier::detail {

schema_describer describe_json_schema(std::string text, std::vector<schema_reference> references);

}  // namespace kurier::detail

namespace kurier::KURIER_MODE {

/// JSON under a JSON Schema. `Encoder` is a serializer that gives the text, in UTF-8. That is not validated.
template <serializer Encoder>
class basic_json_schema_serializer : public registry_serializer<Encoder> {
public:
    explicit basic_json_schema_serializer(std::string schema, Encoder encoder = Encoder())
        : basic_json_schema_serializer(std::move(schema), {}, std::move(encoder)) {}

    basic_json_schema_serializer(std::string schema, std::vector<schema_reference> references,
                                 Encoder encoder = Encoder())
        : registry_serializer<Encoder>(detail::describe_json_schema(std::move(schema), std::move(references)),
                                       std::move(encoder)) {}
};

/// For keys or values that are JSON text.
using json_schema_serializer = basic_json_schema_serializer<bytes_serializer>;

}  // namespace kurier::KURIER_MODE

#ifndef KURIER_SEPARATE_COMPILATION
#include <kurier/impl/json_schema.ipp>
#endif
