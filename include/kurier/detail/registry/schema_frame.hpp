#pragma once

#include <kurier/detail/util/prerequisites.hpp>

#include <string>
#include <string_view>

namespace kurier::detail {

/// What tells a reader the schema of a key or a value, in one topic.
struct schema_frame {
    std::string prefix{};  ///< Goes before the encoded bytes.
    std::string header{};  ///< The value of the header with the id. Empty if the id is in the prefix.
};

constexpr std::string_view schema_id_header(bool for_key) noexcept {
    return for_key ? "__key_schema_id" : "__value_schema_id";
}

}  // namespace kurier::detail
