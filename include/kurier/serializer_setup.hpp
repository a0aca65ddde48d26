#pragma once

#include <memory>

#include <kurier/detail/config/store_reader.hpp>

namespace kurier::detail {

class any_schema;
class schema_ids;

}  // namespace kurier::detail

namespace kurier {

/// What a serializer for a schema registry needs beside the settings. One that holds such a serializer has
/// `configure(const config&, serializer_setup&)`, and passes both on.
class serializer_setup {
public:
    /// For the producer.
    serializer_setup(bool is_key, std::shared_ptr<detail::schema_ids>& ids, detail::store_reader read_store) noexcept
        : is_key_(is_key), ids_(ids), read_store_(read_store) {}

    /// Whether the serializer is for keys.
    bool is_key() const noexcept { return is_key_; }

private:
    friend class detail::any_schema;

    bool is_key_;
    std::shared_ptr<detail::schema_ids>& ids_;
    detail::store_reader read_store_;
};

}  // namespace kurier
