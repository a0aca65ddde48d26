#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <type_traits>
#include <vector>

#include <kurier/record.hpp>

namespace kurier {

struct owned_header {
    std::string key{};
    std::optional<std::string> value{};
};

/// A record that owns all its bytes, for an `async_` call that may start after they would have gone.
template <class Key, class Value>
struct basic_owned_record {
    /// A string in place of borrowed bytes, and any other type as it is.
    template <class T>
    using field = std::conditional_t<std::is_same_v<T, bytes_view>, std::optional<std::string>, T>;

    std::string topic{};
    field<Key> key{};
    field<Value> value{};
    std::vector<owned_header> headers{};
    std::optional<std::int32_t> partition{};
    std::optional<kurier::timestamp> timestamp{};
};

using owned_record = basic_owned_record<bytes_view, bytes_view>;

}  // namespace kurier
