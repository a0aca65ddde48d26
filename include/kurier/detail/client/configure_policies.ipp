#pragma once

#include <kurier/detail/client/configure_policies.hpp>
#include <kurier/detail/config/mechanisms.hpp>

namespace kurier::detail {

KURIER_INLINE void check_mechanism(const config& settings) { require_built_in_mechanism(settings); }

}  // namespace kurier::detail
