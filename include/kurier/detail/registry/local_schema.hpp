#pragma once

#include <functional>
#include <stdexcept>
#include <string>
#include <vector>

#include <kurier/registry/schema_reference.hpp>

// All that differs among Avro, JSON Schema and Protobuf. Nothing here knows of a server.

namespace kurier::detail {

/// A schema with the texts of all that it refers to, directly or not.
struct schema_tree {
    struct named_text {
        std::string name{};
        std::string text{};
    };

    std::string text{};
    std::vector<named_text> references{};  ///< Each once, and after those that it refers to.
};

/// What readers need beside the id, to find the local type in the schema that the id names.
struct place_in_schema {
    std::string indexes{};       ///< Protobuf's, encoded. They follow the id, wherever that is.
    std::string union_branch{};  ///< Avro's, encoded, if the schema is a union that has the type. It leads the payload.
};

/// Bytes of the local schema would be misread under the registered one. The text says where, and is fit to print.
class schema_misfit : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

/// The schema that a serializer writes its bytes in. Its functions own what they need, and any thread may call them.
struct local_schema {
    /// A Protobuf import, which is registered under its name.
    struct file {
        std::string name{};
        std::string text{};
        std::vector<std::string> imports{};  ///< The names of the `files` that it imports itself.
    };

    std::string type{};         ///< AVRO, JSON or PROTOBUF.
    std::string record_name{};  ///< For the subject. Empty if it has none.
    std::string text{};
    std::vector<schema_reference> references{};
    std::vector<std::string> imports{};  ///< The names of the `files` that `text` imports itself.
    std::vector<file> files{};           ///< Each once, and after those that it imports.

    /// For this very schema, given the text that the registry keeps for it, which may be in another form.
    std::function<place_in_schema(const std::string& registered)> locate{};

    /// A registry may take another schema for this one, such as one with the fields in another order.
    bool own_must_fit = false;

    /// For a schema that the settings have chosen. `local` is `text` with the texts of `references`. Throws
    /// `schema_misfit`.
    std::function<place_in_schema(const schema_tree& local, const schema_tree& registered)> fit{};
};

/// The settings that bear on what is registered.
struct schema_options {
    bool skip_known_types = true;
};

/// Throws `config_error`. Whether a schema is valid is for the registry to say.
using schema_describer = std::function<local_schema(const schema_options&)>;

}  // namespace kurier::detail
