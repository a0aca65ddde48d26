#pragma once

#include <vector>

#include <kurier/detail/wire/id_set.hpp>
#include <kurier/owned_record.hpp>

namespace kurier::detail {

constexpr id_set ids_lacked_in(const owned_record& given) noexcept {
    return static_cast<id_set>((given.key_lacks_schema_id ? key_id : 0) | (given.value_lacks_schema_id ? value_id : 0));
}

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
