#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <kurier/record.hpp>

namespace kurier::detail {

template <class T>
struct owned_field {
    using type = T;
};

template <>
struct owned_field<bytes_view> {
    using type = std::optional<std::string>;
};

}  // namespace kurier::detail

namespace kurier {

struct owned_header {
    std::string key{};
    std::optional<std::string> value{};
};

/// A record that owns all its bytes, for an `async_` call that may start after they would have gone.
template <class Key, class Value>
struct basic_owned_record {
    /// A string in place of borrowed bytes, a message in place of a `message_view`, and any other type as it is.
    template <class T>
    using field = typename detail::owned_field<T>::type;

    std::string topic{};
    field<Key> key{};
    field<Value> value{};
    std::vector<owned_header> headers{};
    std::optional<std::int32_t> partition{};
    std::optional<kurier::timestamp> timestamp{};

    /// Set in a record that failed before a schema registry had given its ids, so that these bytes are bare.
    /// `try_send_serialized` gets the ids for them, and no other call looks.
    bool key_lacks_schema_id = false;
    bool value_lacks_schema_id = false;
};

using owned_record = basic_owned_record<bytes_view, bytes_view>;

}  // namespace kurier
