#pragma once

// The values that go into a `mock_registry` and come out of it.

#include <cstdint>
#include <string>
#include <vector>

#include <kurier/registry/schema_reference.hpp>

namespace kurier::testing {

/// A schema as someone registers it.
struct new_schema {
    std::string text{};
    std::string type = "AVRO";  ///< AVRO, JSON or PROTOBUF.
    std::vector<schema_reference> references{};
    std::string rule_set{};  ///< A JSON object, or empty.
};

/// One version of a subject.
struct stored_schema {
    std::int32_t id = 0;
    std::int32_t version = 0;
    std::string guid{};
    std::string type{};
    std::string text{};
    std::vector<schema_reference> references{};
    std::string rule_set{};
};

struct registry_request {
    std::string method{};
    std::string target{};         ///< The path and the query, as they were sent.
    std::string authorization{};  ///< The value of that header.
    std::string body{};
};

}  // namespace kurier::testing
