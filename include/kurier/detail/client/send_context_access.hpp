#pragma once

#include <span>
#include <string_view>

#include <kurier/send_context.hpp>

namespace kurier::detail {

struct send_context_access {
    static void begin_serializing(send_context& context, std::string_view topic,
                                  std::span<const header> headers) noexcept {
        context.topic_ = topic;
        context.serialized_headers_ = headers;
    }

    static std::span<const header>& headers(send_context& context) noexcept { return context.serialized_headers_; }
    static auto& room_for_headers(send_context& context) noexcept { return context.headers_; }
    static std::string_view& prefix(send_context& context) noexcept { return context.prefix_; }
    static id_set& lacks(send_context& context) noexcept { return context.lacks_; }
};

}  // namespace kurier::detail
