#pragma once

#include <kurier/detail/util/compile_mode.hpp>

#include <string_view>

#include <kurier/detail/buffer/shared_state.hpp>

namespace kurier::detail {

[[gnu::noinline]] KURIER_INLINE topic_head* send_state::look_up(std::string_view name) noexcept {
    return static_cast<shared_state*>(this)->topics_.find(name);
}

}  // namespace kurier::detail
