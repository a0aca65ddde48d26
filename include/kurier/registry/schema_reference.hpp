#pragma once

#include <kurier/detail/util/prerequisites.hpp>

#include <cstdint>
#include <string>

namespace kurier {

/// A schema that another one refers to, and that is in the registry already.
struct schema_reference {
    std::string name{};  ///< What the other calls it: the full name of an Avro type, or the text of a JSON `$ref`.
    std::string subject{};
    std::int32_t version = 1;
};

}  // namespace kurier
