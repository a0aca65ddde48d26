#pragma once

#include <memory>

#include <kurier/detail/registry/any_schema.ipp>
#include <kurier/detail/registry/background_lookup.hpp>
#include <kurier/detail/util/compile_mode.hpp>

namespace kurier::detail {

KURIER_INLINE void any_schema::configure(const config& settings, serializer_setup& setup) {
    attach(std::make_unique<background_lookup>(settings, setup.is_key(), describe_, setup.read_store_), setup);
}

}  // namespace kurier::detail
