#pragma once

#include <kurier/detail/util/compile_mode.hpp>

#include <thread>

#include <kurier/detail/asio/async_operation.hpp>
#include <kurier/detail/asio/handler_queue.hpp>

namespace kurier::detail {

KURIER_INLINE void any_operation::enqueue(const failure& result) noexcept {
    result_ = result;
    if (const auto queue = queue_.lock()) queue->push(*this, shared_from_this());
}

KURIER_INLINE error_code any_operation::before_handler(bool in_place) noexcept {
    if (const auto queue = queue_.lock()) {
        queue->before_handler(result_, in_place ? caller_ : std::this_thread::get_id());
        if (!in_place) queue->let_next_go(this);
    }
    return result_.error;
}

}  // namespace kurier::detail
