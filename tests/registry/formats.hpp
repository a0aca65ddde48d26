#pragma once

#include <string>

#include <kurier/detail/registry/local_schema.hpp>

#include "support/catch.hpp"

namespace registry_tests {

using kurier::detail::local_schema;
using kurier::detail::schema_tree;

/// The words of the refusal, or "fits".
inline std::string verdict(const local_schema& described, const schema_tree& local, const schema_tree& registered) {
    try {
        described.fit(local, registered);
        return "fits";
    } catch (const kurier::detail::schema_misfit& misfit) {
        return misfit.what();
    }
}

inline std::string repeated(const std::string& piece, int times) {
    std::string text;
    for (int count = 0; count < times; ++count) text += piece;
    return text;
}

}  // namespace registry_tests
