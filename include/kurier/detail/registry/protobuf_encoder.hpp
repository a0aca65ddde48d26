#pragma once

#include <google/protobuf/message_lite.h>
#include <cassert>
#include <climits>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>

#include <kurier/send_context.hpp>

namespace kurier::detail {

[[noreturn, gnu::cold]] inline void refuse_message(const google::protobuf::MessageLite& message,
                                                   const std::string& why) {
    throw std::invalid_argument{"kurier: this " + std::string{message.GetTypeName()} + " " + why};
}

/// The bare bytes of the message that a `View` points to.
template <class View>
struct protobuf_encoder {
    using value_type = View;

    static std::optional<std::size_t> size(value_type value, send_context& /*context*/) {
        if (!value) return std::nullopt;
        if (!value->IsInitialized()) [[unlikely]]
            refuse_message(*value, "lacks required fields: " + value->InitializationErrorString());
        const std::size_t size_bytes = value->ByteSizeLong();
        if (size_bytes > INT_MAX) [[unlikely]]
            refuse_message(*value, "has " + std::to_string(size_bytes) + " bytes, and Protobuf allows less than 2 GiB");
        return size_bytes;
    }

    /// The message has kept the sizes of its parts from `size`.
    static void write(value_type value, std::span<char> out) noexcept {
        if (out.empty()) return;
        auto* const start = reinterpret_cast<std::uint8_t*>(out.data());
        [[maybe_unused]] const std::uint8_t* const end = value->SerializeWithCachedSizesToArray(start);
        assert(end == start + out.size() && "a Protobuf message must not change while it is being sent");
    }
};

}  // namespace kurier::detail
