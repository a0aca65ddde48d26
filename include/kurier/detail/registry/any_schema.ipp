#pragma once

#include <memory>
#include <utility>

#include <kurier/detail/registry/any_schema.hpp>
#include <kurier/detail/registry/registry_ids.hpp>
#include <kurier/detail/util/compile_mode.hpp>

namespace kurier::detail {

KURIER_INLINE void any_schema::attach(std::unique_ptr<id_source> source, serializer_setup& setup) {
    for_key_ = setup.is_key();
    if (!setup.ids_) setup.ids_ = std::make_shared<registry_ids>();
    frames_ = static_cast<registry_ids&>(*setup.ids_).add(for_key_, std::move(source));
}

}  // namespace kurier::detail
