#pragma once

#include <optional>
#include <string>
#include <type_traits>
#include <vector>

#include <kurier/record.hpp>

namespace kurier {

namespace detail {
template <class T>
using owned = std::conditional_t<std::is_same_v<T, bytes_view>, std::optional<std::string>, T>;
}

struct owned_header {
    std::string key{};
    std::optional<std::string> value{};
};

/// A record that owns all its bytes, for an `async_` call that may start after they would have gone.
template <class Key, class Value>
struct basic_owned_record {
    std::string topic{};
    detail::owned<Key> key{};
    detail::owned<Value> value{};
    std::vector<owned_header> headers{};
    std::optional<std::int32_t> partition{};
    std::optional<kurier::timestamp> timestamp{};
};

using owned_record = basic_owned_record<bytes_view, bytes_view>;

namespace detail {

/// Calls `use` with the record as a `basic_record`.
template <class Key, class Value, class Use>
void with_view(const basic_record<Key, Value>& given, Use use) {
    use(given);
}

template <class Key, class Value, class Use>
void with_view(const basic_owned_record<Key, Value>& given, Use use) {
    std::vector<header> headers;
    headers.reserve(given.headers.size());
    for (const owned_header& each : given.headers) headers.push_back({each.key, each.value});
    use(basic_record<Key, Value>{given.topic, given.key, given.value, headers, given.partition, given.timestamp});
}

}  // namespace detail
}  // namespace kurier
