#pragma once

#include <vector>

#include <kurier/owned_record.hpp>

namespace kurier::detail {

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

}  // namespace kurier::detail
